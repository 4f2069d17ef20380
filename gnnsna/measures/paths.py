"""Closeness and betweenness. An edge has length 1/w, and paths skip those of weight 0.

Each node holds its distances from LANES sources side by side, so one visit to an arc serves
them all in a few vector instructions.
"""

# numba supplies the first argument of an intrinsic itself.
# mypy: disable-error-code="call-arg"

from collections.abc import Iterator

import numpy as np
from numba import njit

from gnnsna.graph import Graph
from gnnsna.measures.incidence import Arcs
from gnnsna.measures.lanes import LANES, arrivals, relax
from gnnsna.support.compiled import compiled
from gnnsna.support.prefetch import (
    CACHED_FLOATS,
    aligned_zeros,
    prefetch,
    prefetch_row,
    prefetch_span,
)

EXACT_PATH_WORK = 20_000_000  # nodes times edges: Cora is exact, and Chameleon is sampled
SAMPLED_SOURCES = 128
TIE = 2e-10  # paths whose lengths differ by less than this share are equally short, as in igraph
SAMPLE = 9  # of the waiting nodes, for their median


def path_sources(graph: Graph, seed: int) -> np.ndarray:
    """The nodes from which shortest paths start: all that have an edge, or a sample of them."""
    linked = graph.linked
    if len(linked) * graph.num_arcs <= EXACT_PATH_WORK or len(linked) <= SAMPLED_SOURCES:
        return linked
    generator = np.random.default_rng(seed % 2**63)
    return np.sort(generator.choice(linked, SAMPLED_SOURCES, replace=False))


def closeness(arcs: Arcs, sources: np.ndarray) -> np.ndarray:
    """Closeness [N] to the `sources` [S], as in networkx: (share reached) / (mean distance)."""
    reached, total = np.zeros((2, len(arcs.starts) - 1))
    for _, distances in _searches(_as_lengths(arcs), sources):
        _tally(distances, reached, total)
    others = np.full(len(total), len(sources))
    others[sources] -= 1
    reached[sources] -= 1
    return np.divide(reached**2, total * others, out=np.zeros_like(total), where=total > 0)


def betweenness(arcs: Arcs, sources: np.ndarray) -> np.ndarray:
    """Betweenness [N]: Brandes's dependencies on each node, summed over the `sources` [S]."""
    arcs, values = _as_lengths(arcs), np.zeros(len(arcs.starts) - 1)
    for batch, distances in _searches(arcs, sources):
        _add_dependencies(arcs.starts, arcs.others, _last_steps(*arcs, distances), batch, values)
    return values


def _as_lengths(arcs: Arcs) -> Arcs:
    kept = arcs.weights > 1e-290  # so that no sum of lengths overflows
    starts = np.append(0, kept.cumsum())[arcs.starts]
    return Arcs(starts, arcs.others[kept], 1 / arcs.weights[kept])


