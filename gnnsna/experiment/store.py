"""Run folders: the truth, from which results.csv, MLflow and reports are derived.

docs/storage.md describes the format.
"""

import csv
import json
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.cache import flush_to_disk
from gnnsna.errors import InputError, require

FORMAT_VERSION = 1
RECORD, HISTORY = "run.json", "history.csv"
ABANDONED_AFTER_SECONDS = 3600

# For each metric, its steps and its values. NaN is an undefined measure.
History = dict[str, tuple[np.ndarray, np.ndarray]]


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
    format: int = FORMAT_VERSION

    @property
    def lam(self) -> float:
        return round(1 - self.settings["loss"]["weights"][0], 6)

    @property
    def flat_settings(self) -> dict[str, Any]:
        """The settings under dotted keys: "train.lr", "loss.view", ..."""
        return flatten(self.settings)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def read_record(folder: Path) -> RunRecord:
    try:
        fields = json.loads((folder / RECORD).read_text("utf-8"))
        require(
            fields["format"] <= FORMAT_VERSION,
            f"{folder} has format {fields['format']}; upgrade gnnsna to read it.",
        )
        return RunRecord(**fields)
    except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} is not a whole run ({error}); copy it again or delete it."
        ) from error


def read_history(folder: Path) -> History:
    with (folder / HISTORY).open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    history = {}
    for column, name in enumerate(header[1:], 1):
        logged = [row for row in rows if row[column]]
        history[name] = (
            np.array([int(row[0]) for row in logged]),
            np.array([float(row[column]) for row in logged]),
        )
    return history


def write_run(folder: Path, record: RunRecord, history: History) -> None:
    (folder / RECORD).write_text(json.dumps(vars(record), indent=1), "utf-8")
    rows = [[str(step)] + [""] * len(history) for step in range(record.epochs + 1)]
    for column, (steps, values) in enumerate(history.values(), 1):
        for step, value in zip(steps.tolist(), values.tolist(), strict=True):
            rows[step][column] = f"{value:.9g}"
    with (folder / HISTORY).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["epoch", *history], *rows])


class Store:
    """The runs under one `output_dir`. A folder appears whole, by a rename, or not at all."""

    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().resolve()
        self.runs = self.root / "runs"
        self.drafts = self.root / ".drafts"
        self.checkpoints = self.root / "checkpoints"

    def folder(self, run_id: str) -> Path:
        return self.runs / run_id

    def __contains__(self, run_id: str) -> bool:
        return (self.folder(run_id) / RECORD).exists()

    def ids(self) -> list[str]:
        return sorted(record.parent.name for record in self.runs.glob(f"*/{RECORD}"))

    def record(self, run_id: str) -> RunRecord:
        return read_record(self.folder(run_id))

    def history(self, run_id: str) -> History:
        return read_history(self.folder(run_id))

    def records(self) -> Iterator[RunRecord]:
        return map(self.record, self.ids())

    @contextmanager
    def adding(self, run_id: str) -> Iterator[Path]:
        """Yield a draft folder that becomes the run, unless another process got there first."""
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
                if run_id not in self:
                    raise
                for file in draft.iterdir():  # the same run: only its artifacts can be new
                    if not (self.folder(run_id) / file.name).exists():
                        file.replace(self.folder(run_id) / file.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def remove_abandoned_drafts(self) -> None:
        for draft in self.drafts.glob("*"):
            try:
                if time.time() - draft.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(draft, ignore_errors=True)
            except FileNotFoundError:  # its writer has just finished
                continue
