"""The figure of the four measures through training."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gnnsna.training.history import History

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TITLES = {
    "modularity": "Modularity $Q$",
    "jaccard": "Community overlap with $G$, $J_M$",
    "clustering": "Clustering $c_M$",
    "kendall_tau": r"Centrality agreement with $G$, $\tau$",
}
COLOURS = {"graph": "#0072B2", "train": "#E69F00", "val": "#009E73"}


def draw_curves(
    history: History,
    path: Path,
    floors: Mapping[str, float],
    best_epoch: int | None = None,
    title: str = "",
) -> None:
    """Save `curves_figure` in the format that the path's suffix names."""
    curves_figure(history, floors, best_epoch, title).savefig(path)


def curves_figure(
    history: History, floors: Mapping[str, float], best_epoch: int | None = None, title: str = ""
) -> Figure:
    """`history` has (steps, values) under "<scope>/<measure>"; `floors` has J_M's by scope."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    figure = Figure(figsize=(9, 6.2), dpi=130)
    # Fixed margins: a layout engine would draw the figure twice.
    margins = {"left": 0.08, "right": 0.98, "top": 0.89, "bottom": 0.14, "hspace": 0.25}
    panels = figure.subplots(2, 2, sharex=True, gridspec_kw=margins)
    scopes = [s for s in COLOURS if any(f"{s}/{measure}" in history for measure in TITLES)]
    for axes, measure in zip(panels.flat, TITLES, strict=True):
        _draw_panel(axes, measure, history, scopes, floors if measure == "jaccard" else {})
        if best_epoch is not None:
            axes.axvline(best_epoch, color="0.4", linewidth=0.8, linestyle="--")
    for axes in panels[1]:
        axes.set_xlabel("Epoch")
        axes.locator_params(axis="x", integer=True)
    keys = [Line2D([], [], color=COLOURS[scope], label=scope) for scope in scopes]
    keys.append(Line2D([], [], color="0.4", marker="o", linestyle="", label="$G$ itself"))
    if any(np.isfinite(floors.get(scope, np.nan)) for scope in scopes):
        keys.append(Line2D([], [], color="0.4", linestyle=":", label="noise floor of $J_M$"))
    if best_epoch is not None:
        keys.append(Line2D([], [], color="0.4", linewidth=0.8, linestyle="--", label="epoch kept"))
    figure.legend(handles=keys, loc="lower center", ncols=len(keys), frameon=False)
    figure.suptitle(title, parse_math=False)
    return figure


def _draw_panel(
    axes: Axes, measure: str, history: History, scopes: list[str], floors: Mapping[str, float]
) -> None:
    axes.set_title(TITLES[measure], fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    logged = [scope for scope in scopes if f"{scope}/{measure}" in history]
    defined = False
    for scope in logged:
        steps, values = map(np.asarray, history[f"{scope}/{measure}"])
        colour, trained = COLOURS[scope], steps > 0
        finite = np.isfinite(values[trained])
        alone = finite & ~np.r_[False, finite[:-1]] & ~np.r_[finite[1:], False]
        axes.plot(steps[trained], values[trained], color=colour, linewidth=1.3)
        axes.plot(steps[trained][alone], values[trained][alone], ".", color=colour)
        axes.plot(steps[~trained], values[~trained], "o", color=colour)
        if np.isfinite(floors.get(scope, np.nan)):
            axes.axhline(floors[scope], color=colour, linestyle=":")
        defined |= bool(np.isfinite(values).any())
    if not defined:
        word = "undefined" if logged else "not measured"
        axes.text(0.5, 0.5, word, ha="center", color="0.4", transform=axes.transAxes)