def _searches(arcs: Arcs, sources: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some of the sources, and the distances [N, LANES] from them. The array is reused."""
    distances = aligned_zeros(np.float64, len(arcs.starts) - 1, LANES)
    for start in range(0, len(sources), LANES):
        batch = sources[start : start + LANES]
        distances.fill(np.inf)
        distances[batch, np.arange(len(batch))] = 0
        _relax_all(*arcs, batch, distances)
        yield batch, distances


@njit(inline="always")
def _look_ahead(
    starts: np.ndarray, others: np.ndarray, lengths: np.ndarray, distances: np.ndarray,
    news: np.ndarray, coming: np.ndarray, limit: float,
) -> None:  # fmt: skip
    prefetch(starts, coming[4])
    if news[coming[2]] <= limit:
        prefetch_row(distances, coming[2], LANES)
        prefetch_span(others, starts[coming[2]], starts[coming[2] + 1])
        prefetch_span(lengths, starts[coming[2]], starts[coming[2] + 1])
    if news[coming[1]] <= limit:
        for arc in range(starts[coming[1]], starts[coming[1] + 1]):
            prefetch_row(distances, others[arc], LANES)


@njit(inline="always")
def _rough_median(values: np.ndarray, nodes: np.ndarray, size: int, sample: np.ndarray) -> float:
    """Of values[nodes[:size]], by an insertion sort of a few of them into `sample`."""
    for taken in range(SAMPLE):
        sample[taken] = values[nodes[taken * size // SAMPLE]]
        place = taken
        while place > 0 and sample[place - 1] > sample[place]:
            sample[place - 1], sample[place] = sample[place], sample[place - 1]
            place -= 1
    return sample[SAMPLE // 2]


@compiled()
def _relax_all(
    starts: np.ndarray, others: np.ndarray, lengths: np.ndarray, sources: np.ndarray,
    distances: np.ndarray,
) -> None:  # fmt: skip
    """Each round visits the nearer half of the nodes whose distances have fallen.

    Strictly nearest first would visit a node once for each lane, and in any order, far too often
    on a long and thin graph.
    """
    count = len(distances)
    news = np.full(count, np.inf)  # the least of a node's distances that it has not passed on
    waiting, later = np.empty(count + 1, np.uint32), np.empty(count + 1, np.uint32)
    size, sample = len(sources), np.empty(SAMPLE)
    waiting[:size] = sources
    news[sources] = 0
    while size:
        limit, end = _rough_median(news, waiting, size, sample), 0
        for place, node in enumerate(waiting[:size]):
            if distances.size > CACHED_FLOATS and place + 4 < size:
                _look_ahead(starts, others, lengths, distances, news, waiting[place:], limit)
            if news[node] > limit:
                later[end] = node
                end += 1
                continue
            news[node] = np.inf
            for arc in range(starts[node], starts[node + 1]):
                other = others[arc]
                least: float = relax(distances, node, other, lengths[arc])
                later[end] = other  # kept only if a distance fell, and it was not waiting yet
                end += (least < np.inf) & (news[other] == np.inf)
                news[other] = min(news[other], least)
        waiting, later, size = later, waiting, end


@compiled(fastmath={"reassoc"})
def _tally(distances: np.ndarray, reached: np.ndarray, total: np.ndarray) -> None:
    for node in range(len(distances)):
        found, length = 0, 0.0
        for lane in range(distances.shape[1]):
            distance = distances[node, lane]
            found += distance < np.inf
            length += distance if distance < np.inf else 0.0
        reached[node] += found
        total[node] += length


@compiled()
def _last_steps(
    starts: np.ndarray, others: np.ndarray, lengths: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """For each of a node's arcs, a bit for each lane in which a shortest path arrives by it."""
    steps = np.empty(len(others), np.uint32)
    for node in range(len(distances)):
        for arc in range(starts[node], starts[node + 1]):
            prefetch_row(distances, others[min(arc + 8, len(others) - 1)], LANES)
            steps[arc] = arrivals(distances, others[arc], node, lengths[arc], 1 + TIE)
    return steps


@compiled(error_model="numpy")
def _add_dependencies(
    starts: np.ndarray, others: np.ndarray, steps: np.ndarray, sources: np.ndarray,
    values: np.ndarray,
) -> None:  # fmt: skip
    """Add each source's dependencies to `values` [N], from the `steps` of `_last_steps`.

    Lists grow without branches, in the way that louvain.py describes.
    """
    count = len(values)
    bounds, parents = np.zeros(count + 1, np.uint32), np.empty(len(others) + 1, np.uint32)
    children, order = np.zeros(count, np.int32), np.empty(count + 1, np.uint32)
    paths, dependency = np.empty(count), np.empty(count)
    for lane, source in enumerate(sources):
        end = 0  # list each node's parents on the shortest paths from this source
        for node in range(count):
            for arc in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                parents[np.uint64(end)] = others[arc]
                end += (steps[arc] >> lane) & 1
            bounds[node + 1] = end
        for parent in parents[:end]:
            children[parent] += 1
        size = 0  # from the leaves inward, a node follows all its children
        for node in range(count):
            order[size] = node
            size += children[node] == 0
        for place in range(count):
            for arc in range(bounds[order[place]], bounds[order[place] + 1]):
                order[size] = parents[arc]
                children[parents[arc]] -= 1
                size += children[parents[arc]] == 0
        for node in order[:count][::-1]:  # outward, count the shortest paths to each node
            paths[node] = 1 if node == source else 0
            dependency[node] = 0
            for arc in range(bounds[node], bounds[node + 1]):
                paths[node] += paths[parents[arc]]
        for node in order[:count]:  # inward, pass each dependency on to the parents
            if node != source and paths[node]:  # or it is out of reach
                values[node] += dependency[node]
                share = (1 + dependency[node]) / paths[node]
                for arc in range(bounds[node], bounds[node + 1]):
                    dependency[parents[arc]] += paths[parents[arc]] * share
