"""What a reader must know of the runs behind a report: failures, gaps, mixtures and warnings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gnnsna.report.cells import Cell
from gnnsna.report.document import Report
from gnnsna.report.grouping import grouped
from gnnsna.report.labels import CellLabels
from gnnsna.report.versions import Versions, own_code
from gnnsna.report.words import counted, listed

MOST_NAMED = 20


def caveats(cells: Sequence[Cell], labels: CellLabels) -> list[str]:
    """Sentences about `cells`, the gravest first."""
    failed = [_failed(cell, labels) for cell in cells if cell.failures]
    missing = [
        f"Missing: {len(cell.missing)} of {len(cell.pairs)} runs of {labels.name(cell)}."
        for cell in cells
        if cell.missing
    ]
    constant = [labels.name(cell) for cell in cells if cell.is_constant]
    notes = _capped(failed, "Failed: runs of {} more cells, marked in the tables.")
    notes += _capped(missing, "Missing: runs of {} more cells, marked in the tables.")
    if constant:
        notes.append(f"Most runs of {listed(constant)} predict the same for every node.")
    return notes + _mixed_code(cells) + _one_split(cells, labels)


def with_versions(report: Report, versions: Versions) -> Report:
    """`report`, saying which runs were set aside."""
    number = len(versions.other_data) + len(versions.other_code)
    sentence = (
        f"This is the version last asked for: {counted(number, 'run')} on other versions of the "
        "data or the code stayed out."
    )
    answer = [*report.answer, sentence] if number else report.answer
    notes = _capped(versions.notes, "Set aside: runs of {} more versions.")
    return replace(report, answer=answer, notes=[*report.notes, *notes])


def run_notes(cells: Sequence[Cell]) -> list[str]:
    """The warnings that the runs printed, each once, with the number of runs that gave it."""
    notes = Counter(note for cell in cells for run in cell.runs.values() for note in run.notes)
    found = [f"{note} ({counted(runs, 'run')})" for note, runs in notes.most_common()]
    return _capped(found, "The runs have {} more notes, each in its run.json.")


def _capped(notes: list[str], rest: str) -> list[str]:
    more = len(notes) - MOST_NAMED
    return [*notes[:MOST_NAMED], rest.format(more)] if more > 0 else notes


def _failed(cell: Cell, labels: CellLabels) -> str:
    reason = next(iter(cell.failures.values())).reason.strip().partition("\n")[0]
    return (
        f"Failed: {len(cell.failures)} of {len(cell.pairs)} runs of {labels.name(cell)}. "
        f"The first said: {reason}"
    )


def _mixed_code(cells: Sequence[Cell]) -> list[str]:
    # A user's own model, term or measure is part of the digest, so like is compared with like.
    runs = [run for cell in cells for run in cell.runs.values()]
    each = [{run.code for run in group} for group in grouped(runs, own_code).values()]
    codes = sorted({code for found in each if len(found) > 1 for code in found})
    return [f"These runs mix {len(codes)} versions of the code: {listed(codes)}."] if codes else []


def _one_split(cells: Sequence[Cell], labels: CellLabels) -> list[str]:
    datasets, single = list[str](), list[str]()
    for group in grouped((cell for cell in cells if cell.runs), lambda c: c.problem).values():
        found = [cell for cell in group if len({split for split, _ in cell.runs}) == 1]
        if len(found) == len(group):
            datasets.append(labels.dataset(group[0]))
        else:
            single += map(labels.name, found)
    subjects = [f"every cell on {listed(datasets)}"] if datasets else []
    subjects += [listed(single)] if single else []
    return [
        f"One split only: {subject}. The seed is then the unit, and a conclusion holds for that "
        "split alone."
        for subject in subjects
    ]
