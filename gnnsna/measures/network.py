"""G in igraph. Imported only where needed: igraph loads matplotlib, which takes half a second."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import igraph
import numpy as np
from igraph import GraphBase

from gnnsna.graph import Graph
from gnnsna.measures.communities import with_singletons


class Network:
    """G in igraph, without its isolated nodes, which no detector moves and no path crosses."""

    def __init__(self, graph: Graph) -> None:
        self.num_nodes = graph.num_nodes
        self.linked = np.flatnonzero(np.bincount(graph.arcs.ravel(), minlength=graph.num_nodes))
        source, target = graph.induced(self.linked).arcs
        # An iterator of pairs: a list of ten million tuples would take a gigabyte.
        pairs = zip(map(int, source), map(int, target), strict=True)
        self.igraph = igraph.Graph(len(self.linked), pairs)

    def communities(self, weights: np.ndarray, detector: str, seed: int) -> np.ndarray:
        """A community id [N] for each node, from 0 with no gaps. Weights [E] are not all 0."""
        with _seeded(seed):
            found = self._detect(weights, detector)
        return with_singletons(np.array(found), self.linked, self.num_nodes)

    def without_zeros(self, weights: np.ndarray) -> tuple[igraph.Graph, np.ndarray]:
        if weights.all():
            return self.igraph, weights
        kept = np.flatnonzero(weights)
        return self.igraph.subgraph_edges(kept.tolist(), delete_vertices=False), weights[kept]

    def _detect(self, weights: np.ndarray, detector: str) -> list[int]:
        # GraphBase's methods skip the VertexClustering that Graph's build around the result,
        # and igraph reads `.data`, a memoryview, faster than an array or a new list.
        if detector == "leiden":
            found = GraphBase.community_leiden(self.igraph, weights.data, normalize_resolution=True)
            return found[0]
        network, weights = self.without_zeros(weights)  # these two would merge across them
        if detector == "cnm":
            return network.community_fastgreedy(weights.data).as_clustering().membership
        return GraphBase.community_label_propagation(network, weights.data)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """igraph draws from the global `random` by default, and cannot say what it draws from now."""
    igraph.set_random_number_generator(random.Random(seed))
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)
