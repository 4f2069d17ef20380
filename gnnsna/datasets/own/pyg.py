"""Targets from outside gnnsna: a PyG dataset, or a function that gives `Data` or a `Dataset`."""

import inspect
import random
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.encoding import Encoding
from gnnsna.datasets.own.arrays import from_data
from gnnsna.datasets.own.many_arrays import from_graphs, is_many_graphs
from gnnsna.datasets.own.tensors import as_array
from gnnsna.errors import InputError, require
from gnnsna.graph import refuse_entry
from gnnsna.support.cache import cache_folder

OGB_PARTS = {"train": "train", "valid": "val", "val": "val", "test": "test"}


def usual_arguments(target: Callable[..., Any], name: str) -> dict[str, Any]:
    """What `target` needs and gets by default: the cache as `root`, and the dataset's `name`."""
    usual = {"root": str(_own_root(target)), "name": name}
    parameters = inspect.signature(target).parameters
    return {
        key: value
        for key, value in usual.items()
        if key in parameters and parameters[key].default is inspect.Parameter.empty
    }


def _own_root(target: Callable[..., Any]) -> Path:
    return cache_folder("pyg") / target.__name__


def build(
    target: Callable[..., Any],
    arguments: Mapping[str, Any],
    directed: bool,
    fitted: Encoding | None,
) -> Dataset:
    """The graph that `target(**arguments)` gives, through the encoding `fitted` if there is one."""
    where = target.__name__
    try:
        with FileLock(cache_folder("pyg") / f"{where}.lock"):
            data = _call(target, arguments)
            split = data.get_idx_split() if hasattr(data, "get_idx_split") else None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # PyG checks arguments by assertion, and downloads by many means
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(
            f"{where} failed ({cause}); check dataset.name, dataset.arguments and, if it "
            "downloads, the connection."
        ) from error
    if isinstance(data, Dataset):
        return data
    if is_many_graphs(data):
        masks = None if split is None else _masks(split, len(data), where)
        return from_graphs(data, where, directed, fitted, masks)

    import torch_geometric.data as pyg

    if isinstance(data, pyg.Dataset):
        require(len(data), f"{where} holds no graph; check dataset.name and dataset.arguments.")
        data = data[0]
    if split is not None and isinstance(data, pyg.Data) and "test_mask" not in data:
        data = data.to_dict() | {"num_nodes": data.num_nodes} | _masks(split, data.num_nodes, where)
    return from_data(data, where, directed, fitted)


def _masks(split: Any, num_nodes: int, where: str) -> dict[str, np.ndarray]:
    """PyG's masks [N], from the nodes' numbers that OGB's `get_idx_split` gives."""
    name = f"{where}.get_idx_split()"
    require(
        isinstance(split, Mapping) and {"train", "test"} <= set(split),
        f"{name} must give a dict with the nodes of train, valid and test.",
    )
    masks = {}
    for key in OGB_PARTS.keys() & split.keys():
        nodes = as_array(split[key])
        require(nodes.dtype.kind in "iu", f"{name}[{key!r}] must hold the numbers of nodes.")
        refuse_entry((nodes < 0) | (nodes >= num_nodes), nodes, f"{name}[{key!r}]", "is no node")
        masks[f"{OGB_PARTS[key]}_mask"] = np.bincount(nodes.ravel(), minlength=num_nodes) > 0
    return dict(sorted(masks.items()))


def _call(target: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """If it fails on a damaged file that PyG keeps in our cache, that file is made again."""
    root = _own_root(target)
    try:
        with _seeded():
            return target(**arguments)
    except Exception:
        stored = root.rglob("processed/*.pt") if arguments.get("root") == str(root) else ()
        if not (damaged := [file for file in stored if not _is_whole(file)]):
            raise
    for file in damaged:
        file.unlink()
    with _seeded():
        return target(**arguments)


def _is_whole(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:  # which is what torch.save writes
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        return False


@contextmanager
def _seeded() -> Iterator[None]:
    """A generated graph must be the same in every process, and leave the caller's draws alone."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        random.seed(0)
        np.random.seed(0)
        torch.default_generator.manual_seed(0)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
