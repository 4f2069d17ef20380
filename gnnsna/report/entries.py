"""Cells and verdicts as the entries of tables and the lines of charts. Scores are in percent."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import stdev

import numpy as np

from gnnsna.report.cells import Cell
from gnnsna.report.document import Entry, Line, Number
from gnnsna.report.statistics import Estimate, Pair, interval, units_of
from gnnsna.report.verdicts import MISSING, Verdict
from gnnsna.training.history import History

ABSENT = "–"
METRIC_NAMES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "weighted_f1": "weighted F1",
    "auc": "AUC",
    "average_precision": "average precision",
}
RANGES = {"loss": (0, math.inf), "modularity": (-1, 1), "kendall_tau": (-1, 1)}  # else 0 to 1
HOW_TO_READ = (
    "Parentheses hold 95% intervals, uncorrected for the number of rows; differences are in "
    "points, paired by split and seed; p is after Holm's correction across the table."
)


def percent(value: float | None) -> Number:
    return Number(ABSENT) if value is None else Number(f"{100 * value:.1f}", 100 * value)


def count(value: int) -> Number:
    return Number(f"{value:,}", value)


def with_interval(found: Estimate, runs: tuple[str, ...], form: str, scale: float = 100) -> Number:
    mean, low, high = (scale * end for end in (found.mean, found.low, found.high))
    ends = "" if math.isnan(low) else f" ({low:{form}} to {high:{form}})"
    return Number(f"{mean:{form}}{ends}", mean, low, high, runs)


def score(cell: Cell | None, name: str, spread: str = "") -> Number:
    """A cell's mean. `spread` is "", "interval" or "deviation"."""
    found = cell.estimate(name) if cell else None
    if cell is None or found is None:
        return Number(MISSING if cell and cell.missing else ABSENT)
    number = with_interval(found, cell.ids, ".1f")
    text = number.text if spread == "interval" else f"{number.value:.1f}"
    if spread == "deviation" and len(scores := cell.scores(name)) > 1:
        text += f" ± {100 * stdev(scores.values()):.1f}"
    if cell.missing:
        text += f", {len(cell.runs)} of {len(cell.runs) + len(cell.missing)} runs"
    return replace(number, text=text)


def verdict_columns(verdict: Verdict, metric: str) -> dict[str, Entry]:
    contrast = verdict.contrast
    method, baseline, control = contrast.method, contrast.baseline, contrast.control

    def paired(other: Cell | None) -> list[Pair]:
        return [pair for pair in method.runs if other and pair in other.runs]

    def gap(found: Estimate | None, other: Cell | None) -> Number:
        if found is None or other is None:
            return Number(ABSENT)
        runs = tuple(cell.runs[pair].id for pair in paired(other) for cell in (method, other))
        return with_interval(found, runs, "+z.1f")

    def p_value(p: float) -> Number:
        return Number(ABSENT if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}", p)

    runs = count(len(method.runs))
    if baseline and len(paired(baseline)) < len(method.runs):
        runs = replace(runs, text=f"{runs}, {len(paired(baseline))} paired")
    return {
        "Ours": score(method, f"test/{metric}", "interval"),
        "Effect": verdict.effect,
        "Baseline": score(baseline, f"test/{metric}"),
        "Control": score(control, f"test/{metric}"),
        "Over baseline": gap(verdict.over_baseline, baseline),
        "p, baseline": p_value(verdict.baseline_p),
        "Over control": gap(verdict.over_control, control),
        "p, control": p_value(verdict.control_p),
        "Runs": runs,
    }


def tally(verdicts: Iterable[Entry]) -> str:
    counts = Counter(map(str, verdicts)).most_common()
    return ", ".join(f"{verdict}: {number}" for verdict, number in counts) or "none"


def score_line(
    label: str, points: Sequence[tuple[float, Cell]], name: str, color: int, style: str = "-"
) -> Line:
    """A score against a setting. A cell with no runs leaves a gap."""
    numbers = [score(cell, name) for _, cell in points]
    mean, low, high = np.array([(n.value, n.low, n.high) for n in numbers]).reshape(-1, 3).T
    return Line(label, np.array([x for x, _ in points]), mean, low, high, color, style)


def history_line(
    label: str, cell: Cell, histories: Mapping[Pair, History], name: str, color: int
) -> Line | None:
    """A metric against the epoch, up to the first run's stop; a gap where any is undefined."""
    series = {pair: history[name] for pair, history in histories.items() if name in history}
    if not series:
        return None
    steps = min((steps for steps, _ in series.values()), key=len)
    values = {pair: logged[: len(steps)] for pair, (_, logged) in series.items()}
    with np.errstate(invalid="ignore"):  # a loss may have reached infinity
        mean, *ends = interval(*units_of(values, cell.test_to_train))
    low, high = np.clip(ends, *RANGES.get(name.rpartition("/")[2], (0, 1)))
    return Line(label, steps, mean, low, high, color)
