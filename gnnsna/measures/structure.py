"""G with all that is constant about it, and G^e: the same edges under other weights."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gnnsna.graph import Graph
from gnnsna.measures import centrality
from gnnsna.measures.clustering import Triangles
from gnnsna.measures.communities import Overlap, modularity
from gnnsna.measures.louvain import Louvain
from gnnsna.measures.ranks import Ranking
from gnnsna.settings import MeasureSettings

if TYPE_CHECKING:
    from gnnsna.measures.network import Network

FLOOR_SEEDS = 5
FLOOR_WORK = 1_000_000  # edges times seeds: large graphs vary less, and get fewer seeds


class Structure:
    """A simple graph G. Each part is computed when a measure first needs it."""

    def __init__(self, graph: Graph, settings: MeasureSettings) -> None:
        self.graph, self.settings = graph, settings
        self.edges = np.ascontiguousarray(graph.arcs)

    @cached_property
    def itself(self) -> "Weighted":
        return Weighted(self, self.graph.weights_or_ones)

    @cached_property
    def network(self) -> "Network":
        from gnnsna.measures.network import Network

        return Network(self.graph)

    @cached_property
    def louvain(self) -> Louvain:
        return Louvain(self.graph)

    @cached_property
    def triangles(self) -> Triangles:
        return Triangles(self.graph)

    @cached_property
    def overlap(self) -> Overlap:
        return Overlap(self.itself.communities, self.settings.min_size)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.itself.centralities)

    @cached_property
    def sources(self) -> np.ndarray:
        return centrality.path_sources(self.graph, self.settings.seed)

    @cached_property
    def jaccard_floor(self) -> float:
        if not self.itself.defined:
            return np.nan
        count = min(FLOOR_SEEDS, max(1, FLOOR_WORK // self.graph.num_arcs))
        partitions = (
            self.itself.detect(self.settings.seed + offset) for offset in range(1, count + 1)
        )
        return sum(map(self.overlap, partitions)) / count

    def weighted_by(self, factors: np.ndarray) -> "Weighted":
        """G^e: each of G's weights times a factor [E] that is not negative."""
        if self.graph.weights is None:
            return Weighted(self, factors)
        # Scaled first, so that equal factors give G's own weights to the last bit.
        return Weighted(self, _relative(factors)[0] * self.itself.weights)


class Weighted:
    """One weighting of G's edges. No measure depends on the scale, so the largest becomes 1."""

    def __init__(self, structure: Structure, weights: np.ndarray) -> None:
        self.structure = structure
        self.weights, self.defined = _relative(weights)

    @cached_property
    def communities(self) -> np.ndarray:
        return self.detect(self.structure.settings.seed)

    def detect(self, seed: int) -> np.ndarray:
        structure, detector = self.structure, self.structure.settings.detector
        if not self.defined:
            return np.arange(structure.graph.num_nodes)
        if detector == "louvain":
            return structure.louvain(self.weights, seed)
        return structure.network.communities(self.weights, detector, seed)

    @cached_property
    def centralities(self) -> np.ndarray:
        """[N], up to a common factor."""
        structure = self.structure
        match structure.settings.centrality:
            case "degree":
                return centrality.degree(structure.graph, self.weights)
            case "closeness":
                return centrality.closeness(structure.graph, self.weights, structure.sources)
            case "betweenness":
                return centrality.betweenness(structure.network, self.weights, structure.sources)
        return centrality.eigenvector(structure.graph, self.weights)

    def measure(self, name: str) -> float:
        """One of settings.MEASURES."""
        structure = self.structure
        if not self.defined:
            return np.nan
        match name:
            case "modularity":
                return modularity(structure.edges, self.weights, self.communities)
            case "jaccard":
                return structure.overlap(self.communities)
            case "clustering":
                return structure.triangles.clustering(self.weights)
            case "kendall_tau":
                return structure.ranking.tau(self.centralities)
        raise KeyError(name)


def _relative(weights: np.ndarray) -> tuple[np.ndarray, bool]:
    """Weights over the largest, and whether there is one. If not (or if NaN), all are 0."""
    largest = weights.max(initial=0)
    return (weights / largest, True) if largest > 0 else (np.zeros(len(weights)), False)
