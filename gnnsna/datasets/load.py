"""From a dataset's config to the dataset."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.noise import with_edge_noise
from gnnsna.datasets.splits import choose_splits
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


def load_dataset(config: Mapping[str, Any]) -> Dataset:
    """`config` is a file of conf/dataset as a plain dict."""
    config = {**DEFAULTS, **config}
    dataset = _build(config)
    dataset = replace(dataset, name=config["name"], splits=choose_splits(dataset, config["split"]))
    add, remove = config["add_edges"], config["remove_edges"]
    if add or remove:
        noisy = with_edge_noise(dataset.graph, add, remove, config["noise_seed"])
        dataset = replace(dataset, graph=noisy, clean_graph=dataset.graph)
    return dataset


def _build(config: Mapping[str, Any]) -> Dataset:
    name, directed = config["_target_"], config["directed"]
    require(name, "Name a PyG dataset: dataset._target_=torch_geometric.datasets.KarateClub.")
    require(directed in (None, True, False), f"dataset.directed={directed}: use true or false.")
    target = locate(name)
    require(callable(target), f"dataset._target_={name} is no class or function; name one.")
    signature = inspect.signature(target)
    arguments = arguments_of(config, *DEFAULTS) | dict(config["arguments"] or {})
    if "directed" in signature.parameters:
        arguments["directed"] = bool(directed)

    built_in = name.startswith("gnnsna.")
    if not built_in:
        from gnnsna.datasets.own import pyg

        arguments = pyg.usual_arguments(target, config["name"]) | arguments
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"dataset={config['name']}: {name} {error}; it takes {', '.join(signature.parameters)}."
        ) from error
    dataset = target(**arguments) if built_in else pyg.build(target, arguments, bool(directed))
    if directed is False and "directed" not in signature.parameters:
        return replace(dataset, graph=dataset.graph.undirected())
    return dataset
