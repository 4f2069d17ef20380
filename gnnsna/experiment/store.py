"""Run folders: the truth, from which results.csv, MLflow and reports are derived.

docs/storage.md describes the format.
"""

import csv
import json
import os
import re
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.errors import InputError, require
from gnnsna.experiment.migration import from_format_1
from gnnsna.experiment.validation import check_history, check_record
from gnnsna.scores.scale import Scale
from gnnsna.settings import lam_of
from gnnsna.support.cache import flush_to_disk
from gnnsna.support.owned import not_ours
from gnnsna.training.history import History

FORMAT_VERSION = 2
RECORD, HISTORY = "run.json", "history.csv"
# The file by which a stored run is known to have kept its artifacts.
KEPT_FILE = {"best": "embeddings.npy", "epochs": "embeddings_by_epoch.npy"}
# What a training may leave beside its record and history. Other files there are the user's.
ARTIFACTS = (
    *KEPT_FILE.values(), "weights.safetensors", "predictor.json", "outputs.npy", "nodes.csv",
    "arcs.npy", "curves.png",
)  # fmt: skip
ABANDONED_AFTER_SECONDS = 3600
_DIGITS = ".9g"  # enough for any float32
RUN_ID = re.compile("[0-9a-f]{20}")
ANOTHER_OUTPUT_DIR = "choose another output_dir"
# An output_dir may hold the user's files too, so only names that gnnsna gives are ever removed.
_DRAFT_FOLDERS = "[0-9a-f]" * 32
_DRAFT_FILES = f".{_DRAFT_FOLDERS}.*"  # as `replacing` names them
_CHECKPOINT_LISTINGS = "[0-9a-f]" * 20 + ".json"


@dataclass(frozen=True)
class RunRecord:
    """The content of run.json."""

    id: str
    key: str  # RunSpec.key: runs that share it differ only in their data or code
    data: str
    code: str
    settings: dict[str, Any]  # RunSpec.to_dict()
    scores: dict[str, float]  # of the epoch kept: "test/accuracy", "val/accuracy", ...
    best_epoch: int
    epochs: int
    lambdas: dict[str, float]  # at the last epoch: "task", then the loss's measures
    facts: dict[str, float]  # "num_train", "num_test", "transitivity/pairs", ...
    notes: list[str]
    versions: dict[str, str]
    seconds: float
    finished: float  # Unix time
    score: str  # the one that selection, tuning and verdicts go by
    scales: dict[str, Scale]  # for each score's name
    constant_scores: dict[str, float] = field(default_factory=dict)  # of a constant prediction
    measures: dict[str, float] = field(default_factory=dict)  # of the epoch kept
    files: dict[str, str] = field(default_factory=dict)  # the dataset's, as absolute paths
    threads: int | None = None  # that trained it
    format: int = FORMAT_VERSION  # of the file; an earlier one is upgraded as it is read

    @property
    def lam(self) -> float:
        """The share of the objective that is not the task's, at the start."""
        return lam_of(self.settings["loss"]["weights"])

    @property
    def structure(self) -> bool | str:
        """`dataset.structure`, with `auto` as it turned out."""
        setting = self.settings["dataset"].get("structure", "auto")
        if setting != "auto":
            return setting
        return (
            "with_ids" if "structure_with_ids" in self.facts else bool(self.facts.get("structure"))
        )

    @property
    def flat_settings(self) -> dict[str, Any]:
        """The settings under dotted keys: "train.lr", "loss.view", ..."""
        return flatten(self.settings)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted keys that start with `prefix`."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def not_whole(folder: Path, cause: object) -> InputError:
    """The error that names a bad run folder, and its `cause`."""
    return InputError(f"{folder} is not a whole run ({cause}); copy it again, or move it away.")


def _optional_fields() -> dict[str, Any]:
    return {"constant_scores": {}, "measures": {}, "files": {}, "threads": None}


