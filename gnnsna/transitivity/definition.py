"""What defines SimRank and G' here."""

from numbers import Real

import numpy as np

from gnnsna.errors import require
from gnnsna.graph import Graph

DECAY = 0.9
# networkx stops once np.allclose(previous, scores, atol=1e-4) holds over the whole matrix.
ABSOLUTE_TOLERANCE = 1e-4
RELATIVE_TOLERANCE = 1e-5
# Stopping there leaves scores up to 9e-4 short of their limit, so `auto` looks no lower.
LOWEST_AUTO_THRESHOLD = 1e-3
MAX_NEIGHBOURS = 512
# Fixed rather than read from the machine, so that a graph has the same G' everywhere.
MEMORY_GB = 4.0


def checked_threshold(threshold: object) -> float | str:
    """A number between 0 and 1, or "auto". Anything else is refused."""
    if threshold == "auto":
        return "auto"
    number = float(threshold) if isinstance(threshold, Real) else 0.0
    require(0 < number < 1, f"threshold={threshold!r}: use a number between 0 and 1, or auto.")
    return number


def are_adjacent(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """Which of the pairs [2, K] are edges of G, and so stay out of G'."""
    source, target = graph.simple.arcs
    edges = np.append(source * graph.num_nodes + target, np.iinfo(np.int64).max)
    keys = pairs.min(0) * graph.num_nodes + pairs.max(0)
    return edges[np.searchsorted(edges, keys)] == keys
