"""Choosing on validation, and judging a method against its baseline, its control and a paper."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from gnnsna.report.cells import Cell
from gnnsna.report.statistics import ALPHA, ROUNDING, Estimate, estimate, holm

AGREEMENT_MARGIN = 0.01

GAIN = "gain"
EXPLAINED = "explained by the control"
UNCONTROLLED = "beats the baseline; no control"
HARM = "harm"
NONE_DETECTED = "none detected"
NO_BASELINE = "no baseline"
TOO_FEW = "too few runs"
MISSING = "missing"
REPRODUCED, DIFFERS, UNPUBLISHED = "reproduced", "differs", "not published"


@dataclass(frozen=True)
class Contrast:
    method: Cell
    baseline: Cell | None
    control: Cell | None


@dataclass(frozen=True)
class Verdict:
    contrast: Contrast
    over_baseline: Estimate | None
    over_control: Estimate | None
    baseline_p: float  # both after Holm's correction
    control_p: float

    @property
    def effect(self) -> str:
        if not self.contrast.method.runs:
            return MISSING
        if self.over_baseline is None:
            return NO_BASELINE
        if math.isnan(self.baseline_p):
            return TOO_FEW
        if self.baseline_p >= ALPHA:
            return NONE_DETECTED
        if self.over_baseline.mean < 0:
            return HARM
        if self.over_control is None or math.isnan(self.control_p):
            return UNCONTROLLED
        return GAIN if self.control_p < ALPHA and self.over_control.mean > 0 else EXPLAINED


def best_on_validation(candidates: Sequence[Cell]) -> Cell:
    """The highest mean validation score, over the runs that all have; the first wins a tie."""
    scored = {cell: s for cell in candidates if (s := cell.scores(f"val/{cell.metric}"))}
    if not scored:
        return candidates[0]
    shared = set.intersection(*map(set, scored.values()))

    def mean(cell: Cell) -> float:
        return round(fmean(scored[cell][pair] for pair in shared or scored[cell]) / ROUNDING)

    return max(scored, key=mean)


def difference(method: Cell, other: Cell | None, score: str) -> Estimate | None:
    """Paired by split and seed; a run without a partner is left out."""
    ours, theirs = method.scores(score), other.scores(score) if other else {}
    paired = {pair: ours[pair] - theirs[pair] for pair in ours if pair in theirs}
    return estimate(paired, method.test_to_train) if paired else None


def judge(contrasts: Sequence[Contrast], metric: str) -> list[Verdict]:
    """One table's verdicts on a test score.

    The tests against baselines and those against controls are corrected apart: every verdict
    of an effect needs the first, and a gain needs both.
    """
    over_baselines = [difference(c.method, c.baseline, f"test/{metric}") for c in contrasts]
    over_controls = [difference(c.method, c.control, f"test/{metric}") for c in contrasts]
    adjusted = [
        holm([found.p if found else math.nan for found in family])
        for family in (over_baselines, over_controls)
    ]
    return list(map(Verdict, contrasts, over_baselines, over_controls, *adjusted))


def agreement(published: float | None, ours: Estimate | None) -> str:
    if published is None:
        return UNPUBLISHED
    if ours is None:
        return MISSING
    if math.isnan(ours.low):
        return TOO_FEW
    gap = max(ours.low - published, published - ours.high)
    return REPRODUCED if gap <= AGREEMENT_MARGIN + ROUNDING else DIFFERS
