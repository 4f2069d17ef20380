"""Pictures of G and of G^e on one layout. A large graph is drawn as its communities."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gnnsna.figures.layout import between_discs, discs_of, positions_in
from gnnsna.figures.panels import as_address
from gnnsna.graph import Graph

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NODES, MOST_EDGES = 5_000, 40_000
WHOLE, WEAKENED = "#59636e", "#f0591a"  # the colours of edges
SMALLEST_NAMED = 0.06  # the radius of the smallest disc that has room for its number


class GraphPictures:
    """Draws `graph`, which has each edge once, with its `communities` [N] as discs."""

    def __init__(self, graph: Graph, communities: np.ndarray) -> None:
        self.graph, self.discs = graph, discs_of(graph, communities)
        self.draws_nodes = graph.num_nodes <= MOST_NODES and graph.num_arcs <= MOST_EDGES
        if self.draws_nodes:
            self.positions = positions_in(self.discs, graph)

    def image(self, colours: np.ndarray, kept: np.ndarray | None = None) -> str:
        """An address for a page's <img>, with the nodes in `colours` [N].

        `kept` [E] draws each edge of G^e from 1, as in G, to 0, in `WEAKENED`. None draws G.
        """
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6, 5.4), dpi=160)
        axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
        axes.set_axis_off()
        kept = np.ones(self.graph.num_arcs) if kept is None else kept
        (self._draw_nodes if self.draws_nodes else self._draw_discs)(axes, colours, kept)
        centres, radii = self.discs.centres, self.discs.radii[:, None]
        axes.update_datalim(np.vstack([centres - radii, centres + radii]))
        axes.margins(0.02)
        axes.autoscale_view()
        self._name_discs(axes)
        return as_address(figure, "jpeg", quality=82, subsampling=0)  # a PNG of Cora takes 1 MB

    def _draw_nodes(self, axes: Axes, colours: np.ndarray, kept: np.ndarray) -> None:
        faint = float(np.clip(18 / np.sqrt(self.graph.num_arcs + 1), 0.08, 0.6))
        _draw_lines(axes, self.positions[self.graph.arcs.T], kept, faint, 0.3 + faint)
        size = min(120, 26_000 / self.graph.num_nodes)
        x, y = self.positions.T
        axes.scatter(x, y, s=size, c=list(colours), edgecolors="white", linewidths=0.25)

    def _draw_discs(self, axes: Axes, colours: np.ndarray, kept: np.ndarray) -> None:
        from matplotlib.patches import Wedge

        discs, weights = self.discs, self.graph.weights_or_ones
        whole = between_discs(self.graph, discs.of_node, weights)
        left = between_discs(self.graph, discs.of_node, weights * kept)
        pairs = np.triu(whole, 1).nonzero()
        widths = 14 * np.sqrt(whole[pairs] / whole[pairs].max(initial=0))
        ends = discs.centres[np.transpose(pairs)]
        _draw_lines(axes, ends, left[pairs] / whole[pairs], 0.3, widths)
        for disc, (centre, radius) in enumerate(zip(discs.centres, discs.radii, strict=True)):
            shades, counts = np.unique(colours[discs.of_node == disc], return_counts=True)
            turns = 90 + 360 * np.r_[0, counts.cumsum()] / counts.sum()
            for shade, start, end in zip(shades, turns[:-1], turns[1:], strict=True):
                # Smaller than the disc, so that the lines between them show.
                axes.add_patch(Wedge(centre, 0.72 * radius, start, end, facecolor=shade))

    def _name_discs(self, axes: Axes) -> None:
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
        names = [*map(str, self.discs.communities), "smaller\nones"]
        for name, (x, y), radius in zip(names, self.discs.centres, self.discs.radii, strict=False):
            if radius >= SMALLEST_NAMED:
                axes.text(x, y, name, ha="center", va="center", fontsize=9, bbox=box)


def _draw_lines(
    axes: Axes, ends: np.ndarray, kept: np.ndarray, faint: float, widths: float | np.ndarray
) -> None:
    """Lines between `ends` [L, 2, 2], which turn from `WHOLE` to `WEAKENED` as `kept` [L] falls."""
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgba

    whole, weakened = np.array([to_rgba(WHOLE, faint), to_rgba(WEAKENED, min(1, 2.5 * faint))])
    colours = weakened + kept.clip(0, 1)[:, None] * (whole - weakened)
    axes.add_collection(LineCollection(list(ends), colors=colours, linewidths=widths, zorder=0))
