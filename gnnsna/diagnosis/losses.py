"""The shape of a run's two loss curves."""

from dataclasses import dataclass

import numpy as np

from gnnsna.training.history import History


@dataclass(frozen=True)
class Losses:
    """The task's loss in `train` and `val` [epochs]. Epoch e is at place e - 1."""

    train: np.ndarray
    val: np.ndarray

    @classmethod
    def of(cls, history: History) -> "Losses":
        """From a run's history."""
        return cls(history["train/loss"][1], history["val/loss"][1])

    @property
    def lowest_epoch(self) -> int:
        """The epoch of the lowest validation loss."""
        return int(self.val.argmin()) + 1

    @property
    def final(self) -> float:
        """The validation loss at the end. A median, since a single epoch can spike."""
        return float(np.median(self.val[-max(1, len(self.val) // 10) :]))

    @property
    def rise(self) -> float:
        """`final` over the lowest validation loss."""
        return _ratio(self.final, self.val.min())

    @property
    def left(self) -> float:
        """The lowest training loss, as a share of the first epoch's."""
        return _ratio(self.train.min(), self.train[0])


def late_fall(curve: np.ndarray) -> float:
    """The share of a loss's whole fall that lies between its last two quarters' means.

    It is about 0.29 for a straight line, and 0 for a `curve` [epochs] that has levelled off.
    """
    quarter = len(curve) // 4
    if not quarter:
        return float(curve[-1] <= curve[0])
    before, last = curve[-2 * quarter : -quarter].mean(), curve[-quarter:].mean()
    return _ratio(before - last, curve[0] - last)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else 0.0
