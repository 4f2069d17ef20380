"""Scores of predicted numbers. With several columns, each is the mean of the columns' scores."""

from collections.abc import Callable
from dataclasses import replace
from math import inf

import numpy as np

from gnnsna.scores.base import Predicts, Score
from gnnsna.scores.scale import Scale


class R2(Score):
    """The share of the truth's variance that is explained. Predicting its mean gives 0."""

    name, scale = "r2", Scale("R²", low=-inf, percent=False)
    judges = (Predicts.NUMBERS,)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        if len(truth) < 2:
            return np.nan
        error, variance = np.square(predictions - truth).mean(0), truth.var(0)
        # Of a truth that never varies, everything or nothing is explained.
        unexplained = np.divide(error, variance, out=np.sign(error), where=variance > 0)
        return float(1 - unexplained.mean())


class LogR2(R2):
    """R² between the logarithms, for a model that was trained on them."""

    name, scale = "log_r2", replace(R2.scale, title="R² of the logarithm")

    def __init__(self, logarithm: Callable[[np.ndarray], np.ndarray]) -> None:
        self.logarithm = logarithm

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        return super().__call__(self.logarithm(predictions), self.logarithm(truth))


class RMSE(Score):
    """The root of the mean squared error, in the user's units."""

    name, scale = "rmse", Scale("RMSE", higher_is_better=False, high=inf, percent=False)
    judges = (Predicts.NUMBERS,)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        return float(np.sqrt(np.square(predictions - truth).mean(0)).mean())


class MAE(Score):
    """The mean absolute error, in the user's units."""

    name, scale = "mae", Scale("MAE", higher_is_better=False, high=inf, percent=False)
    judges = (Predicts.NUMBERS,)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        return float(np.abs(predictions - truth).mean())
