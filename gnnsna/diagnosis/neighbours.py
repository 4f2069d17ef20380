"""What a target's neighbours in G are like. Only training and validation labels are read."""

import numpy as np

from gnnsna.graph import Graph
from gnnsna.scores.base import Predicts
from gnnsna.tasks.node_level import NodeLevelTask


def degrees_of(graph: Graph) -> np.ndarray:
    """The number of neighbours [N] in a graph that has each edge once."""
    return np.bincount(graph.arcs.ravel(), minlength=graph.num_nodes)


def shared_neighbours(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """The number of neighbours [P] that the nodes of each of `pairs` [2, P] have in common."""
    linked = Graph(graph.num_nodes, graph.arcs).undirected().adjacency()
    return (linked[pairs[0]] * linked[pairs[1]]).sum(1).astype(np.int64)


def known_labels(task: NodeLevelTask) -> tuple[np.ndarray, np.ndarray]:
    """The training and validation nodes [K], and their labels [K] or [K, T]."""
    nodes = np.concatenate([task.parts["train"], task.parts["val"]])
    return nodes, np.concatenate([task.truth("train"), task.truth("val")])


def agree(labels: np.ndarray, pairs: np.ndarray, kind: Predicts) -> np.ndarray:
    """Whether the two rows of `labels` [K] or [K, T] that each of `pairs` [2, P] names agree."""
    first, second = labels[pairs]
    if kind is Predicts.NUMBERS:
        return (np.abs(first - second) <= labels.std(0) / 2).all(1)
    if kind is Predicts.LABELS:  # at least half of the labels that either has
        return 2 * np.minimum(first, second).sum(1) >= np.maximum(first, second).sum(1)
    return first == second


def agreement_of_nodes(graph: Graph, task: NodeLevelTask) -> np.ndarray:
    """The share [N] of a node's labelled neighbours that agree with it, or NaN."""
    nodes, labels = known_labels(task)
    edges = graph.induced(nodes).arcs
    ends, agreeing = nodes[edges].ravel(), np.tile(agree(labels, edges, task.predicts), 2)
    counts = np.bincount(ends, minlength=graph.num_nodes)
    return np.bincount(ends, agreeing, graph.num_nodes) / np.where(counts, counts, np.nan)
