"""Which epoch each run keeps, and when it stops."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from gnnsna.settings import TrainSettings

StateDict = dict[str, Tensor]


class Selection:
    """Sees validation figures only. Arrays have an entry for each run."""

    def __init__(self, trajectory_of: np.ndarray, train: TrainSettings) -> None:
        self.trajectory_of, self.train = trajectory_of, train
        count = len(trajectory_of)
        self.state = {
            "best": np.full(count, np.inf),
            "best_epoch": np.zeros(count, np.int64),
            "kept_epoch": np.zeros(count, np.int64),
            "last_epoch": np.zeros(count, np.int64),  # 0 while it runs
            "diverged": np.zeros(count, bool),
        }
        self.snapshots: dict[tuple[int, int], StateDict] = {}  # by trajectory and epoch

    @property
    def running(self) -> np.ndarray:
        return self.state["last_epoch"] == 0

    def update(
        self,
        epoch: int,
        criterion: np.ndarray,
        finite: np.ndarray,
        snapshot: Callable[[int], StateDict],
    ) -> None:
        """A lower `criterion` is better, and of equals the earliest is kept."""
        state, running, patience = self.state, self.running, self.train.patience or np.inf
        improved = running & finite & (criterion < state["best"])
        state["best"][improved], state["best_epoch"][improved] = criterion[improved], epoch
        spent = (epoch - state["best_epoch"] >= patience) | (epoch == self.train.epochs)
        stopping = running & (spent | ~finite)
        state["last_epoch"][stopping] = epoch
        state["diverged"] |= running & ~finite
        keeping = stopping & finite if self.train.select == "last" else improved
        if keeping.any():
            state["kept_epoch"][keeping] = epoch
            kept = set(zip(self.trajectory_of.tolist(), state["kept_epoch"].tolist(), strict=True))
            self.snapshots = {key: value for key, value in self.snapshots.items() if key in kept}
            for trajectory in set(self.trajectory_of[keeping].tolist()):
                self.snapshots[trajectory, epoch] = snapshot(trajectory)
