"""Tables 3-4 and Figures 1-2 of the TransGNN paper."""

from collections.abc import Sequence

from gnnsna.report import entries
from gnnsna.report.cells import Cell
from gnnsna.report.document import Chart, Panel, Row, Table
from gnnsna.report.grouping import grouped
from gnnsna.report.pairing import CONTROL_VIEWS, Pairing, is_baseline
from gnnsna.report.papers.result import (
    BASELINE_COLOR,
    CONTROL_COLOR,
    METHOD_COLOR,
    METRIC_NAMES,
    PaperResult,
    Source,
    agreement_table,
    verdict_table,
    with_best_in_bold,
)
from gnnsna.report.verdicts import Contrast, judge

MODEL_NAMES = {"gcn": "GCN", "gat": "GAT", "gatv2": "GATv2", "sgc": "SGC"}
ROLES = {"baseline": BASELINE_COLOR, "TransGNN": METHOD_COLOR, "control": CONTROL_COLOR}
CONTROL = "The control is loss + trans with an empty second graph."


def _role(cell: Cell) -> str:
    if is_baseline(cell):
        return "baseline"
    return "control" if cell.settings["loss.view"] in CONTROL_VIEWS else "TransGNN"


def _model(cell: Cell) -> str:
    return MODEL_NAMES.get(cell.model, cell.model)


def _variant(cell: Cell) -> str:
    return _model(cell) if is_baseline(cell) else f"Trans{_model(cell)}"


def _by_model(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """In the paper's order."""
    groups = grouped(cells, _model)
    return {name: groups[name] for name in [*MODEL_NAMES.values(), *groups] if name in groups}


def _contrasts(cells: Sequence[Cell]) -> list[Contrast]:
    pairing = Pairing(cells)
    return [pairing.contrast(cell) for cell in cells if _role(cell) == "TransGNN"]


def models(source: Source) -> PaperResult:
    """Tables 3-4: each model with and without the transitivity graph."""
    metric = source.options["score"]
    rows: list[Row] = []
    for cells in _by_model(source.cells).values():
        variants = grouped((cell for cell in cells if _role(cell) != "control"), _variant)
        pair: list[Row] = [
            {"Model": name}
            | {cell.dataset: entries.score(cell, f"test/{metric}", "deviation") for cell in group}
            for name, group in variants.items()
        ]
        with_best_in_bold(pair, source.by_dataset)
        rows += pair
    caption = (
        f"Test {METRIC_NAMES[metric]} (%): the mean ± the standard deviation over the runs, "
        "with the higher of each pair in bold."
    )

    def labels(cell: Cell) -> Row:
        return {"Dataset": cell.dataset, "Model": _variant(cell)}

    groups = [cells for group in source.by_dataset.values() for cells in _by_model(group).values()]
    contrasts = [(labels(c.method), c) for cells in groups for c in _contrasts(cells)]
    verdicts = verdict_table(source, contrasts, metric, CONTROL)
    every = [(labels(c), c) for cells in groups for c in cells if _role(c) != "control"]
    agreements = agreement_table(source, every, metric)
    parts: list[Table | Chart] = [Table("paper", caption, rows, is_grid=True), verdicts, agreements]
    notes = []
    if "twitch_pt" in source.by_dataset:
        notes.append("Our Twitch features may not be the paper's, so its cells compare roughly.")
    if metric != "accuracy":
        return PaperResult(parts, notes)
    return PaperResult(parts, notes, verdicts.rows, verdicts.rows, agreements.rows)


def _effects(labelled: Sequence[tuple[Row, Contrast]], remark: str) -> Table:
    """Verdicts for a figure, whose values the paper does not print."""
    verdicts = judge([found for _, found in labelled], "accuracy")
    rows = [
        labels | entries.verdict_columns(verdict)
        for (labels, _), verdict in zip(labelled, verdicts, strict=True)
    ]
    caption = f"Verdicts on test accuracy (%). {remark} {entries.HOW_TO_READ}"
    return Table("verdicts_accuracy", caption, rows, "Verdicts on accuracy")


def _noise(cell: Cell) -> int:
    """The percentage of edges added; negative if removed."""
    added, removed = (cell.settings.get(f"dataset.{way}_edges", 0) for way in ("add", "remove"))
    return round(100 * (added - removed))


def noise(source: Source) -> PaperResult:
    """Figure 1. Removing and adding share an axis, since both start from the clean graph."""
    panels, labelled = [], []
    for dataset, group in source.by_dataset.items():
        for model, cells in _by_model(sorted(group, key=_noise)).items():
            by_role = grouped(cells, _role)
            lines = [
                entries.score_line(
                    role,
                    [(_noise(cell), cell) for cell in by_role.get(role, [])],
                    "test/accuracy",
                    color,
                    "" if role == "control" else "-",
                )
                for role, color in ROLES.items()
            ]
            x_label = "edges removed (-) or added (%)"
            panels.append(Panel(f"{dataset}, {model}", x_label, "test accuracy (%)", lines))
            for level, peers in grouped(cells, _noise).items():
                labels: Row = {"Dataset": dataset, "Model": model, "Edges": _change(level)}
                labelled += [(labels, found) for found in _contrasts(peers)]
    table = _effects(labelled, f"{CONTROL} It runs only on the clean graph and at the two ends.")
    caption = "Means over the seeds, with 95% intervals. All seeds share each noisy graph."
    return PaperResult([Chart("paper", caption, panels), table], verdicts=table.rows)


def _change(level: int) -> str:
    return f"{abs(level)}% {'added' if level > 0 else 'removed'}" if level else "clean"


def _terms(cell: Cell) -> list[str]:
    """Such as ["+trans", "-sim"]."""
    weights = {t: cell.settings.get(f"loss.terms.{t}_loss.weight") for t in ("trans", "sim")}
    signs = {1: "+", -1: "-"}
    return [signs.get(w, f"{w:+g} ") + term for term, w in weights.items() if w]


def ablation(source: Source) -> PaperResult:
    """Figure 2."""
    panels, labelled = [], []
    for dataset, group in source.by_dataset.items():
        for model, cells in _by_model(group).items():
            by_role = grouped(cells, _role)
            baselines, methods, controls = (by_role.get(role, []) for role in ROLES)
            methods.sort(key=lambda cell: (len(_terms(cell)), _terms(cell)))
            shown = baselines + methods + controls
            lines = [
                entries.score_line(
                    role,
                    [(x, cell) for x, cell in enumerate(shown) if _role(cell) == role],
                    "test/accuracy",
                    color,
                    "",
                )
                for role, color in ROLES.items()
            ]
            ticks = ["loss"] * len(baselines)
            ticks += ["\n".join(_terms(cell)) for cell in methods]
            ticks += ["control"] * len(controls)
            panels.append(Panel(f"{dataset}, {model}", "", "test accuracy (%)", lines, ticks))
            for cell in methods:
                labels: Row = {"Dataset": dataset, "Model": model}
                labels["Loss"] = " ".join(["loss", *_terms(cell)])
                found = Contrast(cell, next(iter(baselines), None), next(iter(controls), None))
                labelled.append((labels, found))
    table = _effects(labelled, CONTROL)
    caption = f"Means over the seeds, with 95% intervals. {CONTROL}"
    return PaperResult([Chart("paper", caption, panels), table], verdicts=table.rows)
