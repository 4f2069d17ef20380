"""Edge noise, for TransGNN's robustness experiment."""

import numpy as np

from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.support.randomness import derive_seed

MAX_ADDED_SHARE = 10


def with_edge_noise(graph: Graph, add: float, remove: float, seed: int) -> Graph:
    """Remove a share of the edges, and add a share drawn evenly from the pairs that had none.

    A symmetric graph stays symmetric, self-loops stay, and a new edge has the mean weight.
    """
    require(
        isinstance(remove, int | float) and 0 <= remove <= 1,
        f"dataset.remove_edges={remove}: use a share from 0 to 1.",
    )
    require(
        isinstance(add, int | float) and 0 <= add <= MAX_ADDED_SHARE,
        f"dataset.add_edges={add}: use a share from 0 to {MAX_ADDED_SHARE}.",
    )
    symmetric = is_symmetric(graph)
    source, target = graph.arcs
    edges = graph.select(source < target if symmetric else source != target).merged()
    count = edges.num_arcs

    # One order for every share, so that a larger share removes what a smaller one did.
    order = np.random.default_rng(derive_seed(seed, "remove_edges")).permutation(count)
    kept = edges.select(order[round(remove * count) :])
    rng = np.random.default_rng(derive_seed(seed, "add_edges"))
    added = _absent_arcs(edges, round(add * count), symmetric, rng)
    loops = graph.select(source == target)

    weights = None
    if graph.weights is not None:
        new = np.full(added.shape[1], edges.weights_or_ones.sum() / max(count, 1))
        weights = np.concatenate([kept.weights_or_ones, loops.weights_or_ones, new])
    noisy = Graph(graph.num_nodes, np.hstack([kept.arcs, loops.arcs, added]), weights)
    return noisy.undirected() if symmetric else noisy.merged()


def is_symmetric(graph: Graph) -> bool:
    """Whether every arc has a reverse of the same weight."""
    forward = graph.merged()
    backward = Graph(graph.num_nodes, graph.arcs[::-1], graph.weights).merged()
    return np.array_equal(forward.arcs, backward.arcs) and np.array_equal(
        forward.weights_or_ones, backward.weights_or_ones
    )


def _absent_arcs(edges: Graph, count: int, symmetric: bool, rng: np.random.Generator) -> np.ndarray:
    """Number all possible arcs in sorted order, and draw among the numbers that are free."""
    size = edges.num_nodes
    choices = size - 1 - np.arange(size) if symmetric else np.full(size, size - 1)
    starts = np.cumsum(choices) - choices
    source, target = edges.arcs
    taken = starts[source] + target - (source + 1 if symmetric else target > source)
    free = int(choices.sum()) - len(taken)
    require(
        count <= free,
        f"dataset.add_edges asks for {count} new edges, but the graph has room for {free}; "
        "use a smaller share.",
    )
    ranks = np.sort(rng.choice(free, count, replace=False, shuffle=False))
    numbers = ranks + np.searchsorted(taken - np.arange(len(taken)), ranks, side="right")
    source = np.searchsorted(starts, numbers, side="right") - 1
    offset = numbers - starts[source]
    return np.stack([source, offset + (source + 1 if symmetric else offset >= source)])
