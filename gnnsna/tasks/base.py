"""What the training loop asks of a task."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnsna.datasets.collection import GraphCollection
from gnnsna.datasets.dataset import Dataset, Features
from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.models.base import Init, Model
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs
from gnnsna.models.many_graphs import ManyGraphs
from gnnsna.scores.base import Predicts, Score
from gnnsna.tasks.batch import Batch
from gnnsna.tasks.decoders import Decoder


@dataclass(frozen=True)
class TaskData:
    """What a task is made from.

    `features_for(graph)` gives the model's features [N, F] on a graph. A task that has `scaled_on`
    gives those nodes as a second argument.
    """

    dataset: Dataset
    split: int
    device: torch.device
    features_for: Callable[..., Features]
    follows_papers: bool = False  # True on the two papers' datasets


def inputs_of(dataset: Dataset, graph: Graph, features: Features, device: torch.device) -> Inputs:
    """What a model is given of `dataset`: this graph on its nodes, and these features [N, F]."""
    if isinstance(dataset, GraphCollection):
        return ManyGraphs(graph, features, device, starts=dataset.starts)
    return Inputs(graph, features, device, dataset.published)


class Task:
    """Owns the batches, the readout, the loss and the scores. A part is "train", "val" or "test".

    A subclass takes a `TaskData` and the keys of its file in conf/task. R is the number of runs
    that train together. No test label may be read before `truth("test")` is called.
    """

    predicts: Predicts
    num_outputs: int  # of the model, for each node
    scores: Sequence[Score]  # all are stored for the kept epoch, and the first is logged each epoch
    outputs_are_predictions = True  # False: the model's outputs are embeddings, read out later
    test_graph: Graph | None = None  # where the test differs from training
    train_labels: np.ndarray | None = None  # classes [N], with -1 off the training nodes
    scaled_on: np.ndarray | None = None  # of many graphs, the nodes that fit the features' scaling

    def __init__(self, data: TaskData, graph: Graph) -> None:
        """`graph` is all that training may see: the model, G^e and G' come from it."""
        self.data, self.graph = data, graph
        self.scope_nodes: dict[str, np.ndarray] = {}  # a scope that is absent is the whole graph
        self.facts: dict[str, float] = {}  # "num_train", "num_val" and "num_test"
        self.notes: list[str] = []
        self._batches: dict[str, Batch] = {}

    @classmethod
    def unsupervised(cls) -> "type[Task]":
        """The form of this task that `loss.unsupervised=true` asks for."""
        raise InputError(
            f"loss.unsupervised=true cannot be scored on {cls.predicts.value}; use it with "
            "task=node, or leave it out."
        )

    @classmethod
    def model_from(
        cls, build: Callable[[Init], Model], init: Init, config: Mapping[str, Any]
    ) -> Model:
        """The model that this task trains, from its `config` and no data.

        `build` makes the one that the user named. A task may put a readout with weights around it.
        """
        return build(init)

    @property
    def default_score(self) -> Score:
        """What `train.score=auto` means."""
        return self.scores[0]

    @property
    def follows_communities(self) -> bool:
        """Whether it matters where in the graph a node lies, and not only what role it has.

        A graph without features then keeps an id for each node, beside the structural features.
        """
        return False

    @cached_property
    def inputs(self) -> Inputs:
        """The training graph with its features, on the device."""
        data, nodes = self.data, [] if self.scaled_on is None else [self.scaled_on]
        features = data.features_for(self.graph, *nodes)
        return inputs_of(data.dataset, self.graph, features, data.device)

    @cached_property
    def everyone(self) -> Batch:
        """A batch with a row for each node, in the dataset's order, and no targets."""
        return Batch(self.inputs, np.arange(self.graph.num_nodes), 0)

    def training_batches(self, rng: DropoutRng, size: int | None) -> Iterable[Batch]:
        """A batch for each step of the epoch that `rng` names, with up to `size` targets.

        In full-batch training it is always the same one. Mini-batches are shuffled, and of equal
        sizes to within one, since a small last one would unsettle batch norm.
        """
        whole = self.batch("train")
        if size is None or whole.num_targets <= size:
            return [whole]
        (seed,) = rng.keys("order")
        order = np.random.default_rng(seed).permutation(whole.num_targets)
        steps = np.array_split(order, math.ceil(len(order) / size))
        return (whole.subset(np.sort(rows)) for rows in steps)

    def batch(self, part: str) -> Batch:
        """All of a part's targets as one batch, which is made once."""
        if part not in self._batches:
            self._batches[part] = self.make_batch(part)
        return self._batches[part]

    def make_batch(self, part: str) -> Batch:
        """All of a part's targets as one batch on `self.inputs`."""
        raise NotImplementedError

    def readout(self, outputs: Tensor, batch: Batch) -> Tensor:
        """What the loss takes, from the target rows' outputs [R, num_targets, num_outputs]."""
        return outputs

    def loss(self, readout: Tensor, batch: Batch, rng: DropoutRng | None) -> Tensor:
        """One for each run, [R]. `rng` is None in validation, which must draw nothing afresh."""
        raise NotImplementedError

    def decode(self, readout: np.ndarray) -> np.ndarray:
        """One run's readout as the predictions that scores take: see `Predicts`."""
        return readout

    def predict(self, outputs: Tensor, part: str) -> np.ndarray:
        """One run's predictions for a part, from its outputs of all nodes [1, N, num_outputs]."""
        batch = self.batch(part)
        rows = self.inputs.ids(batch.node_ids[: batch.num_targets])
        return self.decode(self.readout(outputs[:, rows], batch)[0].numpy(force=True))

    def truth(self, part: str) -> np.ndarray:
        """What scores compare a part's predictions with."""
        raise NotImplementedError

    def constant_prediction(self) -> np.ndarray:
        """The one row of predictions that fits the training targets best."""
        raise NotImplementedError

    def is_constant(self, predictions: np.ndarray) -> bool:
        """Whether these predictions say the same of every target."""
        return bool(np.allclose(predictions, predictions[0], rtol=1e-4, atol=0))

    def decoder(self, outputs: Tensor) -> Decoder:
        """What a kept run stores to answer again, fitted to its outputs [1, N, num_outputs].

        No test label may enter it.
        """
        return Decoder()

    def node_columns(self, outputs: Tensor) -> dict[str, Iterable[Any]]:
        """Columns [N] for a kept run's nodes.csv, from its outputs [1, N, num_outputs]."""
        return {}

    def arrays(self) -> dict[str, np.ndarray]:
        """Further arrays for a kept run's folder, by file name."""
        return {}
