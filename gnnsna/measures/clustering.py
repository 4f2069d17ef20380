"""The mean weighted clustering coefficient c_M (Eq. 3.3), as a sum over G's triangles."""

from collections.abc import Iterator

import numpy as np
from numba import njit

from gnnsna.measures.incidence import Incidence
from gnnsna.support.prefetch import prefetch, prefetch_span

BLOCK = 1 << 22
KEPT_BLOCKS = 8  # 20 bytes a triangle; those past 33 million are listed again at each call


class Triangles:
    """Each triangle as its three edges, and the share of c_M that it has at full weight."""

    def __init__(self, incidence: Incidence) -> None:
        degrees = np.diff(incidence.starts)
        count = len(degrees)
        self.shares = 2 / np.maximum(degrees * (degrees - 1.0), 1) / max(count, 1)
        # Pointing each edge at its end of higher degree bounds the search by E^1.5, hubs or not.
        self.starts, self.targets, self.edge_ids = _upward(
            incidence.starts, incidence.others, incidence.edge_ids, degrees.astype(np.int32)
        )
        self.capacity = BLOCK + int(np.diff(self.starts).max(initial=0)) ** 2 // 2
        self.kept: list[tuple[np.ndarray, np.ndarray]] = []
        self.first_unkept = 0
        while self.first_unkept < count and len(self.kept) < KEPT_BLOCKS:
            sides, shares, self.first_unkept = self._block(self.first_unkept)
            self.kept.append((sides.copy(), shares.copy()))

    def _block(self, first: int) -> tuple[np.ndarray, np.ndarray, int]:
        return _list_triangles(
            self.starts, self.targets, self.edge_ids, self.shares, first, BLOCK, self.capacity
        )

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        yield from self.kept
        first = self.first_unkept
        while first < len(self.shares):
            sides, shares, first = self._block(first)
            yield sides, shares

    def clustering(self, weights: np.ndarray) -> float:
        """c_M for weights [E] whose largest is 1."""
        roots = np.cbrt(weights)
        return sum(_sum_intensities(sides, shares, roots) for sides, shares in self)

    def clustering_by_edge(self, weights: np.ndarray) -> np.ndarray:
        """[E]: a third of each triangle's term for each of its edges. This is w * dc_M/dw."""
        roots, parts = np.cbrt(weights), np.zeros(len(weights))
        for sides, shares in self:
            _spread_intensities(sides, shares, roots, parts)
        return parts


@njit(cache=True, nogil=True)
def _upward(
    starts: np.ndarray, others: np.ndarray, edge_ids: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same lists, with only the arcs that lead to a higher degree or, on a tie, a higher id."""
    new_starts, end = np.zeros_like(starts), 0
    targets, kept_ids = np.empty((2, len(others) // 2 + 1), np.uint32)
    for node in range(len(degrees)):
        for arc in range(starts[node], starts[node + 1]):
            other = targets[end] = others[arc]
            kept_ids[end] = edge_ids[arc]
            end += 2 * degrees[other] + (other > node) > 2 * degrees[node]
        new_starts[node + 1] = end
    return new_starts, targets[:end], kept_ids[:end]


@njit(cache=True, nogil=True)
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
            edge_from_a[targets[i]], beside_a[targets[i]] = edge_ids[i], True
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


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _sum_intensities(sides: np.ndarray, shares: np.ndarray, roots: np.ndarray) -> float:
    total = 0.0
    for t in range(len(shares)):
        total += shares[t] * roots[sides[t, 0]] * roots[sides[t, 1]] * roots[sides[t, 2]]
    return total


@njit(cache=True, nogil=True)
def _spread_intensities(
    sides: np.ndarray, shares: np.ndarray, roots: np.ndarray, parts: np.ndarray
) -> None:
    for t in range(len(shares)):
        third = shares[t] * roots[sides[t, 0]] * roots[sides[t, 1]] * roots[sides[t, 2]] / 3
        for side in range(3):
            parts[sides[t, side]] += third
