"""Louvain's method (Blondel et al., 2008), for many weightings of one graph.

It is most of an epoch's measuring, and igraph's rebuilds its graph at every level of every call.
As in Leiden, a node is visited again only when one of its neighbours has moved.
NumPy makes the large arrays, because it asks for huge pages and numba does not.

To append to a list only if something holds, the kernels write the item past the list's end and add
the condition to its length. A branch there would be mispredicted half of the time.
"""

import numpy as np
from numba import njit

from gnnsna.measures.incidence import Arcs
from gnnsna.support.compiled import compiled
from gnnsna.support.prefetch import CACHED_NODES, prefetch, prefetch_span

LEAST_GAIN = 1e-12  # of a node's strength: rounding must not move it back and forth
LOOK_AHEAD = 12  # nodes in the queue
VOLUME, LINK = 0, 1  # a community's two sums, which share a cache line


def louvain(arcs: Arcs, seed: int) -> np.ndarray:
    """A community id [N] for each node, from 0 with no gaps. The weights are not all 0."""
    strengths = _strengths(arcs.starts, arcs.weights)
    result: np.ndarray = np.arange(len(strengths))
    while True:
        size = len(strengths)
        communities = np.arange(size, dtype=np.uint32)
        order = _shuffled(size, seed % 2**63)
        _move(*arcs, strengths, order, communities, np.zeros((size, 2)))
        count = _renumber(communities)
        if count == size:
            return result.astype(np.int64)
        result = communities[result]
        room = min(arcs.starts[-1], count * count) + 1
        merged = Arcs(np.zeros(count + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        strengths = _merge(*arcs, strengths, communities, *merged)
        arcs = merged


@compiled()
def _strengths(starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    strengths = np.zeros(len(starts) - 1)
    for node in range(len(strengths)):
        for weight in weights[starts[node] : starts[node + 1]]:
            strengths[node] += weight
    return strengths


@compiled()
def _shuffled(count: int, seed: int) -> np.ndarray:
    """By Knuth's linear congruential generator, which shares no state with anyone."""
    order = np.arange(count).astype(np.uint32)
    state, half = np.uint64(seed), np.uint64(32)
    for last in range(count - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((state >> half) * np.uint64(last + 1)) >> half  # the high bits, scaled to 0..last
        order[last], order[other] = order[other], order[last]
    return order


@njit(inline="always")
def _span(starts: np.ndarray, node: int) -> range:
    return range(np.uint64(starts[node]), np.uint64(starts[node + 1]))


@njit(inline="always")
def _next_in_ring(place: int, size: int) -> int:
    return place + 1 if place + 1 < size else 0  # faster than a remainder


@njit(inline="always")
def _look_ahead(
    starts: np.ndarray, others: np.ndarray, weights: np.ndarray, strengths: np.ndarray,
    communities: np.ndarray, queue: np.ndarray, head: int,
) -> None:  # fmt: skip
    """Each hint needs what the one before it fetched, a few nodes earlier."""
    node = queue[head + LOOK_AHEAD]
    prefetch(starts, node)
    prefetch(strengths, node)
    prefetch(communities, node)
    node = queue[head + LOOK_AHEAD // 2]
    prefetch_span(others, starts[node], starts[node + 1])
    prefetch_span(weights, starts[node], starts[node + 1])
    for arc in _span(starts, queue[head + LOOK_AHEAD // 4]):
        prefetch(communities, others[arc])


@compiled(error_model="numpy")
def _move(
    starts: np.ndarray, others: np.ndarray, weights: np.ndarray, strengths: np.ndarray,
    queue: np.ndarray, communities: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """From singletons, move each queued node to the neighbouring community of highest gain."""
    count, total = len(queue), strengths.sum()
    sums[:, VOLUME] = strengths
    touched, queued = np.empty(count + 1, np.uint32), np.ones(count, np.bool_)
    head, tail, waiting = 0, 0, count
    while waiting:
        if count > CACHED_NODES and head + LOOK_AHEAD < count:
            _look_ahead(starts, others, weights, strengths, communities, queue, head)
            soon = queue[head + 1]
            prefetch(sums, 2 * communities[soon])
            for arc in _span(starts, soon):
                prefetch(sums, 2 * communities[others[arc]])
        node = queue[head]
        queued[node] = False
        head = _next_in_ring(head, count)
        waiting -= 1
        # Sum the node's links to each community beside it, and list those in `touched`.
        found = np.uint64(0)
        for arc in _span(starts, node):
            if weights[arc] > 0:
                community = communities[others[arc]]
                touched[found] = community
                found += np.uint64(sums[community, LINK] == 0)
                sums[community, LINK] += weights[arc]
        # Take it out of its community, and put it where modularity gains most.
        own = best = communities[node]
        share = strengths[node] / total
        sums[own, VOLUME] -= strengths[node]
        most = sums[own, LINK] - sums[own, VOLUME] * share + LEAST_GAIN * strengths[node]
        for place in range(found):
            community = touched[place]
            gain = sums[community, LINK] - sums[community, VOLUME] * share
            sums[community, LINK] = 0
            if gain > most:
                most, best = gain, community
        sums[best, VOLUME] += strengths[node]
        if best != own:
            communities[node] = best
            for arc in _span(starts, node):
                other = others[arc]
                if not queued[other] and communities[other] != best:
                    queue[tail] = other
                    queued[other] = True
                    tail = _next_in_ring(tail, count)
                    waiting += 1


@compiled()
def _renumber(communities: np.ndarray) -> int:
    """In place, by first member. Returns how many there are."""
    names, count = np.full(len(communities), -1, np.int32), 0
    for node in range(len(communities)):
        if names[communities[node]] < 0:
            names[communities[node]] = count
            count += 1
        communities[node] = names[communities[node]]
    return count


@compiled()
def _by_community(communities: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of each community, last first, and where each community's begin."""
    bounds = np.zeros(count + 1, np.int64)
    for community in communities:
        bounds[community] += 1
    bounds = bounds.cumsum()
    members = np.empty_like(communities)
    for node, community in enumerate(communities):
        bounds[community] -= 1
        members[bounds[community]] = node
    return members, bounds


@compiled()
def _merge(
    starts: np.ndarray, others: np.ndarray, weights: np.ndarray, strengths: np.ndarray,
    communities: np.ndarray, new_starts: np.ndarray, new_others: np.ndarray,
    new_weights: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Fill `new_*` with a node for each community, and return those nodes' strengths.

    Arcs within a community are dropped, but still count in its strength.
    """
    count = len(new_starts) - 1
    members, bounds = _by_community(communities, count)
    volumes, links, end = np.zeros(count), np.zeros(count), np.uint64(0)
    outgrows_caches = len(members) > CACHED_NODES
    for community in range(count):
        for place in range(bounds[community], bounds[community + 1]):
            if outgrows_caches and place + LOOK_AHEAD < len(members):
                _look_ahead(starts, others, weights, strengths, communities, members, place)
                for arc in _span(starts, members[place + 1]):
                    prefetch(links, communities[others[arc]])
            volumes[community] += strengths[members[place]]
            for arc in _span(starts, members[place]):
                other = communities[others[arc]]
                if other != community and weights[arc] > 0:
                    new_others[end] = other
                    end += np.uint64(links[other] == 0)
                    links[other] += weights[arc]
        new_starts[community + 1] = end
        for arc in _span(new_starts, community):
            new_weights[arc] = links[new_others[arc]]
            links[new_others[arc]] = 0
    return volumes
