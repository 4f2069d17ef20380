"""G with all that is constant about it, and G^e: the same edges under other weights."""

from typing import TYPE_CHECKING

import numpy as np

from gnnsna.graph import Graph
from gnnsna.measures import centrality, paths
from gnnsna.measures.clustering import Triangles
from gnnsna.measures.communities import Overlap, modularity
from gnnsna.measures.greedy import greedy_communities
from gnnsna.measures.incidence import Arcs, Incidence
from gnnsna.measures.louvain import louvain
from gnnsna.measures.ranks import Ranking
from gnnsna.settings import MeasureSettings
from gnnsna.support.once import once

if TYPE_CHECKING:
    from gnnsna.measures.network import Network

FLOOR_SEEDS = 5
FLOOR_WORK = 1_000_000  # edges times seeds: large graphs vary less, and get fewer seeds


class Structure:
    """A simple graph G. Each part is computed when a measure first needs it, in any thread."""

    def __init__(self, graph: Graph, settings: MeasureSettings) -> None:
        self.graph, self.settings = graph, settings
        self.edges = np.ascontiguousarray(graph.arcs)

    @once
    def itself(self) -> "EmbeddingGraph":
        """G under its own weights, with which every G^e is compared."""
        return EmbeddingGraph(self, self.graph.weights_or_ones)

    @once
    def network(self) -> "Network":
        """G in igraph, for the detectors that need it."""
        from gnnsna.measures.network import Network

        return Network(self.graph)

    @once
    def incidence(self) -> Incidence:
        """Each node's arcs."""
        return Incidence(self.edges, self.graph.num_nodes)

    @once
    def triangles(self) -> Triangles:
        """G's triangles, for c_M."""
        return Triangles(self.incidence)

    @once
    def overlap(self) -> Overlap:
        """J_M against G's communities."""
        return Overlap(self.itself.communities, self.settings.min_size)

    @once
    def ranking(self) -> Ranking:
        """G's most central nodes, for Kendall's tau."""
        return Ranking(self.itself.centralities)

    @once
    def sources(self) -> np.ndarray:
        """The nodes [S] from which shortest paths start."""
        return paths.path_sources(self.graph, self.settings.seed)

    @once
    def jaccard_floor(self) -> float:
        """The mean J_M between G's communities and those that other seeds find on G."""
        if not self.itself.defined:
            return np.nan
        count = min(FLOOR_SEEDS, max(1, FLOOR_WORK // self.graph.num_arcs))
        partitions = (
            self.itself.detect(self.settings.seed + offset) for offset in range(1, count + 1)
        )
        return sum(map(self.overlap, partitions)) / count

    def weighted_by(self, factors: np.ndarray) -> "EmbeddingGraph":
        """G^e: each of G's weights times a factor [E] that is not negative."""
        if self.graph.weights is None:
            return EmbeddingGraph(self, factors)
        # Scaled first, so that equal factors give G's own weights to the last bit.
        scaled, _ = _relative(factors)
        return EmbeddingGraph(self, scaled * self.itself.weights)


class EmbeddingGraph:
    """One weighting of G's edges. No measure depends on the scale, so the largest becomes 1."""

    def __init__(self, structure: Structure, weights: np.ndarray) -> None:
        self.structure = structure
        self.weights, self.defined = _relative(weights)

    @once
    def communities(self) -> np.ndarray:
        """A community id [N] for each node, under the settings' seed."""
        return self.detect(self.structure.settings.seed)

    def detect(self, seed: int) -> np.ndarray:
        """A community id [N] for each node, from 0 with no gaps, by the settings' detector."""
        structure, detector = self.structure, self.structure.settings.detector
        if not self.defined:
            return np.arange(structure.graph.num_nodes)
        if detector == "louvain":
            return louvain(self._arcs(), seed)
        if detector == "cnm":
            return greedy_communities(structure.graph, self.weights, seed)
        return structure.network.communities(self.weights, detector, seed)

    @once
    def centralities(self) -> np.ndarray:
        """[N], up to a common factor."""
        structure = self.structure
        match structure.settings.centrality:
            case "degree":
                return centrality.degree(structure.graph, self.weights)
            case "closeness":
                return paths.closeness(self._arcs(), structure.sources)
            case "betweenness":
                return paths.betweenness(self._arcs(), structure.sources)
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

    def _arcs(self) -> Arcs:
        return self.structure.incidence.weighted(self.weights)


def _relative(weights: np.ndarray) -> tuple[np.ndarray, bool]:
    """Weights over the largest, and whether there is one. If not (or if NaN), all are 0."""
    largest = weights.max(initial=0)
    return (weights / largest, True) if largest > 0 else (np.zeros(len(weights)), False)