def read_record(folder: Path) -> RunRecord:
    """The run.json in `folder`, checked, and in today's format. Raises InputError if it is bad."""
    try:
        text = (folder / RECORD).read_text("utf-8")
        fields = json.loads(text)
        if "\\ud" in text.lower():  # half a surrogate pair could not be written anywhere
            json.dumps(fields, ensure_ascii=False).encode()
        require(
            fields["format"] <= FORMAT_VERSION,
            f"{folder} has format {fields['format']}; upgrade gnnsna to read it.",
        )
        if fields["format"] == 1:
            fields = _optional_fields() | from_format_1(fields)
        check_record(fields, RunRecord)
    except InputError:
        raise
    except KeyError as error:
        raise not_whole(folder, f"{RECORD} lacks {error}") from error
    except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise not_whole(folder, error) from error
    scales = {name: Scale(**scale) for name, scale in fields["scales"].items()}
    return RunRecord(**fields | {"scales": scales})


def read_whole(folder: Path) -> RunRecord:
    """The record, once it is known that no copy or full disk has damaged the history."""
    record = read_record(folder)
    try:
        check_history((folder / HISTORY).read_bytes(), record.epochs)
    except (OSError, ValueError, csv.Error) as error:
        raise not_whole(folder, error) from error
    return record


def read_history(folder: Path) -> History:
    """The history.csv in `folder`: for each metric, its epochs [n] and its values [n]."""
    history = {}
    try:
        with (folder / HISTORY).open(newline="", encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        for column, name in enumerate(header[1:], 1):
            logged = [row for row in rows if row[column]]
            history[name] = (
                np.array([int(row[0]) for row in logged]),
                np.array([float(row[column]) for row in logged]),
            )
    except (OSError, ValueError, IndexError, csv.Error) as error:
        raise not_whole(folder, error) from error
    return history


def as_stored(value: float) -> float:
    """`value` as it will be read back from history.csv."""
    return float(format(value, _DIGITS))


def write_run(folder: Path, record: RunRecord, history: History) -> None:
    """Write run.json and history.csv, the two files that every run has, into `folder`."""
    (folder / RECORD).write_text(json.dumps(vars(record), indent=1, default=asdict), "utf-8")
    rows = [[str(step)] + [""] * len(history) for step in range(record.epochs + 1)]
    for column, (steps, values) in enumerate(history.values(), 1):
        for step, value in zip(steps.tolist(), values.tolist(), strict=True):
            rows[step][column] = format(value, _DIGITS)
    with (folder / HISTORY).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["epoch", *history], *rows])


def _marks_last(file: Path) -> int:
    """A file whose presence vouches for others arrives after them."""
    marks = [*KEPT_FILE.values(), RECORD]
    return marks.index(file.name) if file.name in marks else -1


def _to_stderr(text: str) -> None:
    print(text, file=sys.stderr)


