"""Which epoch each run keeps, and when it stops."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from gnnsna.settings import TrainSettings
from gnnsna.training.history import Row
from gnnsna.training.scoring import Scoring

StateDict = dict[str, Tensor]
WORST = np.finfo(np.float64).max  # of an undefined score, so that some epoch is always kept


class Selection:
    """Sees validation metrics only. `trajectory_of` and the arrays of `state` are [M]."""

    def __init__(self, trajectory_of: np.ndarray, train: TrainSettings, scoring: Scoring) -> None:
        self.trajectory_of, self.train, self.scoring = trajectory_of, train, scoring
        count = len(trajectory_of)
        self.state = {
            "best": np.full(count, np.inf),
            "best_loss": np.full(count, np.inf),
            "best_score": np.full(count, -np.inf),
            "hopeful_epoch": np.zeros(count, np.int64),  # the patience counts from here
            "kept_loss": np.full(count, np.inf),
            "kept_epoch": np.zeros(count, np.int64),
            "last_epoch": np.zeros(count, np.int64),  # 0 while it runs
            "diverged": np.zeros(count, bool),
        }
        self.snapshots: dict[tuple[int, int], StateDict] = {}  # by trajectory and epoch

    @property
    def running(self) -> np.ndarray:
        """[M]: the runs that have not stopped."""
        return self.state["last_epoch"] == 0

    def update(
        self, epoch: int, row: Row, finite: np.ndarray, snapshot: Callable[[int], StateDict]
    ) -> None:
        """Take in an epoch's metrics. Of equally good epochs, the earliest is kept.

        Under `val_score` it is the one of lowest loss, since a score can be perfect too early.
        `finite` [M] is False where a loss has diverged. `snapshot` copies one trajectory.
        """
        state, running, criterion = self.state, self.running, self._criterion(row)
        improved = running & finite & (criterion < state["best"])
        state["best"][improved] = criterion[improved]
        hopeful = self._either_improved(row) if self.train.patience_on == "either" else improved
        state["hopeful_epoch"][hopeful] = epoch

        patience = self.train.patience or np.inf
        spent = (epoch - state["hopeful_epoch"] >= patience) | (epoch == self.train.epochs)
        stopping = running & (spent | ~finite)
        state["last_epoch"][stopping] = epoch
        state["diverged"] |= running & ~finite
        keeping = stopping & finite if self.train.select == "last" else improved
        if self.train.select == "val_score":
            is_surer = (criterion == state["best"]) & (row["val/loss"] < state["kept_loss"])
            keeping = keeping | (running & finite & is_surer)
            state["kept_loss"][keeping] = row["val/loss"][keeping]
        if keeping.any():
            state["kept_epoch"][keeping] = epoch
            kept = set(zip(self.trajectory_of.tolist(), state["kept_epoch"].tolist(), strict=True))
            self.snapshots = {key: value for key, value in self.snapshots.items() if key in kept}
            for trajectory in set(self.trajectory_of[keeping].tolist()):
                self.snapshots[trajectory, epoch] = snapshot(trajectory)

    def _criterion(self, row: Row) -> np.ndarray:
        """[M], of which lower is better."""
        if score := self.scoring.selected:
            return np.fmin(-score.scale.sign * row[f"val/{score.name}"], WORST)
        return row["val/loss" if self.train.select == "val_loss" else "val/objective"]

    def _either_improved(self, row: Row) -> np.ndarray:
        """GRAND's rule: the loss or the score is at least as good as its best so far."""
        state, chosen = self.state, self.scoring.chosen
        loss, score = row["val/loss"], chosen.scale.sign * row[f"val/{chosen.name}"]
        improved = (loss <= state["best_loss"]) | (score >= state["best_score"])
        np.fmin(state["best_loss"], loss, out=state["best_loss"])
        np.fmax(state["best_score"], score, out=state["best_score"])
        return improved
