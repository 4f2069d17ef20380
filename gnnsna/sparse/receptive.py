"""Receptive fields: the part of a graph that some nodes' outputs depend on."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

# A field with this share of the nodes is not worth a copy of the adjacency for each layer.
WHOLE_GRAPH_ABOVE = 0.9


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


@dataclass(frozen=True, eq=False)
class Block:
    """One layer's part of a graph: `adjacency` [targets, sources], and the node id of each.

    Every target is also a source. A layer's targets are the next layer's sources, in that order.
    """

    adjacency: sp.csr_array
    targets: np.ndarray
    sources: np.ndarray


def whole_block(adjacency: sp.csr_array) -> Block:
    """All of `adjacency` [N, N], with the nodes in their own order."""
    everyone = np.arange(adjacency.shape[0])
    return Block(adjacency, everyone, everyone)


def layer_blocks(adjacency: sp.csr_array, nodes: np.ndarray, layers: int) -> list[Block]:
    """From the first of `layers` to the last, the blocks that the outputs of `nodes` depend on.

    `adjacency` is [target, source]. Layers that need nearly every node share one whole block.
    """
    whole = whole_block(adjacency)
    blocks: list[Block] = []
    while len(blocks) < layers and not np.array_equal(nodes, whole.targets):
        (rows,), sources = receptive_field(adjacency, nodes, 1)
        if len(sources) > WHOLE_GRAPH_ABOVE * len(whole.sources):
            rows, sources = adjacency[nodes], whole.sources
        blocks.append(Block(rows, nodes, sources))
        nodes = sources
    return [whole] * (layers - len(blocks)) + blocks[::-1]
