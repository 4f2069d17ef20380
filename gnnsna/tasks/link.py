"""Link prediction with a graph autoencoder: the model encodes, and a dot product decodes."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gnnsna.datasets.dataset import Dataset
from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.sparse.pairs import pair_dots
from gnnsna.support.randomness import derive_seed
from gnnsna.tasks.base import Loss, Task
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
    """85% of the edges train. The others, in either direction, are in no graph that is used."""

    def __init__(self, dataset: Dataset, split: int, device: torch.device) -> None:
        edges = dataset.graph.simple
        require(dataset.clean_graph is None, "Edge noise is for task=node; leave it at 0.")
        require(
            edges.num_arcs >= FEWEST_EDGES,
            f"task=link needs {FEWEST_EDGES} edges, and {dataset.name} has {edges.num_arcs}.",
        )
        generator = np.random.default_rng(derive_seed(split, "link split"))
        ends = np.cumsum([int(share * edges.num_arcs) for share in HELD_OUT.values()])
        *held_out, train = np.split(generator.permutation(edges.num_arcs), ends)
        non_edges = np.split(sample_non_edges(edges, ends[-1], generator), ends[:-1], axis=1)
        # For each part: its edges, then as many non-edges.
        self.pairs = {
            part: np.hstack([edges.arcs[:, chosen], absent])
            for part, chosen, absent in zip(HELD_OUT, held_out, non_edges, strict=True)
        }
        self.device, self.graph = device, edges.select(train).undirected()
        self.num_outputs = CODE_WIDTH
        self.train_nodes = self.val_nodes = np.arange(dataset.num_nodes)
        self.scope_nodes = {}
        self.facts = {"num_train": len(train)}
        self.facts |= {f"num_{part}": pairs.shape[1] // 2 for part, pairs in self.pairs.items()}
        self._val_pairs = torch.from_numpy(self.pairs["val"]).to(device)

    def loss_on(self, graph: Graph) -> Loss:
        return NeighbourLoss(graph, self.device, negatives=1, degree_power=0)

    def validate(self, outputs: Tensor) -> dict[str, Tensor]:
        edges, non_edges = pair_dots(outputs, *self._val_pairs).chunk(2, dim=1)
        return {"loss": -(F.logsigmoid(edges) + F.logsigmoid(-non_edges)).mean(1)}

    def score(self, outputs: np.ndarray, part: str) -> dict[str, float]:
        from sklearn.metrics import average_precision_score, roc_auc_score  # slow to import

        first, second = self.pairs[part]
        dots = (outputs[first] * outputs[second]).sum(1)
        truth = np.arange(len(dots)) < len(dots) // 2
        return {
            "auc": float(roc_auc_score(truth, dots)),
            "average_precision": float(average_precision_score(truth, dots)),
        }
