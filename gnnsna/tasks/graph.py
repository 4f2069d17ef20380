"""A class, or numbers, for each of many graphs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from gnnsna.datasets.collection import FOLDS, GraphCollection, about_graphs
from gnnsna.datasets.dataset import UNLABELLED, Dataset
from gnnsna.errors import InputError, require, require_choice
from gnnsna.graph import Graph
from gnnsna.models.base import MAX_WIDTH, Init, Model
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.many_graphs import ManyGraphs
from gnnsna.models.norms import NORMS
from gnnsna.models.of_graphs import model_of_graphs
from gnnsna.models.pooled import READOUTS
from gnnsna.scores.base import Score
from gnnsna.sparse.receptive import places
from gnnsna.tasks.base import Task, TaskData
from gnnsna.tasks.batch import Batch
from gnnsna.tasks.decoders import Classes, Columns, Decisions, Decoder, Labels, Numbers, Query
from gnnsna.tasks.multilabel import MultiLabelClassification
from gnnsna.tasks.node import NodeClassification
from gnnsna.tasks.node_level import NodeLevelTask
from gnnsna.tasks.regression import NodeRegression

TARGETS = ("auto", "classes", "numbers", "labels")


@dataclass(eq=False)
class GraphBatch(Batch):
    """Whole graphs, one after another. The targets are the first `num_targets` of its `graphs`.

    A model's embeddings have a row for each of `node_ids`, and its logits one for each graph.
    """

    inputs: ManyGraphs

    @cached_property
    def graphs(self) -> np.ndarray:
        """The graphs' numbers in the dataset."""
        return self.inputs.graphs_in(self.node_ids)

    @property
    def target_nodes(self) -> np.ndarray:
        return self.inputs.nodes_of(self.graphs[: self.num_targets])

    def logit_rows(self, other: Batch) -> np.ndarray:
        wanted = self.inputs.graphs_in(other.target_nodes)
        return places(self.graphs, len(self.inputs.sizes))[wanted].astype(np.int64)

    def nodes_for(self, rows: np.ndarray) -> np.ndarray:
        return self.inputs.nodes_of(self.graphs[rows])

    @cached_property
    def with_all_nodes(self) -> Batch:
        """Itself, since it has a row for every node of its graphs."""
        return self

    @cached_property
    def _among_rows(self) -> Graph:
        return self.inputs.subgraph(self.graphs)


class GraphPrediction(Task):
    """The model's outputs are pooled into a row for each graph, which a node task then judges.

    Args:
        target: What a graph's label is: "classes", "numbers", several yes-or-no "labels", or
            "auto" for classes where it can be, and otherwise numbers.
        readout, width: How a graph's nodes are pooled, and the number of outputs that each has.
        norm: What follows the readout.
        class_weights, transform: As for the node tasks.
    """

    inputs: ManyGraphs

    def __init__(
        self,
        data: TaskData,
        target: str = "auto",
        readout: str = "sum",
        width: int = 64,
        norm: str = "batch",
        class_weights: Any = None,
        transform: str | None = None,
    ) -> None:
        dataset = data.dataset
        if not isinstance(dataset, GraphCollection):
            raise InputError(
                f"task=graph needs many graphs, and {dataset.name} is one; use dataset=tu, a PyG "
                "dataset of many, or dataset.graph_column (docs/batches.md)."
            )
        require(dataset.clean_graph is None, "Edge noise would join the graphs; leave it at 0.")
        require_choice("task.target", target, TARGETS)
        require_choice("task.readout", readout, READOUTS)
        require_choice("task.norm", norm, tuple(NORMS))
        require(
            type(width) is int and 1 <= width <= MAX_WIDTH,
            f"task.width={width}: use a whole number from 1 to {MAX_WIDTH:,}.",
        )
        super().__init__(data, dataset.graph)
        graphs = replace(dataset.per_graph, name=dataset.name)
        of_graphs = replace(data, dataset=graphs, features_for=lambda *_: graphs.features)
        self.judge = judge = _task_on(of_graphs, target, class_weights, transform)
        self.predicts, self.num_outputs = judge.predicts, judge.num_outputs
        self.scores, self.facts = judge.scores, judge.facts
        self.sizes = np.diff(dataset.starts)
        graph_of = np.repeat(np.arange(len(self.sizes)), self.sizes)
        for part in ("train", "val"):
            self.scope_nodes[part] = np.flatnonzero(np.isin(graph_of, judge.parts[part]))
        self.scaled_on = self.scope_nodes["train"]

    @classmethod
    def model_from(
        cls, build: Callable[[Init], Model], init: Init, config: Mapping[str, Any]
    ) -> Model:
        return model_of_graphs(build, init, config["readout"], config["width"], config["norm"])

    @property
    def default_score(self) -> Score:
        return self.judge.default_score

    def make_batch(self, part: str) -> GraphBatch:
        judged = self.judge.batch(part)
        nodes = self.inputs.nodes_of(judged.node_ids)
        return GraphBatch(self.inputs, nodes, judged.num_targets, judged.targets, judged.truth)

    def loss(self, readout: Tensor, batch: Batch, rng: DropoutRng | None) -> Tensor:
        return self.judge.loss(readout, batch, rng)

    def decode(self, readout: np.ndarray) -> np.ndarray:
        return self.judge.decode(readout)

    def predict(self, outputs: Tensor, part: str) -> np.ndarray:
        return self.judge.predict(outputs, part)

    def truth(self, part: str) -> np.ndarray:
        return self.judge.truth(part)

    def constant_prediction(self) -> np.ndarray:
        return self.judge.constant_prediction()

    def is_constant(self, predictions: np.ndarray) -> bool:
        return self.judge.is_constant(predictions)

    def decoder(self, outputs: Tensor) -> Decoder:
        fitted = self.judge.decoder(outputs)
        return GRAPH_DECODERS[type(fitted)](**vars(fitted))

    def node_columns(self, outputs: Tensor) -> dict[str, Iterable[Any]]:
        """Each node has its graph's id, part, label and prediction."""
        graphs = Query(self.judge.data.dataset, self.judge.graph)
        columns = {"graph": Decoder().keys(graphs)["id"], **self.judge.node_columns(outputs)}
        return {
            name: np.repeat(np.array(list(cells), object), self.sizes)
            for name, cells in columns.items()
        }


