"""A seeded Optuna search. It sees one number for each trial, and never a run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from gnnsna.errors import InputError
from gnnsna.support.randomness import derive_seed

ROUND = 4  # trials asked for at once, so that the workers have enough to share
Point = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """One point of the search, and its score, of which higher is better."""

    number: int
    point: Point
    score: float | None  # None: a run failed


def distribution(key: str, entry: Any) -> BaseDistribution:
    """A list is a choice; {low, high, log, step} is a range, of integers if both ends are."""
    try:
        if isinstance(entry, list):
            return CategoricalDistribution(entry)
        whole = all(isinstance(entry[end], int) for end in ("low", "high"))
        return (IntDistribution if whole else FloatDistribution)(**entry)
    except (TypeError, KeyError, ValueError) as error:
        raise InputError(
            f"The search space's {key} is {entry}; give a list, or numbers as "
            "{low: 0.0001, high: 0.01, log: true}."
        ) from error


def _allows(entry: Any, value: Any) -> bool:
    if isinstance(entry, list):
        return value in entry
    return isinstance(value, int | float) and entry["low"] <= value <= entry["high"]


def search(
    space: Mapping[str, Any],
    start: Point,
    trials: int,
    seed: int,
    score: Callable[[list[Point]], list[float | None]],
) -> Iterator[Trial]:
    """The first trial takes what the space allows of `start`.

    The same scores give the same trials, so a search resumes by replaying its stored runs.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = {key: distribution(key, entry) for key, entry in space.items()}
    sampler = optuna.samplers.TPESampler(seed=derive_seed(seed), n_startup_trials=2 * ROUND)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial({key: start[key] for key in space if _allows(space[key], start.get(key))})
    for done in range(0, trials, ROUND):
        asked = [study.ask(distributions) for _ in range(min(ROUND, trials - done))]
        points = [{key: _short(trial.params[key]) for key in space} for trial in asked]
        for trial, point, value in zip(asked, points, score(points), strict=True):
            study.tell(trial, value, TrialState.FAIL if value is None else TrialState.COMPLETE)
            yield Trial(trial.number, point, value)


def _short(value: Any) -> Any:
    """Three digits, so that the recipe is readable and is exactly what was tried."""
    return float(f"{value:.3g}") if isinstance(value, float) else value
