"""One kept run, rebuilt from its folder and applied to a dataset."""

import csv
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import Tensor

from gnnsna.datasets.collection import GraphCollection
from gnnsna.datasets.dataset import Dataset, Features
from gnnsna.datasets.loader import Loader
from gnnsna.errors import InputError, require
from gnnsna.experiment.predictor import PREDICTOR, Predictor, edges_digest
from gnnsna.experiment.store import KEPT_FILE, not_whole, read_record
from gnnsna.graph import Graph
from gnnsna.library.saved import own_settings, read_array, training_data, without_held_out_edges
from gnnsna.library.trust import require_trusted
from gnnsna.models.base import Init, Model
from gnnsna.models.inputs import Inputs
from gnnsna.models.pooled import GraphModel
from gnnsna.settings import TrainSettings
from gnnsna.support.imports import locate
from gnnsna.support.spreadsheet import as_text
from gnnsna.tasks.base import Task, TaskData, inputs_of
from gnnsna.tasks.build import build_task
from gnnsna.tasks.decoders import Decoder, ids_of
from gnnsna.training.architecture import model_for
from gnnsna.training.features import model_features

WEIGHTS = "weights.safetensors"
CPU = torch.device("cpu")
NOT_ITS_DATA = "restore its files, or name a dataset to predict on"
NOT_ITS_DATA_IN_FORMAT_1 = (
    "restore its files or, if it was trained on a column that is now left out by default, such as "
    "an identifier, list all its feature columns as dataset.features"
)


def is_kept(folder: Path) -> bool:
    """Whether the run in `folder` has the files of `keep=best`."""
    return (folder / KEPT_FILE["best"]).exists() and (folder / WEIGHTS).exists()


@dataclass(frozen=True)
class Pass:
    """What one pass of a model runs on.

    Args:
        inputs: The graph and the model's features.
        rows: The row [N] of `inputs` that each of the dataset's nodes has, unless it is its own.
    """

    inputs: Inputs
    rows: np.ndarray | None = None

    @property
    def graph(self) -> Graph:
        """The graph of `inputs`, in the dataset's order."""
        return self.inputs.graph if self.rows is None else self.inputs.graph.induced(self.rows)

    def in_datasets_order(self, values: Tensor) -> np.ndarray:
        """[N, D], from one run's values [1, N, D]."""
        array = values[0].numpy(force=True)
        return array if self.rows is None else array[self.rows]


