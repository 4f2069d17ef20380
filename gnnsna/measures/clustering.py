"""The mean weighted clustering coefficient c_M (Eq. 3.3), as a sum over G's triangles.

A few triangles for each edge are listed once, since most paths of two edges close none. The rest
are summed as they are found, at every call, so that memory grows with the edges alone.
"""

import numpy as np

from gnnsna.measures.incidence import Incidence
from gnnsna.support.compiled import compiled
from gnnsna.support.prefetch import prefetch, prefetch_span

BLOCK = 1 << 18  # triangles listed at a time
LISTED_PER_EDGE, LISTED_ANYWAY = 4, 1 << 21  # at 20 bytes each


class Triangles:
    """The triangles of a simple graph, each found from its node of lowest degree."""

    def __init__(self, incidence: Incidence) -> None:
        degrees = np.diff(incidence.starts)
        count = len(degrees)
        # The part of c_M that a triangle of full weight gives through each of its nodes.
        self.shares = 2 / np.maximum(degrees * (degrees - 1.0), 1) / max(count, 1)
        # Pointing each edge at its end of higher degree bounds the search by E^1.5, hubs or not.
        self.starts, self.targets, self.edge_ids = _upward(
            incidence.starts, incidence.others, incidence.edge_ids, degrees.astype(np.int32)
        )
        self.listed: list[tuple[np.ndarray, np.ndarray]] = []  # edges [T, 3] and shares [T]
        self.first_unlisted = 0  # a node
        room = max(LISTED_PER_EDGE * len(self.targets), LISTED_ANYWAY)
        most_at_a_node = int(np.diff(self.starts).max(initial=0)) ** 2 // 2
        while self.first_unlisted < count and room > 0:
            sides, shares, self.first_unlisted = _list_triangles(
                *self._unlisted(), BLOCK, BLOCK + most_at_a_node
            )
            self.listed.append((sides.copy(), shares.copy()))
            room -= len(shares)

    def _unlisted(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
        return self.starts, self.targets, self.edge_ids, self.shares, self.first_unlisted

    def clustering(self, weights: np.ndarray) -> float:
        """c_M for weights [E] whose largest is 1."""
        roots = np.cbrt(weights)
        total = sum(_sum_intensities(sides, shares, roots) for sides, shares in self.listed)
        if self.first_unlisted < len(self.shares):
            total += _sum_unlisted(*self._unlisted(), roots)
        return total

    def clustering_by_edge(self, weights: np.ndarray) -> np.ndarray:
        """[E]: a third of each triangle's term for each of its edges. This is w * dc_M/dw."""
        roots, parts = np.cbrt(weights), np.zeros(len(weights))
        for sides, shares in self.listed:
            _spread_intensities(sides, shares, roots, parts)
        if self.first_unlisted < len(self.shares):
            _spread_unlisted(*self._unlisted(), roots, parts)
        return parts


@compiled()
def _upward(
    starts: np.ndarray, others: np.ndarray, edge_ids: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same lists, with only the arcs that lead to a higher degree or, on a tie, a higher id."""
    new_starts, end = np.zeros_like(starts), 0
    targets, kept_ids = np.empty((2, len(others) // 2 + 1), np.uint32)
    for node in range(len(degrees)):
        for arc in range(starts[node], starts[node + 1]):
            other = others[arc]
            # Every arc is written, and one that leads down is overwritten: a branch is slower.
            targets[end], kept_ids[end] = other, edge_ids[arc]
            wins_tie = (degrees[other] == degrees[node]) & (other > node)
            end += (degrees[other] > degrees[node]) | wins_tie
        new_starts[node + 1] = end
    return new_starts, targets[:end], kept_ids[:end]


@compiled()
def _list_triangles(
    starts: np.ndarray,
    targets: np.ndarray,
    edge_ids: np.ndarray,
    node_shares: np.ndarray,
    a: int,
    enough: int,
    capacity: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    """The triangles of nodes a, a + 1, ... until there are enough, and the next node."""
    sides, shares = np.empty((capacity, 3), np.int32), np.empty(capacity)
    edge_from_a = np.empty(len(node_shares), np.int32)
    # Tested for every path of two edges, so it is kept small enough to stay in cache.
    beside_a = np.zeros(len(node_shares), np.bool_)
    count, last = 0, len(targets) - 1
    while a < len(node_shares) and count < enough:
        for i in range(starts[a], starts[a + 1]):
            edge_from_a[targets[i]] = edge_ids[i]
            beside_a[targets[i]] = True
        for i in range(starts[a], starts[a + 1]):
            b, soon = targets[i], targets[min(i + 8, last)]
            prefetch(starts, targets[min(i + 16, last)])
            prefetch_span(targets, starts[soon], min(starts[soon + 1], starts[soon] + 32))
            for j in range(starts[b], starts[b + 1]):
                c = targets[j]
                if beside_a[c]:
                    sides[count, 0] = edge_ids[i]
                    sides[count, 1] = edge_ids[j]
                    sides[count, 2] = edge_from_a[c]
                    shares[count] = node_shares[a] + node_shares[b] + node_shares[c]
                    count += 1
        for i in range(starts[a], starts[a + 1]):
            beside_a[targets[i]] = False
        a += 1
    return sides[:count], shares[:count], a


@compiled(fastmath={"reassoc"})
def _sum_intensities(sides: np.ndarray, shares: np.ndarray, roots: np.ndarray) -> float:
    total = 0.0
    for t in range(len(shares)):
        total += shares[t] * roots[sides[t, 0]] * roots[sides[t, 1]] * roots[sides[t, 2]]
    return total


@compiled()
def _spread_intensities(
    sides: np.ndarray, shares: np.ndarray, roots: np.ndarray, parts: np.ndarray
) -> None:
    for t in range(len(shares)):
        third = shares[t] * roots[sides[t, 0]] * roots[sides[t, 1]] * roots[sides[t, 2]] / 3
        for side in range(3):
            parts[sides[t, side]] += third


@compiled(fastmath={"reassoc", "contract"})
def _sum_unlisted(
    starts: np.ndarray,
    targets: np.ndarray,
    edge_ids: np.ndarray,
    node_shares: np.ndarray,
    first: int,
    roots: np.ndarray,
) -> float:
    """Over the paths a-b-c from node `first` on. One that no edge a-c closes adds 0."""
    arc_roots, from_a = roots[edge_ids], np.zeros(len(node_shares))
    total = 0.0
    for a in range(first, len(node_shares)):
        for ac in range(starts[a], starts[a + 1]):
            from_a[targets[ac]] = arc_roots[ac]
        for ab in range(starts[a], starts[a + 1]):
            b = targets[ab]
            share_of_ab, through_b = node_shares[a] + node_shares[b], 0.0
            for bc in range(np.uint64(starts[b]), np.uint64(starts[b + 1])):
                c = targets[bc]
                through_b += (share_of_ab + node_shares[c]) * arc_roots[bc] * from_a[c]
            total += arc_roots[ab] * through_b
        for ac in range(starts[a], starts[a + 1]):
            from_a[targets[ac]] = 0
    return total


@compiled(fastmath={"reassoc", "contract"})
def _spread_unlisted(
    starts: np.ndarray,
    targets: np.ndarray,
    edge_ids: np.ndarray,
    node_shares: np.ndarray,
    first: int,
    roots: np.ndarray,
    parts: np.ndarray,
) -> None:
    """The walk of `_sum_unlisted`, adding a third of each term to `parts` [E] of its edges."""
    arc_roots, by_arc = roots[edge_ids], np.zeros(len(edge_ids))
    from_a, closed_at = np.zeros(len(node_shares)), np.zeros(len(node_shares))
    for a in range(first, len(node_shares)):
        for ac in range(starts[a], starts[a + 1]):
            from_a[targets[ac]] = arc_roots[ac]
        for ab in range(starts[a], starts[a + 1]):
            b = targets[ab]
            share_of_ab, root_of_ab, through_b = node_shares[a] + node_shares[b], arc_roots[ab], 0.0
            for bc in range(np.uint64(starts[b]), np.uint64(starts[b + 1])):
                c = targets[bc]
                term = (share_of_ab + node_shares[c]) * root_of_ab * arc_roots[bc] * from_a[c]
                through_b += term
                by_arc[bc] += term
                closed_at[c] += term
            by_arc[ab] += through_b
        for ac in range(starts[a], starts[a + 1]):
            by_arc[ac] += closed_at[targets[ac]]
            from_a[targets[ac]] = closed_at[targets[ac]] = 0
    for arc, edge in enumerate(edge_ids):
        parts[edge] += by_arc[arc] / 3
