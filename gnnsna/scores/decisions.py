"""Scores of hard decisions: the likeliest class, or each label whose logit is above 0."""

from typing import NamedTuple

import numpy as np

from gnnsna.scores.base import Predicts, Score
from gnnsna.scores.scale import Scale


def decide(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Decisions in the shape of `truth`: classes [n], or labels [n, L]."""
    return logits.argmax(1) if truth.ndim == 1 else logits > 0


class Counts(NamedTuple):
    """For each class or label [C]: the targets rightly given it, that have it, and given it."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, logits: np.ndarray, truth: np.ndarray) -> "Counts":
        """From a score's arguments."""
        decided = decide(logits, truth)
        if truth.ndim == 2:
            return cls((decided * truth).sum(0), truth.sum(0), decided.sum(0))
        chosen = (truth[truth == decided], truth, decided)
        return cls(*(np.bincount(classes, minlength=logits.shape[1]) for classes in chosen))

    @property
    def f1(self) -> np.ndarray:
        """[C], with 0 where a class is neither present nor predicted."""
        return 2 * self.hits / np.maximum(self.actual + self.predicted, 1)


class Accuracy(Score):
    """The share of targets whose class, or whose every label, is right."""

    name, scale = "accuracy", Scale("accuracy")
    judges = (Predicts.CLASSES, Predicts.LABELS, Predicts.LINKS)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        right = decide(predictions, truth) == truth
        return np.count_nonzero(right if right.ndim == 1 else right.all(1)) / len(truth)


class BalancedAccuracy(Score):
    """The mean recall of the classes that are present."""

    name, scale = "balanced_accuracy", Scale("balanced accuracy")
    judges = (Predicts.CLASSES,)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        hits, actual, _ = Counts.of(predictions, truth)
        return float((hits[actual > 0] / actual[actual > 0]).mean())


class Precision(Score):
    """The mean over all classes or labels, with 0 for one that is never predicted."""

    name, scale = "precision", Scale("precision")
    judges = (Predicts.CLASSES, Predicts.LABELS)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        hits, _, predicted = Counts.of(predictions, truth)
        return float((hits / np.maximum(predicted, 1)).mean())


class Recall(Score):
    """The mean over all classes or labels, with 0 for one that is absent."""

    name, scale = "recall", Scale("recall")
    judges = (Predicts.CLASSES, Predicts.LABELS)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        hits, actual, _ = Counts.of(predictions, truth)
        return float((hits / np.maximum(actual, 1)).mean())


class MacroF1(Score):
    """The mean F1 of the classes that are present or predicted, or of all labels."""

    name, scale = "macro_f1", Scale("macro F1")
    judges = (Predicts.CLASSES, Predicts.LABELS)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        counts = Counts.of(predictions, truth)
        if truth.ndim == 2:
            return float(counts.f1.mean())
        return float(counts.f1[counts.actual + counts.predicted > 0].mean())


class WeightedF1(Score):
    """The mean F1, with each class or label weighted by the targets that have it."""

    name, scale = "weighted_f1", Scale("weighted F1")
    judges = (Predicts.CLASSES, Predicts.LABELS)

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        counts = Counts.of(predictions, truth)
        return float(counts.f1 @ counts.actual / max(counts.actual.sum(), 1))
