"""The graphs that a task's runs are measured on."""

import numpy as np

from gnnsna.errors import require
from gnnsna.measures.extras import BUILT_IN
from gnnsna.measures.scope import Scope, check_differentiable, check_extras
from gnnsna.scores.base import Predicts
from gnnsna.settings import MEASURE_OF_LOSS, LossSettings, MeasureSettings, measure_of
from gnnsna.tasks.base import Task


class Scopes:
    """The task's whole graph, and its subgraphs on the training and validation nodes, by name."""

    def __init__(self, task: Task, settings: MeasureSettings) -> None:
        self.task, self.settings = task, settings
        self._made: dict[str, Scope] = {}
        self._references: dict[tuple[str, ...], dict[str, float]] = {}

    def __getitem__(self, name: str) -> Scope:
        """Scopes that coincide, as in link prediction, are one object."""
        task, nodes = self.task, self.task.scope_nodes.get(name)
        name = "graph" if nodes is None else name
        if name not in self._made:
            self._made[name] = Scope(task.graph, nodes, self.settings, task.train_labels)
        return self._made[name]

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
