"""The larger files of a run folder, which a sweep keeps only on request."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.experiment.results_csv import as_text
from gnnsna.tasks.link import LinkPrediction
from gnnsna.tasks.node import NodeClassification
from gnnsna.training.checkpoint import to_bytes
from gnnsna.training.problem import Problem
from gnnsna.training.results import RunResult


def write_artifacts(folder: Path, title: str, problem: Problem, result: RunResult) -> None:
    kept, task = result.kept, problem.task
    (folder / "weights.safetensors").write_bytes(to_bytes(kept.weights))
    if result.embeddings_by_epoch is not None:
        np.save(folder / "embeddings_by_epoch.npy", result.embeddings_by_epoch)
    if isinstance(task, LinkPrediction):
        np.save(folder / "arcs.npy", task.graph.arcs)
    outputs = kept.output.logits[0].numpy(force=True)
    np.save(folder / "outputs.npy", outputs)
    np.save(folder / "embeddings.npy", kept.output.embeddings[0].numpy(force=True))
    _write_nodes(folder / "nodes.csv", problem, outputs)
    if problem.measures.scopes:
        from gnnsna.figures.curves import draw_curves  # matplotlib is slow to import

        floors = {scope: problem.jaccard_floor(scope) for scope in problem.measures.scopes}
        draw_curves(result.history, folder / "curves.png", floors, result.best_epoch, title)


def _write_nodes(path: Path, problem: Problem, outputs: np.ndarray) -> None:
    """A row for each row of the embeddings, with the user's ids and labels."""
    dataset, task = problem.dataset, problem.task
    ids = problem.everyone if dataset.node_ids is None else dataset.node_ids
    columns: dict[str, Any] = {"id": map(as_text, ids.tolist())}
    if isinstance(task, NodeClassification):
        names = np.array([*map(as_text, dataset.class_names), ""], object)  # -1 is unlabelled
        parts = np.full(dataset.num_nodes, "", object)
        for part, nodes in task.parts.items():
            parts[nodes] = part
        labels = {"label": names[dataset.labels], "predicted": names[task.predict(outputs)]}
        columns |= {"split": parts, **labels}
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
