"""All that is read or computed from a kept run, for its findings and its page."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.loader import Loader
from gnnsna.diagnosis.breakdowns import Breakdown, breakdowns_of
from gnnsna.diagnosis.layers import Layers, measure_layers
from gnnsna.diagnosis.losses import Losses
from gnnsna.diagnosis.targets import JudgedTargets, targets_of
from gnnsna.errors import InputError
from gnnsna.experiment.store import KEPT_FILE, RunRecord, not_whole, read_history, read_whole
from gnnsna.library.saved import own_settings, read_array, training_data, without_held_out_edges
from gnnsna.library.trained_run import CPU, TrainedRun
from gnnsna.library.trust import require_trusted
from gnnsna.measures.scope import Scope
from gnnsna.settings import MeasureSettings
from gnnsna.tasks.base import Task, TaskData
from gnnsna.tasks.build import build_task
from gnnsna.tasks.graph import GraphPrediction
from gnnsna.training.history import History


@dataclass(frozen=True)
class Examination:
    """One kept run.

    Args:
        record, history, losses: What training stored.
        dataset: The data that it was trained on.
        scope: G, which for links lacks the held-out edges.
        layers: The measures of each hidden layer, or of the embeddings alone.
        task, outputs: The task, and the kept outputs [1, rows, O], if it could be built.
        targets, breakdowns: The answers on validation, and their errors by group.
        notes: What had to be left out, and what a reader might misread.
    """

    record: RunRecord
    history: History
    losses: Losses
    dataset: Dataset
    scope: Scope
    layers: Layers
    task: Task | None
    outputs: torch.Tensor | None
    targets: JudgedTargets | None
    breakdowns: list[Breakdown]
    notes: list[str]


def examine(
    folder: Path,
    measures: MeasureSettings | None = None,
    data: Mapping[str, Any] | None = None,
    allowed: Collection[str] = (),
) -> Examination:
    """Examine the kept run in `folder`.

    Args:
        measures: How to measure G^e. None is the default way.
        data: The settings of the run's dataset, if the user has named it again.
        allowed: The import paths of the user's code that the folder may call. What needs other
            code is left out, with a note.
    """
    record, history, notes = read_whole(folder), read_history(folder), []
    if data is None:
        require_trusted(record.settings["dataset"]["_target_"], Loader, allowed)
    configs = own_settings(record) if data is None else [data]
    config, dataset = training_data(record, configs, "restore its files")
    graph = without_held_out_edges(folder, dataset) or dataset.graph
    scope = Scope(graph, None, measures or MeasureSettings())
    try:
        run = TrainedRun(folder, allowed, elsewhere=[config])
        layers = run.layers(run.pass_on(dataset))
    except InputError as error:
        layers = [np.array(read_array(folder / KEPT_FILE["best"]))]
        notes.append(f"Only the last layer is measured, from the saved embeddings. {error}")
    task = outputs = targets = None
    try:
        task, outputs = _task_and_outputs(folder, record, dataset, allowed)
        targets = targets_of(task, outputs)
    except InputError as error:
        notes.append(f"The errors are not analysed. {error}")
    if isinstance(task, GraphPrediction):
        notes.append(
            "The layers are measured on all graphs side by side, as one graph. The curves are "
            "means over the graphs, so the two differ."
        )
    if dataset.clean_graph:
        notes.append(
            "G is the noisy graph of training. The layers and the errors come from the model on "
            "the graph without noise, as in its test, so they can differ from the curves."
        )
    return Examination(
        record=record,
        history=history,
        losses=Losses.of(history),
        dataset=dataset,
        scope=scope,
        layers=measure_layers(scope, layers),
        task=task,
        outputs=outputs,
        targets=targets,
        breakdowns=breakdowns_of(targets, task, scope) if task and targets else [],
        notes=notes,
    )


def _task_and_outputs(
    folder: Path, record: RunRecord, dataset: Dataset, allowed: Collection[str]
) -> tuple[Task, torch.Tensor]:
    settings = record.settings
    require_trusted(settings["task"]["_target_"], Task, allowed)
    # The task only reads the saved outputs, so the model's own features need not be made.
    data = TaskData(dataset, settings["split"], CPU, lambda *_: dataset.features)
    task = build_task(settings["task"], data, settings["loss"]["unsupervised"])
    outputs = torch.tensor(read_array(folder / "outputs.npy"))[None]
    rows = len(task.sizes) if isinstance(task, GraphPrediction) else dataset.num_nodes
    if outputs.shape[1:] != (rows, task.num_outputs):
        raise not_whole(folder, "outputs.npy has another shape")
    return task, outputs
