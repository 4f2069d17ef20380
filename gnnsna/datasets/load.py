"""From a dataset's config to the dataset."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.noise import with_edge_noise
from gnnsna.datasets.splits import choose_splits
from gnnsna.targets import arguments_of, locate

# The keys that every dataset takes. All others go to its `_target_`.
DEFAULTS = {
    "split": "auto",
    "directed": True,
    "threshold": "auto",  # read by the loss
    "add_edges": 0.0,
    "remove_edges": 0.0,
    "noise_seed": 0,
}


def load_dataset(config: Mapping[str, Any]) -> Dataset:
    """`config` is a file of conf/dataset as a plain dict."""
    config = {**DEFAULTS, **config}
    dataset = locate(config["_target_"])(**arguments_of(config, *DEFAULTS))
    graph = dataset.graph if config["directed"] else dataset.graph.undirected()
    splits = choose_splits(dataset, config["split"])
    dataset = replace(dataset, name=config["name"], graph=graph, splits=splits)
    add, remove = config["add_edges"], config["remove_edges"]
    if add or remove:
        noisy = with_edge_noise(graph, add, remove, config["noise_seed"])
        dataset = replace(dataset, graph=noisy, clean_graph=graph)
    return dataset
