"""Datasets that need no download."""

import numpy as np
import scipy.sparse as sp

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.loader import Loader
from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.support.randomness import derive_seed


@Loader
def karate() -> Dataset:
    """Zachary's karate club, unweighted, labelled by the club that each member joined."""
    import networkx as nx

    club = nx.karate_club_graph()
    names, labels = np.unique([name for _, name in club.nodes(data="club")], return_inverse=True)
    graph = Graph(len(club), np.array(club.edges, dtype=np.int64).T).undirected()
    features = sp.eye_array(len(club), dtype=np.float32, format="csr")
    return Dataset("karate", graph, features, labels, tuple(names.tolist()))


@Loader
def sbm(
    nodes: int = 600,
    classes: int = 4,
    degree: float = 8,
    homophily: float = 0.7,
    features: int = 16,
    signal: float = 1.0,
    seed: int = 0,
) -> Dataset:
    """A stochastic block model with equal blocks, in time linear in its edges.

    `nodes * degree / 2` edges are drawn, a share `homophily` of them inside a class, and repeats
    are merged. Features are unit noise around a centre for each class, `signal` from the origin.
    """
    counts = {"nodes": nodes, "classes": classes, "features": features}
    for key, value in counts.items():
        require(type(value) is int and value > 0, f"dataset.{key}={value}: use a whole number > 0.")
    for key, amount in {"degree": degree, "homophily": homophily, "signal": signal}.items():
        require(
            isinstance(amount, int | float) and 0 <= amount < np.inf,
            f"dataset.{key}={amount}: use a finite number >= 0.",
        )
    require(
        2 <= classes <= nodes // 2,
        f"dataset.classes={classes} with dataset.nodes={nodes}: use 2 or more classes, "
        "and at least 2 nodes for each.",
    )
    require(homophily <= 1, f"dataset.homophily={homophily}: use a share from 0 to 1.")
    require(degree < nodes, f"dataset.degree={degree}: use less than dataset.nodes={nodes}.")
    require_within_limit("sbm", nodes, "nodes")
    require_within_limit("sbm", nodes * degree / 2, "edges")
    require_within_limit("sbm", nodes * features, "feature values")

    rng = np.random.default_rng(derive_seed(seed, "sbm"))
    count = round(nodes * degree / 2)
    labels = np.arange(nodes) % classes
    source = rng.integers(nodes, size=count)
    leaves = rng.random(count) >= homophily
    block = (source + leaves * rng.integers(1, classes, count)) % classes
    target = block + classes * rng.integers(np.bincount(labels)[block])
    graph = Graph(nodes, np.stack([source, target])).select(source != target).undirected()

    centres = rng.standard_normal((classes, features), dtype=np.float32)
    centres *= signal / np.linalg.norm(centres, axis=1, keepdims=True)
    x = rng.standard_normal((nodes, features), dtype=np.float32)
    x += centres[labels]
    return Dataset("sbm", graph, x, labels, tuple(map(str, range(classes))))
