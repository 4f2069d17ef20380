"""A run's curves and final values, as MLflow's metrics."""

import math
import re

import numpy as np

from gnnsna.experiment.store import RunRecord
from gnnsna.training.history import History

_NO_POINTS = np.zeros(0, int), np.zeros(0)


def mlflow_key(name: str) -> str:
    """`name`, in the characters that MLflow allows."""
    return re.sub(r"[^\w .:/-]", "_", name)


def final_key(name: str) -> str:
    """The metric of a kept epoch's score. It has its own prefix, since `val/NAME` is a curve."""
    return mlflow_key(re.sub("^val/", "val_best/", name))


def as_metrics(history: History) -> History:
    """`history` as MLflow will hold it: under allowed names, and with no infinity."""
    return {
        mlflow_key(name): (steps, np.nan_to_num(values, nan=np.nan))
        for name, (steps, values) in history.items()
    }


def metrics_of(record: RunRecord, history: History) -> History:
    """All of a finished run's points: its curves, and one point for each final value."""
    finals = {final_key(name): value for name, value in record.scores.items()}
    finals |= {"val_best/epoch": record.best_epoch}
    finals |= {k: v for k, v in record.facts.items() if "/" in k and not math.isnan(v)}
    step = np.array([record.best_epoch])
    return as_metrics({name: (step, np.array([v], float)) for name, v in finals.items()} | history)


def without(points: History, there: History) -> History:
    """The `points` at steps that `there` lacks."""
    missing = {}
    for name, (steps, values) in points.items():
        new = ~np.isin(steps, there.get(name, _NO_POINTS)[0])
        missing[name] = steps[new], values[new]
    return missing


def joined(there: History, points: History) -> History:
    """Both sets of points, in no particular order of steps."""
    both = dict(there)
    for name, (steps, values) in points.items():
        old_steps, old_values = there.get(name, _NO_POINTS)
        both[name] = np.append(old_steps, steps), np.append(old_values, values)
    return both


def is_part_of(there: History, points: History) -> bool:
    """Whether every point of `there` is among `points`, with the same value, and only once."""
    for name, (steps, values) in there.items():
        all_steps, all_values = points.get(name, _NO_POINTS)
        _, own, other = np.intersect1d(steps, all_steps, return_indices=True)
        if len(own) < len(steps) or not np.array_equal(values[own], all_values[other], True):
            return False
    return True
