"""Communities through time: G^e(t) as a multilayer network (Mucha et al., 2010), by leidenalg."""

from collections.abc import Sequence
from math import inf

import igraph
import leidenalg
import numpy as np

from gnnsna.errors import require
from gnnsna.graph import Graph

COUPLING = 0.25  # between a node and itself in the next layer, where the mean edge weighs 1
# leidenalg gives every layer a copy of every layer's nodes, so its cost is quadratic in them.
LAYERS_AT_ONCE = 4
MAX_LAYER_SIZE = 2_000_000  # nodes and edges
MAX_TOTAL_SIZE = 20_000_000


def check_temporal(graph: Graph, layers: int, coupling: float | None) -> None:
    """Refuse a bad `coupling`, or more `layers` of this simple graph than can be handled."""
    size = graph.num_nodes + graph.num_arcs
    require(
        coupling is None or 0 < coupling < inf, f"coupling={coupling}: use a finite number above 0."
    )
    require(
        size <= MAX_LAYER_SIZE,
        f"Communities through time take at most {MAX_LAYER_SIZE:,} nodes and edges, and this "
        f"graph has {size:,}; use a subgraph.",
    )
    require(
        size * layers <= MAX_TOTAL_SIZE,
        f"Communities through time take at most {MAX_TOTAL_SIZE // size:,} epochs of this graph, "
        f"not {layers:,}; use fewer epochs.",
    )


def temporal_communities(
    graph: Graph, layers: Sequence[np.ndarray], coupling: float | None = None, seed: int = 0
) -> np.ndarray:
    """[T, N] from a simple graph and T weightings [E]. An id means one community in all layers.

    Each window of layers is optimised jointly, coupled to the settled layer before it.
    Ids run from the community with the most members, summed over the layers, to the least.
    """
    check_temporal(graph, len(layers), coupling)
    found = np.empty((len(layers), graph.num_nodes), np.int64)
    unused = 0
    for start in range(0, len(layers), LAYERS_AT_ONCE):
        window = layers[start : start + LAYERS_AT_ONCE]
        settled, before = np.unique(found[start - 1] if start else [], return_inverse=True)
        members = _optimise(graph, window, before, coupling or COUPLING, seed)
        names = unused + np.arange(members.max() + 1)
        unused += len(names)
        if start:
            for old, new in _heirs(before, members[0]).items():
                names[new] = settled[old]
        found[start : start + len(window)] = names[members]
    _, compact, sizes = np.unique(found, return_inverse=True, return_counts=True)
    largest_first = np.argsort(-sizes, kind="stable")
    rank = np.argsort(largest_first)
    return rank[compact].reshape(found.shape)


def _heirs(before: np.ndarray, after: np.ndarray) -> dict[int, int]:
    """Pairs communities one to one, largest overlap first. The anchors alone would not do: the
    optimiser can leave one with a splinter of its community."""
    pairs, overlaps = np.unique(np.stack([before, after], 1), axis=0, return_counts=True)
    heirs: dict[int, int] = {}
    taken = set()
    for old, new in pairs[np.argsort(-overlaps, kind="stable")].tolist():
        if old not in heirs and new not in taken:
            heirs[old] = new
            taken.add(new)
    return heirs


def _optimise(
    graph: Graph, layers: Sequence[np.ndarray], before: np.ndarray, coupling: float, seed: int
) -> np.ndarray:
    """What `leidenalg.find_partition_temporal` does, plus a fixed anchor node for each community
    of the layer `before`. Returns the communities of the layers [T, N]."""
    count, free = graph.num_nodes, graph.num_nodes * len(layers)
    total = free + before.max(initial=-1) + 1
    partitions = []
    for index, weights in enumerate(layers):
        kept = weights > 0  # not NaN either
        if kept.any():
            layer = igraph.Graph(total, (graph.arcs[:, kept] + index * count).T.tolist())
            scaled = (weights[kept] / weights.mean(dtype=np.float64)).tolist()
            partitions.append(leidenalg.RBConfigurationVertexPartition(layer, weights=scaled))
    links = [(node, node + count) for node in range(free - count)]
    links += enumerate((free + before).tolist())
    partitions.append(
        leidenalg.CPMVertexPartition(
            igraph.Graph(total, links), weights=[coupling] * len(links), resolution_parameter=0
        )
    )
    optimiser = leidenalg.Optimiser()
    optimiser.set_rng_seed(seed % 2**31)
    fixed = (np.arange(total) >= free).tolist()
    optimiser.optimise_partition_multiplex(partitions, is_membership_fixed=fixed)
    return np.array(partitions[0].membership[:free]).reshape(len(layers), count)
