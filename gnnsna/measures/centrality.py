"""Four centralities of a weighted graph. Paths have length 1/w and skip edges of weight 0."""

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from gnnsna.graph import Graph

if TYPE_CHECKING:
    from gnnsna.measures.network import Network

EXACT_PATH_WORK = 20_000_000  # nodes times edges: Cora is exact, and Chameleon is sampled
SAMPLED_SOURCES = 128
DISTANCES_AT_ONCE = 1 << 23
DENSE_EIGENVECTOR_NODES = 128


def path_sources(graph: Graph, seed: int) -> np.ndarray:
    """The nodes from which shortest paths start: all that have an edge, or a sample of them."""
    linked = np.flatnonzero(np.bincount(graph.arcs.ravel()))
    if len(linked) * graph.num_arcs <= EXACT_PATH_WORK or len(linked) <= SAMPLED_SOURCES:
        return linked
    return np.sort(np.random.default_rng(seed).choice(linked, SAMPLED_SOURCES, replace=False))


def degree(graph: Graph, weights: np.ndarray) -> np.ndarray:
    source, target = graph.arcs
    count = graph.num_nodes
    return np.bincount(source, weights, count) + np.bincount(target, weights, count)


def closeness(graph: Graph, weights: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Wasserman and Faust's, as in networkx: (share reached) / (mean distance to those)."""
    from scipy.sparse.csgraph import dijkstra

    lengths = _symmetric(graph, weights)
    lengths.data = 1 / lengths.data
    reached, total = np.zeros((2, graph.num_nodes))
    step = max(1, DISTANCES_AT_ONCE // graph.num_nodes)
    for start in range(0, len(sources), step):
        distances = dijkstra(lengths, indices=sources[start : start + step])
        finite = np.isfinite(distances)
        reached += finite.sum(0)
        total += distances.sum(0, where=finite)
    others = np.full(graph.num_nodes, len(sources))
    others[sources] -= 1
    reached[sources] -= 1
    return np.divide(reached**2, total * others, out=np.zeros_like(total), where=total > 0)


def betweenness(network: "Network", weights: np.ndarray, sources: np.ndarray) -> np.ndarray:
    paths, weights = network.without_zeros(weights)
    values = np.zeros(network.num_nodes)
    values[network.linked] = paths.betweenness(
        directed=False,
        weights=memoryview(1 / weights),
        sources=np.searchsorted(network.linked, sources).tolist(),
    )
    return values


def eigenvector(graph: Graph, weights: np.ndarray) -> np.ndarray:
    """The limit of power iteration from equal values: 0 outside the dominant components."""
    from scipy.sparse.linalg import ArpackError, eigsh

    adjacency = _symmetric(graph, weights)
    if graph.num_nodes <= DENSE_EIGENVECTOR_NODES:
        values, vectors = np.linalg.eigh(adjacency.toarray())
        leading = vectors[:, values > values[-1] * (1 - 1e-10)]
        return leading @ leading.sum(0)
    try:
        _, vectors = eigsh(
            adjacency, 1, which="LA", v0=np.ones(graph.num_nodes), tol=1e-13, maxiter=1000
        )
    except ArpackError:
        return np.full(graph.num_nodes, np.nan)
    return np.abs(vectors[:, 0])


def _symmetric(graph: Graph, weights: np.ndarray) -> sp.csr_array:
    """The sum leaves out the edges of weight 0."""
    upper = sp.csr_array((weights, tuple(graph.arcs.astype(np.int32))), (graph.num_nodes,) * 2)
    return upper + upper.T
