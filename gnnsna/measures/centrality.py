"""The centralities of a weighted graph that need no paths."""

import numpy as np
import scipy.sparse as sp

from gnnsna.graph import Graph

DENSE_EIGENVECTOR_NODES = 128


def degree(graph: Graph, weights: np.ndarray) -> np.ndarray:
    """Each node's weighted degree [N], for a simple graph with weights [E]."""
    source, target = graph.arcs
    count = graph.num_nodes
    return np.bincount(source, weights, count) + np.bincount(target, weights, count)


def eigenvector(graph: Graph, weights: np.ndarray) -> np.ndarray:
    """Eigenvector centrality [N], for a simple graph with weights [E].

    It is the limit of power iteration from equal values, and so 0 outside the dominant components.
    """
    from scipy.sparse.linalg import ArpackError, eigsh

    upper = sp.csr_array((weights, tuple(graph.arcs.astype(np.int32))), (graph.num_nodes,) * 2)
    adjacency = upper + upper.T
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
