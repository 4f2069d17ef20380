"""The report on any set of runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from gnnsna.experiment.store import Store, flatten
from gnnsna.report import entries, pairing
from gnnsna.report.cells import Cell, caveats, describe_settings, grouped, loss_label, varying_keys
from gnnsna.report.document import Chart, Entry, Line, Panel, Report, Table
from gnnsna.report.entries import METRIC_NAMES
from gnnsna.report.verdicts import Contrast, judge
from gnnsna.settings import MEASURES, SCOPES, MeasureSettings

# Tables hold every run. Curves are capped, because each needs its history read and drawn.
MOST_CHARTS, MOST_LINES, MOST_RUNS_A_LINE = 12, 8, 20
METRICS = {
    "accuracy": ("accuracy", "precision", "recall", "weighted_f1"),
    "auc": ("auc", "average_precision"),
}
NAMED_ELSEWHERE = ("loss.name", "loss.weights", "loss.view", "loss.measures", "loss.gradient")
USUAL_MEASURES = list(flatten({"measures": vars(MeasureSettings())}).items())  # left unsaid


class Labels:
    """Names cells by dataset, model and loss, and by the other settings that vary among them."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        def varying(prefixes: tuple[str, ...], *within: str) -> list[str]:
            groups = grouped(cells, lambda cell: tuple(cell.settings[key] for key in within))
            keys = varying_keys([cell.settings for cell in group] for group in groups.values())
            return [key for key in keys if key.startswith(prefixes)]

        # What merely follows from a name, such as each model's own dropout, does not vary.
        keys = varying(("dataset.",), "dataset.name") + varying(("task", "recipe", "measures."))
        keys += varying(("model.", "train."), "dataset.name", "model.name", "recipe", "task.name")
        keys += varying(("loss.",), "dataset.name", "loss.name", "loss.view")
        self.keys = [
            key
            for key in keys
            if key not in NAMED_ELSEWHERE and not key.endswith((".weight", "_loss._target_"))
        ]

    def details(self, settings: dict[str, Any]) -> str:
        chosen = {key: settings[key] for key in self.keys if key in settings}
        return describe_settings({k: v for k, v in chosen.items() if (k, v) not in USUAL_MEASURES})

    def columns(self, cell: Cell) -> dict[str, Entry]:
        names: dict[str, Entry] = {"Dataset": cell.dataset, "Model": cell.model}
        details = {"Settings": self.details(cell.settings)} if self.keys else {}
        return {**names, "Loss": loss_label(cell), **details}

    def context(self, cell: Cell) -> str:
        return f"{cell.dataset} {cell.model} {self.details(pairing.context(cell))}".strip()

    def method(self, cell: Cell, *, with_lam: bool = True) -> str:
        details = self.details(pairing.method_settings(cell))
        return f"{loss_label(cell, with_lam=with_lam)} {details}".strip()


def sweep_report(title: str, cells: Sequence[Cell], store: Store) -> Report:
    labels = Labels(cells)
    contexts = [(peers, pairing.contrasts_of(peers)) for peers in pairing.by_context(cells)]
    notes = [f"Runs: {sum(len(cell.runs) for cell in cells):,}. Cells: {len(cells):,}."]
    parts: list[Table | Chart] = []
    for metric, group in grouped(cells, lambda cell: cell.metric).items():
        contrasts = [c for _, found in contexts for c in found if c.method.metric == metric]
        verdicts = verdict_table(contrasts, metric, labels)
        effects = [row["Effect"] for row in verdicts.rows]
        notes.append(f"Verdicts on {METRIC_NAMES[metric]}: {entries.tally(effects)}.")
        parts += [verdicts, score_table(group, metric, labels)]
    if not any(contrast.baseline for _, found in contexts for contrast in found):
        notes.append(
            "A verdict needs loss=baseline and another loss, with the same other settings, "
            "and two or more splits or seeds."
        )
    for place, (peers, contrasts) in enumerate(contexts[:MOST_CHARTS], 1):
        parts.append(lambda_chart(f"lambda_{place}", peers, labels))
        parts.append(history_chart(f"curves_{place}", peers, contrasts, labels, store))
    if len(contexts) > MOST_CHARTS:
        notes.append(
            f"Curves are drawn for the first {MOST_CHARTS} of {len(contexts):,} groups of "
            "settings; name settings, such as dataset=NAME, to report on fewer."
        )
    return Report(title, parts, notes + caveats(cells))


