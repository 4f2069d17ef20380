"""What a worker tells the command that started it."""

from collections.abc import Callable
from dataclasses import dataclass

from gnnsna.experiment.store import RunRecord


@dataclass(frozen=True)
class Progress:
    runs: float  # how much of the current batch is trained


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Saved:
    record: RunRecord

    @property
    def run_id(self) -> str:
        return self.record.id


@dataclass(frozen=True)
class Failed:
    run_id: str
    reason: str


Event = Progress | Note | Saved | Failed
Reporter = Callable[[Event], None]
