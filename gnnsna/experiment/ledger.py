"""What commands asked of a store, and which runs failed.

Run folders say what succeeded. A report also needs to know which version of the data or code was
asked for last, and which runs are absent because they failed. Every entry is a file of its own, so
that commands on several machines need no lock.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gnnsna.experiment.store import Store
from gnnsna.experiment.validation import check_attempt, check_fields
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


@dataclass(frozen=True)
class Request:
    """The `ids` of the runs that one command asked for, and the Unix `time` at which it did."""

    time: float
    ids: list[str]


Entry = TypeVar("Entry", Request, Failure)


class Ledger:
    """The requests and failures of one store."""

    def __init__(self, store: Store) -> None:
        self.store, self.folder = store, store.root / FOLDER

    def note_request(self, run_ids: Iterable[str]) -> None:
        """Record that these runs are wanted now. A repeated command rewrites its own entry."""
        self._write(Request(round(time.time(), 3), sorted(run_ids)))

    def asked(self) -> dict[str, float]:
        """For each run's id, the Unix time at which a command last asked for it."""
        requests = sorted(self._requests(), key=lambda request: request.time)
        return {run_id: request.time for request in requests for run_id in request.ids}

    def note_failure(self, failure: Failure) -> None:
        """Record a failure, in place of any earlier one of that run."""
        self._write(failure)

    def failures(self) -> list[Failure]:
        """The failures of the runs that the store does not hold."""
        found = self._read("failed-*.json", Failure, check_attempt)
        return [failure for failure in found if failure.id not in self.store]

    def copy_from(self, other: "Ledger") -> None:
        """Add another store's entries. Of two times of one request, the later stays."""
        asked = self.asked()
        for request in other._requests():
            if any(asked.get(run_id, 0) < request.time for run_id in request.ids):
                self._write(request)
        for failure in other.failures():
            self._write(failure)

    def _requests(self) -> Iterator[Request]:
        return self._read("asked-*.json", Request, check_fields)

    def _write(self, entry: Request | Failure) -> None:
        name = f"asked-{digest(entry.ids)}" if isinstance(entry, Request) else f"failed-{entry.id}"
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / f"{name}.json") as draft:
            draft.write_text(json.dumps(vars(entry)), "utf-8")

    def _read(
        self, pattern: str, kind: type[Entry], check: Callable[[Any, type], None]
    ) -> Iterator[Entry]:
        """Without those that were copied in part, or that are not gnnsna's."""
        for path in sorted(self.folder.glob(pattern)):
            with suppress(OSError, ValueError, TypeError, AttributeError):
                if path.is_file() and not path.is_symlink():
                    fields = json.loads(path.read_text("utf-8"))
                    check(fields, kind)
                    yield kind(**fields)
