"""The graphs that a task's runs are measured on."""

from weakref import WeakKeyDictionary

import numpy as np
from torch import Tensor

from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.measures.extras import BUILT_IN
from gnnsna.measures.many import LatestValues, MeanScope
from gnnsna.measures.scope import Scope, check_differentiable, check_extras
from gnnsna.models.base import Output
from gnnsna.scores.base import Predicts
from gnnsna.settings import MEASURE_OF_LOSS, LossSettings, MeasureSettings, measure_of
from gnnsna.support.transfer import send
from gnnsna.tasks.base import Task
from gnnsna.tasks.batch import Batch
from gnnsna.tasks.graph import GraphPrediction


class Scopes:
    """The task's whole graph, and its subgraphs on the training and validation nodes, by name."""

    use_threads = True  # whether measuring gains from other threads

    def __init__(self, task: Task, settings: MeasureSettings) -> None:
        self.task, self.settings = task, settings
        self._made: dict[str, Scope | MeanScope] = {}
        self._references: dict[tuple[str, ...], dict[str, float]] = {}

    def __getitem__(self, name: str) -> Scope | MeanScope:
        """Scopes that coincide, as in link prediction, are one object."""
        name = name if name in self.task.scope_nodes else "graph"
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def _make(self, name: str) -> Scope | MeanScope:
        task = self.task
        return Scope(task.graph, task.scope_nodes.get(name), self.settings, task.train_labels)

    def nodes(self, name: str) -> np.ndarray:
        """A scope's node ids, sorted."""
        nodes = self.task.scope_nodes.get(name)
        return np.arange(self.task.graph.num_nodes) if nodes is None else nodes

    def reference(self, name: str, measures: list[str]) -> dict[str, float]:
        """Those measures on G itself, which are step 0 of a history."""
        key = (name, *measures)
        if key not in self._references:
            self._references[key] = self[name].reference(measures)
        return self._references[key]

    def differentiable(
        self, batch: Batch, output: Output, measures: list[str]
    ) -> dict[str, Tensor]:
        """Those measures [R] of a step's `output` on the training scope, with a gradient."""
        task, scope = self.task, self["train"]
        assert isinstance(scope, Scope)
        has_classes = task.outputs_are_predictions and task.predicts is Predicts.CLASSES
        rows = send(batch.rows_of(self.nodes("train")), output.logits.device)
        logits = output.logits if has_classes else None
        return scope.differentiable(output.embeddings, rows, measures, logits)


# G's communities and triangles are the same in every split, so each graph's scope is made once.
_scopes_of_graphs: WeakKeyDictionary[Graph, tuple[MeasureSettings, dict[int, Scope]]] = (
    WeakKeyDictionary()
)


class GraphScopes(Scopes):
    """Of many graphs: all of them, the training graphs and the validation graphs."""

    use_threads = False

    def __init__(self, task: GraphPrediction, settings: MeasureSettings) -> None:
        super().__init__(task, settings)
        self.inputs, self._latest = task.inputs, LatestValues()
        if _scopes_of_graphs.get(task.graph, [None])[0] != settings:
            _scopes_of_graphs[task.graph] = settings, {}
        self._of_graphs = _scopes_of_graphs[task.graph][1]

    def _make(self, name: str) -> MeanScope:
        return self._mean_over(self.nodes(name))

    def _mean_over(self, nodes: np.ndarray) -> MeanScope:
        graphs = self.inputs.graphs_in(nodes).tolist()
        for graph in set(graphs).difference(self._of_graphs):
            alone = self.inputs.subgraph(np.array([graph]))
            self._of_graphs[graph] = Scope(alone, None, self.settings)
        return MeanScope([self._of_graphs[graph] for graph in graphs], self._latest)

    def differentiable(
        self, batch: Batch, output: Output, measures: list[str]
    ) -> dict[str, Tensor]:
        """Means over the step's graphs. Nodes have no classes here, so Q is that of G^e."""
        return self._mean_over(batch.node_ids).differentiable(output.embeddings, measures)


def scopes_of(task: Task, settings: MeasureSettings) -> Scopes:
    """The scopes that suit this task."""
    if not isinstance(task, GraphPrediction):
        return Scopes(task, settings)
    require(
        "class_weights" not in settings.extra,
        "measures.extra=class_weights needs a class for each node; leave it out of task=graph.",
    )
    return GraphScopes(task, settings)


def check_measures(settings: MeasureSettings, loss: LossSettings, task: Task) -> None:
    """Refuse a measure that is unknown, that has no gradient, or that this task cannot have."""
    optional = [name for name in loss.measures if name not in MEASURE_OF_LOSS]
    known = [*MEASURE_OF_LOSS, *(name for name in BUILT_IN if name != "class_weights")]
    for name in optional:
        require(
            name in known or "." in name or ":" in name,
            f"loss.measures={name} is unknown; choose from {', '.join(known)}, or give a function "
            "as module.name.",
        )
        require(
            not loss.gradient,
            f"The measure {name} has no gradient; set loss.gradient=false, or write it as a loss "
            "term (docs/own-model.md).",
        )
    check_extras([*settings.extra, *optional])
    if loss.gradient:
        check_differentiable(settings, [measure_of(name) for name in loss.measures])
    require(
        "class_weights" not in settings.extra
        or task.predicts in (Predicts.CLASSES, Predicts.LINKS),
        f"measures.extra=class_weights needs classes, and this task has {task.predicts.value}.",
    )
