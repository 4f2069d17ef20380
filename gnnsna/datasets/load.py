"""From a dataset's config, or from a graph in memory, to the dataset."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from gnnsna.datasets.collection import GraphCollection
from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.encoding import Encoding, MatrixEncoding
from gnnsna.datasets.known_nodes import known_nodes_of, on_known_nodes, only_names_nodes
from gnnsna.datasets.loader import Loader
from gnnsna.datasets.noise import with_edge_noise
from gnnsna.datasets.own.arrays import from_data
from gnnsna.datasets.own.features import FeatureMatrix, RawFeatures, with_features
from gnnsna.datasets.own.many_arrays import from_graphs, is_many_graphs
from gnnsna.datasets.splits import choose_splits
from gnnsna.datasets.structure import uses_structure
from gnnsna.errors import InputError, require
from gnnsna.support.imports import arguments_of, locate

# The keys that every dataset takes. All others go to its `_target_`.
DEFAULTS = {
    "split": "auto",
    "directed": None,  # as the target has it
    "threshold": "auto",  # read by the loss
    "add_edges": 0.0,
    "remove_edges": 0.0,
    "noise_seed": 0,
    "structure": "auto",  # read when the features are given to a model
    "paper": False,  # read by the defaults that follow the papers
    "arguments": None,  # for a target's own arguments that share a name with these keys
}


def load_dataset(config: Mapping[str, Any], encoding: Encoding | None = None) -> Dataset:
    """The dataset that `config`, a file of conf/dataset as a plain dict, describes.

    With the `encoding` of another dataset, nothing is fitted: the features are built as that
    dataset's were, so that a model trained there can be applied here. Labels may then be absent.
    """
    config = {**DEFAULTS, **config}
    try:
        dataset = replace(_build(config, encoding), name=config["name"])
        dataset = _with_encoding(dataset, encoding, config["structure"])
    except MemoryError as error:  # the estimates are lower bounds
        raise InputError(
            f"dataset={config['name']} does not fit in the free memory; use a smaller graph, or "
            "more memory."
        ) from error
    add, remove = config["add_edges"], config["remove_edges"]
    if add or remove:
        noisy = with_edge_noise(dataset.graph, add, remove, config["noise_seed"])
        dataset = replace(dataset, graph=noisy, clean_graph=dataset.graph)
    return dataset


def load_data(data: Any, encoding: Encoding | None = None, directed: bool = False) -> Dataset:
    """Like `load_dataset`, for PyG's `Data`, many of them, or a dict of arrays under its names.

    It needs `edge_index` [2, E]. An `encoding` of node columns takes each from the field of its
    name [N], or, if all are numbers, from the unscaled columns of `x` [N, F] in their order.
    """
    read = from_graphs if is_many_graphs(data) else from_data
    dataset = _with_splits(read(data, "the data", directed, encoding), "auto")
    return _with_encoding(dataset, encoding, DEFAULTS["structure"])


def _build(config: Mapping[str, Any], fitted: Encoding | None) -> Dataset:
    name, directed = config["_target_"], config["directed"]
    require(name, "Name a PyG dataset: dataset._target_=torch_geometric.datasets.KarateClub.")
    require(directed in (None, True, False), f"dataset.directed={directed}: use true or false.")
    target = locate(name)
    require(callable(target), f"dataset._target_={name} is no class or function; name one.")
    parameters = inspect.signature(target).parameters
    arguments = arguments_of(config, *DEFAULTS) | dict(config["arguments"] or {})
    if "directed" in parameters:
        arguments["directed"] = bool(directed)

    if isinstance(target, Loader):
        shared = {"split": config["split"], "fitted": fitted}
        arguments |= {key: value for key, value in shared.items() if key in parameters}
        _check_arguments(target, arguments, config)
        dataset = target(**arguments)
        is_split = "split" in parameters
    else:
        from gnnsna.datasets.own import pyg  # it imports torch

        arguments = pyg.usual_arguments(target, config["name"]) | arguments
        _check_arguments(target, arguments, config)
        dataset, is_split = pyg.build(target, arguments, bool(directed), fitted), False
    if directed is False and "directed" not in parameters:
        dataset = replace(dataset, graph=dataset.graph.undirected())
    return dataset if is_split else _with_splits(dataset, config["split"])


def _check_arguments(
    target: Callable[..., Any], arguments: Mapping[str, Any], config: Mapping[str, Any]
) -> None:
    signature = inspect.signature(target)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"dataset={config['name']}: {config['_target_']} {error}; "
            f"it takes {', '.join(signature.parameters)}."
        ) from error


def _with_splits(dataset: Dataset, scheme: str) -> Dataset:
    if isinstance(dataset, GraphCollection):
        return dataset.with_splits(scheme)
    return replace(dataset, splits=choose_splits(dataset, scheme))


def _with_encoding(dataset: Dataset, fitted: Encoding | None, structure: object) -> Dataset:
    """Give every dataset an encoding, and tie features that only name nodes to their graph."""
    width = dataset.features.shape[1]
    as_given = Encoding(matrix=MatrixEncoding(width), bag_of_words=dataset.bag_of_words)
    if fitted is None:
        encoding = dataset.encoding or as_given
        # Structural features take the place of such features, and suit any graph.
        is_replaced = uses_structure(dataset, structure) and structure != "with_ids"
        if only_names_nodes(dataset) and is_replaced:
            encoding = replace(encoding, matrix=None, stand_in=encoding.stand_in or "one_hot")
        elif only_names_nodes(dataset) and not isinstance(dataset, GraphCollection):
            encoding = replace(encoding, known_nodes=known_nodes_of(dataset))
        return replace(dataset, encoding=encoding)

    if fitted.known_nodes:
        dataset = on_known_nodes(dataset, fitted.known_nodes)
    if dataset.encoding is None and fitted != as_given:  # its target gave finished features
        raw = RawFeatures(matrix=FeatureMatrix(dataset.features, dataset.name))
        dataset = with_features(dataset, raw, fitted)
    return replace(dataset, encoding=fitted)
