"""From a model's outputs to answers in the user's terms, with no need of the training data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import expit

from gnnsna.datasets.dataset import Dataset
from gnnsna.errors import InputError, require
from gnnsna.graph import Graph
from gnnsna.tasks.confidence import chance_of_being_right, evidence_of

Columns: TypeAlias = dict[str, np.ndarray]
LARGEST_LOG = 300.0  # its exponential can still be squared
LABEL_SEPARATOR = "|"


@dataclass(frozen=True)
class Query:
    """What is to be predicted.

    Args:
        dataset: The N nodes, with their ids.
        graph: The edges that the model passed its messages along.
        pairs: Row numbers [2, P], for a decoder that answers for pairs of nodes.
    """

    dataset: Dataset
    graph: Graph
    pairs: np.ndarray | None = None


@dataclass(frozen=True)
class Decoder:
    """What a task has fitted around one trained run. This one, the default, gives no answers.

    A subclass is a dataclass whose fields are plain JSON values, since a kept run stores it so.
    It gives n answers: one for each node, unless it overrides `keys`. Its own `estimate` makes
    numbers that can be averaged over runs, and the other methods take that average.
    """

    def check_pairs(self, pairs: object) -> None:
        """Refuse a user's pairs of nodes, or their absence (None), before any work is done."""
        require(pairs is None, "Pairs are for a model of task=link; leave them out.")

    def keys(self, query: Query) -> Columns:
        """The columns [n] that say what each answer is about."""
        return {"id": ids_of(query.dataset)}

    def estimate(self, outputs: np.ndarray, query: Query) -> np.ndarray:
        """Numbers [n, K] that can be averaged over runs, from one run's outputs [N, O]."""
        raise InputError(
            "This run's task has no `decoder` that turns its outputs into predictions; add one "
            "(docs/architecture.md) and train again, or take gnnsna.load(...).outputs()."
        )

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        """The answers, [n] or [n, K]."""
        return estimates[:, 0] if estimates.shape[1] == 1 else estimates

    def class_names(self) -> list[str]:
        """The C answers that have a probability. Numbers have none."""
        return []

    def probabilities(self, estimates: np.ndarray) -> np.ndarray:
        """The probability [n, C] of each of `class_names`. They end the estimates."""
        return estimates[:, estimates.shape[1] - len(self.class_names()) :]

    def confidence(self, estimates: np.ndarray, query: Query) -> np.ndarray | None:
        """The chance [n] that each answer is right, or None where that has no meaning."""
        return None

    def columns(self, estimates: np.ndarray) -> Columns:
        """The answers as columns [n] of a table."""
        return _prediction_columns(estimates, range(estimates.shape[1]))

    def notes(self) -> list[str]:
        """What the user should know about these answers."""
        return []


@dataclass(frozen=True)
class Numbers(Decoder):
    """Undoes the scaling of T targets.

    Args:
        names: The targets' [T].
        mean, deviation: Of the transformed targets on the training nodes [T].
        log_offset: The transform is log(log_offset + y), or with None there is none.
    """

    names: list[str]
    mean: list[float]
    deviation: list[float]
    log_offset: float | None = None

    def in_users_units(self, outputs: np.ndarray) -> np.ndarray:
        """Values [..., T], from standardised ones."""
        values = outputs * np.array(self.deviation) + np.array(self.mean)
        if self.log_offset is None:
            return values
        return np.exp(np.minimum(values, LARGEST_LOG)) - self.log_offset

    def estimate(self, outputs: np.ndarray, query: Query) -> np.ndarray:
        return self.in_users_units(outputs)

    def columns(self, estimates: np.ndarray) -> Columns:
        return _prediction_columns(estimates, self.names)


@dataclass(frozen=True)
class Decisions(Decoder):
    """What classes and yes-or-no labels share: the estimates are a probability for each name.

    Args:
        names: Of the classes or labels [K].
        confidence_weights: See `gnnsna.tasks.confidence`. With None the probabilities stand alone.
    """

    names: list[str]
    confidence_weights: list[float] | None = None

    def choices(self, estimates: np.ndarray) -> np.ndarray:
        """The probabilities [n, questions, options] of each question that a node is asked."""
        raise NotImplementedError

    def class_names(self) -> list[str]:
        return self.names

    def confidence(self, estimates: np.ndarray, query: Query) -> np.ndarray:
        choices = self.choices(estimates)
        if self.confidence_weights is None:
            return choices.max(2).prod(1)
        return chance_of_being_right(evidence_of(choices, query.graph), self.confidence_weights)

    def notes(self) -> list[str]:
        if self.confidence_weights is not None:
            return []
        return ["confidence is the model's own probability: too little validation data to fit it."]


