"""Problems that any sound model, task, score or term must solve."""

from dataclasses import replace

import numpy as np

from gnnsna.datasets.builtin import sbm
from gnnsna.datasets.collection import GraphCollection, collect, labelled_graphs
from gnnsna.datasets.own.targets import Targets, no_targets
from gnnsna.datasets.splits import random_splits
from gnnsna.graph import Graph

CLASSES = 7  # odd sizes throughout, so that runs of a group do not line up with vectors


def communities():
    """No edge leaves a class, and the features alone tell most nodes' class."""
    dataset = sbm(nodes=211, classes=CLASSES, degree=8, homophily=1, features=11, signal=6)
    return replace(dataset, splits=random_splits(dataset.labels))


def with_values(values):
    dataset = communities()
    names = tuple(f"value {k}" for k in range(values.shape[1]))
    nothing = np.full(dataset.num_nodes, -1)
    return replace(
        dataset, values=values[dataset.labels], value_names=names, labels=nothing, class_names=()
    )


def numbers():
    return with_values(1000 + 50 * np.arange(CLASSES, dtype=float)[:, None])


def labels():
    return with_values((np.arange(CLASSES)[:, None] >> np.arange(3) & 1).astype(float))


def molecules():
    """Small graphs, whose class shifts the features of all their nodes."""
    rng = np.random.default_rng(0)
    classes, sizes = np.arange(60) % 3, rng.integers(4, 9, 60)
    graph_of = np.repeat(np.arange(60), sizes)
    follows = np.flatnonzero(np.diff(graph_of) == 0)
    graph = Graph(len(graph_of), np.stack([follows, follows + 1])).undirected()
    features = rng.standard_normal((len(graph_of), 11)) + 4 * np.eye(11)[classes[graph_of]]
    nodes = no_targets(len(graph_of)).dataset("molecules", graph, None)
    nodes = replace(nodes, features=features.astype(np.float32))
    graphs = labelled_graphs(Targets(classes, ("a", "b", "c")))
    return collect(nodes, graph_of, graphs, "molecules").with_splits("random")


# For each file of conf/task: its dataset, and the model that the other checks use with it.
PROBLEMS = {
    "node": (communities, "gcn"),
    "link": (communities, "gcn"),
    "regression": (numbers, "gcn"),
    "multilabel": (labels, "gcn"),
    "graph": (molecules, "resgcn model.layers=2 model.hidden=9 train.batch_graphs=18"),
}


def with_other_labels(dataset, *parts):
    """The labels of these parts of split 0, shuffled."""
    if isinstance(dataset, GraphCollection):
        return replace(dataset, per_graph=with_other_labels(dataset.per_graph, *parts))
    order = np.arange(len(dataset.labels))
    for part in parts:
        held_out = getattr(dataset.split(0), part)
        order[held_out] = np.random.default_rng(0).permutation(held_out)
    values = None if dataset.values is None else dataset.values[order]
    return replace(dataset, labels=dataset.labels[order], values=values)
