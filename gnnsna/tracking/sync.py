"""Bringing a store's run folders into MLflow, each once, however often a sync is cut short."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gnnsna.errors import InputError
from gnnsna.experiment.store import RunRecord, Store
from gnnsna.support.cache import digest
from gnnsna.tracking.catalogue import Catalogue
from gnnsna.tracking.connection import (
    BRIEF_PAUSES,
    cause_of,
    connect,
    location,
    server_uri,
    writing,
)
from gnnsna.tracking.experiment import (
    FINISHED_TAG,
    ID_TAG,
    Experiment,
    Logged,
    is_refusal,
    label_tags,
    note_tags,
    version_tags,
)
from gnnsna.tracking.follower import Follower, close_ended
from gnnsna.tracking.journal import JOURNALS, Journal
from gnnsna.tracking.points import is_part_of, metrics_of, without
from gnnsna.training.history import History

FIGURE = "curves.png"


class Sync:
    """Call it as often as you like: it logs the runs that MLflow lacks.

    Args:
        store: The runs.
        say: Takes a line about each problem that does not stop the sync.
        pauses: How long to wait for a busy server; see `connection.patiently`.
        watch: The folder of this command's live curves, if it trains.
    """

    experiment: Experiment
    journal: Journal

    def __init__(
        self,
        store: Store,
        say: Callable[[str], None],
        pauses: Sequence[float] = BRIEF_PAUSES,
        watch: Path | None = None,
    ) -> None:
        self.store, self.say, self.pauses, self.watch = store, say, pauses, watch
        self.left_out: set[str] = set()  # the ids of runs that cannot be read, or are refused
        self.figures_failed = 0
        self._forget()

    def _forget(self) -> None:
        self.client: Any = None
        self.catalogue = Catalogue(self.store)
        self.follower = Follower(self.store, self.watch) if self.watch else None

    def __call__(self, recheck: bool = False) -> int:
        """The number of runs logged. `recheck` asks MLflow, not the journal, what it has.

        Raises TrackingError if MLflow cannot be written to.
        """
        with writing(self.store):
            try:
                first = self.client is None
                if first or recheck:
                    self.client = connect(self.store, self.say, thorough=recheck)
                # Asked each time: a server may come back with another database.
                self.experiment = Experiment(self.client, self.store, self.pauses)
                return self._catch_up(first, recheck)
            except BaseException:
                self._forget()  # nobody knows how much of the last request arrived
                raise

    def _catch_up(self, first: bool, recheck: bool) -> int:
        name = digest(location(self.store), self.experiment.id, self.experiment.created)
        self.journal = Journal(self.store.root / JOURNALS.replace("*", name))
        listed: dict[str, list[Logged]] = {}
        if recheck or not self.journal.path.exists():
            for run in self.experiment.search({}):
                listed.setdefault(run.id, []).append(run)
            self.journal.restart(listed)
        stamps = self.store.stamps()
        entries = self.journal.entries.items()
        done = {i: entry for i, entry in entries if entry and entry.stamp == str(stamps.get(i))}
        new = sorted(stamps.keys() - done.keys() - self.left_out, key=lambda i: (stamps[i], i))
        if new or first:
            self.catalogue.update(done, self._records(new))
            new = [run_id for run_id in new if run_id in self.catalogue.known]
        close_ended(self.store, self.experiment, finishing=set(new))
        self._follow()
        logged = 0
        for record in self._records(new):
            # The journal cannot know what other folders sent a server, and a listing can miss it.
            found = listed.get(record.id, [])
            if not found and (record.id in self.journal.entries or server_uri()):
                found = self.experiment.search({ID_TAG: record.id})
            self.journal.begin(record.id)
            try:
                logged += self._log(record, found)
            except InputError as error:
                self.left_out.add(record.id)
                self.say(str(error))
            else:
                entry = self.catalogue.entry(record.id, str(stamps[record.id]))
                self.journal.complete(record.id, entry)
            self._follow()  # so that live curves do not wait for a backlog
        if new or first:
            self._relabel(new)
        return logged

    def _records(self, run_ids: list[str]) -> Iterator[RunRecord]:
        for run_id in run_ids:
            try:
                # One that is absent is being replaced, and comes up again.
                if run_id not in self.left_out and run_id in self.store:
                    yield self.store.whole(run_id)
            except InputError as error:
                self.left_out.add(run_id)
                if not self.watch:  # a command that trains names it as it writes results.csv
                    self.say(str(error))

    def _follow(self) -> None:
        if self.follower:
            self.follower.follow(self.experiment, self.journal, self.catalogue.live_name)

    def _relabel(self, new: list[str]) -> None:
        for run_id, entry in self.catalogue.mislabelled(self.journal, new):
            tags = label_tags(self.catalogue.label(run_id))
            for run in self.experiment.search({ID_TAG: run_id}):
                if run.whole:
                    self.experiment.log_settings(run.mlflow_id, {}, tags)
            self.journal.complete(run_id, self.catalogue.entry(run_id, entry.stamp))

    def _log(self, record: RunRecord, found: list[Logged]) -> bool:
        """Whether MLflow lacked the run. `found` are its runs with this id, in any state.

        The latest training stays, so two folders that share a server do not undo each other.
        """
        whole = [run for run in found if run.whole and (run.finished or 0) >= record.finished]
        if whole:
            kept = max(whole, key=lambda run: (run.finished, run.mlflow_id))
            if kept.label != self.catalogue.label(record.id).digest:
                tags = self._tags(record, kept.has_description)
                self.experiment.describe(kept.mlflow_id, record, tags)
            self._log_figure(kept, unless_there=True)
            found = [run for run in found if run.finished is not None]  # not force=true's live one
        else:
            kept = self._write(record, [r for r in found if r.finished in (None, record.finished)])
        latest = max(kept.finished or 0, record.finished)
        for run in found:
            if run.mlflow_id != kept.mlflow_id and (run.finished or 0) <= latest:
                self.experiment.delete(run.mlflow_id)
        return not whole

    def _write(self, record: RunRecord, begun: list[Logged]) -> Logged:
        points = metrics_of(record, self.store.history(record.id))
        marks = {ID_TAG: record.id, FINISHED_TAG: str(record.finished)}
        run, there = self._continuable(begun, points)
        tags = self._tags(record, run is not None and run.has_description)
        untold = marks | tags
        if run is None:
            run, untold = self.experiment.create(marks, tags, record.finished - record.seconds), {}
        try:
            self.experiment.describe(run.mlflow_id, record, untold)
            self.experiment.log_points(run.mlflow_id, without(points, there), record.finished)
        except Exception as error:  # one such run must not hold up all that follow it
            if not is_refusal(error):
                raise
            self.experiment.set_status(run.mlflow_id, "FAILED", record.finished)
            raise InputError(
                f"MLflow refuses a name or value of run {record.id}; give its own measures and "
                "arguments short, plain names."
            ) from None
        self._log_figure(run, unless_there=False)
        self.experiment.set_status(run.mlflow_id, "FINISHED", record.finished)
        return run

    def _continuable(self, begun: list[Logged], points: History) -> tuple[Logged | None, History]:
        """A begun run and its points, if all of them are true: MLflow cannot take one back.

        They are not where training took another course after a kill, as it may on a GPU.
        """
        for run in begun:
            there = self.follower.take(run) if self.follower else None
            if there is None:
                there = self.experiment.points(run.mlflow_id)
            if is_part_of(there, points):
                return run, there
        return None, {}

    def _tags(self, record: RunRecord, has_description: bool) -> dict[str, str]:
        tags = label_tags(self.catalogue.label(record.id)) | version_tags(record)
        return tags | note_tags(record.notes, has_description)

    def _log_figure(self, run: Logged, unless_there: bool) -> None:
        """Figures go to another service than numbers do, and its failure holds up no run."""
        figure = self.store.folder(run.id) / FIGURE
        if figure.is_symlink() or not figure.is_file():
            return
        try:
            self.experiment.log_file(run.mlflow_id, figure, unless_there)
        except Exception as error:
            if not self.figures_failed:
                self.say(
                    f"MLflow cannot store figures ({cause_of(error)}). Runs are logged without "
                    "them; `gnnsna sync` tries again."
                )
            self.figures_failed += 1
