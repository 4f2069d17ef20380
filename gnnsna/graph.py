"""A graph as arrays, and the forms of it that models and measures need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from gnnsna.errors import InputError, require
from gnnsna.support.cache import digest

LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Graph:
    """Arcs [2, E] (int64, source then target) and optional weights [E] (float64)."""

    num_nodes: int
    arcs: np.ndarray
    weights: np.ndarray | None = None

    @property
    def num_arcs(self) -> int:
        """E."""
        return self.arcs.shape[1]

    @property
    def weights_or_ones(self) -> np.ndarray:
        """The weights [E], which are 1 in an unweighted graph."""
        return np.ones(self.num_arcs) if self.weights is None else self.weights

    @property
    def linked(self) -> np.ndarray:
        """The nodes that have an arc, sorted."""
        return np.flatnonzero(np.bincount(self.arcs.ravel()))

    @cached_property
    def digest(self) -> str:
        """A hash of the number of nodes, the arcs in their order, and the weights."""
        return digest(self.num_nodes, self.arcs, self.weights)

    @cached_property
    def simple(self) -> "Graph":
        """G: each edge once with source < target, sorted, with the mean weight of its arcs."""
        source, target = self.arcs
        keys = np.minimum(source, target) * self.num_nodes + np.maximum(source, target)
        kept = source != target
        return self._from_keys(keys[kept], None if self.weights is None else self.weights[kept])

    def select(self, keep: np.ndarray) -> "Graph":
        """Only the arcs that a mask or an index picks."""
        weights = None if self.weights is None else self.weights[keep]
        return Graph(self.num_nodes, self.arcs[:, keep], weights)

    def merged(self) -> "Graph":
        """Sorted, with repeated arcs merged into one of their mean weight."""
        return self._from_keys(self.arcs[0] * self.num_nodes + self.arcs[1], self.weights)

    def summed(self) -> "Graph":
        """Sorted, with repeated arcs merged into one that has the sum of their weights."""
        keys, group = np.unique(self.arcs[0] * self.num_nodes + self.arcs[1], return_inverse=True)
        arcs = np.stack(np.divmod(keys, self.num_nodes))
        return Graph(self.num_nodes, arcs, np.bincount(group, self.weights_or_ones))

    def _from_keys(self, keys: np.ndarray, weights: np.ndarray | None) -> "Graph":
        """A key is source * N + target. The keys are sorted in place."""
        if weights is None:
            keys.sort()
            keys = np.delete(keys, np.flatnonzero(keys[1:] == keys[:-1]))
        else:
            keys, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
            weights = np.bincount(group, weights, len(keys)) / counts
        arcs = np.empty((2, len(keys)), np.int64)
        np.divmod(keys, max(self.num_nodes, 1), out=(arcs[0], arcs[1]))
        return Graph(self.num_nodes, arcs, weights)

    def undirected(self) -> "Graph":
        """Each edge in both directions, and each self-loop once."""
        weights = None if self.weights is None else np.tile(self.weights, 2)
        return self._from_keys((self.arcs * self.num_nodes + self.arcs[::-1]).ravel(), weights)

    def induced(self, nodes: np.ndarray) -> "Graph":
        """The subgraph on `nodes`, which are renumbered in the order given."""
        place = np.full(self.num_nodes, -1)
        place[nodes] = np.arange(len(nodes))
        arcs = place[self.arcs]
        return Graph(len(nodes), arcs, self.weights).select((arcs >= 0).all(0))

    def adjacency(self) -> sp.csr_array:
        """A[source, target] in float32; repeated arcs add up."""
        values = self.weights_or_ones.astype(np.float32)
        return sp.csr_array((values, tuple(self.arcs)), shape=(self.num_nodes,) * 2)


def checked_arcs(arcs: np.ndarray, num_nodes: int | None, name: str = "edge_index") -> np.ndarray:
    """A user's edge index [2, E] as int64, or an `InputError` that calls it `name`.

    Its ids must lie below `num_nodes`, where that is known.
    """
    require(
        arcs.ndim == 2 and len(arcs) == 2 and (arcs.dtype.kind in "iu" or not arcs.size),
        f"{name} is {arcs.dtype} of shape {list(arcs.shape)}; give integers of shape [2, E] "
        "(transpose a list of pairs, or make an adjacency matrix sparse).",
    )
    refuse_entry(arcs < 0, arcs, name, "is a negative id; number the nodes from 0")
    size = np.iinfo(np.int64).max if num_nodes is None else num_nodes
    refuse_entry(arcs >= size, arcs, name, f"is not in 0 to {size - 1}; give each node a row")
    return arcs.astype(np.int64)


def checked_weights(weights: np.ndarray, num_arcs: int, name: str = "edge_weight") -> np.ndarray:
    """A user's weights [E] or [E, 1] as float64 [E], or an `InputError` that calls them `name`."""
    require(
        weights.size == num_arcs and weights.squeeze().ndim < 2 and weights.dtype.kind in "biuf",
        f"{name} is {weights.dtype} of shape {list(weights.shape)}; "
        f"give one number for each of the {num_arcs} edges.",
    )
    weights = weights.astype(np.float64).ravel()
    problem = "is negative or not finite; give finite weights of 0 or more"
    refuse_entry(~are_weights(weights), weights, name, problem)
    return weights


def are_weights(numbers: np.ndarray) -> np.ndarray:
    """Which of `numbers` could weigh an edge: those from 0 to the largest float32."""
    return (numbers >= 0) & (numbers <= np.float32(LARGEST))


def refuse_entry(bad: np.ndarray, values: np.ndarray, name: str, problem: str) -> None:
    """Stop at the first entry of the array `values`, called `name`, that the mask `bad` marks."""
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        raise InputError(f"{name}{list(map(int, place))} = {values[place]} {problem}.")
