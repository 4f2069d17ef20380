"""The label that each of a store's runs should have, found without reading the whole store."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from gnnsna.errors import InputError
from gnnsna.experiment.ledger import Ledger
from gnnsna.experiment.live import LiveRun
from gnnsna.experiment.store import RunRecord, Store
from gnnsna.tracking.connection import server_uri
from gnnsna.tracking.journal import Entry, Journal
from gnnsna.tracking.labels import Label, Namesakes, namesakes_key, superseded

REMEMBERED_GROUPS = 256


class _Known(NamedTuple):
    namesakes: str
    key: str
    finished: float


class Catalogue:
    """Knows each run of `store` by its journal entry, and reads only new runs' namesakes."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.known: dict[str, _Known] = {}
        self.members: dict[str, list[str]] = {}  # run ids, by `namesakes_key`
        self.superseded: set[str] = set()
        self.names: dict[str, str] = {}
        self._group = lru_cache(REMEMBERED_GROUPS)(lambda key: Namesakes())

    def update(self, done: dict[str, Entry], new: Iterator[RunRecord]) -> None:
        """Start afresh from the runs that MLflow has, by id, and the records of the others."""
        self.known = {i: _Known(e.namesakes, e.key, float(e.finished)) for i, e in done.items()}
        self.known |= {r.id: _Known(namesakes_key(r), r.key, r.finished) for r in new}
        self.members, self.names = {}, {}
        for run_id, known in self.known.items():
            self.members.setdefault(known.namesakes, []).append(run_id)
        versions = {run_id: (known.key, known.finished) for run_id, known in self.known.items()}
        self.superseded = set(superseded(versions, Ledger(self.store)))

    def label(self, run_id: str) -> Label:
        """The label of a stored run."""
        if run_id not in self.names:
            self.names |= self._names(self.known[run_id].namesakes)
        return Label(self.names.get(run_id, run_id), run_id in self.superseded)

    def live_name(self, run: LiveRun) -> str:
        """The name of a run in training."""
        key = namesakes_key(run)
        self._group(key).add(run)
        return self._names(key)[run.id]

    def entry(self, run_id: str, stamp: str) -> Entry:
        """What the journal is to say of a run that MLflow has whole, with its label."""
        known, label = self.known[run_id], self.label(run_id)
        marks = str(int(label.superseded)), label.digest
        return Entry(stamp, known.namesakes, known.key, str(known.finished), *marks)

    def mislabelled(self, journal: Journal, new: list[str]) -> Iterator[tuple[str, Entry]]:
        """The done runs whose labels the runs `new`, or a later request, have outdated."""
        joined = {self.known[run_id].namesakes for run_id in new}
        for run_id, known in self.known.items():
            if entry := journal.entries.get(run_id):
                flipped = (entry.superseded == "1") != (run_id in self.superseded)
                in_doubt = flipped or known.namesakes in joined
                if in_doubt and self.label(run_id).digest != entry.label:
                    yield run_id, entry

    def _names(self, key: str) -> dict[str, str]:
        group = self._group(key)
        for run_id in self.members.get(key, []):
            if run_id not in group.changes:
                with suppress(InputError):  # damaged since it was logged
                    group.add(self.store.record(run_id))
        return group.names(with_id=bool(server_uri()))
