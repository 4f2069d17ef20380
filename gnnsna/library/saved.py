"""Saved embeddings, and the graph that they belong to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.load import load_dataset
from gnnsna.datasets.loader import Loader
from gnnsna.errors import InputError, require
from gnnsna.experiment.store import RunRecord
from gnnsna.graph import Graph
from gnnsna.library.inputs import read_graph
from gnnsna.library.trust import is_shipped


@dataclass(frozen=True)
class SavedEmbeddings:
    """Embeddings of one or more epochs, with the dataset whose nodes their rows are."""

    dataset: Dataset
    embeddings: dict[int, np.ndarray]  # [N, D] by epoch, mapped from disk and not yet read
    split: int | None  # whose train and val nodes are scopes too


def from_files(
    paths: Sequence[Path], config: Mapping[str, Any], split: int | None
) -> SavedEmbeddings:
    """The epochs of the files, in turn, are 1, 2, ..."""
    epochs = [epoch for path in paths for epoch in _read_epochs(path)]
    return _checked(SavedEmbeddings(load_dataset(config), dict(enumerate(epochs, 1)), split))


def from_run(folder: Path, record: RunRecord, config: Mapping[str, Any] | None) -> SavedEmbeddings:
    """`config` replaces the run's own dataset settings, as when its files have moved."""
    every, best = folder / "embeddings_by_epoch.npy", folder / "embeddings.npy"
    require(
        every.exists() or best.exists(),
        f"{folder} has no embeddings; repeat the run with keep=best, or keep=epochs for all.",
    )
    first, path = (1, every) if every.exists() else (record.best_epoch, best)
    epochs = dict(enumerate(_read_epochs(path), first))
    if config is None:
        target = record.settings["dataset"]["_target_"]
        require(
            is_shipped(target, Loader),
            f"This run's dataset comes from {target}, which only you can choose to "
            "call; add the dataset=... settings that it was trained with.",
        )
    remedy = (
        "restore its files, or add the right dataset=... settings, or pass "
        f"{path} itself to measure it on this data anyway"
    )
    configs = own_settings(record) if config is None else [config]
    _, dataset = training_data(record, configs, remedy)
    if (graph := without_held_out_edges(folder, dataset)) is not None:
        return _checked(SavedEmbeddings(replace(dataset, graph=graph), epochs, None))
    split = record.settings["split"] if dataset.splits else None  # many graphs have none of nodes
    return _checked(SavedEmbeddings(dataset, epochs, split))


def own_settings(record: RunRecord) -> list[dict[str, Any]]:
    """Where a run's data may be: from the working folder, or where its files lay in training."""
    relative = record.settings["dataset"]
    absolute = relative | record.files
    return [relative] if absolute == relative else [relative, absolute]


def training_data(
    record: RunRecord, configs: Sequence[Mapping[str, Any]], remedy: str
) -> tuple[Mapping[str, Any], Dataset]:
    """The first of `configs` that names the data that the run was trained on, and that data.

    The caller must trust their targets. `remedy` ends the refusal if none does.
    """
    problems = []
    for config in configs:
        try:
            dataset = load_dataset(config)
        except InputError as error:
            problems.append(str(error))
            continue
        if dataset.digest == record.data:
            return config, dataset
        problem = f"{dataset.name} is not the data that this run was trained on; {remedy}."
        problems.insert(0, problem)
    raise InputError(problems[0])


def without_held_out_edges(folder: Path, dataset: Dataset) -> Graph | None:
    """The part of its dataset's graph that a run was trained on, or None if it saw every edge."""
    if not (folder / "arcs.npy").exists():
        return None
    graph = read_graph(read_array(folder / "arcs.npy")).sized(dataset.num_nodes)
    if dataset.graph.weights is None:
        return graph
    weights = dataset.graph.simple.undirected().adjacency()[tuple(graph.arcs)]  # not in the file
    return replace(graph, weights=weights.astype(np.float64))


def read_array(path: Path) -> np.ndarray:
    """A .npy file of numbers, mapped from disk. It never runs a pickle."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except (ValueError, EOFError) as error:
        raise InputError(
            f"{path} is not a whole .npy file of numbers; save the embeddings with "
            "numpy.save(path, z.numpy(force=True))."
        ) from error


def _read_epochs(path: Path) -> list[np.ndarray]:
    array = read_array(path)
    require(
        array.ndim in (2, 3) and array.size and array.dtype.kind in "biuf",
        f"{path} is {array.dtype} of shape {list(array.shape)}; save numbers of shape "
        "[nodes, dimensions] or [epochs, nodes, dimensions].",
    )
    return list(array) if array.ndim == 3 else [array]


def _checked(saved: SavedEmbeddings) -> SavedEmbeddings:
    dataset = saved.dataset
    for epoch, embeddings in saved.embeddings.items():
        require(
            len(embeddings) == dataset.num_nodes,
            f"The embeddings of epoch {epoch} have {len(embeddings):,} rows but {dataset.name} has "
            f"{dataset.num_nodes:,} nodes; save a row for each node, in the dataset's order.",
        )
    return saved