class Store:
    """The runs under one `output_dir`. A folder appears whole, by a rename, or not at all."""

    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().resolve()
        self.runs = self.root / "runs"
        self.drafts = self.root / ".drafts"
        self.checkpoints = self.root / "checkpoints"

    def folder(self, run_id: str) -> Path:
        """Where a run lies, or would lie."""
        return self.runs / run_id

    def __contains__(self, run_id: str) -> bool:
        return (self.folder(run_id) / RECORD).exists()

    def has_whole(self, run_id: str) -> bool:
        """Whether the run is here, and undamaged."""
        try:
            self.whole(run_id)
        except InputError:
            return False
        return True

    def stamps(self) -> dict[str, int]:
        """For each run, a number that changes when the run is written again."""
        stamps = {}
        for name in os.listdir(self.runs) if self.runs.is_dir() else []:  # noqa: PTH208
            with suppress(FileNotFoundError, NotADirectoryError):  # pathlib is 5 times as slow
                stamps[name] = os.stat(f"{self.runs}/{name}/{RECORD}").st_mtime_ns  # noqa: PTH116
        return stamps

    def ids(self) -> list[str]:
        """The sorted names of the folders that hold a run.json, which is not read."""
        return sorted(self.stamps())

    def record(self, run_id: str) -> RunRecord:
        """One run's run.json. Raises InputError if it is bad."""
        return self._under_its_id(run_id, read_record(self.folder(run_id)))

    def whole(self, run_id: str) -> RunRecord:
        """As `record`, and raises InputError too if the run's history is damaged."""
        return self._under_its_id(run_id, read_whole(self.folder(run_id)))

    def _under_its_id(self, run_id: str, record: RunRecord) -> RunRecord:
        if record.id != run_id:  # under a second name, the run would be counted twice
            folder = self.folder(run_id)
            raise InputError(f"{folder} holds run {record.id}; rename it so, or move it.")
        return record

    def history(self, run_id: str) -> History:
        """For each of a run's metrics, its epochs [n] and its values [n]."""
        return read_history(self.folder(run_id))

    def records(self, say: Callable[[str], None] = _to_stderr) -> Iterator[RunRecord]:
        """Every whole run, by id. A bad folder is left out, and named to `say`."""
        for run_id in self.ids():
            try:
                yield self.whole(run_id)
            except InputError as error:
                say(str(error))

    def check_folders(self) -> None:
        """Refuse an output_dir in which a file has the name of one of the store's folders."""
        for folder in (self.runs, self.drafts, self.checkpoints):
            if folder.is_file():
                raise not_ours(folder, ANOTHER_OUTPUT_DIR)

    @contextmanager
    def adding(self, run_id: str, replace: bool = False) -> Iterator[Path]:
        """Yield a draft folder that becomes the run.

        A run that exists only gains new files, unless `replace` is set or it is damaged.
        """
        draft = self.drafts / uuid.uuid4().hex
        draft.mkdir(parents=True)
        self.runs.mkdir(exist_ok=True)
        try:
            yield draft
            for file in draft.iterdir():
                flush_to_disk(file)
            try:
                draft.rename(self.folder(run_id))
            except OSError:
                folder = self.folder(run_id)
                if not folder.is_dir():
                    raise
                if replace or not self.has_whole(run_id):  # no two trainings' files ever mix
                    for name in (RECORD, HISTORY, *ARTIFACTS):
                        (folder / name).unlink(missing_ok=True)
                    replace = True
                for file in sorted(draft.iterdir(), key=_marks_last):
                    if replace or not (folder / file.name).exists():
                        file.replace(folder / file.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def remove_abandoned_drafts(self) -> None:
        """Remove what killed commands left half written, once it is an hour old."""
        files = [*self.root.glob(_DRAFT_FILES), *self.checkpoints.glob(_DRAFT_FILES)]
        for draft in [*self.drafts.glob(_DRAFT_FOLDERS), *files]:
            with suppress(OSError):  # its writer has just finished, or is another user
                if time.time() - draft.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    (shutil.rmtree if draft.is_dir() else Path.unlink)(draft)

    def checkpointed(self) -> Iterator[tuple[Path, list[str]]]:
        """Each checkpoint's listing, and the runs that it names."""
        for listing in sorted(self.checkpoints.glob(_CHECKPOINT_LISTINGS)):
            with suppress(OSError, ValueError, TypeError):  # just finished, or copied in part
                ids = json.loads(listing.read_text())
                if isinstance(ids, list) and ids and all(map(RUN_ID.fullmatch, ids)):
                    yield listing, ids

    def remove_checkpoint(self, path: Path) -> None:
        """Remove a checkpoint and its listing, given the path of either."""
        for suffix in (".safetensors", ".json"):
            path.with_suffix(suffix).unlink(missing_ok=True)

    def remove_spent_checkpoints(self, finished: Container[str]) -> None:
        """Remove the checkpoints all of whose runs are among the ids `finished`."""
        for listing, ids in self.checkpointed():
            if all(run_id in finished for run_id in ids):
                self.remove_checkpoint(listing)
