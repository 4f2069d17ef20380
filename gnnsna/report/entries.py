"""Cells and verdicts as the entries of tables and the lines of charts, in each score's units."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from statistics import stdev

import numpy as np

from gnnsna.report.cells import Cell
from gnnsna.report.document import Entry, Line, Number, Row, RunValue
from gnnsna.report.statistics import Estimate, Pair, interval, units_of
from gnnsna.report.verdicts import CONSTANT, MISSING, Verdict
from gnnsna.scores.scale import Scale
from gnnsna.settings import MEASURES
from gnnsna.training.history import History

ABSENT = "–"
SIGNIFICANT_DIGITS = 3
BOUNDS = dict.fromkeys(MEASURES, (0, 1)) | {"modularity": (-1, 1), "kendall_tau": (-1, 1)}
HOW_TO_READ = (
    "Parentheses hold 95% intervals, uncorrected for the number of rows; differences are paired "
    "by split and seed; p is after Holm's correction across the table."
)


@dataclass(frozen=True)
class Notation:
    """How values are written: times `factor`, with `decimals`, and a + if they are `signed`."""

    factor: float
    decimals: int
    signed: bool = False

    @classmethod
    def of(cls, scale: Scale, typical: float) -> "Notation":
        """For values of a score that are near `typical`."""
        if scale.percent:
            return cls(100, 1)
        size = max([abs(typical), *(abs(b) for b in (scale.low, scale.high) if math.isfinite(b))])
        whole_digits = math.ceil(math.log10(size)) if size else 0
        return cls(1, max(SIGNIFICANT_DIGITS - whole_digits, 0))

    def text(self, value: float) -> str:
        """One value."""
        return f"{self.factor * value:{'+' if self.signed else ''}z,.{self.decimals}f}"

    def number(self, found: Estimate, runs: tuple[RunValue, ...] = ()) -> Number:
        """A mean with its interval."""
        ends = f"({self.text(found.low)} to {self.text(found.high)})"
        values = (self.factor * value for value in (found.mean, found.low, found.high))
        mean, low, high = values
        return Number(self.text(found.mean), mean, low, high, runs, "" if math.isnan(low) else ends)


def file_name(score: str) -> str:
    """A score's name as part of a file's, since a user may have named it."""
    return re.sub(r"\W", "_", score, flags=re.ASCII)


def titled(scale: Scale) -> str:
    """A score's title, with its unit or direction: "accuracy (%)", "RMSE (lower is better)"."""
    remarks = ["%"] if scale.percent else []
    remarks += [] if scale.higher_is_better else ["lower is better"]
    return f"{scale.title} ({', '.join(remarks)})" if remarks else scale.title


def percent(value: float | None) -> Number:
    """A share from 0 to 1, or None for a dash."""
    return Number(ABSENT) if value is None else Number(f"{100 * value:z.1f}", 100 * value)


def count(value: int) -> Number:
    """A whole number."""
    return Number(f"{value:,}", value)


def p_value(p: float) -> Number:
    """NaN is a dash."""
    return Number(ABSENT if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}", p)


def run_values(
    values: Mapping[Pair, float], notation: Notation, *cells: Cell
) -> tuple[RunValue, ...]:
    """Each pair's value, with the id of its run in each of `cells`."""
    return tuple(
        RunValue(*pair, notation.text(value), tuple(cell.runs[pair].id for cell in cells))
        for pair, value in values.items()
    )


def gaps_in(cell: Cell) -> str:
    """Such as "14 of 20 failed", or nothing if the cell has all that was asked of it."""
    gaps = {"failed": len(cell.failures), "missing": len(cell.missing)}
    return ", ".join(f"{n} of {len(cell.pairs)} {word}" for word, n in gaps.items() if n)


