"""A simple graph as each node's list of arcs, the form that the kernels walk."""

from typing import NamedTuple

import numpy as np

from gnnsna.support.compiled import compiled
from gnnsna.support.prefetch import prefetch

AHEAD = 32


class Arcs(NamedTuple):
    """Node i's arcs are at starts[i]:starts[i + 1]. Unsigned ids spare numba a test for < 0."""

    starts: np.ndarray  # [N + 1]
    others: np.ndarray  # [2E], uint32
    weights: np.ndarray  # [2E]


class Incidence:
    """Each node lists the edges of which it is the source, and then the others, in edge order."""

    def __init__(self, edges: np.ndarray, num_nodes: int) -> None:
        self.starts = np.append(0, np.bincount(edges.ravel(), minlength=num_nodes).cumsum())
        self.others, self.edge_ids = np.empty((2, edges.size), np.uint32)
        _place(edges, self.starts[:-1].copy(), self.others, self.edge_ids)

    def weighted(self, weights: np.ndarray) -> Arcs:
        """From a weight [E] for each edge."""
        spread = np.empty(len(self.others))
        _gather(weights, self.edge_ids, spread)
        return Arcs(self.starts, self.others, spread)


@compiled()
def _place(edges: np.ndarray, free: np.ndarray, others: np.ndarray, edge_ids: np.ndarray) -> None:
    last = edges.shape[1] - 1
    for end in range(2):
        for edge in range(last + 1):
            prefetch(free, edges[end, min(edge + 2 * AHEAD, last)])
            soon = free[edges[end, min(edge + AHEAD, last)]]
            prefetch(others, soon)
            prefetch(edge_ids, soon)
            node = edges[end, edge]
            others[free[node]] = edges[1 - end, edge]
            edge_ids[free[node]] = edge
            free[node] += 1


@compiled()
def _gather(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(places)):
        prefetch(values, places[min(index + 2 * AHEAD, len(places) - 1)])
        out[index] = values[places[index]]
