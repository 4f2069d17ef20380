"""The larger files of a run folder, which a sweep keeps only on request."""

import csv
from pathlib import Path

import numpy as np

from gnnsna.experiment.predictor import Predictor
from gnnsna.support.spreadsheet import as_text
from gnnsna.tasks.decoders import ids_of
from gnnsna.training.checkpoint import to_bytes
from gnnsna.training.results import RunResult
from gnnsna.training.setup import Setup


def write_artifacts(
    folder: Path, title: str, setup: Setup, result: RunResult, every_epoch: bool
) -> None:
    """The files that docs/storage.md lists for `keep=best` or `keep=epochs`."""
    kept = result.kept
    (folder / "weights.safetensors").write_bytes(to_bytes(kept.parameters))
    arrays = setup.task.arrays() | {
        "outputs.npy": kept.output.logits[0].numpy(force=True),
        "embeddings.npy": kept.output.embeddings[0].numpy(force=True),
    }
    if every_epoch and result.embeddings_by_epoch is not None:
        arrays["embeddings_by_epoch.npy"] = result.embeddings_by_epoch
    for name, array in arrays.items():
        np.save(folder / name, array)
    structure, scaling = setup.structure, setup.structure_scaling
    Predictor.fitted(setup.task, structure, scaling, kept.output.logits).write(folder)
    _write_nodes(folder / "nodes.csv", setup, result)
    if setup.measures.scopes:
        from gnnsna.figures.curves import draw_curves  # matplotlib is slow to import

        floors = {name: setup.scopes[name].jaccard_floor() for name in setup.measures.scopes}
        score = {setup.scoring.chosen.name: setup.scoring.chosen.scale}
        draw_curves(result.history, folder / "curves.png", floors, result.best_epoch, title, score)


def _write_nodes(path: Path, setup: Setup, result: RunResult) -> None:
    """A row for each row of the embeddings, with the user's ids and labels."""
    ids = ids_of(setup.dataset).tolist()
    columns = {"id": ids, **setup.task.node_columns(result.kept.output.logits)}
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, columns))
        writer.writerows(zip(*(map(as_text, cells) for cells in columns.values()), strict=True))
