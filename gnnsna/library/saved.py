"""Saved embeddings, and the graph that they belong to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.load import load_dataset
from gnnsna.errors import InputError, require
from gnnsna.experiment.store import RunRecord
from gnnsna.library.inputs import read_graph
from gnnsna.support.imports import locate

SHIPPED_LOADER = re.compile(r"gnnsna\.datasets\.(builtin|published|own\.files)\.[a-z_]+")


@dataclass(frozen=True)
class SavedEmbeddings:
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
        config = record.settings["dataset"]
        # A folder may come from anyone, so it does not get to choose code to run.
        require(
            _is_shipped(config["_target_"]),
            f"This run's dataset comes from {config['_target_']}, which only you can choose to "
            "call; add the dataset=... settings that it was trained with.",
        )
    dataset = load_dataset(config)
    require(
        dataset.digest == record.data,
        f"{dataset.name} is not the data that this run was trained on; restore its files, or add "
        f"the right dataset=... settings, or pass {path} itself to measure it on this data anyway.",
    )
    if record.settings["task"]["name"] != "link":
        return _checked(SavedEmbeddings(dataset, epochs, record.settings["split"]))
    graph = read_graph(_read_array(folder / "arcs.npy")).sized(dataset.num_nodes)
    if dataset.graph.weights is not None:  # the arcs are saved without their weights
        weights = dataset.graph.simple.undirected().adjacency()[tuple(graph.arcs)]
        graph = replace(graph, weights=weights.astype(np.float64))
    return _checked(SavedEmbeddings(replace(dataset, graph=graph), epochs, None))


def _is_shipped(target: str) -> bool:
    """Whether it is one of the package's loaders, and not something that their modules import."""
    if not SHIPPED_LOADER.fullmatch(target):
        return False
    return getattr(locate(target), "__annotations__", {}).get("return") in (Dataset, "Dataset")


def _read_array(path: Path) -> np.ndarray:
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
    array = _read_array(path)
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
