"""Colours for classes, values and communities."""

from dataclasses import dataclass, field

import numpy as np

# Matplotlib's tab20, strong colours first, without its two greys.
DISTINCT = (
    "#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22",
    "#17becf", "#aec7e8", "#ffbb78", "#98df8a", "#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2",
    "#dbdb8d", "#9edae5",
)  # fmt: skip
RISING = ("#fde725", "#5ec962", "#21918c", "#3b528b", "#440154")  # viridis, from its light end
UNKNOWN, OTHER = "#d4d7db", "#1c2127"


@dataclass(frozen=True)
class Colouring:
    """A colour for each node of G and of G^e.

    Args:
        of_graph, of_embedding_graph: [N], as "#rrggbb".
        legend: What the colours mean: (words, colour).
    """

    of_graph: np.ndarray
    of_embedding_graph: np.ndarray
    legend: list[tuple[str, str]] = field(default_factory=list)


def by_community(reference: np.ndarray, found: np.ndarray) -> Colouring:
    """From the communities [N] of G and of G^e.

    One of G^e takes the colour of one of G if each is the other's largest overlap.
    """
    places = np.argsort(-np.bincount(reference), kind="stable").argsort()
    colours = np.array(DISTINCT)[places % len(DISTINCT)]
    (old, new), overlaps = np.unique([reference, found], axis=1, return_counts=True)
    old, new = (side[np.argsort(-overlaps, kind="stable")] for side in (old, new))
    _, best_of_old = np.unique(old, return_index=True)
    _, best_of_new = np.unique(new, return_index=True)
    mutual = np.intersect1d(best_of_old, best_of_new)
    matched = np.full(found.max() + 1, OTHER)
    matched[new[mutual]] = colours[old[mutual]]
    legend = [("a community that matches none of G", OTHER)]
    return Colouring(colours[reference], matched[found], legend)
