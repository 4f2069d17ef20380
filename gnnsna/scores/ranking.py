"""Scores of how well predictions rank the positives above the negatives."""

from collections.abc import Iterator

import numpy as np

from gnnsna.scores.base import Predicts, Score
from gnnsna.scores.scale import Scale


def _rankings(logits: np.ndarray, truth: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(confidence [n], is positive [n]) for each label, each class, or the second of two."""
    if truth.ndim == 2:
        yield from zip(logits.T, truth.T > 0, strict=True)
    elif logits.shape[1] == 2:
        yield logits[:, 1].astype(np.float64) - logits[:, 0], truth == 1
    else:
        log_shares = logits - np.logaddexp.reduce(logits.astype(np.float64), 1, keepdims=True)
        for number in np.unique(truth):
            yield log_shares[:, number], truth == number


class RankingScore(Score):
    """The mean over the classes or labels that have both positives and negatives."""

    judges = (Predicts.CLASSES, Predicts.LABELS, Predicts.LINKS)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        values = []
        for confidence, positive in _rankings(predictions, truth):
            if positive.any() and not positive.all():
                order = np.argsort(-confidence)
                # Equal confidences pass a threshold together.
                ends = np.append(np.flatnonzero(np.diff(confidence[order])), len(order) - 1)
                true = positive[order].cumsum()[ends]
                values.append(self.area(true, ends + 1 - true))
        return float(np.mean(values)) if values else np.nan

    def area(self, true: np.ndarray, false: np.ndarray) -> float:
        """From the true and false positives [K] at each threshold, from the highest down."""
        raise NotImplementedError


class AUC(RankingScore):
    """The area under the ROC curve: the chance that a positive ranks above a negative."""

    name, scale = "auc", Scale("AUC")

    def area(self, true: np.ndarray, false: np.ndarray) -> float:
        return float(np.trapezoid(np.append(0, true) / true[-1], np.append(0, false) / false[-1]))


class AveragePrecision(RankingScore):
    """The mean over the positives of the precision at the threshold that admits each."""

    name, scale = "average_precision", Scale("average precision")

    def area(self, true: np.ndarray, false: np.ndarray) -> float:
        return float(np.diff(true, prepend=0) @ (true / (true + false)) / true[-1])
