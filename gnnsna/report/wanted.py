"""The runs that would complete a report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gnnsna.report.cells import Cell
from gnnsna.report.document import NextStep
from gnnsna.report.grouping import Settings, fingerprint, grouped
from gnnsna.report.labels import CellLabels
from gnnsna.report.leaderboard import Column
from gnnsna.report.pairing import Pairing, baseline_settings, computed, control_settings
from gnnsna.report.statistics import Pair
from gnnsna.report.verdicts import Contrast, most_complete

ENOUGH_SEEDS = 5
MOST_STEPS = 12


@dataclass(frozen=True)
class Wanted:
    """Runs to train: a cell's settings, on these splits and seeds."""

    reason: str
    settings: Settings
    pairs: frozenset[Pair]


CommandFor = Callable[[Wanted], str]


def _enough(cell: Cell) -> frozenset[Pair]:
    """A cell's own pairs, or more seeds where one run can support no test."""
    if len(cell.pairs) > 1:
        return frozenset(cell.pairs)
    ((split, first),) = cell.pairs
    return frozenset((split, seed) for seed in range(first, first + ENOUGH_SEEDS))


def _lacking(reason: str, cell: Cell, pairs: frozenset[Pair]) -> Iterator[Wanted]:
    """A failed run is not asked for again: it would fail as it did."""
    if not (pairs <= {*cell.runs, *cell.failures} and cell.settings["train.test"]):
        yield Wanted(reason, cell.settings | {"train.test": True}, pairs)


def for_verdicts(
    contrasts: Sequence[Contrast], cells: Sequence[Cell], labels: CellLabels
) -> Iterator[Wanted]:
    """Each method's own runs, its baseline's and its control's, and those of a λ passed over."""
    variants = {cell: group for group in Pairing(cells).variants for cell in group}
    for contrast in contrasts:
        method, name = contrast.method, labels.name(contrast.method)
        if method.failures:
            continue
        pairs = _enough(method)
        need = "More runs" if method.settings["train.test"] else "Test scores"
        yield from _lacking(f"{need} of {name}", method, pairs)
        subject = f"the structural features of {name}" if contrast.of_structure else name
        for role, cell, settings in (
            ("baseline", contrast.baseline, baseline_settings(contrast)),
            ("control", contrast.control, control_settings(contrast)),
        ):
            if cell:
                yield from _lacking(f"The rest of the {role} for {subject}", cell, pairs)
            elif settings:
                tested = settings[0] | {"train.test": True}
                yield Wanted(f"The {role} for {subject}", tested, pairs)
        complete = most_complete(variants[method])
        for cell in variants[method]:
            if cell not in complete and not cell.failures and not pairs <= cell.pairs:
                reason = f"The rest of {labels.name(cell)}, so that validation can choose it"
                yield Wanted(reason, cell.settings, pairs)


def for_leaderboard(columns: Sequence[Column], labels: CellLabels) -> Iterator[Wanted]:
    """The runs that a model lacks, of those that the fullest model in its column has."""
    for column in columns:
        cells = [column.chosen[model] for model in column.candidates]
        pairs = _enough(max(cells, key=lambda cell: len(cell.pairs)))
        for cell in cells:
            if not cell.failures and cell.settings["train.test"]:
                yield from _lacking(f"More runs of {labels.name(cell)}", cell, pairs)


def steps_of(wanted: Iterable[Wanted], command_for: CommandFor) -> tuple[list[NextStep], list[str]]:
    """A command for each distinct cell, up to a limit, and a note if there are more."""
    by_cell = grouped(wanted, lambda each: _identity(each.settings))
    merged = [
        replace(group[0], pairs=frozenset(pair for each in group for pair in each.pairs))
        for group in by_cell.values()
    ]
    steps = [NextStep(f"{each.reason}:", command_for(each)) for each in merged[:MOST_STEPS]]
    note = (
        f"The first {MOST_STEPS} of {len(merged):,} commands are shown; run them, or filter the "
        "report, to see the others."
    )
    return steps, [note] if len(merged) > MOST_STEPS else []


def _identity(settings: Settings) -> str:
    files = [value for key, value in settings.items() if key.startswith("dataset.")]
    return fingerprint(computed(settings), files)
