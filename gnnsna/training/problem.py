"""All that the runs on one dataset, split and model have in common, each part made once."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from gnnsna.datasets.dataset import Dataset
from gnnsna.graph import Graph
from gnnsna.losses.terms import build_terms
from gnnsna.measures.scope import Scope
from gnnsna.models.base import Init, Model
from gnnsna.models.build import build_model
from gnnsna.models.inputs import Inputs, model_features
from gnnsna.settings import LossSettings, MeasureSettings, TrainSettings
from gnnsna.sparse.receptive import first_then_rest, places
from gnnsna.support.randomness import derive_seed
from gnnsna.support.transfer import send
from gnnsna.tasks.base import Loss
from gnnsna.tasks.build import build_task
from gnnsna.transitivity.view import View, label_agreement, second_view

T = TypeVar("T")


@dataclass(frozen=True)
class Pass:
    """A model's prepared field, and where some sets of nodes lie among its rows."""

    field: Any
    rows: dict[str, Tensor]
    host_rows: dict[str, np.ndarray]


class Problem:
    """`loss` gives what the runs share: all but its name, measures and weights."""

    def __init__(
        self,
        dataset: Dataset,
        task: str,
        split: int,
        model: Mapping[str, Any],
        loss: LossSettings,
        train: TrainSettings,
        measures: MeasureSettings,
        device: torch.device,
    ) -> None:
        self.dataset, self.split, self.model_config, self.device = dataset, split, model, device
        self.loss, self.train, self.measures = loss, train, measures
        self.task = build_task(task, loss.unsupervised, dataset, split, device)
        self.terms = build_terms(loss.terms)
        self.single = self.new_model([0])  # prepares fields, and scores snapshots
        self.everyone = np.arange(dataset.num_nodes)
        self._made: dict[Hashable, Any] = {}

    def _once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def run_seeds(self, seeds: Sequence[int]) -> list[int]:
        return [derive_seed(seed, self.split) for seed in seeds]

    def new_model(self, seeds: Sequence[int]) -> Model:
        init = Init(self.dataset.features.shape[1], self.task.num_outputs, self.run_seeds(seeds))
        return build_model(self.model_config, init).to(self.device)

    def _inputs(self, graph: Graph) -> Inputs:
        dataset = self.dataset
        normalize = self.train.row_normalize and dataset.bag_of_words
        features = self._once("features", lambda: model_features(dataset.features, normalize))
        return self._once(graph, lambda: Inputs(graph, features, self.device, dataset.published))

    def _pass(self, graph: Graph, nodes: np.ndarray, wanted: Mapping[str, np.ndarray]) -> Pass:
        place = places(nodes, graph.num_nodes).astype(np.int64)
        host_rows = {name: place[ids] for name, ids in wanted.items()}
        rows = {name: send(each, self.device) for name, each in host_rows.items()}
        return Pass(self.single.prepare(self._inputs(graph), nodes), rows, host_rows)

    def training_pass(self, graph: Graph) -> Pass:
        def make() -> Pass:
            nodes = self.task.train_nodes
            if self._trains_all_nodes:
                nodes = first_then_rest(nodes, self.everyone, graph.num_nodes)
            return self._pass(graph, nodes, {"train": self.nodes_of("train")})

        return self._once(("training", graph), make)

    @property
    def _trains_all_nodes(self) -> bool:
        return any(term.all_nodes for _, term in self.terms.values())

    def evaluation_pass(self, scopes: Collection[str]) -> Pass:
        """Rows for each of `scopes`, and for "validation"."""

        def make() -> Pass:
            wanted = {scope: self.nodes_of(scope) for scope in scopes}
            wanted["validation"] = self.task.val_nodes
            needed = list(wanted.values())
            first = self.task.val_nodes
            if self.single.reuses_evaluation:
                first = self.task.train_nodes
                needed += [self.everyone] * self._trains_all_nodes
            nodes = first_then_rest(first, np.concatenate(needed), len(self.everyone))
            return self._pass(self.task.graph, nodes, wanted)

        return self._once(("evaluation", *sorted(scopes)), make)

    def whole_field(self, graph: Graph) -> Any:
        return self._once(("whole", graph), lambda: self._pass(graph, self.everyone, {}).field)

    def task_loss(self, graph: Graph) -> Loss:
        return self._once(("loss", graph), lambda: self.task.loss_on(graph))

    def nodes_of(self, scope: str) -> np.ndarray:
        return self.task.scope_nodes.get(scope, self.everyone)

    def scope(self, name: str) -> Scope:
        task, nodes = self.task, self.task.scope_nodes.get(name)
        return self._once(
            ("scope", "graph" if nodes is None else name),
            lambda: Scope(task.graph, nodes, self.measures, task.train_labels),
        )

    def reference(self, scope: str, names: Sequence[str]) -> dict[str, float]:
        return self._once(("reference", scope, *names), lambda: self.scope(scope).reference(names))

    def jaccard_floor(self, scope: str) -> float:
        return self._once(("floor", scope), self.scope(scope).jaccard_floor)

    @property
    def view(self) -> View | None:
        return self._once("view", lambda: self.make_view(str(self.device)))

    def make_view(self, device: str) -> View | None:
        kind, threshold = self.loss.view, self.loss.threshold or "auto"
        if kind is None:
            return None
        # Link prediction has no classes, so METIS leaves G' whole.
        classes = 0 if self.task.train_labels is None else self.dataset.num_classes
        return second_view(self.task.graph, kind, threshold, classes, device)

    @property
    def facts(self) -> dict[str, float]:
        def make() -> dict[str, float]:
            facts, view, labels = dict(self.task.facts), self.view, self.task.train_labels
            if view:
                facts |= view.facts
            if view and labels is not None:
                agreement = label_agreement(view.graph, labels, self.nodes_of("train"))
                facts["transitivity/label_agreement"] = agreement
            for scope in self.measures.scopes:
                facts[f"{scope}/jaccard_floor"] = self.jaccard_floor(scope)
            return facts

        return self._once("facts", make)
