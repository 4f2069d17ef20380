"""Choose a solver, and turn its scores into pairs of nodes."""

import numpy as np

from gnnsna.cache import Arrays
from gnnsna.graph import Graph
from gnnsna.transitivity import exact
from gnnsna.transitivity.definition import LOWEST_AUTO_THRESHOLD
from gnnsna.transitivity.expand import auto_threshold, expand
from gnnsna.transitivity.twins import find_twins


def solve(graph: Graph, threshold: float | str, cap: int, memory_gb: float, device: str) -> Arrays:
    """The fields of `simrank.Similar`, uncached."""
    twins = find_twins(graph)
    blocks = exact.split_into_blocks(twins)
    needed_gb = exact.count_entries(blocks) * exact.BYTES_PER_ENTRY / 1e9
    most = cap + 2  # a class's own twins, and one more than the cap so that it shows
    floor = LOWEST_AUTO_THRESHOLD if isinstance(threshold, str) else threshold
    found = exact.exact_pairs(twins, blocks, floor, most, exact.block_maker(blocks, device))
    pairs = expand(twins, found, cap)
    if isinstance(threshold, str):
        threshold = auto_threshold(graph, pairs)
    above = pairs.scores > threshold
    notes = []
    if pairs.best_refused > np.float32(threshold):
        notes.append(
            f"Some nodes are similar to more than {cap:,} others; each keeps at most {cap:,}, "
            "the highest scores first."
        )
    return {
        "edges": pairs.edges[:, above],
        "scores": pairs.scores[above],
        "threshold": np.array(threshold),
        "notes": np.array(notes, str),
    }
