"""Louvain's method (Blondel et al., 2008), for many weightings of one graph.

It is most of an epoch's measuring, and igraph's rebuilds its graph at every level of every call.
As in Leiden, a node is visited again only when one of its neighbours has moved.
"""

import numpy as np
from numba import njit

from gnnsna.graph import Graph

LEAST_GAIN = 1e-12  # of a node's strength: rounding must not move it back and forth


class Louvain:
    def __init__(self, graph: Graph) -> None:
        ends = graph.arcs.ravel()
        order = np.argsort(ends, kind="stable")
        self.starts = np.searchsorted(ends[order], np.arange(graph.num_nodes + 1))
        self.others = graph.arcs[::-1].ravel()[order].astype(np.int32)
        self.edge_ids = order % max(1, graph.num_arcs)

    def __call__(self, weights: np.ndarray, seed: int) -> np.ndarray:
        """A community id [N] for each node, from 0 with no gaps. Weights [E] are not all 0."""
        return _louvain(self.starts, self.others, weights[self.edge_ids], seed % 2**63)


@njit(cache=True, nogil=True)
def _louvain(starts: np.ndarray, others: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
    result, strengths = np.arange(len(starts) - 1), np.zeros(len(starts) - 1)
    for node in range(len(result)):
        for arc in range(starts[node], starts[node + 1]):
            strengths[node] += weights[arc]
    while True:
        communities = _move(starts, others, weights, strengths, _shuffled(len(strengths), seed))
        count = _renumber(communities)
        if count == len(strengths):
            return result
        for node in range(len(result)):
            result[node] = communities[result[node]]
        starts, others, weights, strengths = _merge(
            starts, others, weights, strengths, communities, count
        )


@njit(cache=True, nogil=True)
def _shuffled(count: int, seed: int) -> np.ndarray:
    """By Knuth's linear congruential generator, which shares no state with anyone."""
    order, state, half = np.arange(count), np.uint64(seed), np.uint64(32)
    for last in range(count - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = (state >> half) * np.uint64(last + 1) >> half
        order[last], order[other] = order[other], order[last]
    return order


@njit(cache=True, nogil=True, error_model="numpy")
def _move(
    starts: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    strengths: np.ndarray,
    queue: np.ndarray,
) -> np.ndarray:
    """From singletons, move each queued node to the neighbouring community of highest gain."""
    count, total = len(queue), strengths.sum()
    communities, volumes = np.arange(count, dtype=np.int32), strengths.copy()
    links, touched = np.zeros(count), np.empty(count + 1, np.int32)
    queued = np.ones(count, np.bool_)
    head, tail, waiting = 0, 0, count
    while waiting:
        node = queue[head]
        head, waiting, queued[node] = (head + 1 if head + 1 < count else 0), waiting - 1, False
        found = 0
        for arc in range(starts[node], starts[node + 1]):
            if weights[arc] > 0:
                community = touched[found] = communities[others[arc]]
                found += links[community] == 0
                links[community] += weights[arc]
        own = best = communities[node]
        share = strengths[node] / total
        volumes[own] -= strengths[node]
        most = links[own] - volumes[own] * share + LEAST_GAIN * strengths[node]
        for place in range(found):
            community = touched[place]
            gain, links[community] = links[community] - volumes[community] * share, 0
            if gain > most:
                most, best = gain, community
        volumes[best] += strengths[node]
        if best != own:
            communities[node] = best
            for arc in range(starts[node], starts[node + 1]):
                other = others[arc]
                if not queued[other] and communities[other] != best:
                    queue[tail], queued[other] = other, True
                    tail, waiting = (tail + 1 if tail + 1 < count else 0), waiting + 1
    return communities


@njit(cache=True, nogil=True)
def _renumber(communities: np.ndarray) -> int:
    """In place, by first member. Returns how many there are."""
    names, count = np.full(len(communities), -1), 0
    for node in range(len(communities)):
        if names[communities[node]] < 0:
            names[communities[node]] = count
            count += 1
        communities[node] = names[communities[node]]
    return count


@njit(cache=True, nogil=True)
def _merge(
    starts: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    strengths: np.ndarray,
    communities: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A node for each community. Arcs within one live on only in its strength."""
    first, following = np.full(count, -1), np.empty(len(communities), np.int64)
    for node in range(len(communities)):
        following[node], first[communities[node]] = first[communities[node]], node
    new_starts, volumes, links = np.zeros(count + 1, np.int64), np.zeros(count), np.zeros(count)
    new_others, new_weights = np.empty(starts[-1] + 1, np.int32), np.empty(starts[-1])
    end = 0
    for community in range(count):
        node = first[community]
        while node >= 0:
            volumes[community] += strengths[node]
            for arc in range(starts[node], starts[node + 1]):
                other = communities[others[arc]]
                if other != community and weights[arc] > 0:
                    new_others[end] = other
                    end += links[other] == 0
                    links[other] += weights[arc]
            node = following[node]
        for arc in range(new_starts[community], end):
            new_weights[arc], links[new_others[arc]] = links[new_others[arc]], 0
        new_starts[community + 1] = end
    return new_starts, new_others, new_weights, volumes
