"""The pairs worth scoring in a large graph: lower bounds from a few pruned, sparse iterations."""

import numpy as np
import scipy.sparse as sp

from gnnsna.support.compiled import compiled
from gnnsna.transitivity.cores import on_all_cores, progress
from gnnsna.transitivity.definition import DECAY
from gnnsna.transitivity.twins import ClassPairs, Twins

ITERATIONS = 3
# As shares of the threshold: the smallest bound that is kept, and the smallest term that is added.
KEPT = 1 / 4
ADDED = 1 / 100
# Sampling costs time for each candidate, so only the best are passed on.
SPARE = 1_000_000
FOR_EACH_CERTAIN = 2


def candidate_pairs(twins: Twins, threshold: float, most: int) -> ClassPairs:
    """The pairs most likely to exceed `threshold`, with their lower bounds."""
    pairs = lower_bounds(twins, threshold, most, ITERATIONS)
    room = SPARE + FOR_EACH_CERTAIN * np.count_nonzero(pairs.scores > threshold)
    if len(pairs.scores) <= room:
        return pairs
    return pairs.select(np.sort(np.argpartition(pairs.scores, -room)[-room:]))


def lower_bounds(twins: Twins, threshold: float, most: int, iterations: int) -> ClassPairs:
    """Those above KEPT * threshold, and of them only each class's `most` best."""
    count = len(twins.sizes)
    walk, back = twins.walk, twins.walk.T.tocsr()
    bounds = sp.csr_array((count, count), dtype=np.float32)
    for _ in progress("SimRank, candidates", range(iterations)):
        same_node = ((1 - bounds.diagonal()) / twins.sizes).astype(np.float32)
        matrices = [(m.indptr, m.indices, m.data) for m in (walk, bounds, back)]
        shares = on_all_cores(_iterate, *matrices, same_node, DECAY, threshold, most)
        rows, columns, values = map(np.concatenate, zip(*shares, strict=True))
        del shares, matrices
        bounds = sp.csr_array((values, (rows, columns)), shape=(count, count))
        del rows, columns, values
    upper = sp.triu(bounds.maximum(bounds.T))
    pairs = ClassPairs(upper.row, upper.col, upper.data)
    return pairs.select((pairs.first != pairs.second) | (twins.sizes[pairs.first] > 1))


@compiled(inline="always")
def _add(sums: np.ndarray, touched: np.ndarray, count: int, index: int, value: float) -> int:
    touched[count] = index
    count += sums[index] == 0
    sums[index] += value
    return count


@compiled()
def _iterate(
    share: int,
    shares: int,
    walk: tuple[np.ndarray, np.ndarray, np.ndarray],
    bounds: tuple[np.ndarray, np.ndarray, np.ndarray],
    back: tuple[np.ndarray, np.ndarray, np.ndarray],
    same_node: np.ndarray,
    decay: float,
    threshold: float,
    most: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The largest entries (rows, columns, values) of decay * W (bounds + D) W^T."""
    count = len(same_node)
    half, full = np.zeros(count, np.float32), np.zeros(count, np.float32)
    in_half, in_full = np.empty(count + 1, np.int32), np.empty(count + 1, np.int32)
    # Empty lists, written so that numba can tell the type of their items.
    rows, columns, values = [np.int32(0)][:0], [np.int32(0)][:0], [np.float32(0)][:0]
    for a in range(share, count, shares):
        halves = fulls = 0
        for arc in range(walk[0][a], walk[0][a + 1]):
            x, weight = walk[1][arc], walk[2][arc]
            halves = _add(half, in_half, halves, x, weight * same_node[x])
            for entry in range(bounds[0][x], bounds[0][x + 1]):
                halves = _add(half, in_half, halves, bounds[1][entry], weight * bounds[2][entry])
        for y in in_half[:halves]:
            mass, half[y] = decay * half[y], 0
            start, stop = back[0][y], back[0][y + 1]
            # Classes are numbered by degree, so the terms through y fall from first to last.
            if stop - start > most and mass * back[2][start + most] > threshold:
                start += _window(
                    back[1][start:stop], back[2][start:stop], a, threshold / mass, most
                )
            for arc in range(start, min(stop, start + most)):
                if mass * back[2][arc] < ADDED * threshold:
                    break
                fulls = _add(full, in_full, fulls, back[1][arc], mass * back[2][arc])
        touched = in_full[:fulls]
        kept = touched[full[touched] > KEPT * threshold]
        if len(kept) > most:
            kept = kept[np.argpartition(-full[kept], most)[:most]]
        for b in kept:
            rows.append(np.int32(a))
            columns.append(b)
            values.append(full[b])
        full[touched] = 0
    return np.array(rows), np.array(columns), np.array(values)


@compiled()
def _window(ids: np.ndarray, weights: np.ndarray, a: int, enough: float, most: int) -> int:
    """Where `a` starts on a hub that offers it too many partners: around its own place.

    If all started at the first, the first few would reach the cap and the rest stay alone.
    """
    strong = len(ids) - np.searchsorted(weights[::-1], enough)
    return max(0, min(int(np.searchsorted(ids, a)) - most // 2, int(strong) - most))
