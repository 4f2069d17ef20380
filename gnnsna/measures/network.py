"""igraph's detectors. Imported only where needed: igraph loads matplotlib, in half a second."""

import igraph
import numpy as np
from igraph import GraphBase

from gnnsna.graph import Graph
from gnnsna.measures.communities import with_singletons
from gnnsna.support.randomness import seeded_igraph


class Network:
    """G in igraph, without its isolated nodes, which no detector moves."""

    def __init__(self, graph: Graph) -> None:
        self.num_nodes = graph.num_nodes
        self.linked = graph.linked
        source, target = graph.induced(self.linked).arcs
        # An iterator of pairs: a list of ten million tuples would take a gigabyte.
        pairs = zip(map(int, source), map(int, target), strict=True)
        self.igraph = igraph.Graph(len(self.linked), pairs)

    def communities(self, weights: np.ndarray, detector: str, seed: int) -> np.ndarray:
        """A community id [N] for each node, from 0 with no gaps. Weights [E] are not all 0."""
        with seeded_igraph(seed):
            found = self._detect(weights, detector)
        return with_singletons(np.array(found), self.linked, self.num_nodes)

    def _detect(self, weights: np.ndarray, detector: str) -> list[int]:
        # GraphBase's methods skip the VertexClustering that Graph's build around the result,
        # and igraph reads `.data`, a memoryview, faster than an array or a new list.
        network = self.igraph
        if detector == "leiden":
            return GraphBase.community_leiden(network, weights.data, normalize_resolution=True)[0]
        if not weights.all():  # labels would spread across them
            kept = np.flatnonzero(weights)
            network = network.subgraph_edges(kept.tolist(), delete_vertices=False)
            weights = weights[kept]
        return GraphBase.community_label_propagation(network, weights.data)
