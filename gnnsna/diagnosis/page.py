"""A run's diagnosis as one page, which needs no other file and runs no script."""

import math
from dataclasses import dataclass
from importlib.resources import files

import jinja2
import numpy as np
from scipy.stats import binomtest

from gnnsna.diagnosis.breakdowns import Breakdown
from gnnsna.diagnosis.examination import Examination
from gnnsna.diagnosis.finding import Finding
from gnnsna.diagnosis.findings import opening_of
from gnnsna.diagnosis.layers import Layers
from gnnsna.diagnosis.pictures import pictures_of
from gnnsna.diagnosis.targets import JudgedTargets, short
from gnnsna.experiment.store import flatten
from gnnsna.figures.curves import learning_panels, lines_of, measure_panels
from gnnsna.figures.graphs import WEAKENED, WHOLE
from gnnsna.figures.panels import COLOURS, TITLES, CurvePanel
from gnnsna.report.formats import stylesheet
from gnnsna.report.words import describe_settings
from gnnsna.scores.base import Predicts

SMOOTHING_TITLES = {
    "effective_rank": "Effective rank",
    "dirichlet_energy": "Dirichlet energy",
    "mean_average_distance": "Distance to neighbours",
    "pair_distance": "Distance to any node",
}
LAYER_TITLES = SMOOTHING_TITLES | TITLES
EXAMPLES = 3  # ids in a row of a table
MOST_OPTIONAL = 12  # panels of optional measures
LONGEST_TEXT = 120  # characters of one name of the user's, so that the page stays small


@dataclass(frozen=True)
class ErrorRow:
    """One group's row. `bar`, `low` and `high` are shares of the table's longest bar."""

    name: str
    count: int
    error: str
    bar: float
    low: float
    high: float
    about: str
    worst: list[str]


def page_of(run: Examination, findings: list[Finding]) -> str:
    """The HTML of analysis.html."""
    record, targets = run.record, run.targets
    curves = _curve_panels(run)
    source = (files("gnnsna.diagnosis") / "data" / "page.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "number": lambda value: short(value) if math.isfinite(value) else "undefined",
        "cut": lambda text: text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…",
    }
    return environment.from_string(source).render(
        stylesheet=stylesheet(),
        run=run,
        record=record,
        opening=opening_of(run, findings),
        findings=findings,
        curves=curves,
        scopes={s: colour for s, colour in COLOURS.items() if any(s in p.lines for p in curves)},
        has_measures=any(TITLES["modularity"] == panel.title for panel in curves),
        layer_panels=_layer_panels(run.layers, run.scope.jaccard_floor()),
        layer_titles=LAYER_TITLES,
        tables=[(each, error_rows(each, targets)) for each in run.breakdowns] if targets else [],
        error_is=_what_the_error_is(targets) if targets else "",
        pictures=pictures_of(run),
        edge_colours=(WHOLE, WEAKENED),
        settings={
            group: describe_settings(flatten(record.settings[group], f"{group}."))
            for group in ("model", "train", "loss", "task")
        },
    )


def error_rows(breakdown: Breakdown, targets: JudgedTargets) -> list[ErrorRow]:
    """A row for each group, with Wilson's 95% interval where an answer is right or wrong."""
    means = [float(errors.mean()) for errors in breakdown.errors_by_group]
    longest = (max(means, default=0) or 1) if targets.predicts is Predicts.NUMBERS else 1
    rows = []
    for group, errors, mean in zip(breakdown.groups, breakdown.errors_by_group, means, strict=True):
        low = high = bar = mean / longest
        if targets.are_classes:
            low, high = binomtest(int(errors.sum()), len(errors)).proportion_ci(method="wilson")
        worst = np.argsort(-errors, kind="stable")[:EXAMPLES]
        ids = [str(name) for name in targets.ids[group.members[worst[errors[worst] > 0]]]]
        error = targets.show_error(mean)
        rows.append(ErrorRow(group.name, len(errors), error, bar, low, high, group.about, ids))
    return rows


def _what_the_error_is(targets: JudgedTargets) -> str:
    what = {
        Predicts.NUMBERS: "the mean absolute error, in the label's units",
        Predicts.LABELS: "the share of labels that are wrong",
    }.get(targets.predicts, "the share that is wrong, with a line for its 95% interval")
    overall = targets.show_error(targets.errors.mean())
    return f"The error is {what}. On all {len(targets.ids):,} it is {overall}."


def _curve_panels(run: Examination) -> list[CurvePanel]:
    record, history, kept = run.record, run.history, run.record.best_epoch
    floors = {scope: record.facts.get(f"{scope}/jaccard_floor", math.nan) for scope in COLOURS}
    panels = learning_panels(history, record.scales, kept)
    panels += [panel for panel in measure_panels(history, floors, kept) if panel.lines]
    # No loss or score has the scope `graph`, so the other names there are optional measures.
    names = [key.removeprefix("graph/") for key in history if key.startswith("graph/")]
    for name in [name for name in names if name not in TITLES][:MOST_OPTIONAL]:
        panels.append(
            CurvePanel(LAYER_TITLES.get(name, name), lines_of(history, name), marked=kept)
        )
    return panels


def _layer_panels(layers: Layers, jaccard_floor: float) -> list[CurvePanel]:
    if len(layers.rows) == 1:
        return []
    panels = []
    for name, title in LAYER_TITLES.items():
        steps, values = np.array(layers.numbers), layers.column(name)
        if name in layers.of_graph:
            steps, values = np.r_[0, steps], np.r_[layers.of_graph[name], values]
        floors = {"graph": jaccard_floor} if name == "jaccard" else {}
        is_size = name in SMOOTHING_TITLES
        panels.append(CurvePanel(title, {"graph": (steps, values)}, floors, is_size=is_size))
    return panels
