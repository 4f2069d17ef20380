"""A small line chart, which may stand alone on a page or in a grid with others."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = {"graph": "#0072B2", "train": "#E69F00", "val": "#009E73"}
GREY = "#666666"
# Plain text, since matplotlib takes longer to start its formula parser than to draw a panel.
TITLES = {
    "modularity": "Modularity Q",
    "jaccard": "Community overlap with G, Jₘ",
    "clustering": "Clustering cₘ",
    "kendall_tau": "Centrality agreement with G, τ",
}


@dataclass(frozen=True)
class CurvePanel:
    """One quantity against epochs or layers.

    Args:
        title: Drawn as it is, never as a formula.
        lines: For each key of `COLOURS`, the steps [n] and the values [n]. Step 0 is G itself.
        floors: For some of those keys, the height of a dotted line.
        marked: The step of a dashed upright line.
        is_size: Whether the values are sizes. Their axis then starts at 0, or is logarithmic if
            they are all above 0 and span two decades.
    """

    title: str
    lines: Mapping[str, tuple[np.ndarray, np.ndarray]]
    floors: Mapping[str, float] = field(default_factory=dict)
    marked: int | None = None
    is_size: bool = False

    def draw(self, axes: Axes) -> None:
        """Draw it on `axes`."""
        # A given height saves matplotlib from measuring every tick to place the title.
        axes.set_title(self.title, fontsize=11, y=1, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.locator_params(axis="x", nbins=5, integer=True, min_n_ticks=1)
        axes.locator_params(axis="y", nbins=4)
        drawn = [self._draw_line(axes, scope) for scope in self.lines]
        if not any(drawn):
            word = "undefined" if self.lines else "not measured"
            axes.text(0.5, 0.5, word, ha="center", color=GREY, transform=axes.transAxes)
            axes.set_yticks([])
        elif self.is_size:
            sizes = np.concatenate([values for _, values in self.lines.values()])
            if np.nanmax(sizes) > 100 * np.nanmin(sizes) > 0:
                axes.set_yscale("log")
            else:
                axes.set_ylim(0, 1.08 * np.nanmax(sizes) or 1)
        if self.marked is not None:
            axes.axvline(self.marked, color=GREY, linewidth=0.8, linestyle="--")

    def _draw_line(self, axes: Axes, scope: str) -> bool:
        """Returns whether any value could be drawn."""
        steps, values = map(np.asarray, self.lines[scope])
        colour, of_graph = COLOURS[scope], steps == 0
        x, y = steps[~of_graph], values[~of_graph]
        finite = np.isfinite(y)
        has_neighbour = np.r_[False, finite[:-1]] | np.r_[finite[1:], False]
        dots = finite & ~has_neighbour if len(x) > 32 else finite
        axes.plot(x, y, ".-", color=colour, linewidth=1.3, markevery=np.flatnonzero(dots).tolist())
        if of_graph.any():
            axes.plot(0, values[of_graph], "o", color=colour)
        if np.isfinite(self.floors.get(scope, np.nan)):
            axes.axhline(self.floors[scope], color=colour, linestyle=":")
        return bool(np.isfinite(values).any())

    def image(self, steps_are: str) -> str:
        """It alone, as an address for a page's <img>. `steps_are` names the lower axis."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(3.7, 2.7), dpi=170, layout="constrained")
        self.draw(figure.add_subplot(xlabel=steps_are))
        return as_address(figure, "png")


def as_address(figure: Figure, kind: str, **options: int) -> str:
    """A data: address that holds `figure` as a "png" or "jpeg", with Pillow's `options`."""
    content = io.BytesIO()
    figure.savefig(content, format=kind, pil_kwargs=options)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