def verdict_table(contrasts: Sequence[Contrast], metric: str, labels: Labels) -> Table:
    rows = []
    for verdict in judge(contrasts, metric):
        control = verdict.contrast.control
        rows.append(
            labels.columns(verdict.contrast.method)
            | entries.verdict_columns(verdict, metric)
            | {"Control is": loss_label(control) if control else entries.ABSENT}
        )
    name = METRIC_NAMES[metric]
    caption = f"Verdicts on test {name} (%), with λ chosen by validation {name}."
    return Table(f"verdicts_{metric}", f"{caption} {entries.HOW_TO_READ}", rows)


def score_table(cells: Sequence[Cell], metric: str, labels: Labels) -> Table:
    rows = []
    for cell in cells:
        row = labels.columns(cell) | {"Runs": entries.count(len(cell.runs))}
        row[f"Validation: {METRIC_NAMES[metric]}"] = entries.score(cell, f"val/{metric}")
        for name in METRICS[metric]:
            spread = "interval" if name == metric else ""
            row[f"Test: {METRIC_NAMES[name]}"] = entries.score(cell, f"test/{name}", spread)
        rows.append(row)
    caption = "Mean scores (%) of every cell, with a 95% interval. Choose by the validation column."
    return Table(f"scores_{metric}", caption, rows)


def lambda_chart(name: str, peers: Sequence[Cell], labels: Labels) -> Chart:
    swept = [v for v in pairing.methods_of(peers) if len({cell.lam for cell in v}) > 1]
    metric = peers[0].metric
    panels = []
    for part, title in (("val", "Validation"), ("test", "Test")):
        lines = [
            entries.score_line(
                labels.method(variants[0], with_lam=False),
                [(cell.lam, cell) for cell in variants],
                f"{part}/{metric}",
                color,
            )
            for color, variants in enumerate(swept[:MOST_LINES])
        ]
        panels.append(Panel(title, "λ", f"{METRIC_NAMES[metric]} (%)", _dashed(lines)))
    caption = f"{labels.context(peers[0])}: scores against λ, with 95% intervals."
    return Chart(name, caption + _left_out(len(swept)), panels if swept else [])


def history_chart(
    name: str, peers: Sequence[Cell], contrasts: Sequence[Contrast], labels: Labels, store: Store
) -> Chart:
    def compared() -> Iterator[Cell | None]:
        yield from [contrast.baseline for contrast in contrasts] or peers
        yield from (contrast.method for contrast in contrasts)
        yield from (contrast.control for contrast in contrasts)

    cells = [cell for cell in dict.fromkeys(compared()) if cell and cell.runs]
    histories = {
        cell: {
            pair: store.history(run.id) for pair, run in islice(cell.runs.items(), MOST_RUNS_A_LINE)
        }
        for cell in cells[:MOST_LINES]
    }
    logged = Counter(key for runs in histories.values() for run in runs.values() for key in run)
    metrics = ["train/loss", "val/loss", "train/accuracy", "val/accuracy", "val/auc"]
    for measure in MEASURES:  # each in the widest of the scopes that most runs logged
        metrics.append(max((f"{scope}/{measure}" for scope in SCOPES), key=logged.__getitem__))
    panels = []
    for metric in filter(logged.__contains__, metrics):
        lines = [
            entries.history_line(labels.method(cell), cell, runs, metric, color)
            for color, (cell, runs) in enumerate(histories.items())
        ]
        panels.append(Panel(metric, "epoch", "", _dashed(lines)))
    caption = (
        f"{labels.context(peers[0])}: means while training, with 95% intervals, "
        f"from up to {MOST_RUNS_A_LINE} runs a line."
    )
    return Chart(name, caption + _left_out(len(cells)), panels)


def _dashed(lines: Sequence[Line | None]) -> list[Line]:
    """A loss and its control often coincide; with different dashes both stay visible."""
    return [replace(line, style=("-", "--", "-.")[line.color % 3]) for line in lines if line]


def _left_out(lines: int) -> str:
    return f" The first {MOST_LINES} of {lines} lines are drawn." if lines > MOST_LINES else ""
