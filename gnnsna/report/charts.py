"""A sweep's figures: scores against each swept number, and curves through training."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from gnnsna.experiment.store import Store
from gnnsna.report import entries
from gnnsna.report.cells import BOOKKEEPING, Cell
from gnnsna.report.document import Chart, Line, Panel
from gnnsna.report.grouping import fingerprint, grouped, varying_keys, without
from gnnsna.report.labels import CellLabels
from gnnsna.report.statistics import Pair
from gnnsna.report.words import counted
from gnnsna.settings import MEASURES, SCOPES, is_number
from gnnsna.training.history import History

# Tables hold every run. Curves are capped, because each needs its history read and drawn.
MOST_CHARTS, MOST_LINES, MOST_RUNS_A_LINE, MOST_PANELS = 12, 8, 20, 20
LAMBDA = "loss.weights"
LOG_AXIS_FROM = 20  # the ratio of the largest value to the least
DASHES = ("-", "--", "-.")  # a loss and its control often coincide, and both must stay visible
PART_NAMES = {"train": "training", "val": "validation", "test": "test", "graph": "whole graph"}
TITLES = {
    "modularity": "Modularity Q",
    "jaccard": "Community overlap J_M",
    "clustering": "Clustering c_M",
    "kendall_tau": "Centrality agreement τ",
}


class Charts:
    """The figures of one report. A series has one colour and one dash in all of them."""

    def __init__(self, labels: CellLabels, store: Store) -> None:
        self.labels, self.store = labels, store
        self.notes: list[str] = []
        self._places: dict[str, int] = {}  # in the palette, by series

    def of(self, cells: Sequence[Cell], judged: Sequence[Cell]) -> list[Chart]:
        """Every figure for `cells`. Of too many curves, those of `judged` cells are drawn."""
        cells = [cell for cell in cells if cell.runs]
        problems = list(grouped(cells, lambda cell: (cell.problem, cell.score)).values())
        sweeps = [(key, lines) for group in problems for key, lines in _sweeps(group)]
        groups = [part for group in problems for part in _overlays(group)]
        for kind, number in (("Sweeps", len(sweeps)), ("Curves", len(groups))):
            if number > MOST_CHARTS:
                self.notes.append(
                    f"{kind} are drawn for the first {MOST_CHARTS} of {number:,} groups; filter "
                    "the report, as with dataset=NAME, to see the others."
                )
        numbers: Counter[str] = Counter()
        against_settings = []
        for key, lines in sweeps[:MOST_CHARTS]:
            kind = "lambda" if key == LAMBDA else "sweep"
            numbers[kind] += 1
            against_settings.append(self._sweep_chart(f"{kind}_{numbers[kind]}", key, lines))
        curves = [
            self._curves_chart(f"curves_{place}", group, judged)
            for place, group in enumerate(groups[:MOST_CHARTS], 1)
        ]
        return _titled(against_settings, "Scores against the swept settings") + _titled(
            curves, "Through training"
        )

    def _styled(self, line: Line, series: str) -> Line:
        place = self._places.setdefault(series, len(self._places))
        return replace(line, color=place, style=DASHES[place % len(DASHES)])

    def _sweep_chart(self, name: str, key: str, lines: list[list[Cell]]) -> Chart:
        first, panels = lines[0][0], []
        x_label = "λ" if key == LAMBDA else key
        values = [_value(cell, key) for cells in lines for cell in cells]
        log_x = key != LAMBDA and 0 < LOG_AXIS_FROM * min(values) <= max(values)
        for part in ("val", "test"):
            drawn = []
            for cells in lines[:MOST_LINES]:
                label = self.labels.series(cells[0], along=key)
                points = [(_value(cell, key), cell) for cell in cells]
                line = entries.score_line(label, points, f"{part}/{first.score}", 0)
                drawn.append(self._styled(line, label))
            y_label = entries.titled(first.scale(first.score))
            if any(np.isfinite(line.mean).any() for line in drawn):
                title = PART_NAMES[part].capitalize()
                panels.append(Panel(title, x_label, y_label, drawn, log_x=log_x))
        caption = (
            f"{self.labels.dataset(first)}: mean scores against {x_label}, with 95% intervals. "
            "Choose by the validation panel."
        )
        return Chart(name, caption + _left_out(len(lines)), panels)

    def _curves_chart(self, name: str, cells: list[Cell], judged: Sequence[Cell]) -> Chart:
        shown = _spread_over(cells, judged)
        histories = {cell: self._histories(cell) for cell in shown}
        # A method at its one λ keeps the colour of its line against λ.
        methods = Counter(self.labels.series(cell, along=LAMBDA) for cell in shown)

        def line_of(cell: Cell, metric: str) -> Line | None:
            label, method = self.labels.series(cell), self.labels.series(cell, along=LAMBDA)
            line = entries.history_line(label, cell, histories[cell], metric, 0)
            return line and self._styled(line, method if methods[method] == 1 else label)

        logged = Counter(
            key
            for runs in histories.values()
            for history in runs.values()
            for key, (epochs, _) in history.items()
            if epochs.any()  # a run shorter than measures.every has measures at epoch 0 alone
        )
        panels = [
            Panel(title, "epoch", y_label, [line for c in shown if (line := line_of(c, metric))])
            for metric, title, y_label in islice(_metrics(logged, cells[0]), MOST_PANELS)
        ]
        models = {cell.model for cell in cells}
        subject = self.labels.dataset(cells[0]) + (f", {models.pop()}" if len(models) == 1 else "")
        runs = max(map(len, histories.values()))
        caption = f"{subject}: means over up to {counted(runs, 'run')} a line, with 95% intervals."
        if any(key.partition("/")[2] in MEASURES for key in logged):
            caption += (
                " The measures are of the graph reweighted by the embeddings, and epoch 0 is the "
                "graph itself."
            )
        return Chart(name, caption + _left_out(len(cells)), panels)

    def _histories(self, cell: Cell) -> Mapping[Pair, History]:
        runs = islice(cell.runs.items(), MOST_RUNS_A_LINE)
        return {pair: self.store.history(run.id) for pair, run in runs}


def _titled(charts: list[Chart], title: str) -> list[Chart]:
    charts = [chart for chart in charts if chart.panels]
    return [replace(chart, title=title) for chart in charts[:1]] + charts[1:]


def _value(cell: Cell, key: str) -> float:
    return cell.lam if key == LAMBDA else cell.settings[key]


def _sweeps(cells: Sequence[Cell]) -> Iterator[tuple[str, list[list[Cell]]]]:
    """Each swept number, with the lines of cells that differ in it alone."""
    by_model = grouped(cells, lambda cell: cell.model).values()
    keys = {key for group in by_model for key in varying_keys(cell.settings for cell in group)}
    for key in sorted(keys):
        numeric = [cell for cell in cells if key == LAMBDA or is_number(cell.settings.get(key))]
        lines = _lines_along(key, numeric)
        if lines:
            yield key, lines


def _lines_along(key: str, cells: Sequence[Cell]) -> list[list[Cell]]:
    groups = grouped(cells, lambda cell: fingerprint(without(cell.settings, (key, *BOOKKEEPING))))
    swept = [group for group in groups.values() if len({_value(cell, key) for cell in group}) > 1]
    return [sorted(group, key=lambda cell: _value(cell, key)) for group in swept]


def _overlays(cells: list[Cell]) -> list[list[Cell]]:
    """One problem's cells in one chart if they fit, and otherwise in one for each model."""
    return [cells] if len(cells) <= MOST_LINES else list(grouped(cells, lambda c: c.model).values())


