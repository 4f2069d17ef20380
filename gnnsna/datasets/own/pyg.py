"""Targets from outside gnnsna: a PyG dataset, or a function that gives `Data` or a `Dataset`."""

import inspect
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from filelock import FileLock

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.own.arrays import NAMES, from_arrays
from gnnsna.errors import InputError, require
from gnnsna.support.cache import cache_folder


def usual_arguments(target: Callable[..., Any], name: str) -> dict[str, Any]:
    """PyG's `root` defaults to the cache, and its `name` to the dataset's."""
    usual = {"root": str(cache_folder("pyg") / target.__name__), "name": name}
    parameters = inspect.signature(target).parameters
    return {
        key: value
        for key, value in usual.items()
        if key in parameters and parameters[key].default is inspect.Parameter.empty
    }


def build(target: Callable[..., Any], arguments: Mapping[str, Any], directed: bool) -> Dataset:
    where = target.__name__
    try:
        with FileLock(cache_folder("pyg") / f"{where}.lock"), _seeded():
            data = target(**arguments)
    except InputError:
        raise
    except Exception as error:  # PyG checks arguments by assertion, and downloads by many means
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(
            f"{where} failed ({cause}); check dataset.name, dataset.arguments and, if it "
            "downloads, the connection."
        ) from error
    if isinstance(data, Dataset):
        return data

    import torch_geometric.data as pyg

    if isinstance(data, pyg.Dataset):
        require(len(data) == 1, f"{where} holds {len(data)} graphs; choose a dataset of one graph.")
        data = data[0]
    require(
        isinstance(data, pyg.Data),
        f"{where} gives {type(data).__name__}; it must give one PyG Data, with one kind of node.",
    )
    fields = data.to_dict() | {"num_nodes": data.num_nodes}
    arrays = {key: _as_array(fields[key]) for key in NAMES if fields.get(key) is not None}
    return from_arrays(arrays, where, directed, "auto", [key for key in fields if key not in NAMES])


def _as_array(value: Any) -> np.ndarray | sp.csr_array:
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    value = value.detach().cpu()
    if value.layout == torch.strided:
        return value.numpy()
    value = value.to_sparse_coo().coalesce()
    return sp.csr_array((value.values().numpy(), tuple(value.indices().numpy())), value.shape)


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
