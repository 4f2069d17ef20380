"""The curves of runs that are still training, on their way from a worker to MLflow.

A command that logs to MLflow opens a `Watch`. A worker whose group of runs lasts long enough then
appends the new points to a file in the watch's folder, every few seconds, and never waits for
MLflow. These files are no part of the store: a run's own folder replaces all that they said.
"""

import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout

from gnnsna.errors import require
from gnnsna.experiment.store import RECORD, Store, as_stored
from gnnsna.training.history import History

if TYPE_CHECKING:
    from gnnsna.experiment.identity import Run

FOLDER = ".gnnsna-live"
WATCH_VARIABLE = "GNNSNA_WATCH"  # workers inherit the watch's folder through the environment
SECONDS_VARIABLE, DEFAULT_SECONDS = "GNNSNA_LIVE_SECONDS", "8"


def live_seconds() -> float:
    """How long a group trains before its curves are first sent, and between two sendings."""
    text = os.environ.get(SECONDS_VARIABLE) or DEFAULT_SECONDS
    require(text.replace(".", "", 1).isdecimal(), f"{SECONDS_VARIABLE}={text}: give a number.")
    return float(text)


@dataclass(frozen=True)
class LiveRun:
    """A run in training. Its first five fields are those of `RunRecord`."""

    id: str
    key: str
    data: str
    code: str
    settings: dict[str, Any]
    started: float  # Unix time
    replaces: int | None  # under force=true, the stamp of the stored run

    def is_stored(self, store: Store) -> bool:
        """Whether the store now holds what this training is for."""
        return _stamp(store, self.id) != self.replaces


def _stamp(store: Store, run_id: str) -> int | None:
    with suppress(FileNotFoundError):
        return (store.folder(run_id) / RECORD).stat().st_mtime_ns
    return None


class Watch:
    """One command's folder of live curves. Its lock shows others that the command is alive."""

    def __init__(self, store: Store) -> None:
        live_seconds()  # a bad value is refused here, and not in every worker
        self.folder = store.root / FOLDER / uuid.uuid4().hex
        self.folder.parent.mkdir(exist_ok=True)
        self.lock = FileLock(self.folder.with_suffix(".lock"))
        self.lock.acquire()
        self.folder.mkdir()
        os.environ[WATCH_VARIABLE] = str(self.folder)

    def close(self) -> None:
        """End the watch. A folder that holds curves stays, for a sync to close their runs."""
        os.environ.pop(WATCH_VARIABLE, None)
        with suppress(OSError):
            self.folder.rmdir()
        self.lock.release()
        Path(self.lock.lock_file).unlink(missing_ok=True)


def ended_watches(store: Store) -> Iterator[Path]:
    """The folders of commands that have ended or died. Each is removed once it is dealt with."""
    for folder in sorted((store.root / FOLDER).glob("[0-9a-f]" * 32)):
        with suppress(Timeout):
            with FileLock(folder.with_suffix(".lock"), timeout=0):
                yield folder
                shutil.rmtree(folder, ignore_errors=True)
            folder.with_suffix(".lock").unlink(missing_ok=True)


class LiveCurves:
    """A worker's side. Make one as a group starts to train, and call `update` after each epoch.

    Args:
        runs: The group's runs.
        store: Where they will be saved.
        force: Whether they replace stored runs.
    """

    def __init__(self, runs: Sequence["Run"], store: Store, force: bool) -> None:
        folder = os.environ.get(WATCH_VARIABLE)
        self.path = Path(folder, f"{uuid.uuid4().hex}.jsonl") if folder else None
        self.runs, self.store, self.force = runs, store, force
        self.started = time.time()
        self.seconds = live_seconds()
        self.due = time.monotonic() + self.seconds
        self.sent: dict[int, dict[str, int]] = {}  # by a run's place, each curve's length

    def update(self, histories: Callable[[], Sequence[History]]) -> None:
        """`histories` gives each run's curves so far, in order. It is called only when due."""
        if self.path is None or time.monotonic() < self.due:
            return
        self.due = time.monotonic() + self.seconds
        lines = [self._line(place, history) for place, history in enumerate(histories())]
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.writelines(lines)
        except OSError:  # training goes on, and MLflow gets the run when it ends
            self.path = None

    def _line(self, place: int, history: History) -> str:
        run = self.runs[place]
        line: dict[str, Any] = {"id": run.id, "time": time.time(), "points": {}}
        if place not in self.sent:
            replaces = _stamp(self.store, run.id) if self.force else None
            identity = run.id, run.spec.key, run.data, run.code, run.spec.to_dict()
            line["run"] = vars(LiveRun(*identity, self.started, replaces))
        sent = self.sent.setdefault(place, {})
        for name, (epochs, values) in history.items():
            new = slice(sent.get(name, 0), None)
            line["points"][name] = epochs[new].tolist(), list(map(as_stored, values[new].tolist()))
            sent[name] = len(epochs)
        return json.dumps(line) + "\n"


class LiveReader:
    """The other side: what workers have added to a watch's `folder` since the last call."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.offsets: dict[Path, int] = {}
        self.runs: dict[str, LiveRun] = {}

    def news(self) -> Iterator[tuple[LiveRun, History, float]]:
        """Runs with their new points, and the Unix time at which those were sent."""
        for path in sorted(self.folder.glob("*.jsonl")):
            with path.open("rb") as file:
                file.seek(self.offsets.setdefault(path, 0))
                for text in file:
                    if not text.endswith(b"\n"):  # still being written
                        break
                    self.offsets[path] += len(text)
                    line = json.loads(text)
                    if "run" in line:
                        self.runs[line["id"]] = LiveRun(**line["run"])
                    points = {
                        name: (np.array(epochs, int), np.array(values, float))
                        for name, (epochs, values) in line["points"].items()
                    }
                    yield self.runs[line["id"]], points, line["time"]
