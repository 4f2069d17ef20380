"""Which scores a run is judged by, and their values."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from gnnsna.errors import InputError, require
from gnnsna.scores.base import Score
from gnnsna.settings import SELECTIONS, TrainSettings
from gnnsna.support.imports import arguments_of, locate
from gnnsna.tasks.base import Task


class Scoring:
    """A task's scores, and the one that the user has chosen. `config` is empty for `auto`."""

    def __init__(self, task: Task, config: Mapping[str, Any], train: TrainSettings) -> None:
        self.task = task
        self.parts = ("val", "test") if train.test else ("val",)
        self.chosen = _build_score(config, task) if config else task.default_score
        self.scores = {score.name: score for score in (*task.scores, self.chosen)}
        self.selected = self._named_by(train.select)  # None: the epoch is not chosen by a score
        # Those that are computed after every epoch.
        self.watched: list[Score] = []
        if task.batch("val").truth is not None:
            names = (score.name for score in (task.scores[0], self.chosen, self.selected) if score)
            self.watched = [self.scores[name] for name in dict.fromkeys(names)]
        require(
            self.watched or not (self.selected or train.patience_on == "either"),
            "Without labels there is no score to stop or select by; use a supervised node task, "
            "or train.select=val_objective and train.patience_on=selected.",
        )
        if self.selected:
            require(
                self._is_defined(self.selected),
                f"{self.selected.name} is undefined on the validation part of this split; choose "
                "another train.score or train.select.",
            )

    def _is_defined(self, score: Score) -> bool:
        """Whether any prediction gets a value on validation. No constant has a correlation."""
        constant, truth = self._constant_on("val")
        noise = np.random.default_rng(0).standard_normal(constant.shape)
        with np.errstate(all="ignore"):
            return not all(isnan(score(each, truth)) for each in (constant, noise))

    def _named_by(self, select: str) -> Score | None:
        if select == "val_score":
            return self.chosen
        if select in SELECTIONS:
            return None
        choices = [*SELECTIONS, *(f"val_{name}" for name in self.scores)]
        require(
            select in choices,
            f"train.select={select} is not for this task; choose from {', '.join(choices)}.",
        )
        return self.scores[select.removeprefix("val_")]

    def of_epoch(self, readouts: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
        """Each watched score [R], from the runs' readouts [R, targets, ...]."""
        predictions = [self.task.decode(readout) for readout in readouts]
        with np.errstate(all="ignore"):  # a run that has diverged is noticed by its loss
            return {
                score.name: np.array([score(each, truth) for each in predictions])
                for score in self.watched
            }

    def of_part(self, part: str, predictions: np.ndarray) -> dict[str, float]:
        """Every score of one run's predictions for a part, as "val/NAME" or "test/NAME"."""
        truth = self.task.truth(part)
        with np.errstate(all="ignore"):  # an undefined score is NaN
            return {
                f"{part}/{name}": float(score(predictions, truth))
                for name, score in self.scores.items()
            }

    @cached_property
    def of_constant(self) -> dict[str, float]:
        """Every score of the constant prediction that fits the training targets best."""
        found = (self.of_part(part, self._constant_on(part)[0]) for part in self.parts)
        return {name: value for scores in found for name, value in scores.items()}

    def _constant_on(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        row, truth = self.task.constant_prediction(), self.task.truth(part)
        return np.broadcast_to(row, (len(truth), len(row))), truth


def _build_score(config: Mapping[str, Any], task: Task) -> Score:
    target = config["_target_"]
    try:
        score = locate(target)(**arguments_of(config))
    except TypeError as error:
        raise InputError(f"Cannot build the score {target}: {error}.") from error
    require(
        isinstance(score, Score) and all(hasattr(score, key) for key in Score.__annotations__),
        f"The score {target} must be a subclass of gnnsna.scores.base.Score, with a name, a scale "
        "and `judges`.",
    )
    require(
        task.predicts in score.judges,
        f"train.score={score.name} cannot judge {task.predicts.value}; choose from "
        f"{_names(task.scores)}.",
    )
    return score


def _names(scores: Iterable[Score]) -> str:
    return ", ".join(["auto", *(score.name for score in scores)])
