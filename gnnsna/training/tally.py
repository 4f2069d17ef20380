"""The losses and scores of an epoch's passes over one part."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnsna.support.transfer import fetch
from gnnsna.tasks.batch import Batch
from gnnsna.training.history import Row
from gnnsna.training.scoring import Scoring


class _Pass(NamedTuple):
    num_targets: int
    metrics: Callable[[], np.ndarray]  # [names, T]
    readout: Callable[[], np.ndarray] | None  # [T, targets, ...]
    truth: np.ndarray | None


class Tally:
    """Collects passes over the `part` without waiting for a GPU. Calling it waits for its row."""

    def __init__(self, part: str, scoring: Scoring) -> None:
        self.part, self.scoring = part, scoring
        self.names: list[str] = []
        self.passes: list[_Pass] = []

    def add(self, metrics: dict[str, Tensor], readout: Tensor, batch: Batch) -> None:
        """Start copying one pass's metrics, each [T], and its readout to the host."""
        self.names, values = list(metrics), fetch(torch.stack([*metrics.values()]))
        readouts = None if batch.truth is None else fetch(readout)
        self.passes.append(_Pass(batch.num_targets, values, readouts, batch.truth))

    def __call__(self) -> Row:
        """Metrics count by their passes' targets. Scores are of all those targets together."""
        values = [each.metrics().astype(np.float64) for each in self.passes]
        sizes = [each.num_targets for each in self.passes]
        means = values[0] if len(values) == 1 else np.average(values, 0, sizes)
        row = dict(zip(self.names, means, strict=True))
        if readouts := [each.readout() for each in self.passes if each.readout]:
            truths = [each.truth for each in self.passes if each.truth is not None]
            row |= self.scoring.of_epoch(_joined(readouts, 1), _joined(truths, 0))
        return {f"{self.part}/{name}": value for name, value in row.items()}


def _joined(arrays: list[np.ndarray], axis: int) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)