def _task_on(data: TaskData, target: str, class_weights: Any, transform: Any) -> NodeLevelTask:
    """The task for a dataset whose nodes are the graphs."""
    graphs = data.dataset
    if target == "auto":
        target = "classes" if graphs.class_names or graphs.values is None else "numbers"
    _require_labels(graphs, target)
    if target == "numbers":
        is_unweighted = class_weights in (None, "balanced_if_binary")  # a recipe sets the latter
        require(is_unweighted, "task.class_weights is not for numbers; leave it out.")
        return NodeRegression(data, transform)
    require(transform is None, "task.transform is for numbers; add task.target=numbers.")
    kind = NodeClassification if target == "classes" else MultiLabelClassification
    return kind(data, class_weights)


def _require_labels(graphs: Dataset, target: str) -> None:
    """The dataset's own refusals, in the words of this task."""
    try:
        graphs.require_classes() if target == "classes" else graphs.require_values()
    except InputError as error:
        raise InputError(about_graphs(str(error))) from error
    labelled = np.count_nonzero(graphs.strata != UNLABELLED)
    require(
        graphs.splits,
        f"{labelled} labelled graphs are too few for {FOLDS} folds; label more, or give a split "
        "of your own.",
    )


def _of_graphs(query: Query) -> Query:
    if not isinstance(query.dataset, GraphCollection):
        raise InputError("This model predicts whole graphs; give it a dataset of many graphs.")
    return Query(query.dataset.per_graph, query.dataset.per_graph.graph)


@dataclass(frozen=True)
class AboutGraphs(Decoder):
    """Answers once for each graph, from outputs [G, O]."""

    def keys(self, query: Query) -> Columns:
        return super().keys(_of_graphs(query))


@dataclass(frozen=True)
class GraphDecisions(AboutGraphs, Decisions):
    """A graph has no neighbours, so its confidence rests on its own probabilities."""

    def confidence(self, estimates: np.ndarray, query: Query) -> np.ndarray:
        return super().confidence(estimates, _of_graphs(query))


@dataclass(frozen=True)
class GraphClasses(GraphDecisions, Classes):
    """`Classes` for each graph."""


@dataclass(frozen=True)
class GraphLabels(GraphDecisions, Labels):
    """`Labels` for each graph."""


@dataclass(frozen=True)
class GraphNumbers(AboutGraphs, Numbers):
    """`Numbers` for each graph."""


GRAPH_DECODERS: dict[type[Decoder], type[Decoder]] = {
    Classes: GraphClasses,
    Labels: GraphLabels,
    Numbers: GraphNumbers,
}
