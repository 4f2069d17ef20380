"""What a worker tells the command that started it."""

from collections.abc import Callable
from dataclasses import dataclass

from gnnsna.experiment.store import RunRecord


@dataclass(frozen=True)
class Progress:
    """How much of the current group is trained, in runs, and its latest loss and score."""

    runs: float
    text: str = ""


@dataclass(frozen=True)
class Note:
    """A line for the user."""

    text: str


@dataclass(frozen=True)
class Saved:
    """A run is in the store."""

    record: RunRecord

    @property
    def run_id(self) -> str:
        """As a `Failed` has it."""
        return self.record.id


@dataclass(frozen=True)
class Failed:
    """A run will not be finished by this command."""

    run_id: str
    reason: str
    device_fault: bool = False  # a GPU raised the error, so another may succeed


Event = Progress | Note | Saved | Failed
Reporter = Callable[[Event], None]
