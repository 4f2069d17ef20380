"""Communities from igraph, their modularity, and the overlap of two partitions."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import igraph
import numpy as np
from igraph import GraphBase
from numba import njit

from gnnsna.graph import Graph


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
        """A community id [N] for each node, from 0 with no gaps. Weights [E] are not negative."""
        if not weights.any():
            return np.arange(self.num_nodes)
        with _seeded(seed):
            found = _detect(self.igraph, weights, detector)
        return _with_singletons(np.array(found), self.linked, self.num_nodes)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """igraph draws from the global `random` by default, and cannot say what it draws from now."""
    igraph.set_random_number_generator(random.Random(seed))
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)


def _detect(network: igraph.Graph, weights: np.ndarray, detector: str) -> list[int]:
    # GraphBase's methods skip the VertexClustering that Graph's would build around the result.
    values = memoryview(weights)
    if detector == "louvain":
        return GraphBase.community_multilevel(network, values, False)
    if detector == "leiden":
        return GraphBase.community_leiden(network, values, normalize_resolution=True)[0]
    if detector == "cnm":
        return network.community_fastgreedy(values).as_clustering().membership
    if not weights.all():  # a label would cross an edge of weight 0
        network = network.subgraph_edges(np.flatnonzero(weights).tolist(), delete_vertices=False)
        values = memoryview(weights[weights > 0])
    return GraphBase.community_label_propagation(network, values)


@njit(cache=True, nogil=True)
def _with_singletons(found: np.ndarray, linked: np.ndarray, num_nodes: int) -> np.ndarray:
    communities = np.full(num_nodes, -1)
    unused = 0
    for place in range(len(linked)):
        communities[linked[place]] = found[place]
        unused = max(unused, found[place] + 1)
    for node in range(num_nodes):
        if communities[node] < 0:
            communities[node] = unused
            unused += 1
    return communities


@njit(cache=True, nogil=True)
def modularity(edges: np.ndarray, weights: np.ndarray, communities: np.ndarray) -> float:
    """Q of a partition [N], for edges [2, E] whose weights [E] are not all 0."""
    volumes = np.zeros(len(communities))
    within = total = 0.0
    for edge in range(len(weights)):
        a, b, weight = communities[edges[0, edge]], communities[edges[1, edge]], weights[edge]
        volumes[a] += weight
        volumes[b] += weight
        within += weight * (a == b)
        total += weight
    expected = 0.0
    for volume in volumes:
        expected += (volume / (2 * total)) ** 2
    return within / total - expected


class Overlap:
    """J_M against one fixed partition."""

    def __init__(self, reference: np.ndarray, min_size: int) -> None:
        self.members = np.argsort(reference, kind="stable")
        sizes = np.bincount(reference)
        ends = np.cumsum(sizes)
        self.spans = np.stack([ends - sizes, ends], 1)[sizes >= min_size]

    def __call__(self, communities: np.ndarray) -> float:
        if not len(self.spans):
            return np.nan
        return _mean_best_jaccard(self.members, self.spans, communities, np.bincount(communities))


@njit(cache=True, nogil=True)
def _mean_best_jaccard(
    members: np.ndarray, spans: np.ndarray, communities: np.ndarray, sizes: np.ndarray
) -> float:
    shared = np.zeros(len(sizes), np.int64)
    total = 0.0
    for span in range(len(spans)):
        start, end = spans[span, 0], spans[span, 1]
        best = 0.0
        for node in members[start:end]:
            other = communities[node]
            shared[other] += 1
            best = max(best, shared[other] / (end - start + sizes[other] - shared[other]))
        for node in members[start:end]:
            shared[communities[node]] = 0
        total += best
    return total / len(spans)
