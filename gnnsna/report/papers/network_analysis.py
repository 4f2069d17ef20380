"""Tables 2-12 and Figures 1-4 of the network-analysis paper."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np

from gnnsna.report import entries
from gnnsna.report.cells import Cell
from gnnsna.report.document import Chart, Line, Number, Panel, Row, Table
from gnnsna.report.grouping import grouped
from gnnsna.report.pairing import Pairing, is_baseline
from gnnsna.report.papers.result import (
    CONTROL_COLOR,
    METHOD_COLOR,
    PUBLISHED_COLOR,
    PaperResult,
    Source,
    agreement_table,
    verdict_table,
    with_best_in_bold,
)
from gnnsna.report.statistics import Estimate, Pair
from gnnsna.report.verdicts import MISSING, best_on_validation
from gnnsna.settings import MEASURE_OF_LOSS
from gnnsna.training.history import History

METRICS = ("accuracy", "precision", "recall")
SYMBOLS = {"modularity": "Q", "jaccard": "J_M", "clustering": "c_M", "kendall_tau": "τ"}
DETECTOR_NAMES = {"louvain": "Louvain", "cnm": "Clauset-Newman-Moore"}
HYPERPARAMETERS = {
    "Epochs": "train.epochs",
    "Width": "model.hidden",
    "Dropout": "model.dropout",
    "Rate: layers": "train.lr",
    "Rate: hop weights": "train.selection_lr",
    "Decay: first layer": "train.weight_decay",
    "Decay: last layer": "train.output_weight_decay",
    "Decay: hop weights": "train.selection_weight_decay",
}
DECIMALS = entries.Notation(factor=1, decimals=3)
CONTROL = "The control is (1 - λ) L with no measure."


def hyperparameters(source: Source) -> PaperResult:
    """Table 2: the settings on each dataset."""

    def setting(cell: Cell, key: str) -> Number:
        value = cell.settings.get(key)
        if value is None:  # a special rate or decay defaults to the general one
            value = cell.settings.get("train.lr" if key.endswith("lr") else "train.weight_decay")
            value = value if key.startswith("train.") else None
        return Number(entries.ABSENT) if value is None else Number(f"{value:g}", value)

    rows: list[Row] = [
        {"Dataset": name} | {title: setting(cell, key) for title, key in HYPERPARAMETERS.items()}
        for name, (cell, *_) in source.by_dataset.items()
    ]
    note = (
        "The paper's own table was not available to us. The default settings are those of its "
        "authors' sweep notebook, which are the same for every dataset."
    )
    return PaperResult([Table("paper", "The settings of our runs.", rows)], [note])


def _paper_table(cells: Sequence[Cell], heading: str, label: Callable[[Cell], str]) -> Table:
    rows: list[Row] = [
        {heading: name}
        | {
            f"{cell.dataset}: {metric}": entries.score(cell, f"test/{metric}")
            for cell in group
            for metric in METRICS
        }
        for name, group in grouped(cells, label).items()
    ]
    table = Table("paper", "Mean test scores (%), each column's highest in bold.", rows)
    with_best_in_bold(rows, table.header)
    return table


def _lam(cell: Cell) -> str:
    return f"{cell.lam:g}"


def lambdas(source: Source) -> PaperResult:
    """Tables 3-10: one measure, and a row for each λ."""
    cells = sorted((c for c in source.cells if c.loss != "rescaled"), key=lambda cell: cell.lam)
    loss = cells[-1].loss
    swept = grouped(cells, lambda cell: cell.dataset)
    chosen = []
    for name, peers in source.by_dataset.items():
        method = best_on_validation([cell for cell in swept[name] if cell.lam] or swept[name])
        lam = _lam(method) if method.runs else entries.ABSENT
        labels: Row = {"Dataset": name, "Loss": loss, "λ": lam}
        chosen.append((labels, Pairing(peers).contrast(method)))
    remark = f"λ is chosen by mean validation accuracy, among those above 0. {CONTROL}"
    verdicts = [verdict_table(source, chosen, metric, remark, loss) for metric in METRICS]

    every: list[tuple[Row, Cell]] = [
        ({"Dataset": name, "λ": _lam(cell)}, cell) for name in swept for cell in swept[name]
    ]
    agreements = [agreement_table(source, every, metric, loss) for metric in METRICS]
    return PaperResult(
        [
            _paper_table(cells, "λ", _lam),
            *verdicts,
            *_beside_the_control(source, swept, loss),
            _best_on_test(source, swept, loss),
            *agreements,
        ],
        verdicts=verdicts[0].rows,
        headlines=verdicts[0].rows,
        agreements=agreements[0].rows,
    )


def _beside_the_control(
    source: Source, swept: dict[str, list[Cell]], loss: str
) -> tuple[Chart, Table]:
    panels, rows = [], []
    for name, cells in swept.items():
        controls = {c.lam: c for c in source.by_dataset[name] if not c.settings["loss.measures"]}
        for cell in cells:
            row: Row = {
                "Dataset": name,
                "λ": _lam(cell),
                "Validation": entries.score(cell, "val/accuracy"),
                "Test": entries.score(cell, "test/accuracy", "interval"),
                "Control": entries.score(controls.get(cell.lam), "test/accuracy", "interval"),
            }
            rows.append(row)
        shown = [cell for cell in cells if cell.lam < 1]  # λ = 1 is chance, and flattens the rest
        x = np.array([cell.lam for cell in shown])
        theirs = 100 * np.array([source.published(c, "accuracy", loss) for c in shown], dtype=float)
        control_points = [(lam, controls[lam]) for lam in x if lam in controls]
        lines = [
            entries.score_line(
                loss, list(zip(x, shown, strict=True)), "test/accuracy", METHOD_COLOR
            ),
            entries.score_line("control", control_points, "test/accuracy", CONTROL_COLOR, "--"),
            Line("published", x, theirs, theirs, theirs, PUBLISHED_COLOR, ":"),
        ]
        panels.append(Panel(name, "λ", "test accuracy (%)", lines))
    return (
        Chart(
            "lambda",
            f"Accuracy against λ below 1, with 95% intervals. {CONTROL}",
            panels,
            "At every λ",
        ),
        Table("control", "Accuracy (%) at every λ, beside the control's on test.", rows),
    )


def _best_on_test(source: Source, swept: dict[str, list[Cell]], loss: str) -> Table:
    rows = []
    for name, cells in swept.items():
        row: Row = {"Dataset": name}
        if theirs := {c: v for c in cells if (v := source.published(c, "accuracy", loss))}:
            pick = max(theirs, key=theirs.__getitem__)
            row["Published: best λ"] = _lam(pick)
            row["Published: accuracy"] = entries.percent(theirs[pick])
            row["Ours: at that λ"] = entries.score(pick, "test/accuracy")
        if ours := {c: found.mean for c in cells if (found := c.estimate("test/accuracy"))}:
            pick = max(ours, key=ours.__getitem__)
            row["Ours: best λ"] = _lam(pick)
            row["Ours: accuracy"] = entries.score(pick, "test/accuracy")
        rows.append(row)
    rows.sort(key=len, reverse=True)  # the fullest row sets the order of the columns
    caption = "The paper's best-on-test pick (%). It is optimistic, and no verdict rests on it."
    return Table("best_on_test", caption, rows)


def _terms(cell: Cell) -> str:
    symbols = [SYMBOLS[MEASURE_OF_LOSS[name]] for name in cell.settings["loss.measures"]]
    return ", ".join(["L", *symbols]) if symbols else "baseline"


def subsets(source: Source) -> PaperResult:
    """Tables 11-12: learned weights, and a row for each set of measures."""
    methods = [cell for cell in source.cells if cell.settings["loss.measures"]]
    methods.sort(key=lambda cell: list(source.by_dataset).index(cell.dataset))
    labelled: list[tuple[Row, Cell]] = [
        ({"Dataset": cell.dataset, "Loss": _terms(cell), "λ": "learned"}, cell) for cell in methods
    ]
    pairing = Pairing(source.cells)
    contrasts = [(row, pairing.contrast(cell)) for row, cell in labelled]
    remark = f"{CONTROL} Its 1 - λ is the weight with which L starts."
    verdicts = [verdict_table(source, contrasts, metric, remark) for metric in METRICS]
    baselines = [cell for cell in source.cells if is_baseline(cell)]
    return PaperResult(
        [_paper_table(baselines + methods, "Loss", _terms), _weights(source, methods), *verdicts],
        verdicts=verdicts[0].rows,
        headlines=[
            row
            for row, cell in zip(verdicts[0].rows, methods, strict=True)
            if len(cell.settings["loss.measures"]) == len(MEASURE_OF_LOSS)
        ],
        agreements=agreement_table(source, labelled, "accuracy").rows,
    )


def _weights(source: Source, methods: Sequence[Cell]) -> Table:
    symbols = {"task": "L"} | {loss: SYMBOLS[name] for loss, name in MEASURE_OF_LOSS.items()}
    rows = []
    for cell in methods:
        row: Row = {"Dataset": cell.dataset, "Loss": _terms(cell)}
        for name, symbol in symbols.items():
            if name not in ("task", *cell.settings["loss.measures"]):
                number = Number("")
            elif not cell.runs:
                number = Number(MISSING)
            else:
                number = _mean({pair: run.lambdas[name] for pair, run in cell.runs.items()}, cell)
            row[f"Weight of {symbol}"] = number
        theirs = [source.published(cell, f"lambda/{name}") for name in symbols]
        row["Published"] = ", ".join(f"{weight:.2f}" for weight in theirs if weight)
        rows.append(row)
    return Table("weights", "The learned weights at the last epoch: means over the runs.", rows)


def curves(source: Source) -> PaperResult:
    """Figures 1-4: a measure of the whole embedding graph against the epoch."""
    measure = source.options["measure"]
    metric, panels, rows = f"graph/{measure}", [], []
    for name, cells in source.by_dataset.items():
        lines = []
        for color, cell in enumerate(cells):
            detector: str = cell.settings["measures.detector"]
            label = DETECTOR_NAMES.get(detector, detector)
            row: Row = {"Dataset": name}
            if measure in ("modularity", "jaccard"):
                row["Communities"] = label
            else:
                label = "mean and 95% interval"
            histories = {pair: source.store.history(run.id) for pair, run in cell.runs.items()}
            line = entries.history_line(label, cell, histories, metric, color)
            for title, place in (("G", 0), ("First epoch", 1), ("Last epoch", -1)):
                row[title] = (
                    _point(line, place, cell, histories, metric) if line else Number(MISSING)
                )
            if line:
                lines.append(line)
            if line and measure == "jaccard":
                facts = {pair: run.facts for pair, run in cell.runs.items()}
                floors = {p: each.get("graph/jaccard_floor", math.nan) for p, each in facts.items()}
                row["Noise floor"] = floor = _mean(floors, cell)
                level = np.full(2, floor.value)
                ends = line.x[[0, -1]]
                lines.append(Line(f"{label}, noise floor", ends, level, level, level, color, ":"))
            rows.append(row | {"Runs": entries.count(len(cell.runs))})
        panels.append(Panel(name, "epoch", SYMBOLS[measure], lines))
    caption = "Means over the splits, with 95% intervals. Epoch 0 is G itself."
    if measure == "jaccard":
        caption += (
            " The noise floor is J_M between two seeds of the detector on G. "
            "In Clauset-Newman-Moore the seed only breaks ties."
        )
    note = (
        "We measure the undirected graph, and τ correlates ranks. The authors' code measures a "
        "directed graph and correlates node ids, so our curves need not match the paper's."
    )
    table = Table("ends", "The two ends of each curve.", rows)
    return PaperResult([Chart("paper", caption, panels), table], [note])


def _mean(values: Mapping[Pair, float], cell: Cell) -> Number:
    mean = fmean(values.values())
    return Number(DECIMALS.text(mean), mean, runs=entries.run_values(values, DECIMALS, cell))


def _point(
    line: Line, place: int, cell: Cell, histories: Mapping[Pair, History], metric: str
) -> Number:
    logged = {pair: history[metric] for pair, history in histories.items() if metric in history}
    values = {pair: each[steps == line.x[place]][0] for pair, (steps, each) in logged.items()}
    point = Estimate(line.mean[place], line.low[place], line.high[place], math.nan)
    return DECIMALS.number(point, entries.run_values(values, DECIMALS, cell))
