"""One MLflow experiment, behind the few calls that gnnsna makes. Each waits out a busy server."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gnnsna.errors import InputError
from gnnsna.experiment.results_csv import flat_parameters
from gnnsna.experiment.store import Store
from gnnsna.tracking.connection import cause_of, patiently, server_uri
from gnnsna.tracking.database import artifact_location
from gnnsna.tracking.labels import AnyRun, Label
from gnnsna.tracking.points import mlflow_key
from gnnsna.training.history import History

DEFAULT_NAME = "gnnsna"
ID_TAG, FINISHED_TAG, WATCH_TAG = "gnnsna.id", "gnnsna.finished", "gnnsna.watch"
LABEL_TAG, SUPERSEDED_TAG = "gnnsna.label", "gnnsna.superseded"
NAME_TAG, DESCRIPTION_TAG = "mlflow.runName", "mlflow.note.content"
LONGEST_TAG = 5000
BATCH = 1000  # the most that one request may hold


class Logged(NamedTuple):
    """One of MLflow's runs, with the tags that a sync goes by."""

    mlflow_id: str
    status: str
    id: str  # of the run folder
    finished: float | None  # None for a run that MLflow has seen only in training
    watch: str | None  # the command that sent its live curves
    label: str | None  # see `Label.digest`
    has_description: bool

    @property
    def whole(self) -> bool:
        """A run is finished in MLflow only once all of it is there."""
        return self.status == "FINISHED" and self.finished is not None


def _logged(run: Any) -> Logged:
    tags = run.data.tags
    finished = float(tags[FINISHED_TAG]) if FINISHED_TAG in tags else None
    marks = finished, tags.get(WATCH_TAG), tags.get(LABEL_TAG), DESCRIPTION_TAG in tags
    return Logged(run.info.run_id, run.info.status, tags[ID_TAG], *marks)


def is_refusal(error: Exception) -> bool:
    """Whether MLflow objects to one run's names or values, and so will take other runs."""
    return getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE"


def label_tags(label: Label) -> dict[str, str]:
    """The tags that give a run this label."""
    return {
        NAME_TAG: label.name + " (superseded)" * label.superseded,
        SUPERSEDED_TAG: json.dumps(label.superseded),
        LABEL_TAG: label.digest,
    }


def version_tags(run: AnyRun) -> dict[str, str]:
    """The digests of a run's data and code."""
    return {"gnnsna.data": run.data, "gnnsna.code": run.code}


def note_tags(notes: Sequence[str], has_description: bool) -> dict[str, str]:
    """A run's notes as a tag, and as its description unless the user has written one."""
    tags = {"gnnsna.notes": "\n".join(notes)}
    if not has_description:  # it is shown as Markdown
        special = r"[\\`*_\[\]<>|&~#!:@]"
        lines = (re.sub(special, r"\\\g<0>", " ".join(note.split())) for note in notes)
        tags[DESCRIPTION_TAG] = "\n".join(f"- {line}" for line in lines)
    return {key: text[:LONGEST_TAG] for key, text in tags.items() if text}


