"""What to know about a dataset before training on it. It describes all labels, held-out or not."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from gnnsna.datasets.collection import GraphCollection
from gnnsna.datasets.dataset import UNLABELLED, Dataset, Features
from gnnsna.datasets.giveaways import giveaways
from gnnsna.datasets.noise import is_symmetric
from gnnsna.graph import Graph


@dataclass(frozen=True)
class Diagnosis:
    """The figures that `gnnsna inspect` prints."""

    nodes: int
    edges: int  # of the undirected simple graph, as are the degrees and homophily
    self_loops: int
    directed: bool
    weighted: bool
    features: int
    max_degree: int
    isolated: int
    components: int
    largest_component: int
    class_sizes: dict[str, int]
    unlabelled: int
    edge_homophily: float | None  # None where it is undefined
    adjusted_homophily: float | None
    same_features: int  # nodes that repeat an earlier node's features
    same_neighbours: int  # ... its targets, if it has 3 or more: leaves share theirs by chance
    duplicates: int  # ... its features and its targets, if it has any
    giveaways: dict[str, list[str]]  # for a feature column, the classes that it gives away


def labelled_part(dataset: Dataset) -> Dataset:
    """What has the labels and splits: the dataset or, if it has many graphs, a node for each."""
    return dataset.per_graph if isinstance(dataset, GraphCollection) else dataset


def diagnose(dataset: Dataset) -> Diagnosis:
    """Describe `dataset`, in time about linear in its edges and feature values."""
    graph, simple, labels = dataset.graph, dataset.graph.simple, dataset.labels
    degrees = np.bincount(simple.arcs.ravel(), minlength=graph.num_nodes)
    count, components = connected_components(Graph(graph.num_nodes, simple.arcs).adjacency(), False)
    part = labelled_part(dataset)
    sizes = np.bincount(part.labels[part.labels != UNLABELLED], minlength=part.num_classes)
    edge_homophily, adjusted_homophily = homophily(simple, labels)

    loops = graph.arcs[0] == graph.arcs[1]
    source, target = graph.arcs[:, ~loops]
    by_features = _feature_hashes(dataset.features)
    by_neighbours = _set_hashes(source, target, graph.num_nodes)
    targets = np.bincount(source, minlength=graph.num_nodes)
    return Diagnosis(
        nodes=graph.num_nodes,
        edges=simple.num_arcs,
        self_loops=int(loops.sum()),
        directed=not is_symmetric(graph),
        weighted=graph.weights is not None,
        features=dataset.features.shape[1],
        max_degree=int(degrees.max()),
        isolated=int((degrees == 0).sum()),
        components=count,
        largest_component=int(np.bincount(components).max()),
        class_sizes=dict(zip(part.class_names, sizes.tolist(), strict=True)),
        unlabelled=int((part.strata == UNLABELLED).sum()),
        edge_homophily=edge_homophily,
        adjusted_homophily=adjusted_homophily,
        same_features=_repeats(by_features),
        same_neighbours=_repeats(by_neighbours[targets >= 3]),
        duplicates=_repeats((3 * by_features + by_neighbours)[targets > 0]),
        giveaways=giveaways(dataset, np.flatnonzero(labels != UNLABELLED)),
    )


def homophily(simple: Graph, labels: np.ndarray) -> tuple[float | None, float | None]:
    """The share of labelled edges inside a class, and the same adjusted so that chance is 0.

    `simple` has each edge once, and `labels` [N] are its nodes' classes.
    """
    ends = labels[simple.arcs]
    ends = ends[:, (ends != UNLABELLED).all(0)]
    if not ends.size:
        return None, None
    inside = float(np.mean(ends[0] == ends[1]))
    chance = float(np.square(np.bincount(ends.ravel()) / ends.size).sum())
    return inside, (inside - chance) / (1 - chance) if chance < 1 else None


def _set_hashes(owners: np.ndarray, members: np.ndarray, size: int) -> np.ndarray:
    """A 64-bit hash of each owner's members, whatever their order."""
    from pandas.util import hash_array

    hashes = np.zeros(size, np.uint64)
    np.add.at(hashes, owners, hash_array(members + 1))  # 0 would hash to 0
    return hashes


def _feature_hashes(x: Features) -> np.ndarray:
    hashes = []
    for start in range(0, x.shape[0], 2**14):
        block = sp.coo_array(x[start : start + 2**14])
        block.eliminate_zeros()
        entries = block.col.astype(np.int64) << 32 | block.data.view(np.uint32)
        hashes.append(_set_hashes(block.row, entries, block.shape[0]))
    return np.concatenate(hashes)


def _repeats(hashes: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))
