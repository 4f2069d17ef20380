"""A number, or several, for each node."""

import numpy as np
from torch import Tensor

from gnnsna.errors import require, require_choice
from gnnsna.models.dropout import DropoutRng
from gnnsna.scores.base import Predicts
from gnnsna.scores.numbers import MAE, R2, RMSE, LogR2
from gnnsna.tasks.base import TaskData
from gnnsna.tasks.batch import Batch
from gnnsna.tasks.decoders import Decoder, Numbers
from gnnsna.tasks.node_level import NodeLevelTask

LOG_OFFSETS = {"log": 0.0, "log1p": 1.0}  # each transform is log(offset + y)


class NodeRegression(NodeLevelTask):
    """The mean squared error of targets that are standardised on the training nodes.

    `transform` is None, "log" or "log1p", and comes before that. Predictions and scores are in the
    user's units, but for `log_r2`, by which a transformed task is judged.
    """

    predicts = Predicts.NUMBERS

    def __init__(self, data: TaskData, transform: str | None = None) -> None:
        super().__init__(data, data.dataset.require_values())
        self.num_outputs = self.targets.shape[1]
        self.scores = [R2(), RMSE(), MAE()]
        self.offset: float | None = None
        if transform is not None:
            require_choice("task.transform", transform, LOG_OFFSETS)
            self.offset = LOG_OFFSETS[transform]
            lowest = np.nanmin(self.targets)
            require(
                lowest + self.offset > 0,
                f"task.transform={transform} cannot take the label {lowest:g}; use log1p for "
                "counts from 0, and no transform for negative values.",
            )
            self.scores.insert(0, LogR2(self._transformed))
        seen = self._transformed(self.truth("train"))
        self.mean, self.deviation = seen.mean(0), seen.std(0)
        names = list(data.dataset.value_names)
        self.numbers = Numbers(names, self.mean.tolist(), self.deviation.tolist(), self.offset)
        require(
            np.ptp(seen, axis=0).all(),
            f"A label of {data.dataset.name} is the same for all training nodes, so there is "
            "nothing to learn; name another column with dataset.label.",
        )

    def _transformed(self, values: np.ndarray) -> np.ndarray:
        if self.offset is None:
            return values
        return np.log(np.maximum(self.offset + values, np.finfo(np.float64).tiny))

    def encode(self, truth: np.ndarray) -> np.ndarray:
        return ((self._transformed(truth) - self.mean) / self.deviation).astype(np.float32)

    def decode(self, readout: np.ndarray) -> np.ndarray:
        return self.numbers.in_users_units(readout)

    def decoder(self, outputs: Tensor) -> Decoder:
        return self.numbers

    def loss(self, readout: Tensor, batch: Batch, rng: DropoutRng | None) -> Tensor:
        assert batch.targets is not None
        return (readout - batch.targets).square().mean((1, 2))

    def constant_prediction(self) -> np.ndarray:
        return self.decode(np.zeros(self.num_outputs))

    def is_constant(self, predictions: np.ndarray) -> bool:
        return bool((self.encode(predictions).std(0) < 0.01).all())
