"""Node classification, supervised or scored by a linear probe."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy.special import log_softmax
from torch import Tensor

from gnnsna.datasets.dataset import UNLABELLED
from gnnsna.datasets.giveaways import training_warnings
from gnnsna.errors import require
from gnnsna.models.dropout import DropoutRng
from gnnsna.scores.base import Predicts, Score
from gnnsna.scores.decisions import (
    Accuracy,
    BalancedAccuracy,
    MacroF1,
    Precision,
    Recall,
    WeightedF1,
)
from gnnsna.scores.ranking import AUC, AveragePrecision
from gnnsna.tasks.base import Task, TaskData
from gnnsna.tasks.batch import Batch
from gnnsna.tasks.decoders import Classes, Decoder
from gnnsna.tasks.neighbours import NeighbourLoss
from gnnsna.tasks.node_level import NodeLevelTask, class_weights_of

UNSUPERVISED_WIDTH = 32
IMPOSSIBLE = -1e4  # the logit of a class that no training node has


class NodeClassification(NodeLevelTask):
    """Cross-entropy on one class for each node.

    `class_weights` is None, "balanced" (each class weighs the same in all), "balanced_if_binary"
    (that with two classes, and otherwise None), or a list.
    """

    predicts = Predicts.CLASSES

    def __init__(self, data: TaskData, class_weights: Any = None) -> None:
        dataset = data.dataset
        dataset.require_classes()
        super().__init__(data, dataset.labels)
        self.notes += [f"Warning: {line}" for line in training_warnings(dataset, data.split)]
        self.num_outputs = dataset.num_classes
        self.train_labels = np.full(dataset.num_nodes, UNLABELLED)
        self.train_labels[self.parts["train"]] = self.truth("train")
        self.class_sizes = np.bincount(self.truth("train"), minlength=dataset.num_classes)
        balanced = self.class_sizes.mean() / np.maximum(self.class_sizes, 1)
        binary = dataset.num_classes == 2
        self.class_weights = class_weights_of(class_weights, balanced, data.device, binary)
        self.scores = [Accuracy(), Precision(), Recall(), WeightedF1()]
        self.scores += [BalancedAccuracy(), MacroF1()]
        if binary:
            self.scores += [AUC(), AveragePrecision()]

    @classmethod
    def unsupervised(cls) -> type[Task]:
        return ProbedEmbedding

    @property
    def default_score(self) -> Score:
        """With two classes, accuracy rewards a model that only ever predicts the larger."""
        is_binary = self.data.dataset.num_classes == len(np.unique(self.truth("val"))) == 2
        return AUC() if is_binary and not self.data.follows_papers else Accuracy()

    def loss(self, readout: Tensor, batch: Batch, rng: DropoutRng | None) -> Tensor:
        assert batch.targets is not None
        # Classes go on the middle axis: softmax along a short last axis is slow on a CPU.
        log_shares = readout.mT.contiguous().log_softmax(1)
        of_the_label = log_shares.gather(1, batch.targets.expand(len(readout), 1, -1))
        if self.class_weights is not None:
            weights = self.class_weights[batch.targets]
            of_the_label = of_the_label * (weights / weights.mean())
        return -of_the_label.mean((1, 2))

    def constant_prediction(self) -> np.ndarray:
        return np.log1p(self.class_sizes)

    def decoder(self, outputs: Tensor) -> Decoder:
        return self.with_confidence(self.classes(outputs), outputs)

    def classes(self, outputs: Tensor) -> Classes:
        """What turns one run's outputs [1, N, num_outputs] into classes."""
        return Classes(list(self.data.dataset.class_names))


class ProbedEmbedding(NodeClassification):
    """TransGNN's Eq. 6. No label is used until the probe, which sees the training nodes'."""

    outputs_are_predictions = False

    def __init__(self, data: TaskData, class_weights: Any = None) -> None:
        is_unweighted = class_weights in (None, "balanced_if_binary")  # a recipe sets the latter
        require(is_unweighted, "task.class_weights is not for loss.unsupervised=true.")
        super().__init__(data)
        self.num_outputs = UNSUPERVISED_WIDTH
        make = partial(NeighbourLoss, device=data.device, negatives=5, degree_power=0.75)
        self._loss_on = lru_cache(maxsize=2)(make)  # for G, and for a second view

    def make_batch(self, part: str) -> Batch:
        return Batch(self.inputs, np.arange(self.graph.num_nodes), self.graph.num_nodes)

    def readout(self, outputs: Tensor, batch: Batch) -> Tensor:
        # Uncentred, the negatives first shrink the outputs' mean, by switching every ReLU off.
        return outputs - outputs.mean(1, keepdim=True)

    def loss(self, readout: Tensor, batch: Batch, rng: DropoutRng | None) -> Tensor:
        return self._loss_on(batch.graph)(readout, rng)

    def classes(self, outputs: Tensor) -> Classes:
        """The probe: a logistic regression on the standardised outputs, as one linear map."""
        from sklearn.linear_model import LogisticRegression  # slow to import
        from sklearn.preprocessing import StandardScaler

        x = outputs[0].numpy(force=True).astype(np.float64)
        scaler, names = StandardScaler().fit(x), list(self.data.dataset.class_names)
        seen = scaler.transform(x[self.parts["train"]])
        probe = LogisticRegression(max_iter=1000).fit(seen, self.truth("train"))
        weights, bias = np.zeros((x.shape[1], len(names))), np.full(len(names), IMPOSSIBLE)
        bias[probe.classes_] = 0
        fitted = probe.classes_[-len(probe.coef_) :]  # of two classes, the first keeps a logit of 0
        weights[:, fitted] = (probe.coef_ / scaler.scale_).T
        bias[fitted] = probe.intercept_ - scaler.mean_ @ weights[:, fitted]
        return Classes(names, probe_weights=weights.tolist(), probe_bias=bias.tolist())

    def predict_all(self, outputs: Tensor) -> np.ndarray:
        return log_softmax(self.classes(outputs).logits(outputs[0].numpy(force=True)), axis=1)
