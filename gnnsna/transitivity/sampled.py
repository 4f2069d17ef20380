"""SimRank of chosen pairs, in memory linear in the graph.

Random vectors Z <- sqrt(decay) W (Z + sqrt(D) noise) have a covariance that follows the iteration
in `twins`, so it settles at T. The part of T that comes from common neighbours is summed exactly.
Only the smaller rest, the covariance of Y = sqrt(decay) W Z, is averaged over draws.
"""

import numpy as np

from gnnsna.support.compiled import compiled
from gnnsna.transitivity.cores import on_all_cores, progress
from gnnsna.transitivity.definition import DECAY
from gnnsna.transitivity.twins import ClassPairs, Twins

DRAWS = 128  # side by side in each step
SETTLING_STEPS = 48  # DECAY ** 48 bounds what is then missing from a score
SAMPLES = 48
STRIDE = 2  # steps between samples, since neighbouring steps are correlated


def sampled_scores(twins: Twins, pairs: ClassPairs) -> ClassPairs:
    """The same pairs, with seeded estimates of their scores."""
    count = len(twins.sizes)
    walk = (twins.walk.indptr, twins.walk.indices, np.float32(DECAY**0.5) * twins.walk.data)
    random = np.random.default_rng(0)
    z, next_z, y = np.zeros((3, count, DRAWS), np.float32)
    same_node, mean_same_node = 1 / twins.sizes, np.zeros(count)
    scores = np.zeros(len(pairs.scores))
    for step in progress("SimRank, sampling", range(-SETTLING_STEPS, SAMPLES * STRIDE)):
        bits = np.unpackbits(random.integers(256, size=count * DRAWS // 8, dtype=np.uint8))
        variance = np.empty(count)
        on_all_cores(_advance, walk, same_node, bits.reshape(count, DRAWS), z, next_z, y, variance)
        if step >= 0 and step % STRIDE == 0:
            mean_same_node += same_node / SAMPLES
            on_all_cores(_add_covariances, pairs.first, pairs.second, y, 1 / SAMPLES, scores)
        z, next_z, same_node = next_z, z, np.maximum(1 - variance, 0) / twins.sizes
    on_all_cores(_add_common_neighbours, pairs.first, pairs.second, walk, mean_same_node, scores)
    return pairs._replace(scores=scores.clip(0, DECAY).astype(np.float32))


@compiled(fastmath=True)
def _advance(
    share: int,
    shares: int,
    walk: tuple[np.ndarray, np.ndarray, np.ndarray],
    same_node: np.ndarray,
    bits: np.ndarray,
    z: np.ndarray,
    next_z: np.ndarray,
    y: np.ndarray,
    variance: np.ndarray,
) -> None:
    indptr, indices, weights = walk
    for a in range(share, len(z), shares):
        rest, noise = y[a], next_z[a]
        rest[:] = noise[:] = 0
        variance_of_noise = np.float32(0)
        for arc in range(indptr[a], indptr[a + 1]):
            weight, source, signs = weights[arc], z[indices[arc]], bits[indices[arc]]
            spread = np.float32(weight * np.sqrt(same_node[indices[arc]]))
            variance_of_noise += spread * spread
            for draw in range(len(rest)):
                rest[draw] += weight * source[draw]
                noise[draw] += spread if signs[draw] else -spread
        for draw in range(len(rest)):
            noise[draw] += rest[draw]
        variance[a] = variance_of_noise + _mean_product(rest, rest)


@compiled(fastmath=True, inline="always")
def _mean_product(left: np.ndarray, right: np.ndarray) -> np.floating:
    total = np.float32(0)
    for draw in range(len(left)):
        total += left[draw] * right[draw]
    return total / len(left)


@compiled(fastmath=True)
def _add_covariances(
    share: int,
    shares: int,
    first: np.ndarray,
    second: np.ndarray,
    y: np.ndarray,
    weight: float,
    scores: np.ndarray,
) -> None:
    for pair in range(len(first) * share // shares, len(first) * (share + 1) // shares):
        scores[pair] += weight * _mean_product(y[first[pair]], y[second[pair]])


@compiled()
def _add_common_neighbours(
    share: int,
    shares: int,
    first: np.ndarray,
    second: np.ndarray,
    walk: tuple[np.ndarray, np.ndarray, np.ndarray],
    same_node: np.ndarray,
    scores: np.ndarray,
) -> None:
    indptr, indices, weights = walk
    for pair in range(len(first) * share // shares, len(first) * (share + 1) // shares):
        # The first class has the lower degree, so its neighbours are looked up in the second's.
        start, stop = indptr[second[pair]], indptr[second[pair] + 1]
        for arc in range(indptr[first[pair]], indptr[first[pair] + 1]):
            match = start + np.searchsorted(indices[start:stop], indices[arc])
            if match < stop and indices[match] == indices[arc]:
                scores[pair] += weights[arc] * weights[match] * same_node[indices[arc]]
