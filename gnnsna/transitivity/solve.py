"""Choose a solver, and turn its scores into pairs of nodes."""

import numpy as np

from gnnsna.graph import Graph
from gnnsna.support.cache import Arrays
from gnnsna.transitivity import exact
from gnnsna.transitivity.candidates import KEPT, candidate_pairs, lower_bounds
from gnnsna.transitivity.definition import LOWEST_AUTO_THRESHOLD, are_adjacent
from gnnsna.transitivity.expand import auto_threshold, expand, likely_kept
from gnnsna.transitivity.room import BYTES_PER_KEPT_PAIR, BYTES_PER_SAMPLED_CLASS, require_room
from gnnsna.transitivity.sampled import sampled_scores
from gnnsna.transitivity.twins import Twins, find_twins


def solve(graph: Graph, threshold: float | str, cap: int, memory_gb: float, device: str) -> Arrays:
    """The fields of `simrank.Similar`, uncached."""
    twins = find_twins(graph)
    blocks = exact.split_into_blocks(twins)
    needed_gb = exact.count_entries(blocks) * exact.BYTES_PER_ENTRY / 1e9
    most = cap + 2  # a class's own twins, and one more than the cap so that it shows
    floor = LOWEST_AUTO_THRESHOLD if isinstance(threshold, str) else threshold
    notes = []
    if needed_gb <= memory_gb:
        found = exact.exact_pairs(twins, blocks, floor, most, exact.block_maker(blocks, device))
        if device.startswith("cuda"):
            import torch

            torch.cuda.empty_cache()  # or torch would keep the scores' memory from other processes
    else:
        notes.append(
            f"Exact SimRank would need {needed_gb:,.1f} GB, over the limit of {memory_gb:g}, so "
            "scores are sampled; pairs near the threshold may fall on either side of it."
        )
        require_room(len(twins.sizes) * BYTES_PER_SAMPLED_CLASS, "Sampling SimRank")
        if isinstance(threshold, str):
            floor = _rough_threshold(graph, twins, cap)
        found = sampled_scores(twins, candidate_pairs(twins, floor, most))
    kept = likely_kept(graph, twins, found, threshold, cap)
    require_room(kept * BYTES_PER_KEPT_PAIR, f"A transitivity graph of {kept:,} similar pairs")
    pairs = expand(twins, found, cap)
    if isinstance(threshold, str):
        threshold = auto_threshold(graph, pairs)
    above = pairs.scores > threshold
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


def _rough_threshold(graph: Graph, twins: Twins, cap: int) -> float:
    """`auto` on one iteration's lower bounds. It errs low, which suits a search for candidates."""
    # From the top down, because a low floor lets through far more pairs than are wanted.
    for floor in np.geomspace(0.25, LOWEST_AUTO_THRESHOLD, 9):
        pairs = expand(twins, lower_bounds(twins, floor / KEPT, cap, iterations=1), cap)
        if np.count_nonzero(~are_adjacent(graph, pairs.edges)) >= graph.simple.num_arcs:
            break
    return auto_threshold(graph, pairs)
