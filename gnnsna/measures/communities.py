"""A partition's modularity, and the overlap of two partitions."""

import numpy as np

from gnnsna.support.compiled import compiled


@compiled()
def with_singletons(found: np.ndarray, linked: np.ndarray, num_nodes: int) -> np.ndarray:
    """Communities [N] from those `found` [L] for the `linked` nodes [L]; each other is alone."""
    communities = np.full(num_nodes, -1)
    unused = 0
    for place in range(len(linked)):
        communities[linked[place]] = found[place]
        unused = max(unused, found[place] + 1)
    for node in range(num_nodes):
        if communities[node] < 0:
            communities[node] = unused
            unused += 1
    return communities


@compiled()
def modularity(edges: np.ndarray, weights: np.ndarray, communities: np.ndarray) -> float:
    """Q of a partition [N], for edges [2, E] whose weights [E] are not all 0."""
    volumes = np.zeros(len(communities))
    within = total = 0.0
    for edge in range(len(weights)):
        a, b, weight = communities[edges[0, edge]], communities[edges[1, edge]], weights[edge]
        volumes[a] += weight
        volumes[b] += weight
        within += weight * (a == b)
        total += weight
    expected = 0.0
    for volume in volumes:
        expected += (volume / (2 * total)) ** 2
    return within / total - expected


class Overlap:
    """J_M against the fixed partition `reference` [N], over its communities of `min_size` or more.

    Called with a partition [N], it gives the mean of each fixed community's best Jaccard index.
    """

    def __init__(self, reference: np.ndarray, min_size: int) -> None:
        sizes = np.bincount(reference)
        self.members = np.argsort(reference, kind="stable")
        self.starts = np.concatenate([[0], np.cumsum(sizes)])
        self.counted = np.flatnonzero(sizes >= min_size)

    def __call__(self, communities: np.ndarray) -> float:
        if not len(self.counted):
            return np.nan
        scores, _ = _best_matches(self.members, self.starts, communities, np.bincount(communities))
        return scores[self.counted].sum() / len(self.counted)

    def matches(self, communities: np.ndarray) -> np.ndarray:
        """For each fixed community, the one of `communities` that overlaps it best."""
        return _best_matches(self.members, self.starts, communities, np.bincount(communities))[1]


@compiled()
def _best_matches(
    members: np.ndarray, starts: np.ndarray, communities: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    shared = np.zeros(len(sizes), np.int64)
    scores, matches = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1, np.int64)
    for fixed in range(len(scores)):
        nodes = members[starts[fixed] : starts[fixed + 1]]
        for node in nodes:
            other = communities[node]
            shared[other] += 1
            jaccard = shared[other] / (len(nodes) + sizes[other] - shared[other])
            if jaccard > scores[fixed]:
                scores[fixed], matches[fixed] = jaccard, other
        for node in nodes:
            shared[communities[node]] = 0
    return scores, matches
