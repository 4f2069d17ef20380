"""Means with 95% intervals, paired tests and Holm's correction."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
ROUNDING = 1e-7  # scores closer than this share of their size differ only by floating-point error

Pair = tuple[int, int]  # (split, seed)


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval. With a single unit, the interval and p are NaN."""

    mean: float
    low: float
    high: float
    p: float  # two-sided, against a mean of 0


def units_of(values: Mapping[Pair, Any], test_to_train: float) -> tuple[np.ndarray, float]:
    """The units [n, ...] of a sample, and what their overlap adds to 1/n in a mean's variance.

    With several splits the unit is the split's mean over seeds, and the addition is Nadeau and
    Bengio's n_test / n_train. With one split the unit is the seed, and seeds are independent.
    """
    by_split = defaultdict(list)
    for (split, _), value in values.items():
        by_split[split].append(value)
    if len(by_split) == 1:
        return np.array(list(values.values()), dtype=float), 0.0
    return np.array([np.mean(seeds, axis=0) for seeds in by_split.values()]), test_to_train


def is_one_observation(scores: Mapping[Pair, float]) -> bool:
    """Whether these are of one split and all alike: seeds that change nothing add no evidence."""
    values = list(scores.values())
    alike = max(values) - min(values) <= ROUNDING * max(map(abs, values))
    return alike and len({split for split, _ in scores}) == 1


def standard_error(units: np.ndarray, overlap: float) -> Any:
    """Of the mean of `units` [n, ...], with `overlap` as `units_of` gives it."""
    count = len(units)
    if count < 2:
        return np.full(units.shape[1:], math.nan)
    return units.std(axis=0, ddof=1) * math.sqrt(1 / count + overlap)


def interval(units: np.ndarray, overlap: float) -> tuple[Any, Any, Any]:
    """The mean of `units` [n, ...] over the first axis, and the two ends of its interval."""
    mean = units.mean(axis=0)
    half = stdtrit(len(units) - 1, 1 - ALPHA / 2) * standard_error(units, overlap)
    return mean, mean - half, mean + half


def estimate(values: Mapping[Pair, float], test_to_train: float, size: float = 1.0) -> Estimate:
    """The mean of `values`, tested against 0. `size` is that of the scores behind them."""
    units, overlap = units_of(values, test_to_train)
    mean, low, high = map(float, interval(units, overlap))
    if len(units) < 2:
        p = math.nan
    elif np.ptp(units) <= ROUNDING * size:
        # Many scores are discrete, so a few units can tie by chance; t would then be infinite.
        # The sign test is exact here.
        p = 1.0 if abs(mean) <= ROUNDING * size else 2.0 ** (1 - len(units))
    else:
        p = 2 * float(stdtr(len(units) - 1, -abs(mean) / standard_error(units, overlap)))
    return Estimate(mean, low, high, p)


def paired_difference(
    ours: Mapping[Pair, float], theirs: Mapping[Pair, float], test_to_train: float
) -> Estimate | None:
    """`ours` less `theirs`, over the pairs that both have; None if there is none."""
    shared = [pair for pair in ours if pair in theirs]
    if not shared:
        return None
    sides = [{pair: scores[pair] for pair in shared} for scores in (ours, theirs)]
    size = max(abs(score) for side in sides for score in side.values())
    found = estimate({pair: ours[pair] - theirs[pair] for pair in shared}, test_to_train, size)
    if all(map(is_one_observation, sides)):
        return Estimate(found.mean, math.nan, math.nan, math.nan)
    return found


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values. A NaN is no test: it stays NaN and is not counted."""
    p = np.array(p_values, dtype=float)
    count = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:count]
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(count, 0, -1)), 1)
    return p.tolist()
