"""What the tasks with a target for each node share."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnsna.datasets.dataset import PARTS
from gnnsna.datasets.diagnosis import homophily
from gnnsna.errors import require
from gnnsna.scores.base import Predicts
from gnnsna.settings import is_number
from gnnsna.tasks.base import Task, TaskData
from gnnsna.tasks.batch import Batch
from gnnsna.tasks.confidence import evidence_of, fit_weights
from gnnsna.tasks.decoders import Decisions, Query

# Of the targets along the edges between training nodes. Citation graphs have about 0.7.
ASSORTATIVE = 0.25
FEWEST_EDGES = 20


class NodeLevelTask(Task):
    """A subclass gives its `loss`, `scores`, `num_outputs` and `constant_prediction`."""

    def __init__(self, data: TaskData, targets: np.ndarray) -> None:
        """`targets` [N] or [N, T] are as scores take them. A node with a NaN is in no part."""
        dataset = data.dataset
        super().__init__(data, dataset.graph)
        self.test_graph, self.targets = dataset.clean_graph, targets
        known = ~np.isnan(targets).reshape(len(targets), -1).any(1)
        self.parts: dict[str, np.ndarray] = {}
        for part in PARTS:
            nodes = getattr(dataset.split(data.split), part)
            self.parts[part] = nodes[known[nodes]]
            require(
                len(self.parts[part]),
                f"Split {data.split} of {dataset.name} has no {part} nodes; add some.",
            )
        self.scope_nodes = {"train": self.parts["train"], "val": self.parts["val"]}
        self.facts = {f"num_{part}": len(nodes) for part, nodes in self.parts.items()}

    @property
    def follows_communities(self) -> bool:
        """Yes if linked training nodes have like targets, or if too few are linked to tell."""
        truth, edges = self.truth("train"), self.graph.induced(self.parts["train"]).simple
        if edges.num_arcs < FEWEST_EDGES:
            return True
        if truth.ndim == 1:
            adjusted = homophily(edges, truth)[1]
            return adjusted is None or adjusted >= ASSORTATIVE
        # For numbers it is the correlation between an edge's two ends, in any column.
        ends = truth[edges.arcs] - truth[edges.arcs].mean((0, 1))
        covariance, variance = (ends[0] * ends[1]).mean(0), np.square(ends).mean((0, 1))
        return bool((covariance > ASSORTATIVE * variance).any())

    def encode(self, truth: np.ndarray) -> np.ndarray:
        """Targets in the form that the loss compares outputs with."""
        return truth

    def make_batch(self, part: str) -> Batch:
        nodes, truth = self.parts[part], self.truth(part)
        targets = torch.from_numpy(self.encode(truth)).to(self.data.device)
        return Batch(self.inputs, nodes, len(nodes), targets, truth)

    def truth(self, part: str) -> np.ndarray:
        return self.targets[self.parts[part]]

    def predict(self, outputs: Tensor, part: str) -> np.ndarray:
        return self.predict_all(outputs)[self.parts[part]]

    def predict_all(self, outputs: Tensor) -> np.ndarray:
        """One run's predictions for every node, from its outputs [1, N, num_outputs]."""
        return self.decode(outputs[0].numpy(force=True))

    def is_constant(self, predictions: np.ndarray) -> bool:
        if self.predicts is Predicts.CLASSES:
            return len(np.unique(predictions.argmax(1))) == 1
        return super().is_constant(predictions)

    def with_confidence(self, decoder: Decisions, outputs: Tensor) -> Decisions:
        """`decoder` with its confidence fitted, from outputs [1, N, O], on the validation nodes."""
        query, nodes = Query(self.data.dataset, self.test_graph or self.graph), self.parts["val"]
        choices = decoder.choices(decoder.estimate(outputs[0].numpy(force=True), query))
        right = (choices[nodes].argmax(2) == self.truth("val").reshape(len(nodes), -1)).all(1)
        weights = fit_weights(evidence_of(choices, query.graph)[nodes], right)
        return replace(decoder, confidence_weights=weights)

    def node_columns(self, outputs: Tensor) -> dict[str, Iterable[Any]]:
        parts = np.full(self.graph.num_nodes, "", object)
        for part, nodes in self.parts.items():
            parts[nodes] = part
        return {"split": parts, **self.label_columns(self.predict_all(outputs))}

    def label_columns(self, predictions: np.ndarray) -> dict[str, Iterable[Any]]:
        """Each node's label and prediction, from all nodes' predictions as scores take them."""
        if self.predicts is Predicts.CLASSES:
            classes = np.array([*self.data.dataset.class_names, ""], object)  # -1 is unlabelled
            return {"label": classes[self.targets], "predicted": classes[predictions.argmax(1)]}
        names, columns = self.data.dataset.value_names, {}
        for name, labels, predicted in zip(names, self.targets.T, predictions.T, strict=True):
            suffix = f"_{name}" if len(names) > 1 else ""
            columns[f"label{suffix}"] = ["" if np.isnan(v) else f"{v:.15g}" for v in labels]
            columns[f"predicted{suffix}"] = [f"{value:.7g}" for value in predicted]
        return dict(columns)


def class_weights_of(
    setting: Any, balanced: np.ndarray, device: torch.device, binary: bool = False
) -> Tensor | None:
    """`task.class_weights` as a tensor [C], given those [C] that would balance the classes.

    `binary` says whether the task chooses between two answers, for `balanced_if_binary`.
    """
    if setting == "balanced_if_binary":
        setting = "balanced" if binary else None
    if setting is None:
        return None
    weights = balanced.tolist() if setting == "balanced" else setting
    require(
        isinstance(weights, list)
        and len(weights) == len(balanced)
        and all(is_number(weight) and weight > 0 for weight in weights),
        f"task.class_weights={setting}: use balanced, balanced_if_binary, or a list of "
        f"{len(balanced)} numbers above 0.",
    )
    return torch.tensor(weights, dtype=torch.float32, device=device)
