"""The number of triangles at each node, counted 64 at a time.

igraph visits each triangle, and a clique of 3,000 nodes has 4.5 billion. Here a node's neighbours
are bits in 64-bit words, and an edge costs one step for each word of its smaller end.
"""

import numpy as np

from gnnsna.graph import Graph
from gnnsna.support.compiled import compiled


def triangles_at_nodes(simple: Graph, cores: np.ndarray) -> np.ndarray:
    """[N], for a graph that has each edge once. Its core numbers [N] only affect the speed."""
    # Number the members of a dense group together, so that they share words.
    first_neighbour = np.arange(simple.num_nodes)
    np.minimum.at(first_neighbour, simple.arcs[1], simple.arcs[0])
    order = np.lexsort([first_neighbour, cores])
    place = np.argsort(order)
    adjacency = Graph(simple.num_nodes, place[simple.arcs]).undirected().adjacency()
    starts, neighbours = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64)
    return _count(starts, neighbours, *_as_words(starts, neighbours))[place]


@compiled()
def _as_words(
    starts: np.ndarray, neighbours: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sorted neighbours as the words that are not 0: each node's start, their places and bits."""
    word_starts, end = np.zeros_like(starts), 0
    places, bits = np.empty(len(neighbours), np.uint32), np.zeros(len(neighbours), np.uint64)
    for node in range(len(starts) - 1):
        for other in neighbours[starts[node] : starts[node + 1]]:
            if end == word_starts[node] or places[end - 1] != other // 64:
                places[end] = other // 64
                end += 1
            bits[end - 1] |= np.uint64(1) << np.uint64(other % 64)
        word_starts[node + 1] = end
    return word_starts, places, bits


@compiled()
def _count(
    starts: np.ndarray,
    neighbours: np.ndarray,
    word_starts: np.ndarray,
    places: np.ndarray,
    bits: np.ndarray,
) -> np.ndarray:
    count = len(starts) - 1
    sizes, twice = np.diff(word_starts), np.zeros(count, np.int64)
    beside_a = np.zeros(count // 64 + 1, np.uint64)
    for a in range(count):
        own = slice(word_starts[a], word_starts[a + 1])
        beside_a[places[own]] = bits[own]
        for b in neighbours[starts[a] : starts[a + 1]]:
            if (sizes[b], b) < (sizes[a], a):  # each edge once, walking its smaller end
                shared = 0
                for word in range(np.uint64(word_starts[b]), np.uint64(word_starts[b + 1])):
                    shared += _ones(bits[word] & beside_a[places[word]])
                twice[a] += shared
                twice[b] += shared
        beside_a[places[own]] = 0
    return twice // 2  # a triangle has two edges at each of its nodes


@compiled()
def _ones(word: np.uint64) -> int:
    """LLVM makes one instruction of this loop."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
