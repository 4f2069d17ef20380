"""Receptive fields: the part of a graph that some nodes' outputs depend on."""

import numpy as np
import scipy.sparse as sp


def first_then_rest(first: np.ndarray, others: np.ndarray, num_nodes: int) -> np.ndarray:
    """`first` in its own order, then the rest of `others`, sorted."""
    rest = np.zeros(num_nodes, bool)
    rest[others] = True
    rest[first] = False
    return np.concatenate([first, np.flatnonzero(rest)])


def places(nodes: np.ndarray, num_nodes: int) -> np.ndarray:
    """For each node of the graph, its place in `nodes`, or -1."""
    place = np.full(num_nodes, -1, np.int32)
    place[nodes] = np.arange(len(nodes))
    return place


def receptive_field(
    adjacency: sp.csr_array, nodes: np.ndarray, hops: int, keep_targets: bool = True
) -> tuple[list[sp.csr_array], np.ndarray]:
    """Blocks B1..Bk and `sources` with (A^k X)[nodes] = B1 ... Bk X[sources].

    With `keep_targets`, each block's columns begin with its rows' nodes.
    """
    blocks, size = [], adjacency.shape[0]
    for _ in range(hops):
        rows = adjacency[nodes]
        nodes = first_then_rest(nodes if keep_targets else nodes[:0], rows.indices, size)
        columns = places(nodes, size)[rows.indices]
        blocks.append(sp.csr_array((rows.data, columns, rows.indptr), (rows.shape[0], len(nodes))))
    return blocks, nodes
