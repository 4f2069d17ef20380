"""The tables, figures and GraphML files that `gnnsna analyze` writes."""

import csv
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.errors import require
from gnnsna.library.graphml import write_graphml
from gnnsna.library.inputs import OPTIONS, read_embeddings
from gnnsna.library.saved import SavedEmbeddings
from gnnsna.library.tracker import Tracker
from gnnsna.measures.centrality import degree
from gnnsna.settings import MeasureSettings
from gnnsna.support.spreadsheet import as_text


class Analysis:
    """Measures every epoch when made. Each `write_` method returns the paths that it wrote.

    Args:
        saved: The embeddings, with their dataset.
        settings: How to measure them.
        keep_graphs: Whether to keep each epoch's edge weights, which `write_flow` needs.
    """

    def __init__(
        self, saved: SavedEmbeddings, settings: MeasureSettings, keep_graphs: bool
    ) -> None:
        self.saved, dataset = saved, saved.dataset
        self.ids = np.arange(dataset.num_nodes) if dataset.node_ids is None else dataset.node_ids
        parts: dict[str, Any] = {}
        if saved.split is not None:
            split = dataset.split(saved.split)
            parts = {"train": split.train, "val": split.val, "labels": dataset.labels}
        require(
            parts or "class_weights" not in settings.extra,
            "class_weights needs training labels; add --split 0, or leave it out.",
        )
        options = {name: getattr(settings, name) for name in OPTIONS}
        self.tracker = Tracker(dataset.graph, keep_graphs=keep_graphs, **parts, **options)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # kept as notes
            for epoch, embeddings in saved.embeddings.items():
                self.tracker.update(embeddings, epoch)
        self.temporal: dict[int, np.ndarray] = {}

    def write_measures(self, folder: Path) -> list[Path]:
        """A row for each epoch, and for several epochs their figure."""
        history = self.tracker.history
        names = list(dict.fromkeys(name for row in history.values() for name in row))
        columns = {name: [row.get(name, "") for row in history.values()] for name in names}
        paths = [write_table(folder / "measures.csv", {"epoch": history, **columns})]
        if len(self.saved.embeddings) > 1:
            paths.append(folder / "measures.png")
            self.tracker.plot(paths[-1], self.saved.dataset.name)
        return paths

    def write_flow(self, folder: Path, coupling: float | None) -> list[Path]:
        """Each node's community at each epoch, and the figure of their flow."""
        flow = self.tracker.flow(coupling)
        self.temporal = dict(zip(flow.epochs, flow.communities, strict=True))
        columns = {f"epoch_{epoch}": values.tolist() for epoch, values in self.temporal.items()}
        table = write_table(folder / "communities.csv", {"id": self.ids.tolist(), **columns})
        flow.plot(folder / "flow.png", f"Flow between communities: {self.saved.dataset.name}")
        return [table, folder / "flow.png"]

    def write_epoch(self, folder: Path, epoch: int, graphml: bool) -> list[Path]:
        """A row for each node of that epoch's G^e and, on request, the graph itself."""
        dataset, scope = self.saved.dataset, self.tracker.scopes["graph"]
        snapshot = next(scope.snapshots(read_embeddings(self.saved.embeddings[epoch])[None], None))
        graph, attributes = scope.structure.graph, {}
        if dataset.class_names:
            attributes["class"] = np.array([*dataset.class_names, ""], object)[dataset.labels]
        attributes |= {
            "reference_community": scope.structure.itself.communities,
            "community": snapshot.communities,
            "reference_strength": degree(graph, graph.weights_or_ones),
            "strength": degree(graph, np.nan_to_num(snapshot.weights)),
        }
        if self.temporal:
            attributes["temporal_community"] = self.temporal[epoch]
        columns = {name: values.tolist() for name, values in {"id": self.ids, **attributes}.items()}
        paths = [write_table(folder / f"epoch_{epoch}.csv", columns)]
        if graphml:
            paths.append(folder / f"epoch_{epoch}.graphml")
            write_graphml(paths[-1], columns["id"], graph.arcs, snapshot.weights, attributes)
        return paths

    def summary(self, epoch: int) -> str:
        """Each scope's measures in G and at one epoch."""
        history = self.tracker.history
        rows: list[Sequence[str]] = [("", "G itself", f"epoch {epoch}", "")]
        floors = {f"{scope}/jaccard": v for scope, v in self.tracker.jaccard_floors.items()}
        for name, value in history[epoch].items():
            before = f"{history[0][name]:.4f}" if name in history[0] else ""
            floor = f"noise floor {floors[name]:.2f}" if name in floors else ""
            rows.append((name, before, f"{value:.4f}", floor))
        width = max(len(row[0]) for row in rows)
        lines = [f"{a:<{width}}  {b:>9}  {c:>10}  {d}".rstrip() for a, b, c, d in rows]
        return "\n".join([*lines, *self.tracker.notes])


def write_table(path: Path, columns: Mapping[str, Iterable[Any]]) -> Path:
    """Write `columns` under their names as a CSV file that is safe in a spreadsheet."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, columns))
        writer.writerows(zip(*(map(as_text, values) for values in columns.values()), strict=True))
    return path
