"""What the training loop asks of a task."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from gnnsna.graph import Graph
from gnnsna.models.dropout import DropoutRng

# Outputs [R, len(train_nodes), C] -> a loss for each run.
Loss = Callable[[Tensor, DropoutRng | None], Tensor]


class Task:
    graph: Graph  # all that training may see: the model, G^e and G' come from it
    test_graph: Graph | None = None  # where the test differs from training
    num_outputs: int
    has_classes = False  # True: the outputs are the classes' logits
    train_nodes: np.ndarray  # whose outputs the loss needs
    val_nodes: np.ndarray  # whose outputs validation needs
    scope_nodes: dict[str, np.ndarray]  # a scope that is absent here is the whole graph
    train_labels: np.ndarray | None = None  # [N], -1 off the training nodes
    facts: dict[str, float]

    def loss_on(self, graph: Graph) -> Loss:
        """The training loss of outputs that were computed on `graph`."""
        raise NotImplementedError

    def train_metrics(self, outputs: Tensor) -> dict[str, Tensor]:
        return {}

    def validate(self, outputs: Tensor) -> dict[str, Tensor]:
        """The "loss" and any other figure, each [R], from outputs [R, len(val_nodes), C]."""
        raise NotImplementedError

    def score(self, outputs: np.ndarray, part: str) -> dict[str, float]:
        """One run's scores on "val" or "test", from outputs [N, C]."""
        raise NotImplementedError
