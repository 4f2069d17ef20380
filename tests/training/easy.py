"""Problems that any sound model, task, score or term must solve."""

from dataclasses import replace

import numpy as np

from gnnsna.datasets.builtin import sbm
from gnnsna.datasets.splits import random_splits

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


# For each file of conf/task: its dataset, and the model that the other checks use with it.
PROBLEMS = {
    "node": (communities, "gcn"),
    "link": (communities, "gcn"),
    "regression": (numbers, "gcn"),
    "multilabel": (labels, "gcn"),
}


def with_other_labels(dataset, *parts):
    """The labels of these parts of split 0, shuffled."""
    order = np.arange(len(dataset.labels))
    for part in parts:
        held_out = getattr(dataset.split(0), part)
        order[held_out] = np.random.default_rng(0).permutation(held_out)
    values = None if dataset.values is None else dataset.values[order]
    return replace(dataset, labels=dataset.labels[order], values=values)