class Experiment:
    """The experiment that MLFLOW_EXPERIMENT_NAME or MLFLOW_EXPERIMENT_ID names, or `gnnsna`.

    Args:
        client: From `connection.connect`.
        store: Whose runs it holds.
        pauses: See `connection.patiently`.
        suffix: Added to the name, for a second experiment beside the first.
    """

    def __init__(
        self, client: Any, store: Store, pauses: Sequence[float], suffix: str = ""
    ) -> None:
        self.client, self.pauses = client, pauses
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
        if not name and (chosen := os.environ.get("MLFLOW_EXPERIMENT_ID")):
            name = self._ask(client.get_experiment, chosen).name
        name = (name or DEFAULT_NAME) + suffix
        found = self._ask(client.get_experiment_by_name, name) or self._make(name, store)
        if found.lifecycle_stage == "deleted":
            self._ask(client.restore_experiment, found.experiment_id)
        self.id, self.created = found.experiment_id, found.creation_time

    def _ask(self, method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        return patiently(partial(method, *arguments, **keywords), self.pauses)

    def _make(self, name: str, store: Store) -> Any:
        from mlflow.exceptions import MlflowException

        artifacts = None if server_uri() else artifact_location(store)
        tags = {"mlflow.experimentKind": "custom_model_development"}
        try:
            self._ask(self.client.create_experiment, name, artifacts, tags)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # then another machine was first
                raise InputError(
                    f"{cause_of(error)} on making the experiment {name}; "
                    "MLFLOW_EXPERIMENT_NAME names another"
                ) from None
        return self._ask(self.client.get_experiment_by_name, name)

    def set_tag(self, key: str, value: str) -> None:
        """Tag the experiment itself."""
        self._ask(self.client.set_experiment_tag, self.id, key, value)

    def search(self, tags: Mapping[str, str]) -> list[Logged]:
        """gnnsna's runs that have these `tags`, whose values are digests."""
        condition = " and ".join(f"tags.`{key}` = '{value}'" for key, value in tags.items())
        found: dict[str, Logged] = {}
        token = None
        while True:
            page = self._ask(self.client.search_runs, [self.id], condition, page_token=token)
            # By id: pages are offsets, so a run comes twice if another is added meanwhile.
            found |= {run.info.run_id: _logged(run) for run in page if ID_TAG in run.data.tags}
            if not (token := page.token):
                return list(found.values())

    def create(self, marks: dict[str, str], tags: dict[str, str], started: float) -> Logged:
        """A new RUNNING run that began at the Unix time `started`.

        `marks` are the tags by which `search` finds it, and `tags` the others, with its name.
        """
        tries = 0

        def once() -> Logged:
            nonlocal tries
            tries += 1
            # A gateway may have answered 503 for a request that did arrive.
            if tries > 1 and (made := [run for run in self.search(marks) if not run.whole]):
                return made[0]
            return _logged(self.client.create_run(self.id, round(started * 1000), marks | tags))

        return patiently(once, self.pauses)

    def describe(self, mlflow_id: str, run: AnyRun, tags: Mapping[str, str]) -> None:
        """Log the dataset and the settings of `run`, and `tags`."""
        from mlflow.entities import Dataset, DatasetInput

        dataset = run.settings["dataset"]
        source = json.dumps({k: v for k, v in dataset.items() if len(str(v)) < LONGEST_TAG})
        logged = Dataset(str(dataset["name"]), run.data, "gnnsna", source)
        self._ask(self.client.log_inputs, mlflow_id, [DatasetInput(logged)])
        self.log_settings(mlflow_id, flat_parameters(run.settings), tags)

    def log_settings(
        self, mlflow_id: str, parameters: Mapping[str, Any], tags: Mapping[str, str]
    ) -> None:
        """Log the `parameters` that are not None, and `tags`."""
        from mlflow.entities import Param, RunTag

        params = [Param(mlflow_key(k), str(v)) for k, v in parameters.items() if v is not None]
        run_tags = [RunTag(key, value) for key, value in tags.items()]
        self._ask(self.client.log_batch, mlflow_id, params=params, tags=run_tags)

    def log_points(self, mlflow_id: str, points: History, time: float) -> None:
        """Log `points` at the Unix time `time`. MLflow drops an exact repeat, as of a retry."""
        from mlflow.entities import Metric

        stamp = round(time * 1000)
        metrics = [
            Metric(key, value, stamp, step)
            for key, (steps, values) in points.items()
            for step, value in zip(steps.tolist(), values.tolist(), strict=True)
        ]
        for start in range(0, len(metrics), BATCH):
            # Last step first, or MLflow rewrites a metric's latest value for every point.
            self._ask(self.client.log_batch, mlflow_id, metrics[start : start + BATCH][::-1])

    def points(self, mlflow_id: str) -> History:
        """Every point that a run has."""
        there = {}
        for key in self._ask(self.client.get_run, mlflow_id).data.metrics:
            metrics = self._ask(self.client.get_metric_history, mlflow_id, key)
            there[key] = np.array([m.step for m in metrics]), np.array([m.value for m in metrics])
        return there

    def log_file(self, mlflow_id: str, file: Path, unless_there: bool) -> None:
        """Log `file` as an artifact. `unless_there` first looks for one of its name."""
        there = self._ask(self.client.list_artifacts, mlflow_id) if unless_there else []
        if file.name not in [artifact.path for artifact in there]:
            self._ask(self.client.log_artifact, mlflow_id, str(file))

    def set_status(self, mlflow_id: str, status: str, ended: float | None = None) -> None:
        """Make a run RUNNING, or FINISHED, FAILED or KILLED at the Unix time `ended`, or now."""
        if status == "RUNNING":
            self._ask(self.client.update_run, mlflow_id, status)
        else:
            self._ask(self.client.set_terminated, mlflow_id, status, ended and round(ended * 1000))

    def delete(self, mlflow_id: str) -> None:
        """Move a run to MLflow's deleted runs."""
        self._ask(self.client.delete_run, mlflow_id)
