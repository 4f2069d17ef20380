"""Features that only name each node, such as one-hot ids, mean nothing on another graph."""

from dataclasses import replace

import numpy as np

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.encoding import KnownNodes
from gnnsna.errors import require
from gnnsna.graph import Graph


def only_names_nodes(dataset: Dataset) -> bool:
    """Whether the features are a stand-in for missing ones, or the identity matrix."""
    x = dataset.features
    is_square = x.shape[0] == x.shape[1]
    return dataset.featureless or (
        is_square and bool((x.diagonal() == 1).all()) and (x != 0).sum() == x.shape[0]
    )


def known_nodes_of(dataset: Dataset) -> KnownNodes:
    """What `on_known_nodes` recognises this graph by."""
    return KnownNodes(Graph(dataset.num_nodes, dataset.graph.arcs).merged().digest, _ids(dataset))


def on_known_nodes(dataset: Dataset, known: KnownNodes) -> Dataset:
    """`dataset` with each id given the row of features that it had, or an `InputError`."""
    place = {name: index for index, name in enumerate(known.ids)}
    order = np.array([place.get(name, -1) for name in _ids(dataset)])
    problem = (
        "The model was trained on features that only name each node (one-hot ids or random "
        f"numbers), so it cannot be applied to {dataset.name}, which has other {{}}; train with "
        "node features, or with dataset.structure=true."
    )
    require(len(order) == len(place) and order.min() >= 0, problem.replace("{}", "nodes"))
    renumbered = Graph(len(order), order[dataset.graph.arcs]).merged()
    require(renumbered.digest == known.graph, problem.replace("{}", "edges"))
    if np.array_equal(order, np.arange(len(order))) or not only_names_nodes(dataset):
        return dataset
    return replace(dataset, features=dataset.features[order])


def _ids(dataset: Dataset) -> list[str]:
    if dataset.node_ids is None:
        return list(map(str, range(dataset.num_nodes)))
    return list(map(str, dataset.node_ids.tolist()))
