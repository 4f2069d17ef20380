"""Node classification, supervised or scored by a linear probe."""

import numpy as np
import torch
from torch import Tensor

from gnnsna.datasets.dataset import UNLABELLED, Dataset
from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.tasks.base import Loss, Task
from gnnsna.tasks.neighbours import NeighbourLoss

UNSUPERVISED_WIDTH = 32


def classification_scores(truth: np.ndarray, guess: np.ndarray, classes: int) -> dict[str, float]:
    """Precision and recall are macro averages over all classes, with 0 for an absent one."""
    hits, actual, guessed = (
        np.bincount(labels, minlength=classes) for labels in (truth[truth == guess], truth, guess)
    )
    f1 = 2 * hits / np.maximum(actual + guessed, 1)
    return {
        "accuracy": float(hits.sum() / len(truth)),
        "precision": float((hits / np.maximum(guessed, 1)).mean()),
        "recall": float((hits / np.maximum(actual, 1)).mean()),
        "weighted_f1": float(f1 @ actual / len(truth)),
    }


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    # Classes go on the middle axis: softmax along a short last axis is slow on a CPU.
    log_shares = logits.mT.contiguous().log_softmax(1)
    return -log_shares.gather(1, labels.expand(len(logits), 1, -1)).mean((1, 2))


def accuracy(logits: Tensor, labels: Tensor) -> Tensor:
    return (logits.max(2).indices == labels).float().mean(1)


class NodeClassification(Task):
    has_classes = True

    def __init__(self, dataset: Dataset, split: int, device: torch.device) -> None:
        self.dataset, self.device = dataset, device
        self.parts: dict[str, np.ndarray] = vars(dataset.split(split))
        for part, nodes in self.parts.items():
            require(len(nodes), f"Split {split} of {dataset.name} has no {part} nodes; add some.")
        self.graph, self.test_graph = dataset.graph, dataset.clean_graph
        self.num_outputs = dataset.num_classes
        self.train_nodes, self.val_nodes = self.parts["train"], self.parts["val"]
        self.scope_nodes = {"train": self.train_nodes, "val": self.val_nodes}
        self.train_labels = np.full(dataset.num_nodes, UNLABELLED)
        self.train_labels[self.train_nodes] = dataset.labels[self.train_nodes]
        self.facts = {f"num_{part}": len(nodes) for part, nodes in self.parts.items()}
        self._train_truth, self._val_truth = (
            torch.from_numpy(dataset.labels[nodes]).to(device)
            for nodes in (self.train_nodes, self.val_nodes)
        )

    def loss_on(self, graph: Graph) -> Loss:
        return lambda logits, _rng: cross_entropy(logits, self._train_truth)

    def train_metrics(self, outputs: Tensor) -> dict[str, Tensor]:
        return {"accuracy": accuracy(outputs, self._train_truth)}

    def validate(self, outputs: Tensor) -> dict[str, Tensor]:
        truth = self._val_truth
        return {"loss": cross_entropy(outputs, truth), "accuracy": accuracy(outputs, truth)}

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(1)

    def score(self, outputs: np.ndarray, part: str) -> dict[str, float]:
        nodes = self.parts[part]
        guess = self.predict(outputs)[nodes]
        return classification_scores(self.dataset.labels[nodes], guess, self.dataset.num_classes)


class ProbedEmbedding(NodeClassification):
    """TransGNN's Eq. 6. No label is used until the probe, which sees the training nodes'."""

    has_classes = False

    def __init__(self, dataset: Dataset, split: int, device: torch.device) -> None:
        super().__init__(dataset, split, device)
        self.num_outputs = UNSUPERVISED_WIDTH
        self.train_nodes = self.val_nodes = np.arange(dataset.num_nodes)
        self._val_loss = self.loss_on(self.graph)

    def loss_on(self, graph: Graph) -> Loss:
        loss = NeighbourLoss(graph, self.device, negatives=5, degree_power=0.75)
        # Uncentred, the negatives first shrink the outputs' mean, by switching every ReLU off.
        return lambda z, rng: loss(z - z.mean(1, keepdim=True), rng)

    def train_metrics(self, outputs: Tensor) -> dict[str, Tensor]:
        return {}

    def validate(self, outputs: Tensor) -> dict[str, Tensor]:
        """The loss without dropout, on negatives that never change."""
        return {"loss": self._val_loss(outputs, None)}

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression  # slow to import
        from sklearn.preprocessing import scale

        nodes, outputs = self.parts["train"], scale(outputs.astype(np.float64))
        probe = LogisticRegression(max_iter=1000).fit(outputs[nodes], self.dataset.labels[nodes])
        return probe.predict(outputs)
