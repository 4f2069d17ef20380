"""What commands asked of a store, and which runs failed.

Run folders say what succeeded. A report also needs to know which version of the data or code was
asked for last, and which runs are absent because they failed. Every entry is a file of its own, so
that commands on several machines need no lock.
"""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gnnsna.experiment.store import Store
from gnnsna.support.cache import digest, replacing

FOLDER = ".gnnsna-ledger"


@dataclass(frozen=True)
class Failure:
    """A run that was tried and did not finish. The fields are those of `RunRecord`."""

    id: str
    key: str
    data: str
    code: str
    settings: dict[str, Any]
    reason: str
    finished: float
    files: dict[str, str] = field(default_factory=dict)


class Ledger:
    """The requests and failures of one store."""

    def __init__(self, store: Store) -> None:
        self.store, self.folder = store, store.root / FOLDER

    def note_request(self, run_ids: Iterable[str]) -> None:
        """Record that these runs are wanted now. A repeated command rewrites its own entry."""
        ids = sorted(run_ids)
        self._write(f"asked-{digest(ids)}.json", {"time": round(time.time(), 3), "ids": ids})

    def asked(self) -> dict[str, float]:
        """For each run's id, the Unix time at which a command last asked for it."""
        requests = sorted(self._read("asked-*.json"), key=lambda request: request["time"])
        return {run_id: request["time"] for request in requests for run_id in request["ids"]}

    def note_failure(self, failure: Failure) -> None:
        """Record a failure, in place of any earlier one of that run."""
        self._write(f"failed-{failure.id}.json", vars(failure))

    def failures(self) -> list[Failure]:
        """The failures of the runs that the store does not hold."""
        found = (Failure(**entry) for entry in self._read("failed-*.json"))
        return [failure for failure in found if failure.id not in self.store]

    def _write(self, name: str, entry: dict[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / name) as draft:
            draft.write_text(json.dumps(entry), "utf-8")

    def _read(self, pattern: str) -> Iterator[dict[str, Any]]:
        for path in sorted(self.folder.glob(pattern)):
            with suppress(OSError, ValueError):  # copied in part
                yield json.loads(path.read_text("utf-8"))
