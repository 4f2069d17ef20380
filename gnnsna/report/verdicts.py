"""Choosing on validation, and judging a method against its baseline, its control and a paper."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from gnnsna.report.cells import Cell
from gnnsna.report.statistics import ALPHA, ROUNDING, Estimate, Pair, holm, paired_difference

DIFFERS_BEYOND = 0.01  # a published figure's distance from our interval
REPRODUCED_WITHIN = 0.02  # and from our mean

GAIN = "gain"
EXPLAINED = "explained by the control"
UNCONTROLLED = "beats the baseline; no control"
HARM = "harm"
NONE_DETECTED = "none detected"
NO_BASELINE = "no baseline"
TOO_FEW = "too few runs"
ONE_OBSERVATION = "one observation"
FAILED = "runs failed"
VALIDATION_ONLY = "validation only"
MISSING = "missing"
BETTER, WORSE = "better", "worse"
REPRODUCED, INCONCLUSIVE, DIFFERS = "reproduced", "inconclusive", "differs"
UNPUBLISHED, CONSTANT = "not published", "constant predictor"


@dataclass(frozen=True)
class Contrast:
    """A method, and the cells that it is compared with."""

    method: Cell
    baseline: Cell | None
    control: Cell | None
    of_structure: bool = False  # what is tested is the structural features, and not the loss


@dataclass(frozen=True)
class Verdict:
    """A contrast's differences, in the score's units. p is NaN where there was no test."""

    contrast: Contrast
    compared: Contrast  # the same cells, each with only the runs behind the differences
    score: str  # "PART/NAME"
    obstacle: str  # what prevents a verdict, or empty
    over_baseline: Estimate | None = None
    over_control: Estimate | None = None
    baseline_p: float = math.nan  # both after Holm's correction
    control_p: float = math.nan

    @property
    def effect(self) -> str:
        """The verdict, in words."""
        if self.obstacle or self.over_baseline is None:
            return self.obstacle
        sign = self.contrast.method.scale(self.score).sign
        if self.baseline_p >= ALPHA:
            return NONE_DETECTED
        if sign * self.over_baseline.mean < 0:
            return HARM
        if self.over_control is None or math.isnan(self.control_p):
            return UNCONTROLLED
        return GAIN if self.control_p < ALPHA and sign * self.over_control.mean > 0 else EXPLAINED


def most_complete(candidates: Sequence[Cell], within: Collection[Pair] | None = None) -> list[Cell]:
    """The candidates that a choice is made among. Only the pairs `within` count, if given.

    Cells without failures come first, then those that can be tested, then the most splits and
    the most runs.
    """

    def completeness(cell: Cell) -> tuple[int, ...]:
        runs = [pair for pair in cell.runs if within is None or pair in within]
        failures = [pair for pair in cell.failures if within is None or pair in within]
        tested = cell.settings["train.test"]
        splits = {split for split, _ in runs}
        sound = bool(runs) and not failures
        return sound, tested and len(runs) > 1, len(splits), len(runs), tested, len(failures)

    ranks = [completeness(cell) for cell in candidates]
    highest = max(ranks)
    return [cell for cell, rank in zip(candidates, ranks, strict=True) if rank == highest]


def best_on_validation(candidates: Sequence[Cell], within: Collection[Pair] | None = None) -> Cell:
    """Of the `most_complete`, the best mean validation score. The first wins a tie."""
    complete = most_complete(candidates, within)
    scored = {cell: scores for cell in complete if (scores := cell.scores(f"val/{cell.score}"))}
    if not scored:
        return complete[0]
    shared = set.intersection(*map(set, scored.values()))

    def merit(cell: Cell) -> float:
        mean = fmean(scored[cell][pair] for pair in shared or scored[cell])
        return cell.scale(cell.score).sign * float(f"{mean:.7g}")  # so that rounding errors tie

    return max(scored, key=merit)


def judge(contrasts: Sequence[Contrast], score: str) -> list[Verdict]:
    """One table's verdicts on the test score of that name.

    The tests against baselines and those against controls are corrected apart: every verdict
    of an effect needs the first, and a gain needs both.
    """
    verdicts = [_compare(contrast, score) for contrast in contrasts]

    def corrected(differences: list[Estimate | None]) -> list[float]:
        pairs = zip(verdicts, differences, strict=True)
        return holm([found.p if found and not v.obstacle else math.nan for v, found in pairs])

    over_baselines = corrected([verdict.over_baseline for verdict in verdicts])
    over_controls = corrected([verdict.over_control for verdict in verdicts])
    return [
        replace(verdict, baseline_p=baseline_p, control_p=control_p)
        for verdict, baseline_p, control_p in zip(
            verdicts, over_baselines, over_controls, strict=True
        )
    ]


def _compare(contrast: Contrast, name: str) -> Verdict:
    """A verdict without its p-values. Every mean and difference in it covers the same pairs."""
    method, baseline, control = contrast.method, contrast.baseline, contrast.control
    tested = all(cell.settings["train.test"] for cell in (method, baseline) if cell)
    score = f"{'test' if tested else 'val'}/{name}"
    failed = method.failures or (baseline and baseline.failures.keys() & method.pairs)
    ours = method.scores(score)
    shared = ours.keys() & baseline.scores(score).keys() if baseline else set()
    if baseline is None or not shared:
        has_baseline = baseline is not None and bool(baseline.runs)
        obstacle = MISSING if not method.runs else TOO_FEW if has_baseline else NO_BASELINE
        alone = replace(contrast, baseline=None, control=None)
        return Verdict(contrast, alone, score, FAILED if failed else obstacle)

    if control and not shared <= control.scores(score).keys():
        control = None  # rather than let a few runs of it shrink the whole row
    method, baseline = method.with_runs(shared), baseline.with_runs(shared)
    control = control.with_runs(shared) if control else None
    compared = Contrast(method, baseline, control, contrast.of_structure)
    if failed:
        return Verdict(contrast, compared, score, FAILED)

    over_baseline = difference(method, baseline, score)
    obstacle = ""
    if not tested:
        obstacle = VALIDATION_ONLY
    elif over_baseline is None or math.isnan(over_baseline.p):
        obstacle = TOO_FEW if len(shared) == 1 else ONE_OBSERVATION
    over_control = difference(method, control, score) if control else None
    return Verdict(contrast, compared, score, obstacle, over_baseline, over_control)


def difference(ours: Cell, theirs: Cell, score: str) -> Estimate | None:
    """`ours` less `theirs` in "PART/NAME", paired by split and seed."""
    return paired_difference(ours.scores(score), theirs.scores(score), ours.test_to_train)


def agreement(published: float | None, cell: Cell, score: str) -> str:
    """Whether a cell's mean of "PART/NAME" agrees with a `published` share, from 0 to 1."""
    ours = cell.estimate(score)
    if cell.failures:
        return FAILED
    if cell.is_constant:
        return CONSTANT
    if published is None:
        return UNPUBLISHED
    if ours is None:
        return MISSING
    if math.isnan(ours.low):
        return TOO_FEW if len(cell.runs) == 1 else ONE_OBSERVATION
    return three_way(published, ours)


def three_way(published: float, ours: Estimate) -> str:
    """A wide interval cannot show that a figure differs, and neither does it reproduce it."""
    if max(ours.low - published, published - ours.high) > DIFFERS_BEYOND + ROUNDING:
        return DIFFERS
    return (
        REPRODUCED if abs(ours.mean - published) <= REPRODUCED_WITHIN + ROUNDING else INCONCLUSIVE
    )
