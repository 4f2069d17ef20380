"""Drawing a chart."""

import math
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gnnsna.report.document import Chart, Line, Panel

# Okabe and Ito's colours, which stay distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
PANEL_INCHES = (3.0, 2.4)
MOST_MARKERS = 15
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "text.parse_math": False,  # a $ in a user's name is a $
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
}


def draw(chart: Chart, warning: str = "") -> dict[str, bytes]:
    """The chart's files, by suffix."""
    columns = min(chart.columns, len(chart.panels))
    rows = math.ceil(len(chart.panels) / columns)
    size = (max(columns, 2) * PANEL_INCHES[0], rows * PANEL_INCHES[1] + 0.6)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=size, layout="constrained")
        legend: dict[str, Artist] = {}
        for place, panel in enumerate(chart.panels, 1):
            legend |= draw_panel(figure.add_subplot(rows, columns, place), panel)
        if legend:
            longest = max(map(len, legend))
            figure.legend(
                legend.values(),
                legend.keys(),
                loc="outside lower center",
                ncols=max(1, int(size[0] / (0.6 + 0.07 * longest))),
                frameon=False,
            )
        if warning:
            figure.suptitle(warning, color=PALETTE[1], wrap=True, fontsize=9)
        png, pdf = BytesIO(), BytesIO()
        figure.savefig(png, format="png", dpi=130)
        figure.set_layout_engine("none")  # keep the layout: it is half the cost
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def draw_panel(axes: Axes, panel: Panel) -> dict[str, Artist]:
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
    lines = [line for line in panel.lines if np.isfinite(line.mean).any()]
    if not lines:
        axes.text(0.5, 0.5, "no values", ha="center", va="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return {}
    axes.grid(alpha=0.25, linewidth=0.5)
    handles = {line.label: draw_line(axes, line) for line in lines}
    if panel.ticks:
        axes.set_xticks(range(len(panel.ticks)), panel.ticks, fontsize=7)
        axes.set_xlim(-0.5, len(panel.ticks) - 0.5)
    elif lines[0].x.dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return handles


def draw_line(axes: Axes, line: Line) -> Artist:
    color = PALETTE[line.color % len(PALETTE)]
    if line.style:
        axes.fill_between(line.x, line.low, line.high, color=color, alpha=0.15, linewidth=0)
    else:
        axes.vlines(line.x, line.low, line.high, color=color, linewidth=1.2)
    marker = "o" if len(line.x) <= MOST_MARKERS and line.style != ":" else ""
    return axes.plot(
        line.x,
        line.mean,
        color=color,
        linestyle=line.style,
        linewidth=1.3,
        marker=marker,
        markersize=3 if line.style else 4.5,
    )[0]