class TrainedRun:
    """A run's model with its kept weights, and what was fitted around it.

    Args:
        folder: The run's, which must have been kept.
        allowed: The import paths of the user's code that the folder may call.
        device: Where the model runs.
        elsewhere: Datasets' settings that may name the training data, if its files have moved.
    """

    def __init__(
        self,
        folder: Path,
        allowed: Collection[str] = (),
        device: torch.device = CPU,
        elsewhere: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        self.folder, self.allowed, self.device, self.elsewhere = folder, allowed, device, elsewhere
        self.record = read_record(folder)
        self.settings = self.record.settings
        require(
            is_kept(folder),
            f"{folder} has no weights; repeat its command with keep=best, or name its output_dir, "
            "whose best runs are then trained again.",
        )
        require_trusted(self.settings["model"]["_target_"], Model, allowed)
        require_trusted(self.settings["task"]["_target_"], Task, allowed)
        is_stored = (folder / PREDICTOR).exists()
        self.predictor = self._read_predictor() if is_stored else self._fit_predictor()
        self.model = self._read_model()

    @cached_property
    def own_dataset(self) -> Dataset:
        """The data that the run was trained on, read again."""
        require_trusted(self.settings["dataset"]["_target_"], Loader, self.allowed)
        configs = [*own_settings(self.record), *self.elsewhere]
        remedy = NOT_ITS_DATA_IN_FORMAT_1 if self.record.format == 1 else NOT_ITS_DATA
        return training_data(self.record, configs, remedy)[1]

    def _read_predictor(self) -> Predictor:
        def locate_decoder(target: str) -> Any:
            require_trusted(target, Decoder, self.allowed)
            return locate(target)

        try:
            return Predictor.read(self.folder, locate_decoder)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise not_whole(self.folder, f"{PREDICTOR}: {error}") from error

    def _fit_predictor(self) -> Predictor:
        """A run of format 1 stored none, so it is fitted now, from the data and the outputs."""
        settings, dataset, scalings = self.settings, self.own_dataset, []
        structure, row_normalize = settings["dataset"]["structure"], self._row_normalize

        def features_for(graph: Graph, nodes: np.ndarray | None = None) -> Features:
            features, scaling = model_features(
                dataset, graph, row_normalize, structure, scaled_on=nodes
            )
            scalings.append(scaling)
            return features

        data = TaskData(dataset, settings["split"], CPU, features_for)
        task = build_task(settings["task"], data, settings["loss"]["unsupervised"])
        outputs = torch.tensor(read_array(self.folder / "outputs.npy"))[None]
        _ = task.inputs  # which fits the scaling
        return Predictor.fitted(task, structure, scalings[0], outputs)

    def _read_model(self) -> Model:
        sizes = Init(self.predictor.num_features, self.predictor.num_outputs, [0])
        train = TrainSettings(**self.settings["train"])
        model = model_for(self.settings["task"], self.settings["model"], train, sizes)
        try:
            model.load_state_dict(load((self.folder / WEIGHTS).read_bytes()))
        except (OSError, SafetensorError) as error:
            raise not_whole(self.folder, f"{WEIGHTS}: {error}") from error
        except RuntimeError as error:
            cause = shorten(str(error), 300)
            raise InputError(
                f"The weights in {self.folder} do not fit {self.settings['model']['_target_']} as "
                f"it is now ({cause}); restore its code, or train again."
            ) from error
        return model.to(self.device)

    @property
    def _row_normalize(self) -> bool:
        return bool(self.settings["train"]["row_normalize"])

    def pass_on(self, dataset: Dataset) -> Pass:
        """The model's inputs for `dataset`, whose features must be encoded as in training.

        The training graph is recognised in any order of its nodes and edges. The model then sees
        what it saw when it was scored: no held-out edge, and no noise.
        """
        dataset = replace(self._of_the_models_kind(dataset), published=self.predictor.published)
        order, rows = self._training_order(dataset), None
        require(
            order is not None or self.settings["dataset"]["structure"] != "shuffled",
            "This model is a control, whose structural features were shuffled among its own nodes, "
            "so it cannot be applied to another graph; train with dataset.structure=true.",
        )
        if order is not None and (order != np.arange(len(order))).any():
            dataset, rows = _reordered(dataset, order), np.argsort(order)
        seen = None if order is None else without_held_out_edges(self.folder, dataset)
        features = self._features(dataset, seen or dataset.graph)
        graph = seen or dataset.clean_graph or dataset.graph
        return Pass(inputs_of(dataset, graph, features, self.device), rows)

    def _of_the_models_kind(self, dataset: Dataset) -> Dataset:
        """To a model of nodes, many graphs are one graph in several pieces."""
        if isinstance(self.model, GraphModel):
            require(
                isinstance(dataset, GraphCollection),
                "This model predicts whole graphs; give it a dataset of many, or a list of Data.",
            )
            return dataset
        return Dataset(**{field.name: getattr(dataset, field.name) for field in fields(Dataset)})

    def _features(self, dataset: Dataset, graph: Graph) -> Features:
        """What the model takes [N, F]. Any structural columns describe `graph`."""
        predictor, structure = self.predictor, self.record.structure
        features, _ = model_features(
            dataset, graph, self._row_normalize, structure, predictor.scaling
        )
        require(
            features.shape[1] == predictor.num_features,
            f"The model takes {predictor.num_features:,} features for each node, and "
            f"{dataset.name} gives {features.shape[1]:,}; give it those of training.",
        )
        return features

    def _training_order(self, dataset: Dataset) -> np.ndarray | None:
        """If it matters, and `dataset` is the training graph: its row [N] of each training node."""
        if self.predictor.edges is None:
            return None
        row_of = {str(as_text(name)): row for row, name in enumerate(ids_of(dataset).tolist())}
        try:
            with (self.folder / "nodes.csv").open(newline="", encoding="utf-8") as file:
                _, *names = (cells[0] for cells in csv.reader(file))
        except (OSError, ValueError, IndexError, csv.Error) as error:
            raise not_whole(self.folder, f"nodes.csv: {error}") from error
        if len(names) != dataset.num_nodes:
            return None
        graph = dataset.clean_graph or dataset.graph
        # The nodes of many graphs must stay together, graph by graph.
        can_move = row_of.keys() == set(names) and not isinstance(dataset, GraphCollection)
        by_id = [np.array([row_of[name] for name in names])] if can_move else []
        # PyG's Data has no ids, so its rows may be the training order under other names.
        for order in [*by_id, np.arange(len(names))]:
            if edges_digest(graph.induced(order)) == self.predictor.edges:
                return order
        return None

    @torch.no_grad()
    def outputs(self, on: Pass) -> tuple[np.ndarray, np.ndarray]:
        """The model's outputs [N, O], or [graphs, O], and its embeddings [N, D]."""
        output = self.model(self._prepared(on))
        return on.in_datasets_order(output.logits), on.in_datasets_order(output.embeddings)

    @torch.no_grad()
    def layers(self, on: Pass) -> list[np.ndarray]:
        """Each hidden layer's output [N, width]. The last is the embeddings."""
        return [on.in_datasets_order(layer) for layer in self.model.layers(self._prepared(on))]

    def _prepared(self, on: Pass) -> Any:
        return self.model.prepare(on.inputs, np.arange(on.inputs.graph.num_nodes))


def _reordered(dataset: Dataset, order: np.ndarray) -> Dataset:
    """Its graphs and features alone, with the nodes in that `order` [N]."""
    clean = dataset.clean_graph and dataset.clean_graph.induced(order).merged()
    graph = dataset.graph.induced(order).merged()
    return replace(dataset, graph=graph, clean_graph=clean, features=dataset.features[order])
