"""The pairs of nodes whose SimRank exceeds a threshold, cached on disk."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.support.cache import Arrays, cached_arrays, digest, source_digest
from gnnsna.transitivity.definition import MAX_NEIGHBOURS, MEMORY_GB, checked_threshold


@dataclass(frozen=True, eq=False)
class Similar:
    """The pairs of nodes whose SimRank exceeds `threshold`, and notes for the user."""

    edges: np.ndarray  # [2, K], int64: each pair once, by falling score
    scores: np.ndarray  # [K], float32
    threshold: float  # the number that "auto" became
    notes: list[str]
    key: str  # covers the graph, the settings and the code


def similar_pairs(
    graph: Graph,
    threshold: float | str,
    max_neighbours: int = MAX_NEIGHBOURS,
    memory_gb: float = MEMORY_GB,
    device: str = "cpu",
) -> Similar:
    """Step 1 of TransGNN. Directions and weights are ignored; self-loops are kept."""
    threshold = checked_threshold(threshold)
    require(
        isinstance(max_neighbours, int) and max_neighbours >= 1,
        f"max_neighbours={max_neighbours!r}: use a whole number, 1 or more.",
    )
    require(
        isinstance(memory_gb, int | float) and memory_gb >= 0,
        f"memory_gb={memory_gb!r}: use a number, 0 or more.",
    )
    settings = (threshold, min(max_neighbours, graph.num_nodes), float(memory_gb))
    # A GPU rounds differently, which can move a pair across the threshold.
    key = cache_key(graph.num_nodes, graph.arcs, settings, device.startswith("cuda"))

    def compute() -> Arrays:
        from gnnsna.transitivity.solve import solve  # numba, which a warm cache does without

        return solve(graph, *settings, device)

    found = cached_arrays("simrank", key, compute)
    notes = found["notes"].tolist()
    return Similar(found["edges"], found["scores"], float(found["threshold"]), notes, key)


def cache_key(*parts: Any) -> str:
    """A hash of arrays and JSON values, and of this package's code."""
    return digest(_code_digest(), *parts)


@cache
def _code_digest() -> str:
    package = Path(__file__).parent
    return source_digest(package, package.parent / "graph.py")
