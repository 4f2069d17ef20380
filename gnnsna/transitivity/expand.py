"""From pairs of classes to pairs of nodes, under the cap on neighbours; and the auto threshold."""

from typing import NamedTuple

import numpy as np

from gnnsna.graph import Graph
from gnnsna.support.compiled import compiled
from gnnsna.transitivity.definition import LOWEST_AUTO_THRESHOLD, are_adjacent
from gnnsna.transitivity.room import BYTES_PER_CANDIDATE, require_room
from gnnsna.transitivity.twins import ClassPairs, Twins

AUTO_STEP = 1e-4  # between the thresholds that `auto` tries


class NodePairs(NamedTuple):
    """Similar pairs of nodes, with their scores."""

    edges: np.ndarray  # [2, K], each pair once, by falling score
    scores: np.ndarray  # [K]
    best_refused: float  # the highest score that the cap turned away, or 0


def expand(twins: Twins, pairs: ClassPairs, cap: int) -> NodePairs:
    """Take pairs from the best down, while both nodes have fewer than `cap` neighbours.

    So the pairs of a higher threshold are the first of those of a lower one.
    """
    first, second, scores = pairs.select(np.argsort(-pairs.scores, kind="stable"))
    room = _most_pairs(twins, first, second, cap)
    require_room(room * BYTES_PER_CANDIDATE, f"Listing SimRank's {room:,} pairs of nodes")
    edges = np.empty((2, room), np.int64)
    counts = _join(first, second, twins.members, twins.sizes, cap, edges)
    a, b = twins.sizes[first], twins.sizes[second]
    full = np.where(first == second, a * (a - 1) // 2, a * b)
    best_refused = float(scores[counts < full].max(initial=0))
    return NodePairs(edges[:, : counts.sum()], np.repeat(scores, counts), best_refused)


def likely_kept(
    graph: Graph, twins: Twins, pairs: ClassPairs, threshold: float | str, cap: int
) -> int:
    """About how many pairs of nodes will exceed `threshold`, found without listing them."""
    if isinstance(threshold, str) and len(pairs.scores):
        # `auto` keeps about as many as G has edges, but cannot part the pairs that tie at the top.
        best = pairs.select(pairs.scores > pairs.scores.max() - AUTO_STEP)
        in_all = _most_pairs(twins, pairs.first, pairs.second, cap)
        like_g = min(graph.simple.num_arcs, in_all)
        return max(like_g, _most_pairs(twins, best.first, best.second, cap))
    if not isinstance(threshold, str):
        pairs = pairs.select(pairs.scores > threshold)
    return _most_pairs(twins, pairs.first, pairs.second, cap)


def _most_pairs(twins: Twins, first: np.ndarray, second: np.ndarray, cap: int) -> int:
    """A bound on the pairs of nodes that these pairs of classes give."""
    a, b, count = twins.sizes[first], twins.sizes[second], len(twins.sizes)
    partners = np.bincount(first, b, count) + np.bincount(
        second, np.where(first == second, 0, a), count
    )
    return int(twins.sizes @ np.minimum(partners, cap)) // 2


@compiled()
def _join(
    first: np.ndarray,
    second: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    cap: int,
    edges: np.ndarray,
) -> np.ndarray:
    """Fill `edges`, and count them for each pair of classes.

    Each round shifts one class against the other, which spreads a capped class's edges evenly
    over its members; a rule such as "lowest ids first" would leave most of them with none.
    """
    starts = np.cumsum(sizes) - sizes
    degrees = np.zeros(len(members), np.int64)
    vacancies = sizes * cap
    counts = np.zeros(len(first), np.int64)
    total = 0
    for pair in range(len(first)):
        large, small = first[pair], second[pair]
        if sizes[large] < sizes[small]:
            large, small = small, large
        within = large == small
        shifts = range(1, sizes[small] // 2 + 1) if within else range(sizes[small])
        for rounds, shift in enumerate(shifts):
            if rounds == cap:
                break
            # Half a turn within a class meets each pair from both ends.
            for i in range(shift if within and 2 * shift == sizes[large] else sizes[large]):
                if vacancies[large] == 0 or vacancies[small] == 0:
                    break
                u, v = starts[large] + i, starts[small] + (i + shift) % sizes[small]
                if degrees[u] < cap and degrees[v] < cap:
                    edges[0, total], edges[1, total] = members[u], members[v]
                    degrees[u] += 1
                    degrees[v] += 1
                    vacancies[large] -= 1
                    vacancies[small] -= 1
                    counts[pair] += 1
                    total += 1
    return counts


def auto_threshold(graph: Graph, pairs: NodePairs) -> float:
    """The threshold at which the pairs that G lacks are nearest, as a ratio, to G's edges."""
    rising = pairs.scores[~are_adjacent(graph, pairs.edges)][::-1]
    # Halfway between round numbers, at which many pairs tie (0.9, 0.45, ...).
    grid = np.arange(LOWEST_AUTO_THRESHOLD + 5e-5, 0.9, AUTO_STEP).round(5)
    counts = len(rising) - np.searchsorted(rising, grid.astype(np.float32), side="right")
    with np.errstate(divide="ignore"):
        miss = np.abs(np.log(counts / max(graph.simple.num_arcs, 1)))
    return float(grid[miss == miss.min()][-1])
