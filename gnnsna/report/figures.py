"""Drawing a chart: as one figure for a paper, and as separate panels for a page of any width."""

import math
import textwrap
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from PIL import Image

from gnnsna.report.document import Chart, Line, Panel

# Okabe and Ito's colours, which stay distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
SVG_DASHES = {"-": "none", "--": "6 3", "-.": "8 3 2 3", ":": "2 3", "": "5 100"}
DOTS_AN_INCH = 150
# In inches. Every panel has the same box, so that the page can cut it out.
PANEL_WIDTH, PANEL_HEIGHT = 3.0, 2.3
LEFT, RIGHT, TOP, BOTTOM = 0.68, 0.12, 0.32, 0.5
LEGEND_ROW, WARNING_HEIGHT, CHARACTER = 0.2, 0.4, 0.068
TITLE_CHARACTERS = 34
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


@dataclass(frozen=True)
class Drawing:
    """A chart's files, a PNG of each of its panels, and its legend's (label, colour, dashes)."""

    png: bytes
    pdf: bytes
    panels: list[bytes]
    legend: list[tuple[str, str, str]]


def draw(chart: Chart, warning: str = "") -> Drawing:
    """Draw `chart`, with `warning` above it if there is one."""
    lines = {line.label: line for panel in chart.panels for line in _visible(panel)}
    width = chart.across * PANEL_WIDTH
    labels = [textwrap.fill(label, int((width - 0.8) / CHARACTER)) for label in lines]
    longest = max((len(part) for label in labels for part in label.splitlines()), default=0)
    legend_columns = max(1, int(width / (0.7 + CHARACTER * longest)))
    legend_rows = math.ceil(sum(label.count("\n") + 1 for label in labels) / legend_columns)
    top = WARNING_HEIGHT if warning else 0
    corners = [  # from the top left
        (place % chart.across * PANEL_WIDTH, top + place // chart.across * PANEL_HEIGHT)
        for place in range(len(chart.panels))
    ]
    height = corners[-1][1] + PANEL_HEIGHT + LEGEND_ROW * (legend_rows + 1)

    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, height), dpi=DOTS_AN_INCH)
        handles: dict[str, Artist] = {}
        for (x, y), panel in zip(corners, chart.panels, strict=True):
            left, bottom = x + LEFT, height - y - PANEL_HEIGHT + BOTTOM
            size = (PANEL_WIDTH - LEFT - RIGHT) / width, (PANEL_HEIGHT - TOP - BOTTOM) / height
            handles |= _draw_panel(figure.add_axes((left / width, bottom / height, *size)), panel)
        if handles:
            figure.legend(
                handles.values(), labels, loc="lower center", ncols=legend_columns, frameon=False
            )
        if warning:
            figure.suptitle(warning, color=PALETTE[1], wrap=True, fontsize=9, y=1 - 0.05 / height)
        canvas, pdf = FigureCanvasAgg(figure), BytesIO()
        canvas.draw()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})

    boxes = DOTS_AN_INCH * np.array([(x, y, x + PANEL_WIDTH, y + PANEL_HEIGHT) for x, y in corners])
    panels = [_png(image.crop(tuple(box))) for box in boxes.round().tolist()]
    legend = [(label, _color(line), SVG_DASHES[line.style]) for label, line in lines.items()]
    return Drawing(_png(image), pdf.getvalue(), panels, legend)


def _png(image: Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "png", dpi=(DOTS_AN_INCH, DOTS_AN_INCH))
    return file.getvalue()


def _color(line: Line) -> str:
    return PALETTE[line.color % len(PALETTE)]


def _visible(panel: Panel) -> list[Line]:
    return [line for line in panel.lines if np.isfinite(line.mean).any()]


def _draw_panel(axes: Axes, panel: Panel) -> dict[str, Artist]:
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    title = textwrap.wrap(panel.title, TITLE_CHARACTERS, max_lines=2, placeholder="...")
    axes.set_title("\n".join(title), pad=4, y=1, fontsize=7.5 if len(title) > 1 else None)
    lines = _visible(panel)
    if not lines:
        axes.text(0.5, 0.5, "no values", ha="center", va="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return {}
    axes.grid(alpha=0.25, linewidth=0.5)
    handles = {line.label: _draw_line(axes, line) for line in lines}
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.yaxis.set_major_formatter(_tick_text)
    if panel.ticks:
        axes.set_xticks(range(len(panel.ticks)), panel.ticks, fontsize=7)
        axes.set_xlim(-0.5, len(panel.ticks) - 0.5)
    elif panel.log_x:
        axes.set_xscale("log")
        values = np.unique(np.concatenate([line.x for line in lines]))
        ticks = values[:: math.ceil(len(values) / 5)]
        axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
        axes.minorticks_off()
    elif lines[0].x.dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return handles


def _tick_text(value: float, place: float) -> str:
    """Short enough for the panel's fixed margin: 250k, and not 250000."""
    return EngFormatter(sep="")(value) if abs(value) >= 1e4 else f"{value:z.4g}"


def _draw_line(axes: Axes, line: Line) -> Artist:
    color = _color(line)
    if line.style:
        axes.fill_between(line.x, line.low, line.high, color=color, alpha=0.15, linewidth=0)
    if not line.style or (
        len(line.x) <= MOST_MARKERS and np.isnan(line.low).any()
    ):  # no band shows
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
