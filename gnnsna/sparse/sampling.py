"""Sampling neighbours from a CSR adjacency. No work here grows with the size of the graph."""

from typing import Any

import numba
import numpy as np
import scipy.sparse as sp

from gnnsna.settings import ALL_NEIGHBOURS
from gnnsna.sparse.kernels import ParallelKernel
from gnnsna.sparse.receptive import Block
from gnnsna.support.compiled import compiled
from gnnsna.support.prefetch import prefetch_row

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
ROWS_AHEAD = 8


class NeighbourSampler:
    """Draws from the rows of `adjacency` [target, source], which has no repeated entry."""

    def __init__(self, adjacency: sp.csr_array) -> None:
        if max(adjacency.nnz, *adjacency.shape) < 2**31:  # half the memory, and half the reads
            ids = (each.astype(np.int32) for each in (adjacency.indices, adjacency.indptr))
            adjacency = sp.csr_array((adjacency.data, *ids), adjacency.shape)
        self.adjacency = adjacency
        self._loops = _loop_entries(adjacency.indptr, adjacency.indices)

    def rows(self, nodes: np.ndarray, fanout: int, seed: int, rescale: bool) -> sp.csr_array:
        """[len(nodes), N]: each node's self-loop, and up to `fanout` of its other entries.

        They are drawn evenly and without replacement, by `seed` and the node alone. With
        `rescale` they grow so that the row's expectation is the whole row.
        """
        whole = self.adjacency
        if fanout == ALL_NEIGHBOURS or fanout >= whole.shape[1]:
            return whole[nodes]
        firsts, loops = whole.indptr[nodes], self._loops[nodes]
        others = whole.indptr[nodes + 1] - firsts - (loops >= 0)
        starts = np.zeros(len(nodes) + 1, whole.indptr.dtype)
        np.cumsum(np.minimum(others, fanout) + (loops >= 0), out=starts[1:])
        entries, factors = np.empty(starts[-1], np.int64), np.ones(starts[-1], np.float32)
        _draw(nodes, firsts, others, loops, fanout, seed, starts, entries, factors)
        values = whole.data[entries] * factors if rescale else whole.data[entries]
        return sp.csr_array((values, whole.indices[entries], starts), (len(nodes), whole.shape[1]))


@compiled()
def _loop_entries(starts: Any, sources: Any) -> np.ndarray:
    """Each node's self-loop as a place among the entries, or -1."""
    loops = np.full(len(starts) - 1, -1, starts.dtype)
    for node in range(len(loops)):
        for entry in range(starts[node], starts[node + 1]):
            if sources[entry] == node:
                loops[node] = entry
    return loops


@numba.njit(inline="always")
def _scrambled(x: Any) -> Any:
    """SplitMix64's output function."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@compiled()
def _draw(
    nodes: Any, firsts: Any, others: Any, loops: Any, fanout: int, seed: int, starts: Any,
    entries: Any, factors: Any,
) -> None:  # fmt: skip
    """Floyd's algorithm: one random number for each neighbour drawn, whatever the degree."""
    taken_by = np.full(others.max(), -1, np.int32)  # the last row that took each offset
    half = np.uint64(32)
    for row in range(len(nodes)):
        count, out, loop = others[row], starts[row], loops[row]
        state = _scrambled((np.uint64(seed) << half) + np.uint64(nodes[row]))
        for last in range(max(count - fanout, 0), count):
            offset: Any = last
            if count > fanout:
                state += GOLDEN
                drawn = np.int64((_scrambled(state) >> half) * np.uint64(last + 1) >> half)
                offset = last if taken_by[drawn] == row else drawn
                taken_by[offset], factors[out] = row, count / fanout
            entry = firsts[row] + offset
            entries[out] = entry + (0 <= loop <= entry)
            out += 1
        if loop >= 0:
            entries[out] = loop


def renumbered(rows: sp.csr_array, targets: np.ndarray) -> Block:
    """`rows` [len(targets), N] over only the sources that it uses, which begin with `targets`."""
    sources, columns = number_nodes(targets, rows.indices)
    shape = (rows.shape[0], len(sources))
    return Block(sp.csr_array((rows.data, columns, rows.indptr), shape), targets, sources)


@compiled()
def number_nodes(known: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct nodes `known`, then the new ones of `found`; and each found node's place."""
    bits = int(np.log2(len(known) + len(found) + 1)) + 2
    table = np.full(1 << bits, -1, np.int32)  # a hash table of places
    nodes, places = np.empty(len(known) + len(found), np.int64), np.empty_like(found)
    count = 0
    for index in range(len(nodes)):
        node = known[index] if index < len(known) else found[index - len(known)]
        slot = np.int64(np.uint64(node) * GOLDEN >> np.uint64(64 - bits))
        while table[slot] >= 0 and nodes[table[slot]] != node:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], nodes[count] = count, node
            count += 1
        if index >= len(known):
            places[index - len(known)] = table[slot]
    return nodes[:count], places


def weighted_rows(rows: sp.csr_array, x: np.ndarray, threaded: bool) -> np.ndarray:
    """`rows` [M, N] times x [N, D], which is read in place. Unless `threaded`, on one thread."""
    out = np.empty((rows.shape[0], x.shape[1]), np.float32)
    work = rows.nnz * x.shape[1] if threaded else 0
    _weighted_rows(work, rows.indptr, rows.indices, rows.data, x, out)
    return out


@ParallelKernel
def _weighted_rows(starts: Any, sources: Any, weights: Any, x: Any, out: Any) -> None:
    width, last = x.shape[1], len(sources) - 1
    for row in numba.prange(len(out)):
        total = out[row]
        total[:] = 0
        for entry in range(starts[row], starts[row + 1]):
            prefetch_row(x, np.int64(sources[min(entry + ROWS_AHEAD, last)]), width)
            source, weight = x[sources[entry]], weights[entry]
            for column in range(width):
                total[column] += weight * source[column]
