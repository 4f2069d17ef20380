"""What one MLflow experiment has of a store's runs, noted beside them so that nobody need ask.

A run is noted as begun before MLflow hears of it, and as done once all of it is there. So a sync
that is cut short is completed by the next, and losing the journal costs only time.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gnnsna.support.cache import replacing

JOURNALS = ".mlflow-*.journal"
BEGUN = "begun"


class Entry(NamedTuple):
    """A run that MLflow has whole, with enough of it to see if its label must change."""

    stamp: str  # see `Store.stamps`
    namesakes: str  # see `labels.namesakes_key`
    key: str
    finished: str
    superseded: str  # "1" or "0"
    label: str  # see `Label.digest`


class Journal:
    """The file `path`, read once. `entries` has None for a run that is begun and not done."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, Entry | None] = {}
        for line in path.read_text(errors="replace").split("\n") if path.exists() else []:
            run_id, *words = line.split(" ")
            if run_id:
                self.entries[run_id] = Entry(*words) if len(words) == len(Entry._fields) else None

    def restart(self, run_ids: Iterable[str]) -> None:
        """Forget all but that MLflow has something of these runs."""
        self.entries = dict.fromkeys(sorted(run_ids))
        with replacing(self.path) as draft:
            draft.write_text("".join(f"{run_id} {BEGUN}\n" for run_id in self.entries))

    def begin(self, run_id: str) -> None:
        """Note that MLflow is about to be told of a run."""
        self._append(run_id, None)

    def complete(self, run_id: str, entry: Entry) -> None:
        """Note that MLflow has all of a run."""
        self._append(run_id, entry)

    def _append(self, run_id: str, entry: Entry | None) -> None:
        self.entries[run_id] = entry
        with self.path.open("a") as file:  # on a line of its own, even after a torn one
            file.write(f"\n{run_id} {' '.join(entry or [BEGUN])}\n")
