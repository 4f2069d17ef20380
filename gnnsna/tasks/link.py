"""Link prediction with a graph autoencoder: the model encodes, and a dot product decodes."""

from functools import lru_cache, partial

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.models.dropout import DropoutRng
from gnnsna.scores.base import Predicts
from gnnsna.scores.ranking import AUC, AveragePrecision
from gnnsna.sparse.pairs import pair_dots
from gnnsna.support.randomness import derive_seed
from gnnsna.tasks.base import Task, TaskData
from gnnsna.tasks.batch import Batch
from gnnsna.tasks.confidence import fit_weights
from gnnsna.tasks.decoders import Decoder, Links
from gnnsna.tasks.neighbours import NeighbourLoss

CODE_WIDTH = 16
HELD_OUT = {"val": 0.05, "test": 0.10}
FEWEST_EDGES = 20


def sample_non_edges(simple: Graph, count: int, generator: np.random.Generator) -> np.ndarray:
    """Distinct pairs [2, count] that are not edges of `simple`, uniformly."""
    size = simple.num_nodes
    require(
        size * (size - 1) // 2 - simple.num_arcs >= count,
        "The graph is almost complete, so task=link has no missing links to test on.",
    )
    edges, found = simple.arcs[0] * size + simple.arcs[1], np.empty(0, np.int64)
    while len(found) < count:
        low, high = np.sort(generator.integers(size, size=(2, 2 * count)), axis=0)
        found = np.union1d(found, np.setdiff1d((low * size + high)[low < high], edges))
    return np.stack(np.divmod(generator.permutation(found)[:count], size))


class LinkPrediction(Task):
    """85% of the edges train. The others, in either direction, are in no graph that is used.

    A held-out part's targets are its pairs [2, P]: its edges, then as many non-edges. Training has
    no targets, since it draws new non-edges at each step.
    """

    predicts = Predicts.LINKS
    num_outputs = CODE_WIDTH
    outputs_are_predictions = False
    follows_communities = True
    scores = (AUC(), AveragePrecision())

    def __init__(self, data: TaskData) -> None:
        dataset, edges = data.dataset, data.dataset.graph.simple
        require(dataset.clean_graph is None, "Edge noise is for task=node; leave it at 0.")
        require(
            edges.num_arcs >= FEWEST_EDGES,
            f"task=link needs {FEWEST_EDGES} edges, and {dataset.name} has {edges.num_arcs}.",
        )
        generator = np.random.default_rng(derive_seed(data.split, "link split"))
        ends = np.cumsum([int(share * edges.num_arcs) for share in HELD_OUT.values()])
        *held_out, train = np.split(generator.permutation(edges.num_arcs), ends)
        non_edges = np.split(sample_non_edges(edges, ends[-1], generator), ends[:-1], axis=1)
        super().__init__(data, edges.select(train).undirected())
        self.pairs = {
            part: np.hstack([edges.arcs[:, chosen], absent])
            for part, chosen, absent in zip(HELD_OUT, held_out, non_edges, strict=True)
        }
        self.facts = {"num_train": len(train)}
        self.facts |= {f"num_{part}": pairs.shape[1] // 2 for part, pairs in self.pairs.items()}
        make = partial(NeighbourLoss, device=data.device, negatives=1, degree_power=0)
        self._loss_on = lru_cache(maxsize=2)(make)  # for G, and for a second view

    @classmethod
    def unsupervised(cls) -> type[Task]:
        return cls

    def make_batch(self, part: str) -> Batch:
        nodes = np.arange(self.graph.num_nodes)
        if part == "train":
            return Batch(self.inputs, nodes, len(nodes))
        pairs = self.inputs.ids(self.pairs[part])
        return Batch(self.inputs, nodes, len(nodes), pairs, self.truth(part))

    def readout(self, outputs: Tensor, batch: Batch) -> Tensor:
        return outputs if batch.targets is None else pair_dots(outputs, *batch.targets)[..., None]

    def loss(self, readout: Tensor, batch: Batch, rng: DropoutRng | None) -> Tensor:
        if batch.targets is None:
            return self._loss_on(batch.graph)(readout, rng)
        edges, non_edges = readout[..., 0].chunk(2, dim=1)
        return -(F.logsigmoid(edges) + F.logsigmoid(-non_edges)).mean(1)

    def truth(self, part: str) -> np.ndarray:
        return np.repeat([[1], [0]], self.pairs[part].shape[1] // 2, axis=0)

    def constant_prediction(self) -> np.ndarray:
        return np.zeros(1)

    def decoder(self, outputs: Tensor) -> Decoder:
        scores = self.predict(outputs, "val").astype(np.float64)
        return Links(*fit_weights(scores, self.truth("val")[:, 0]) or ())

    def arrays(self) -> dict[str, np.ndarray]:
        return {"arcs.npy": self.graph.arcs}
