"""A dataset of many graphs, each with a label of its own."""

import re
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from gnnsna.datasets.dataset import UNLABELLED, Dataset, Split
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.targets import Targets
from gnnsna.datasets.splits import choose_splits
from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.support.cache import digest
from gnnsna.support.randomness import derive_seed

FOLDS = 10
GRAPH_WORDS = {
    r",? or use task=link": "",
    r"task=node\b": "task.target=classes",
    r"task=regression\b": "task.target=numbers",
    r"task=multilabel\b": "task.target=labels",
    r"(\d|labelled|label|validation) nodes\b(?!\.\w)": r"\1 graphs",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphCollection(Dataset):
    """G graphs side by side, as one graph with no edge between them and no label on its nodes.

    Args:
        starts: Graph g has the nodes from starts[g] up to starts[g + 1]; [G + 1].
        per_graph: A dataset without edges, whose nodes are the graphs. It holds their ids, labels
            and splits.
        standardize: Whether a run standardises the numeric features on its training graphs.
    """

    starts: np.ndarray
    per_graph: Dataset
    standardize: bool = True

    @cached_property
    def digest(self) -> str:
        """Covers everything that a run's results depend on."""
        return digest(super().digest, self.starts, self.per_graph.digest, self.standardize)

    def with_splits(self, scheme: str) -> "GraphCollection":
        """With the splits that `split_graphs` gives."""
        return replace(self, per_graph=split_graphs(self.per_graph, scheme))


def split_graphs(per_graph: Dataset, scheme: str) -> Dataset:
    """With the splits of `dataset.split=scheme`. `auto` is the data's own, or else `folds`."""
    stored = per_graph.stored_splits | {"folds": stratified_folds(per_graph.strata)}
    graphs = replace(per_graph, stored_splits=stored)
    return replace(graphs, splits=choose_splits(graphs, scheme))


def labelled_graphs(targets: Targets, ids: np.ndarray | None = None) -> Dataset:
    """The `per_graph` of G graphs with these labels, and these `ids` [G] as text."""
    return targets.dataset("graphs", Graph(len(targets.labels), np.empty((2, 0), np.int64)), ids)


def about_graphs(message: str) -> str:
    """A line about a label, which was written for nodes, in the words of `task=graph`."""
    for pattern, words in GRAPH_WORDS.items():
        message = re.sub(pattern, words, message)
    return message


def collect(
    nodes: Dataset, graph_of: np.ndarray, per_graph: Dataset, where: str, standardize: bool = True
) -> GraphCollection:
    """Divide the unlabelled dataset `nodes` by `graph_of` [N], which numbers `per_graph`'s rows.

    Nodes are reordered so that each graph's are together. Messages call the data `where`.
    """
    sizes = np.bincount(graph_of, minlength=per_graph.num_nodes)
    if not sizes.all():
        raise InputError(
            f"Graph {_name(per_graph, sizes.argmin())} of {where} has no nodes; remove it."
        )
    of_source, of_target = graph_of[nodes.graph.arcs]
    if (joins := of_source != of_target).any():
        ends = nodes.graph.arcs[:, joins.argmax()]
        raise InputError(
            f"{where} has an edge between the nodes {_name(nodes, ends[0])} and "
            f"{_name(nodes, ends[1])}, which are in different graphs; keep each edge within one."
        )
    if nodes.featureless:  # a node's identity means nothing in another graph
        nodes = replace(nodes, features=np.ones((nodes.num_nodes, 1), np.float32))
    require_within_limit(where, nodes.num_nodes * nodes.features.shape[1], "feature values")
    if (np.diff(graph_of) < 0).any():
        order = np.argsort(graph_of, kind="stable")
        ids = order.astype(str) if nodes.node_ids is None else nodes.node_ids[order]
        graph = nodes.graph.induced(order).merged()
        nodes = replace(nodes, graph=graph, features=nodes.features[order], node_ids=ids)
    summary = f"{len(sizes):,} graphs of {sizes.min():,} to {sizes.max():,} nodes"
    why = "This dataset has a label for each graph, and none for a node; use task=graph."
    notes = (*nodes.notes, summary, *per_graph.notes)
    nodes = replace(nodes, notes=notes, why_no_classes=why, why_no_values=why)
    return GraphCollection(
        **{field.name: getattr(nodes, field.name) for field in fields(Dataset)},
        starts=np.append(0, sizes.cumsum()),
        per_graph=per_graph,
        standardize=standardize,
    )


def _name(dataset: Dataset, row: int | np.integer) -> str:
    return str(row) if dataset.node_ids is None else repr(str(dataset.node_ids[row])[:60])


def stratified_folds(strata: np.ndarray) -> tuple[Split, ...]:
    """Ten splits by `strata` [G], or none with too few labels.

    Split k tests on the k-th tenth, validates on the next, and trains on the other eight.
    """
    labelled = np.flatnonzero(strata != UNLABELLED)
    if len(labelled) < FOLDS:
        return ()
    shuffled = np.random.default_rng(derive_seed("folds")).permutation(labelled)
    fold_of = np.full(len(strata), -1)
    fold_of[shuffled[np.argsort(strata[shuffled], kind="stable")]] = (
        np.arange(len(labelled)) % FOLDS
    )
    splits = []
    for fold in range(FOLDS):
        test, val = fold_of == fold, fold_of == (fold + 1) % FOLDS
        splits.append(Split(*map(np.flatnonzero, ((fold_of >= 0) & ~test & ~val, val, test))))
    return tuple(splits)