def score(cell: Cell | None, name: str, spread: str = "") -> Number:
    """A cell's mean of "PART/NAME". `spread` is "", "interval" or "deviation"."""
    found = cell.estimate(name) if cell else None
    if cell is None or found is None:
        if cell is None or cell.runs:
            return Number(ABSENT)
        return Number(gaps_in(cell) if cell.failures else MISSING)
    scores, notation = cell.scores(name), Notation.of(cell.scale(name), found.mean)
    number = notation.number(found, run_values(scores, notation, cell))
    if spread == "deviation" and len(scores) > 1:
        number = replace(number, spread=f"± {notation.text(stdev(scores.values()))}")
    elif spread != "interval":
        number = replace(number, spread="")
    elif len(scores) > 1 and not number.spread:
        number = replace(number, spread="(seeds all alike)")
    remarks = [CONSTANT if cell.is_constant else "", gaps_in(cell)]
    return replace(number, remark=", ".join(filter(None, remarks)))


def difference(found: Estimate | None, ours: Cell, theirs: Cell | None, name: str) -> Number:
    """`found`, the difference of two cells in "PART/NAME", with that of each pair of runs."""
    if found is None or theirs is None:
        return Number(ABSENT)
    left, right = ours.scores(name), theirs.scores(name)
    differences = {pair: left[pair] - right[pair] for pair in left if pair in right}
    notation = replace(Notation.of(ours.scale(name), max(map(abs, left.values()))), signed=True)
    return notation.number(found, run_values(differences, notation, ours, theirs))


def verdict_columns(verdict: Verdict) -> Row:
    """A verdict's means, effect, differences and p-values."""
    compared, name = verdict.compared, verdict.score
    method, baseline, control = compared.method, compared.baseline, compared.control

    def mean(cell: Cell | None, whole: Cell | None, spread: str = "") -> Number:
        """The gaps are those of the `whole` cell, and the runs those that were compared."""
        if cell is None or whole is None:
            return Number(gaps_in(whole) if whole and whole.failures else ABSENT)
        return replace(score(cell, name, spread), remark=score(whole, name).remark)

    unpaired = len(verdict.contrast.method.runs) - len(method.runs)
    return {
        "Ours": mean(method, verdict.contrast.method, "interval"),
        "Effect": verdict.effect,
        "Baseline": mean(baseline, verdict.contrast.baseline),
        "Control": mean(control, verdict.contrast.control),
        "Over baseline": difference(verdict.over_baseline, method, baseline, name),
        "p, baseline": p_value(verdict.baseline_p),
        "Over control": difference(verdict.over_control, method, control, name),
        "p, control": p_value(verdict.control_p),
        "Runs": replace(count(len(method.runs)), remark=f"{unpaired} unpaired" if unpaired else ""),
    }


def tally(verdicts: Iterable[Entry]) -> str:
    """Such as "gain: 2, harm: 1"."""
    counts = Counter(map(str, verdicts)).most_common()
    return ", ".join(f"{verdict}: {number}" for verdict, number in counts) or "none"


def score_line(
    label: str, points: Sequence[tuple[float, Cell]], name: str, color: int, style: str = "-"
) -> Line:
    """The score "PART/NAME" against a setting. A cell with failures or no runs leaves a gap."""
    numbers = [score(None if cell.failures else cell, name) for _, cell in points]
    mean, low, high = np.array([(n.value, n.low, n.high) for n in numbers]).reshape(-1, 3).T
    return Line(label, np.array([x for x, _ in points]), mean, low, high, color, style)


def history_line(
    label: str, cell: Cell, histories: Mapping[Pair, History], name: str, color: int
) -> Line | None:
    """A metric at the epochs that all runs logged, with a gap where any is undefined."""
    series = {pair: history[name] for pair, history in histories.items() if name in history}
    if not series:
        return None
    shared = reduce(np.intersect1d, (steps for steps, _ in series.values()))
    values = {pair: logged[np.isin(steps, shared)] for pair, (steps, logged) in series.items()}
    with np.errstate(invalid="ignore", over="ignore"):  # a loss may have reached infinity
        mean, *ends = interval(*units_of(values, cell.test_to_train))
    metric, factor = name.rpartition("/")[2], 1
    bounds: tuple[float, float] = BOUNDS.get(metric, (-math.inf, math.inf))
    if scale := cell.scales.get(metric):
        bounds, factor = (scale.low, scale.high), 100 if scale.percent else 1
    elif all((logged >= 0).all() for logged in values.values()) and metric not in BOUNDS:
        bounds = (0, math.inf)
    low, high = np.clip(ends, *bounds)
    return Line(label, shared, factor * mean, factor * low, factor * high, color)
