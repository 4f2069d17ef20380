"""Runs that are still training, as RUNNING runs whose curves grow."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from gnnsna.experiment.ledger import Ledger
from gnnsna.experiment.live import LiveReader, LiveRun, ended_watches
from gnnsna.experiment.store import Store
from gnnsna.tracking.experiment import (
    ID_TAG,
    WATCH_TAG,
    Experiment,
    Logged,
    is_refusal,
    label_tags,
    version_tags,
)
from gnnsna.tracking.journal import Journal
from gnnsna.tracking.labels import Label
from gnnsna.tracking.points import as_metrics, joined, without
from gnnsna.training.history import History


@dataclass
class _Followed:
    run: LiveRun
    mlflow_id: str
    there: History  # what MLflow has of it


def close_ended(store: Store, experiment: Experiment, finishing: Collection[str]) -> None:
    """Mark what ended commands left RUNNING, but for the ids `finishing`, which are stored."""
    for folder in ended_watches(store):
        if any(folder.iterdir()):
            failed = {failure.id for failure in Ledger(store).failures()}
            for run in experiment.search({WATCH_TAG: folder.name}):
                if run.status == "RUNNING" and run.id not in finishing:
                    experiment.set_status(run.mlflow_id, "FAILED" if run.id in failed else "KILLED")


class Follower:
    """Sends MLflow the curves in one command's `watch` folder. See `gnnsna.experiment.live`."""

    def __init__(self, store: Store, watch: Path) -> None:
        self.store, self.watch, self.reader = store, watch.name, LiveReader(watch)
        self.followed: dict[str, _Followed] = {}
        self.passed_over: set[str] = set()

    def follow(
        self, experiment: Experiment, journal: Journal, name_of: Callable[[LiveRun], str]
    ) -> None:
        """Log the points that have come since the last call, and mark the runs that failed."""
        for run, points, time in self.reader.news():
            if run.id in self.passed_over or run.is_stored(self.store):
                continue
            try:
                if run.id not in self.followed:
                    self._begin(run, experiment, journal, name_of(run))
                if followed := self.followed.get(run.id):
                    new = without(as_metrics(points), followed.there)  # a resumed run repeats some
                    experiment.log_points(followed.mlflow_id, new, time)
                    followed.there = joined(followed.there, new)
            except Exception as error:
                if not is_refusal(error):  # as of a run that the user has just deleted
                    raise
                self._drop(run.id)
        self._mark_failures(experiment)
        for run_id, followed in list(self.followed.items()):
            replaced = str(followed.run.replaces)
            entry = journal.entries.get(run_id)
            if entry and entry.stamp != replaced and followed.run.is_stored(self.store):
                del self.followed[run_id]  # another command's sync has completed it

    def _mark_failures(self, experiment: Experiment) -> None:
        for failure in Ledger(self.store).failures() if self.followed else []:
            followed = self.followed.get(failure.id)
            if followed and failure.finished >= followed.run.started:
                experiment.set_status(followed.mlflow_id, "FAILED", failure.finished)
                self._drop(failure.id)

    def take(self, logged: Logged) -> History | None:
        """Stop following a run. Returns MLflow's points of it, if no other command added any."""
        followed = self.followed.pop(logged.id, None)
        untouched = logged.watch == self.watch and logged.finished is None
        if followed and untouched and followed.mlflow_id == logged.mlflow_id:
            return followed.there
        return None

    def _drop(self, run_id: str) -> None:
        self.followed.pop(run_id, None)
        self.passed_over.add(run_id)

    def _begin(self, run: LiveRun, experiment: Experiment, journal: Journal, name: str) -> None:
        earlier = [each for each in experiment.search({ID_TAG: run.id}) if each.finished is None]
        if any(each.status == "RUNNING" and each.watch != self.watch for each in earlier):
            self._drop(run.id)  # another command is training it too
            return
        if run.id not in journal.entries:  # so that whoever completes the run looks for it
            journal.begin(run.id)
        marks = {ID_TAG: run.id, WATCH_TAG: self.watch}
        tags = label_tags(Label(name)) | version_tags(run)
        mlflow_id = (earlier or [experiment.create(marks, tags, run.started)])[0].mlflow_id
        experiment.describe(mlflow_id, run, marks | tags if earlier else {})
        if earlier:
            experiment.set_status(mlflow_id, "RUNNING")
        there = experiment.points(mlflow_id) if earlier else {}
        self.followed[run.id] = _Followed(run, mlflow_id, there)