@dataclass(frozen=True)
class Classes(Decisions):
    """One class of K for each node.

    Args:
        probe_weights, probe_bias: [O, K] and [K], which turn embeddings into logits.
    """

    probe_weights: list[list[float]] | None = None
    probe_bias: list[float] | None = None

    def logits(self, outputs: np.ndarray) -> np.ndarray:
        """A new array [n, K] of float64, from outputs [n, O]."""
        if self.probe_weights is None:
            return outputs.astype(np.float64)
        return outputs @ np.array(self.probe_weights) + np.array(self.probe_bias)

    def estimate(self, outputs: np.ndarray, query: Query) -> np.ndarray:
        # In place, since SciPy's softmax holds three arrays of this size.
        shares = self.logits(outputs)
        shares -= shares.max(1, keepdims=True)
        np.exp(shares, out=shares)
        shares /= shares.sum(1, keepdims=True)
        return shares

    def choices(self, estimates: np.ndarray) -> np.ndarray:
        return estimates[:, None]

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        """The classes' names [n]: integers if all names are, and otherwise text."""
        return _as_typed(self.names)[estimates.argmax(1)]

    def columns(self, estimates: np.ndarray) -> Columns:
        return {"prediction": np.array(self.names, object)[estimates.argmax(1)]}


@dataclass(frozen=True)
class Labels(Decisions):
    """K yes-or-no labels for each node. A prediction is right if all K of its answers are."""

    def estimate(self, outputs: np.ndarray, query: Query) -> np.ndarray:
        return expit(outputs.astype(np.float64))

    def choices(self, estimates: np.ndarray) -> np.ndarray:
        return np.stack([1 - estimates, estimates], axis=2)

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        """0 or 1 [n, K]."""
        return (estimates > 0.5).astype(np.int64)

    def columns(self, estimates: np.ndarray) -> Columns:
        names = np.array(self.names, object)
        chosen = [LABEL_SEPARATOR.join(names[row]) for row in estimates > 0.5]
        return {"prediction": np.array(chosen, object)}


@dataclass(frozen=True)
class Links(Decoder):
    """A pair's score is the dot product of its nodes' outputs.

    Its probability is sigmoid(`slope` * score + `intercept`), among pairs of which half are edges.
    The estimates [P, 2] are the score and the probability.
    """

    slope: float = 1.0
    intercept: float = 0.0

    def check_pairs(self, pairs: object) -> None:
        require(
            pairs is not None,
            "This model scores pairs of nodes; name them with --pairs FILE, or pairs= in Python.",
        )

    def keys(self, query: Query) -> Columns:
        source, target = ids_of(query.dataset)[query.pairs]
        return {"source": source, "target": target}

    def estimate(self, outputs: np.ndarray, query: Query) -> np.ndarray:
        source, target = np.asarray(query.pairs)
        scores = np.einsum("ij,ij->i", outputs[source], outputs[target], dtype=np.float64)
        return np.column_stack([scores, expit(self.slope * scores + self.intercept)])

    def predict(self, estimates: np.ndarray) -> np.ndarray:
        """1 for a link and 0 for none [P]."""
        return (estimates[:, 1] > 0.5).astype(np.int64)

    def class_names(self) -> list[str]:
        return ["link"]

    def confidence(self, estimates: np.ndarray, query: Query) -> np.ndarray:
        return np.maximum(estimates[:, 1], 1 - estimates[:, 1])

    def columns(self, estimates: np.ndarray) -> Columns:
        return {"score": estimates[:, 0], "prediction": self.predict(estimates)}


def ids_of(dataset: Dataset) -> np.ndarray:
    """The user's ids [N], or the row numbers where the data has none."""
    return np.arange(dataset.num_nodes) if dataset.node_ids is None else dataset.node_ids


def _prediction_columns(values: np.ndarray, names: Sequence[Any]) -> Columns:
    if len(names) == 1:
        return {"prediction": values[:, 0]}
    return {f"prediction_{name}": column for name, column in zip(names, values.T, strict=True)}


def _as_typed(names: Sequence[str]) -> np.ndarray:
    """Integers where that loses nothing, so that they compare with a `y` of PyG's."""
    try:
        numbers = np.array([int(name) for name in names], np.int64)
    except (ValueError, OverflowError):
        return np.array(names)
    return numbers if list(map(str, numbers)) == list(names) else np.array(names)
