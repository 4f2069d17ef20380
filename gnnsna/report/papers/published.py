"""The papers' own figures; data/README.md credits them."""

import csv
from functools import cache
from importlib.resources import files

from gnnsna.report.cells import Cell

PAPER_NAMES = {"network-analysis": "Network-analysis paper", "transgnn": "TransGNN paper"}


@cache
def _figures() -> dict[tuple[str, ...], float]:
    text = (files("gnnsna.report") / "data" / "published.csv").read_text("utf-8")
    keys = ("paper", "dataset", "model", "loss", "lam", "metric")
    return {
        tuple(row[key] for key in keys): float(row["value"])
        for row in csv.DictReader(text.splitlines())
    }


def published_fact(paper: str, dataset: str, name: str) -> float | None:
    """A count that a paper gives for a dataset, such as its "nodes"."""
    return _figures().get((paper, dataset, "", "", "", name))


def published_score(paper: str, cell: Cell, metric: str, table_loss: str = "") -> float | None:
    """`table_loss` is the loss of a table by λ, each of which has its own baseline at λ = 0."""
    loss, lam = (table_loss, str(float(cell.lam))) if table_loss else (cell.loss, "")
    if cell.settings["loss.learnable"]:
        loss += ":" + "+".join(cell.settings["loss.measures"])
    return _figures().get((paper, cell.dataset, cell.model, loss, lam, metric))
