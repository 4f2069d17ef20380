"""What runs log."""

import numpy as np

# For each metric of one run, its epochs and its values. NaN is an undefined measure.
History = dict[str, tuple[np.ndarray, np.ndarray]]
# For each metric of one epoch, such as "val/loss", a value for each run or trajectory.
Row = dict[str, np.ndarray]


class GroupLog:
    """The rows of a group's epochs. A metric need not be in every row."""

    def __init__(self) -> None:
        self.epochs: dict[str, list[int]] = {}
        self.values: dict[str, list[np.ndarray]] = {}

    def add(self, epoch: int, row: Row) -> None:
        """Append one epoch's values, each [M]."""
        for name, values in row.items():
            self.epochs.setdefault(name, []).append(epoch)
            self.values.setdefault(name, []).append(values)

    def columns(self) -> History:
        """For each metric, its epochs [K] and all runs' values [K, M]."""
        return {name: (np.array(self.epochs[name]), np.stack(v)) for name, v in self.values.items()}
