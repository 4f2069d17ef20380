"""The tables about the graphs themselves. They load the datasets, and need no run."""

from collections.abc import Iterator

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.load import load_dataset
from gnnsna.report import entries
from gnnsna.report.cells import Cell
from gnnsna.report.document import Number, Row, Table
from gnnsna.report.papers.published import published_fact
from gnnsna.report.papers.result import PaperResult, Source
from gnnsna.report.verdicts import DIFFERS, REPRODUCED, UNPUBLISHED
from gnnsna.transitivity.simrank import similar_pairs
from gnnsna.transitivity.view import second_view

HEADINGS = {
    "nodes": "Nodes",
    "arcs": "Arcs: as stored",
    "edges": "Edges: of G",
    "features": "Features",
    "classes": "Classes",
    "train": "Train",
    "val": "Validation",
    "test": "Test",
}


def _loaded(source: Source) -> Iterator[tuple[Dataset, list[Cell]]]:
    for cells in source.by_dataset.values():
        config = cells[0].under("dataset.")
        yield load_dataset({k.removeprefix("dataset."): v for k, v in config.items()}), cells


def datasets(source: Source) -> PaperResult:
    """Table 1 of both papers."""
    rows = []
    for dataset, _ in _loaded(source):
        ours = {
            "nodes": dataset.num_nodes,
            "arcs": dataset.graph.num_arcs,
            "edges": dataset.graph.simple.num_arcs,
            "features": dataset.features.shape[1],
            "classes": dataset.num_classes,
        } | {part: len(nodes) for part, nodes in vars(dataset.split(0)).items()}
        row: Row = {"Dataset": dataset.name}
        row |= {HEADINGS[name]: entries.count(value) for name, value in ours.items()}
        theirs = {n: published_fact(source.options["paper"], dataset.name, n) for n in ours}
        if any(theirs.values()):
            unequal = [f"{n} {v:,.0f}" for n, v in theirs.items() if v and v != ours[n]]
            row["Agreement"] = DIFFERS if unequal else REPRODUCED
            row["Published, where it differs"] = ", ".join(unequal)
        rows.append(row)
    caption = "G is the undirected graph without self-loops. The last three counts are of split 0."
    return PaperResult([Table("paper", caption, rows)])


def transitivity(source: Source) -> PaperResult:
    """TransGNN's Table 2."""
    rows = []
    for dataset, cells in _loaded(source):
        thresholds = [c.settings["loss.threshold"] for c in cells if c.settings["loss.view"]]
        graph, threshold = dataset.graph, next(filter(None, thresholds), "auto")
        facts = second_view(graph, "transitivity", threshold, dataset.num_classes).facts
        threshold = facts["transitivity/threshold"]
        as_published = graph.select(graph.arcs[0] <= graph.arcs[1])
        similar = similar_pairs(as_published, threshold).edges.size
        published = published_fact(source.options["paper"], dataset.name, "transitivity_arcs")
        row: Row = {
            "Dataset": dataset.name,
            "Threshold": Number(f"{threshold:g}", threshold),
            "Published": entries.count(int(published)) if published else Number(entries.ABSENT),
            "Ours: counted that way": entries.count(similar),
            "Agreement": (REPRODUCED if similar == published else DIFFERS)
            if published
            else UNPUBLISHED,
        }
        for name, heading in (
            ("pairs", "not adjacent in G"),
            ("cut", "cut by METIS"),
            ("edges", "in G'"),
        ):
            row[f"Ours: {heading}"] = entries.count(int(facts[f"transitivity/{name}"]))
        rows.append(row)
    caption = (
        "Arcs, two for each edge. The paper counts every pair whose SimRank is above the "
        "threshold, adjacent ones included, and keeps only a directed graph's arcs with source <= "
        "target. The last three columns follow its text, on the whole graph, as our runs do."
    )
    return PaperResult([Table("paper", caption, rows)])
