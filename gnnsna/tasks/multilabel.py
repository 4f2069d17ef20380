"""Any number of yes-or-no labels for each node."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from gnnsna.errors import require
from gnnsna.models.dropout import DropoutRng
from gnnsna.scores.base import Predicts
from gnnsna.scores.decisions import Accuracy, MacroF1, WeightedF1
from gnnsna.scores.ranking import AUC, AveragePrecision
from gnnsna.sparse.matrix import run_by_run
from gnnsna.tasks.base import TaskData
from gnnsna.tasks.batch import Batch
from gnnsna.tasks.decoders import Decoder, Labels
from gnnsna.tasks.node_level import NodeLevelTask, class_weights_of


class MultiLabelClassification(NodeLevelTask):
    """Binary cross-entropy on a logit for each label.

    `class_weights` weighs each label's positives: None, "balanced" (as much in all as its
    negatives), or a list.
    """

    predicts = Predicts.LABELS

    def __init__(self, data: TaskData, class_weights: Any = None) -> None:
        values = data.dataset.require_values()
        for name, column in zip(data.dataset.value_names, values.T, strict=True):
            require(
                np.isin(column[~np.isnan(column)], (0, 1)).all(),
                f"task=multilabel needs labels of 0 and 1, or true and false, and {name} has "
                "other values; use task=regression for numbers, or task=node for one class.",
            )
        super().__init__(data, values)
        self.num_outputs = values.shape[1]
        self.scores = [AUC(), AveragePrecision(), MacroF1(), WeightedF1(), Accuracy()]
        positives = self.truth("train").sum(0)
        self.odds = np.maximum(positives, 1) / np.maximum(len(self.parts["train"]) - positives, 1)
        self.class_weights = class_weights_of(class_weights, 1 / self.odds, data.device, True)

    def encode(self, truth: np.ndarray) -> np.ndarray:
        return truth.astype(np.float32)

    def loss(self, readout: Tensor, batch: Batch, rng: DropoutRng | None) -> Tensor:
        assert batch.targets is not None
        targets = batch.targets

        def cross_entropy(logits: Tensor) -> Tensor:
            return F.binary_cross_entropy_with_logits(
                logits, targets.expand_as(logits), pos_weight=self.class_weights, reduction="none"
            )

        return run_by_run(cross_entropy, readout).mean((1, 2))

    def constant_prediction(self) -> np.ndarray:
        return np.log(self.odds)

    def is_constant(self, predictions: np.ndarray) -> bool:
        return len(np.unique(predictions > 0, axis=0)) == 1

    def decoder(self, outputs: Tensor) -> Decoder:
        return self.with_confidence(Labels(list(self.data.dataset.value_names)), outputs)

    def label_columns(self, predictions: np.ndarray) -> dict[str, Iterable[Any]]:
        return super().label_columns((predictions > 0).astype(float))
