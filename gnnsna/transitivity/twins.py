"""Nodes with equal neighbours (twins) have equal SimRank scores, so solvers work on classes.

With W the walk between classes and T[a, b] the score of two distinct nodes of classes a and b,
one iteration is T <- decay * W (T + D) W^T, where the diagonal D[a] = (1 - T[a, a]) / size[a]
accounts for two walkers in class a being on the same node.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gnnsna.graph import Graph


@dataclass(frozen=True, eq=False)
class Twins:
    """M classes of N nodes, numbered by rising degree."""

    members: np.ndarray  # [N]: class 0's nodes, then class 1's, ...
    sizes: np.ndarray  # [M]
    walk: sp.csr_array  # [M, M], float32, sorted: the share of a's neighbours that are in b


class ClassPairs(NamedTuple):
    """Each pair once, with first <= second. A class paired with itself stands for its twins."""

    first: np.ndarray
    second: np.ndarray
    scores: np.ndarray

    def select(self, keep: np.ndarray) -> "ClassPairs":
        """Only the pairs that a mask or an index picks."""
        return ClassPairs(*(values[keep] for values in self))

    @staticmethod
    def joined(parts: "list[ClassPairs]") -> "ClassPairs":
        """The pairs of all the `parts`, in order."""
        return ClassPairs(*map(np.concatenate, zip(*parts, strict=True)))


def find_twins(graph: Graph) -> Twins:
    """Group the nodes of the undirected, unweighted graph; self-loops count as neighbours."""
    count = graph.num_nodes
    adjacency = Graph(count, graph.arcs).undirected().adjacency().astype(np.uint64)
    degrees = np.diff(adjacency.indptr).astype(np.uint64)
    # Sums of random 128-bit tags: two different sets of neighbours do not collide in practice.
    tags = np.random.default_rng(0).integers(2**64, size=(count, 2), dtype=np.uint64)
    keys = np.column_stack([adjacency @ tags, degrees])
    members = np.lexsort(keys.T)
    keys = keys[members]
    starts = np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]).any(1)])
    sizes = np.diff(starts, append=count)
    # A node is adjacent to all of a class or to none of it, so one member speaks for each class.
    speakers = members[starts]
    links = adjacency[speakers][:, speakers].astype(np.float64)
    walk = sp.diags_array(1 / np.maximum(degrees[speakers], 1)) @ links @ sp.diags_array(sizes / 1)
    return Twins(members, sizes, sp.csr_array(walk, dtype=np.float32).sorted_indices())
