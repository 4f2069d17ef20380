"""All that the runs of a group have in common, each part made once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from gnnsna.datasets.dataset import Dataset, Features
from gnnsna.datasets.structure import uses_structure
from gnnsna.graph import Graph
from gnnsna.losses.build import build_terms, check_terms
from gnnsna.models.base import Init, Model
from gnnsna.settings import LossSettings, MeasureSettings, TrainSettings
from gnnsna.support.randomness import derive_seed
from gnnsna.tasks.base import TaskData
from gnnsna.tasks.build import build_task
from gnnsna.training.architecture import check_sampling, model_for
from gnnsna.training.batching import as_trained, batching_for, check_batching
from gnnsna.training.evaluation import Evaluation
from gnnsna.training.features import model_features
from gnnsna.training.scopes import check_measures, scopes_of
from gnnsna.training.scoring import Scoring
from gnnsna.transitivity.view import View, label_agreement, second_view

Config = Mapping[str, Any]


@dataclass(frozen=True)
class GroupSettings:
    """The settings that runs must share to train together.

    The runs of a group differ in their seeds, and in their losses' names, measures and weights.
    """

    task: Config
    model: Config
    score: Config  # empty for the task's default
    loss: LossSettings
    train: TrainSettings
    measures: MeasureSettings
    split: int
    follows_papers: bool = False
    structure: bool | str = False


class Setup:
    """A task on a dataset, with its scores, its scopes and an architecture.

    Making one checks that the settings suit each other, and trains nothing.
    """

    def __init__(self, dataset: Dataset, settings: GroupSettings, device: torch.device) -> None:
        self.dataset, self.settings, self.device = dataset, settings, device
        self.loss, self.train, self.measures = settings.loss, settings.train, settings.measures
        data = TaskData(dataset, settings.split, device, self._features, settings.follows_papers)
        self.task = build_task(settings.task, data, self.loss.unsupervised)
        self.structure = settings.structure
        if self.structure == "auto" and dataset.featureless and self.task.follows_communities:
            self.structure = "with_ids"
        self.scoring = Scoring(self.task, settings.score, self.train)
        terms = build_terms(self.loss.terms, 0, device)
        check_terms(terms, self.task)
        check_measures(self.measures, self.loss, self.task)
        check_batching(self.train, self.loss, terms, self.task)
        self.train = as_trained(self.train, self.task)
        self.scopes = scopes_of(self.task, self.measures)
        self.model = self.new_model([0])  # of one run: it prepares batches, and scores kept weights
        if settings.train.samples_neighbours:  # even where no neighbour is left out
            check_sampling(self.model, settings.model["name"])
        self.batching = batching_for(self.task, self.model, self.train)
        # Whether several trajectories can train together, and whether each needs every node.
        self.batched = self.batching.is_shared and self.model.batched
        self.batched &= all(each.term.batched for each in terms)
        self.trains_all_nodes = any(each.term.all_nodes for each in terms)
        self._evaluations: dict[frozenset[str], Evaluation] = {}

    def run_seeds(self, seeds: Sequence[int]) -> list[int]:
        """What each run draws from: its seed and the split."""
        return [derive_seed(seed, self.settings.split) for seed in seeds]

    def new_model(self, seeds: Sequence[int]) -> Model:
        """An untrained model, with a run for each seed."""
        width = self.task.inputs.features.shape[1]
        init = Init(width, self.task.num_outputs, self.run_seeds(seeds))
        return model_for(self.settings.task, self.settings.model, self.train, init).to(self.device)

    def evaluation(self, scopes: Collection[str]) -> Evaluation:
        """The pass after each epoch, with rows for validation and for these scopes."""
        if frozenset(scopes) not in self._evaluations:
            leading = self.task.batch("train" if self.model.reuses_evaluation else "val")
            if self.model.reuses_evaluation and self.trains_all_nodes:
                leading = leading.with_all_nodes
            nodes = {name: self.scopes.nodes(name) for name in scopes}
            self._evaluations[frozenset(scopes)] = Evaluation(self.task, nodes, leading)
        return self._evaluations[frozenset(scopes)]

    def _features(self, graph: Graph, scaled_on: np.ndarray | None = None) -> Features:
        features, self.structure_scaling = model_features(
            self.dataset, graph, self.train.row_normalize, self.structure, None, scaled_on
        )
        return features

    @cached_property
    def view(self) -> View | None:
        """The second graph that `loss.view` names."""
        return self.make_view(str(self.device))

    @property
    def second_graph(self) -> Graph | None:
        """The graph of `view`, for loss terms to run the model on."""
        return self.view.graph if self.view else None

    def make_view(self, device: str) -> View | None:
        """Build the second graph on that device, or read it from the cache."""
        kind, threshold = self.loss.view, self.loss.threshold or "auto"
        if kind is None:
            return None
        # Without classes, METIS leaves G' whole.
        classes = 0 if self.task.train_labels is None else self.dataset.num_classes
        return second_view(self.task.graph, kind, threshold, classes, device)

    @cached_property
    def facts(self) -> dict[str, float]:
        """The sizes of the split, the second graph's figures, and each scope's Jaccard floor."""
        facts, labels = dict(self.task.facts), self.task.train_labels
        facts["structure"] = float(uses_structure(self.dataset, self.structure))
        if self.structure == "with_ids":
            facts["structure_with_ids"] = 1.0
        if self.view:
            facts |= self.view.facts
        if self.view and labels is not None:
            agreement = label_agreement(self.view.graph, labels, self.scopes.nodes("train"))
            facts["transitivity/label_agreement"] = agreement
        for name in self.measures.scopes:
            facts[f"{name}/jaccard_floor"] = self.scopes[name].jaccard_floor()
        return facts

    @cached_property
    def notes(self) -> list[str]:
        """What the user should know of every run of this setup."""
        of_the_view = self.view.notes if self.view else []
        return [*self.task.notes, *self.model.notes(self.task.graph), *of_the_view]