def _spread_over(cells: list[Cell], judged: Sequence[Cell]) -> list[Cell]:
    """All `cells` if they fit; else those that were judged; of too many, an even sample."""
    if len(cells) > MOST_LINES:
        chosen = set(judged)
        compared = [cell for cell in cells if cell in chosen]
        cells = compared if len(compared) > 1 else cells
    places = np.linspace(0, len(cells) - 1, min(len(cells), MOST_LINES)).round().astype(int)
    return [cells[place] for place in places]


def _metrics(logged: Counter[str], cell: Cell) -> Iterator[tuple[str, str, str]]:
    """The history's keys to draw, each with a title and a label for its axis."""
    score = entries.titled(cell.scale(cell.score))
    for name, title in (("loss", "loss"), (cell.score, score)):
        for part in ("train", "val"):
            if f"{part}/{name}" in logged:
                yield f"{part}/{name}", f"{PART_NAMES[part].capitalize()} {title}", ""
    names = [key.partition("/")[2] for key in logged if key.partition("/")[0] in SCOPES]
    for name in dict.fromkeys([*MEASURES, *names]):
        # Each in the widest of the scopes that most runs logged.
        scope = max(SCOPES, key=lambda scope: logged[f"{scope}/{name}"])
        if logged[f"{scope}/{name}"] and name not in ("loss", "objective", *cell.scales):
            title = TITLES.get(name, name.replace("_", " ").capitalize())
            yield f"{scope}/{name}", title, PART_NAMES[scope]
    for key in logged:
        if key.startswith("lambda/"):
            yield key, f"Learned λ: {key.removeprefix('lambda/')}", ""


def _left_out(lines: int) -> str:
    return f" Not all of its {lines:,} lines are drawn." if lines > MOST_LINES else ""
