"""The figure of the loss, the score and the four measures through training."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gnnsna.figures.panels import COLOURS, GREY, TITLES, CurvePanel
from gnnsna.scores.scale import Scale
from gnnsna.training.history import History

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Scales = Mapping[str, Scale]


def lines_of(history: History, name: str, factor: float = 1) -> History:
    """For each scope that logged the metric `name`, its epochs [n], and values [n] times that."""
    logged = {scope: history[key] for scope in COLOURS if (key := f"{scope}/{name}") in history}
    return {scope: (steps, factor * values) for scope, (steps, values) in logged.items()}


def learning_panels(history: History, scores: Scales, best_epoch: int | None) -> list[CurvePanel]:
    """The loss and each of `scores`, by name, as far as `history` has them."""
    panels = [CurvePanel("Loss", lines_of(history, "loss"), marked=best_epoch)]
    for name, scale in scores.items():
        title = scale.title[:1].upper() + scale.title[1:] + (" (%)" if scale.percent else "")
        lines = lines_of(history, name, 100 if scale.percent else 1)
        panels.append(CurvePanel(title, lines, marked=best_epoch))
    return [panel for panel in panels if panel.lines]


def measure_panels(
    history: History, floors: Mapping[str, float], best_epoch: int | None
) -> list[CurvePanel]:
    """The four measures. `floors` has J_M's noise floor for each scope."""
    return [
        CurvePanel(title, lines_of(history, name), floors if name == "jaccard" else {}, best_epoch)
        for name, title in TITLES.items()
    ]


def draw_curves(
    history: History,
    path: Path,
    floors: Mapping[str, float],
    best_epoch: int | None = None,
    title: str = "",
    score: Scales | None = None,
) -> None:
    """Save `curves_figure` as a PNG file."""
    figure = curves_figure(history, floors, best_epoch, title, score)
    figure.savefig(path, pil_kwargs={"compress_level": 3})  # a single run waits for this


def curves_figure(
    history: History,
    floors: Mapping[str, float],
    best_epoch: int | None = None,
    title: str = "",
    score: Scales | None = None,
) -> Figure:
    """The four measures, and on their left the loss and the score if `history` has them.

    Args:
        history: (steps, values) under "<scope>/<metric>".
        floors: J_M's noise floor for each scope.
        best_epoch: The epoch that was kept.
        title: Drawn as it is.
        score: The name of the one score to draw, with its scale.
    """
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    learning = learning_panels(history, score or {}, best_epoch)
    columns = 3 if learning else 2
    figure = Figure(figsize=(12 if learning else 9, 6.2), dpi=110)
    # Fixed margins: a layout engine would draw the figure twice.
    grid = figure.add_gridspec(
        2, columns, left=0.07, right=0.98, top=0.89, bottom=0.14, hspace=0.25, wspace=0.22
    )
    places = [grid[:, 0]] if len(learning) == 1 else [grid[row, 0] for row in range(len(learning))]
    places += [grid[row, column] for row in (0, 1) for column in (-2, -1)]
    panels, first = [*learning, *measure_panels(history, floors, best_epoch)], None
    for panel, place in zip(panels, places, strict=True):
        axes = figure.add_subplot(place, sharex=first)
        first = first or axes
        panel.draw(axes)
        if place.is_last_row():
            axes.set_xlabel("Epoch")
        else:
            axes.tick_params(labelbottom=False)
    scopes = [scope for scope in COLOURS if any(scope in panel.lines for panel in panels)]
    keys = [Line2D([], [], color=COLOURS[scope], label=scope) for scope in scopes]
    keys.append(Line2D([], [], color=GREY, marker="o", linestyle="", label="G itself"))
    if any(np.isfinite(floors.get(scope, np.nan)) for scope in scopes):
        keys.append(Line2D([], [], color=GREY, linestyle=":", label="noise floor of Jₘ"))
    if best_epoch is not None:
        keys.append(Line2D([], [], color=GREY, linewidth=0.8, linestyle="--", label="epoch kept"))
    figure.legend(handles=keys, loc="lower center", ncols=len(keys), frameon=False)
    figure.suptitle(title, parse_math=False)
    return figure
