"""Bringing run folders into MLflow. The only module that knows MLflow.

A run is finished in MLflow only once all of it is there, and a journal beside the runs says
which have been begun and which are done, so a sync that is cut short is completed by the next.
"""

import logging
import math
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from gnnsna.errors import InputError
from gnnsna.experiment.results_csv import parameters_of
from gnnsna.experiment.store import RunRecord, Store, read_whole
from gnnsna.support.cache import digest, replacing

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

EXPERIMENT, TUNING_EXPERIMENT = "gnnsna", "gnnsna-tune"
ID_TAG, FINISHED_TAG = "gnnsna.id", "gnnsna.finished"
BEGUN = "begun"
CLIENT_DEFAULTS = {
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # the URL may hold a password
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # a retried request can create a run twice
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


class TrackingError(Exception):
    """MLflow could not be written to. The message holds no credentials."""


class Logged(NamedTuple):
    """What a sync needs to know of one of MLflow's runs."""

    id: str  # of the run folder
    finished: float
    mlflow_id: str
    whole: bool


def server_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database(store: Store) -> Path:
    return store.root / "mlflow.db"


def location(store: Store) -> str:
    """Where the runs go, fit to print."""
    uri = server_uri()
    if not uri:
        return str(database(store))
    if re.search(r"\?.*@", uri):  # a password with a ?, or a token with an @
        return "MLFLOW_TRACKING_URI"
    return re.sub(r"^([\w+]+://)?.*@", r"\1", uri).partition("?")[0]


def log_to_active_run(metrics: dict[str, float], step: int) -> None:
    import mlflow

    mlflow.log_metrics({_key(name): value for name, value in metrics.items()}, step=step)


def _key(name: str) -> str:
    return re.sub(r"[^\w .:/-]", "_", name)


def _sqlite_uri(path: Path) -> str:
    return f"sqlite:///{path.as_posix().replace('%', '%25').replace('?', '%3F')}"


def _connect(store: Store) -> Any:
    for name, value in CLIENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    logging.getLogger("alembic").setLevel(logging.ERROR)
    if not server_uri() and not database(store).exists():
        with replacing(database(store)) as draft:  # a half-made store cannot be opened again
            MlflowClient(_sqlite_uri(draft)).search_experiments(max_results=1)
    return MlflowClient(server_uri() or _sqlite_uri(database(store)))


@contextmanager
def _writing(store: Store) -> Iterator[None]:
    try:
        with FileLock(store.root / ".mlflow.lock"):
            yield
    except Exception as error:
        # A server's errors quote its address, and that can hold credentials.
        cause = type(error).__name__ if server_uri() else str(error).partition("\n")[0]
        raise TrackingError(
            f"Cannot write to MLflow at {location(store)} ({cause}). The runs are safe in "
            f"their folders; `gnnsna sync` catches up."
        ) from None


def _experiment(client: Any, store: Store, name: str) -> Any:
    from mlflow.exceptions import MlflowException

    if client.get_experiment_by_name(name) is None:
        artifacts = None if server_uri() else (store.root / "mlflow-artifacts").as_uri()
        tags = {"mlflow.experimentKind": "custom_model_development"}
        with suppress(MlflowException):  # another machine was first; else the next line fails
            client.create_experiment(name, artifacts, tags)
    experiment = client.get_experiment_by_name(name)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return experiment


def log_trial(
    store: Store, study: str, number: int, parameters: dict[str, Any], score: float
) -> None:
    """One run for each trial of `gnnsna tune`, however often its search is resumed."""
    with _writing(store):
        from mlflow.entities import Metric, Param

        client, trial = _connect(store), digest(study, number, parameters, score)
        experiment = _experiment(client, store, TUNING_EXPERIMENT).experiment_id
        found = client.search_runs([experiment], f"tags.`{ID_TAG}` = '{trial}'")
        if found and found[0].info.status == "FINISHED":
            return
        tags, name = {ID_TAG: trial, "gnnsna.study": study}, f"trial {number + 1}"
        run = found[0] if found else client.create_run(experiment, tags=tags, run_name=name)
        client.log_batch(
            run.info.run_id,
            metrics=[Metric("val/mean_score", score, run.info.start_time, 0)],
            params=[Param(_key(key), str(value)) for key, value in parameters.items()],
        )
        client.set_terminated(run.info.run_id)


class Sync:
    """Call it as often as you like: it logs the runs that MLflow lacks."""

    def __init__(self, store: Store, say: Callable[[str], None]) -> None:
        self.store, self.say = store, say
        self.client: Any = None
        self.experiment: Any = None
        self.unreadable: set[str] = set()

    def __call__(self, recheck: bool = False) -> int:
        """The number of runs logged. `recheck` asks MLflow, not the journal, what it has."""
        with _writing(self.store):
            self.client = self.client or _connect(self.store)
            # Asked each time: a server may come back with another database.
            self.experiment = _experiment(self.client, self.store, EXPERIMENT)
            return self._catch_up(recheck)

    def _catch_up(self, recheck: bool) -> int:
        name = digest(location(self.store), self.experiment.creation_time)
        path = self.store.root / f".mlflow-{name}.journal"
        listed: dict[str, list[Logged]] | None = None
        if recheck or not path.exists():
            listed = {}
            for run in self._search():
                listed.setdefault(run.id, []).append(run)
            with replacing(path) as draft:  # if this sync is cut short, the next looks for these
                draft.write_text("".join(f"{run_id} {BEGUN}\n" for run_id in sorted(listed)))
        lines = path.read_text().split("\n")
        journal = dict(line.split(" ") for line in lines if line.count(" ") == 1)
        logged = 0
        with path.open("a", buffering=1) as file:
            for run_id, stamp in sorted(self.store.stamps().items(), key=lambda item: item[1]):
                if journal.get(run_id) == str(stamp) or run_id in self.unreadable:
                    continue
                try:
                    record = self.store.record(run_id)
                    read_whole(self.store.folder(run_id))
                    found = [] if listed is None else listed.get(run_id, [])
                    # Other output folders write to a server too, and the journal cannot know.
                    if listed is None and (run_id in journal or server_uri()):
                        found = list(self._search(f"tags.`{ID_TAG}` = '{run_id}'"))
                    file.write(f"\n{run_id} {BEGUN}\n")
                    logged += self._log(record, found)
                except InputError as error:
                    self.unreadable.add(run_id)
                    self.say(str(error))
                else:
                    file.write(f"{run_id} {stamp}\n")
        return logged

    def _search(self, condition: str = "") -> Iterator[Logged]:
        token = None
        while True:
            page = self.client.search_runs(
                [self.experiment.experiment_id], condition, page_token=token
            )
            for run in page:
                tags, whole = run.data.tags, run.info.status == "FINISHED"
                if ID_TAG in tags and FINISHED_TAG in tags:
                    yield Logged(tags[ID_TAG], float(tags[FINISHED_TAG]), run.info.run_id, whole)
            if not (token := page.token):
                return

    def _log(self, record: RunRecord, found: list[Logged]) -> bool:
        """`found` are MLflow's runs with this id: whole, cut short, or of another training.

        The latest training stays, so two folders that share a server do not undo each other.
        """
        usable = [
            run
            for run in found
            if run.finished == record.finished or (run.whole and run.finished > record.finished)
        ]
        kept = max(usable, key=lambda run: (run.finished, run.whole), default=None)
        if missing := not (kept and kept.whole):
            self._write(record, kept.mlflow_id if kept else None)
        for run in found:
            if run is not kept and run.finished <= (kept or record).finished:
                self.client.delete_run(run.mlflow_id)
        return missing

    def _write(self, record: RunRecord, begun: str | None) -> None:
        from mlflow.entities import Metric, Param
        from mlflow.exceptions import MlflowException

        client, end = self.client, round(record.finished * 1000)
        points, parameters = _points(record, self.store), parameters_of(record)
        name = "{dataset} {model} {loss} lam={lam:g} split={split} seed={seed}"
        run = (
            client.get_run(begun)
            if begun
            else client.create_run(
                self.experiment.experiment_id,
                start_time=end - round(record.seconds * 1000),
                tags={ID_TAG: record.id, FINISHED_TAG: str(record.finished)},
                run_name=name.format_map(parameters),
            )
        )
        run_id = run.info.run_id
        there = {
            (key, point.step)
            for key in run.data.metrics
            for point in client.get_metric_history(run_id, key)
        }
        try:
            client.log_batch(
                run_id,
                metrics=[
                    Metric(k, v, end, step) for k, step, v in points if (k, step) not in there
                ],
                params=[Param(_key(k), str(v)) for k, v in parameters.items() if v is not None],
            )
        except MlflowException as error:  # one such run must not hold up all that follow it
            if error.error_code != "INVALID_PARAMETER_VALUE":
                raise
            client.set_terminated(run_id, "FAILED", end)
            raise InputError(
                f"MLflow refuses a name or value of run {record.id}; give its own measures and "
                "arguments short, plain names."
            ) from None
        figure = self.store.folder(record.id) / "curves.png"
        if figure.exists():
            client.log_artifact(run_id, str(figure))
        client.set_terminated(run_id, end_time=end)


def _points(record: RunRecord, store: Store) -> list[tuple[str, int, float]]:
    points = [
        (_key(name), step, value)
        for name, (steps, values) in store.history(record.id).items()
        for step, value in zip(steps.tolist(), values.tolist(), strict=True)
    ]
    # The kept epoch's validation scores get their own prefix: val/accuracy is a curve.
    # MLflow sorts its charts by name, and these single points come after the curves.
    finals = {re.sub("^val/", "val_best/", name): v for name, v in record.scores.items()}
    finals |= {"val_best/epoch": record.best_epoch}
    finals |= {k: v for k, v in record.facts.items() if "/" in k and not math.isnan(v)}
    return points + [(name, record.best_epoch, float(value)) for name, value in finals.items()]


def serve_ui(store: Store, port: int, say: Callable[[str], None]) -> int:
    """MLflow's own pages, on loopback, with nothing that would reach beyond this machine."""
    sync = Sync(store, say)
    sync()
    say(
        f"Open http://127.0.0.1:{port}/#/experiments/{sync.experiment.experiment_id}/runs"
        "?workflowType=machine_learning  (Ctrl-C stops the server)"
    )
    environment = os.environ | {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "PATH": str(Path(sys.executable).parent),  # it contacts Docker if it finds it
    }
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--workers", "1"]
    command += ["--port", str(port), "--backend-store-uri", _sqlite_uri(database(store))]
    command += ["--uvicorn-opts", "--log-level warning"]  # or requests bury the address
    return subprocess.call(command, env=environment, cwd=store.root)
