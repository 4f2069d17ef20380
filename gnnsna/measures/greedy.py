"""Clauset, Newman and Moore's method: merge the two communities of greatest gain, until none gains.

Updating the gain of every pair that a merger touches is quadratic once a community is large.
But a pair's gain only falls as its communities grow, unless a new edge joins it. So an
old gain is an upper bound, and needs updating only when it reaches the top of the heap.
"""

import heapq

import numpy as np

from gnnsna.graph import Graph
from gnnsna.support.compiled import compiled


def greedy_communities(graph: Graph, weights: np.ndarray, seed: int) -> np.ndarray:
    """A community id [N] for each node, from 0 with no gaps. Weights [E] are not all 0.

    The seed only breaks ties, but an unweighted graph is full of them.
    """
    order = np.random.default_rng(seed % 2**63).permutation(graph.num_arcs)
    shares = weights[order] / (2 * weights.sum())
    owners = _merge_all(graph.arcs.take(order, axis=1), shares, graph.num_nodes)
    return np.unique(owners, return_inverse=True)[1]


@compiled()
def _merge_all(ends: np.ndarray, links: np.ndarray, count: int) -> np.ndarray:
    """Each node's community, named by one of its members. `ends` and `links` are used up."""
    volumes, sizes, owner = np.zeros(count), np.zeros(count, np.int64), np.arange(count)
    # A community's pairs are a linked list of ends: pair p has ends 2p and 2p + 1.
    first, following = np.full(count, -1), np.empty(2 * len(links), np.int64)
    pair_of = dict()  # noqa: C408 (numba infers no type for {})
    pairs = np.flatnonzero(links)
    for pair in pairs:
        for side in range(2):
            node = ends[side, pair]
            volumes[node] += links[pair]
            sizes[node] += 1
            following[2 * pair + side] = first[node]
            first[node] = 2 * pair + side
        pair_of[ends[0, pair] * count + ends[1, pair]] = pair
    heap = [(volumes[ends[0, p]] * volumes[ends[1, p]] - links[p], p) for p in pairs]
    heapq.heapify(heap)
    while heap and heap[0][0] < 0:
        bound, pair = heap[0]
        kept, gone = ends[0, pair], ends[1, pair]
        loss = volumes[kept] * volumes[gone] - links[pair]
        if not links[pair] or loss >= 0:
            heapq.heappop(heap)
            continue
        if loss > bound:
            heapq.heapreplace(heap, (loss, pair))
            continue
        heapq.heappop(heap)
        if sizes[kept] < sizes[gone]:
            kept, gone = gone, kept
        owner[gone] = kept
        links[pair] = 0  # which marks a pair as spent
        volumes[kept] += volumes[gone]
        end = first[gone]
        while end >= 0:
            pair, side, after = end // 2, end % 2, following[end]
            if links[pair]:
                other = ends[1 - side, pair]
                del pair_of[min(gone, other) * count + max(gone, other)]
                twin = pair_of.setdefault(min(kept, other) * count + max(kept, other), pair)
                if twin == pair:  # `other` is new to `kept`, which takes the pair over
                    ends[side, pair] = kept
                    following[end] = first[kept]
                    first[kept] = end
                    sizes[kept] += 1
                else:
                    links[twin] += links[pair]
                    links[pair] = 0
                    heapq.heappush(heap, (volumes[kept] * volumes[other] - links[twin], twin))
            end = after
    for node in range(count):
        while owner[owner[node]] != owner[node]:
            owner[node] = owner[owner[node]]
    return owner
