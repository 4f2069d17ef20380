"""A run's answers on validation, beside the truth. No test label is read here."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from gnnsna.datasets.dataset import Dataset
from gnnsna.scores.base import Predicts
from gnnsna.tasks.base import Task
from gnnsna.tasks.decoders import LABEL_SEPARATOR, ids_of
from gnnsna.tasks.graph import GraphPrediction
from gnnsna.tasks.link import LinkPrediction
from gnnsna.tasks.node_level import NodeLevelTask

LINK_ANSWERS = ("no link", "link")


@dataclass(frozen=True)
class JudgedTargets:
    """The n validation targets of a run.

    Args:
        noun: What one is: "node", "pair" or "graph".
        predicts: The kind of the answers.
        ids: The user's names for them [n].
        nodes: Their rows in G: [1, n] for nodes, and [2, n] for pairs. For graphs, their numbers.
        truth, answers: Class numbers [n] for classes and links, and otherwise values [n, T].
        names: Of the classes, or of the T labels or numbers.
        is_constant: Whether the model says the same of all of them.
    """

    noun: str
    predicts: Predicts
    ids: np.ndarray
    nodes: np.ndarray
    truth: np.ndarray
    answers: np.ndarray
    names: tuple[str, ...]
    is_constant: bool

    @property
    def are_classes(self) -> bool:
        """Whether each answer is simply right or wrong."""
        return self.truth.ndim == 1

    @property
    def errors(self) -> np.ndarray:
        """[n]: 1 for a wrong class, the share of wrong labels, or the mean absolute error."""
        if self.are_classes:
            return (self.answers != self.truth).astype(np.float64)
        return np.abs(self.answers - self.truth).mean(1)

    def show_error(self, error: float) -> str:
        """A mean of `errors`, as text."""
        return short(error) if self.predicts is Predicts.NUMBERS else f"{error:.0%}"

    def in_words(self, values: np.ndarray) -> list[str]:
        """Rows of `truth` or `answers`, in the user's terms."""
        names = np.array(self.names, object)
        if self.are_classes:
            return list(names[values])
        if self.predicts is Predicts.LABELS:
            return [LABEL_SEPARATOR.join(names[row > 0]) for row in values]
        return [LABEL_SEPARATOR.join(f"{value:.7g}" for value in row) for row in values]


def answers_from(predictions: np.ndarray, kind: Predicts) -> np.ndarray:
    """Predictions, in the form that scores take, as classes [n] or values [n, T]."""
    match kind:
        case Predicts.CLASSES:
            return predictions.argmax(1)
        case Predicts.LABELS:
            return (predictions > 0).astype(np.float64)
        case Predicts.LINKS:  # half of the pairs are links, and a dot product has no threshold
            return (predictions[:, 0] > np.median(predictions)).astype(np.int64)
    return predictions


def names_of(dataset: Dataset, kind: Predicts) -> tuple[str, ...]:
    """The names of a dataset's classes, or of its labels or numbers."""
    return dataset.class_names if kind is Predicts.CLASSES else dataset.value_names


def targets_of(task: Task, outputs: torch.Tensor) -> JudgedTargets | None:
    """From one run's outputs [1, rows, O]. None if the task's targets are of an unknown kind."""
    if isinstance(task, GraphPrediction):
        of_graphs = targets_of(task.judge, outputs)
        return of_graphs and replace(of_graphs, noun="graph")
    dataset, kind = task.data.dataset, task.predicts
    predictions, truth, ids = task.predict(outputs, "val"), task.truth("val"), ids_of(dataset)
    answers, is_constant = answers_from(predictions, kind), task.is_constant(predictions)
    if isinstance(task, LinkPrediction):
        pairs = task.pairs["val"]
        both = np.array([f"{source} – {target}" for source, target in ids[pairs.T]], object)
        return JudgedTargets(
            "pair", kind, both, pairs, truth[:, 0], answers, LINK_ANSWERS, is_constant
        )
    if isinstance(task, NodeLevelTask):
        nodes, names = task.parts["val"], names_of(dataset, kind)
        return JudgedTargets(
            "node", kind, ids[nodes], nodes[None], truth, answers, names, is_constant
        )
    return None


def span_of(values: np.ndarray) -> str:
    """The range of `values` [n] in words, such as "4 to 7"."""
    low, high = short(values.min()), short(values.max())
    return low if low == high else f"{low} to {high}"


def short(value: float) -> str:
    """A number with three significant digits, or with all its whole ones."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
