"""A caller's graph, in any of its forms, read as a run's training data was."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.load import load_data, load_dataset
from gnnsna.datasets.own.many_arrays import is_many_graphs
from gnnsna.datasets.own.tensors import is_a
from gnnsna.errors import InputError, require
from gnnsna.library.trained_run import TrainedRun

ReadSettings: TypeAlias = Callable[[Sequence[str]], Mapping[str, Any]]
ARRAYS = ("x", "edge_index", "edge_weight")  # in the order of a PyG model's arguments


def dataset_from(
    data: Sequence[Any], run: TrainedRun, read_settings: ReadSettings | None
) -> Dataset:
    """With the features encoded as `run`'s were. `data` are the arguments of a `Trained` method."""
    if len(data) == 1 and isinstance(data[0], list | tuple) and not is_many_graphs(data[0]):
        data = data[0]
    encoding, directed = run.predictor.encoding, bool(run.settings["dataset"].get("directed"))
    if data and all(isinstance(each, str) for each in data):
        if read_settings is None:
            raise InputError("Dataset settings are for what gnnsna.load gives; pass a Dataset.")
        return load_dataset(read_settings(data), encoding)
    if len(data) in (2, 3) and all(each is None or hasattr(each, "shape") for each in data):
        return load_data(dict(zip(ARRAYS, data, strict=False)), encoding, directed)
    require(
        len(data) == 1 and _is_a_graph(data[0]),
        f"Cannot predict on {', '.join(type(each).__name__ for each in data) or 'an empty list'}; "
        "pass PyG's Data, the arrays x and edge_index, dataset settings, or nothing.",
    )
    (given,) = data
    if not isinstance(given, Dataset):
        return load_data(given, encoding, directed)
    if given.encoding is None:  # made by hand, so nothing has scaled its features
        arrays = dict(
            zip(ARRAYS, (given.features, given.graph.arcs, given.graph.weights), strict=True)
        )
        return load_data(arrays | {"node_ids": given.node_ids}, encoding, directed)
    require(
        given.encoding == encoding,
        f"The features of {given.name} were scaled by themselves, and not as in training; read "
        "it with this model's dataset(...) method.",
    )
    return given


def _is_a_graph(given: Any) -> bool:
    is_pygs = is_a(given, "torch_geometric.data", "Data") or is_many_graphs(given)
    return is_pygs or isinstance(given, Dataset | Mapping)
