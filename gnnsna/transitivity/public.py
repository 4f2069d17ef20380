"""SimRank and G' for a user's own `edge_index`."""

import warnings
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from gnnsna.errors import require
from gnnsna.graph import Graph, checked_arcs
from gnnsna.transitivity.definition import MAX_NEIGHBOURS, MEMORY_GB
from gnnsna.transitivity.simrank import similar_pairs
from gnnsna.transitivity.view import transitivity_view

if TYPE_CHECKING:
    from torch import Tensor


def simrank_pairs(
    edge_index: "Tensor | np.ndarray",
    num_nodes: int,
    threshold: float | str,
    *,
    max_neighbours: int = MAX_NEIGHBOURS,
    memory_gb: float = MEMORY_GB,
) -> "tuple[Tensor, Tensor]":
    """The pairs of distinct nodes whose SimRank exceeds `threshold`, adjacent ones included.

    Returns sorted pairs [2, K], in both directions, and their scores [K], on the device of
    `edge_index` [2, E]. A node is in at most `max_neighbours` pairs. Scores are sampled where
    exact ones would need more than `memory_gb`. Either limit warns when it applies.
    """
    import torch

    graph, device = _checked_graph(edge_index, num_nodes)
    similar = similar_pairs(graph, threshold, max_neighbours, memory_gb, device)
    _warn(similar.notes)
    both = Graph(graph.num_nodes, similar.edges, similar.scores).undirected()
    scores = torch.as_tensor(both.weights, dtype=torch.float32, device=device)
    return torch.as_tensor(both.arcs, device=device), scores


def transitivity_graph(
    edge_index: "Tensor | np.ndarray",
    num_nodes: int,
    threshold: float | str = "auto",
    *,
    parts: int = 1,
    max_neighbours: int = MAX_NEIGHBOURS,
    memory_gb: float = MEMORY_GB,
) -> "Tensor":
    """G' as an edge index [2, K]: the pairs of `simrank_pairs` that are not adjacent in G.

    With `parts` above 1 (the paper has classes + 1), edges between METIS's parts are dropped.
    """
    import torch

    require(isinstance(parts, Integral) and parts >= 1, f"parts={parts!r}: use 1 or more.")
    graph, device = _checked_graph(edge_index, num_nodes)
    similar = similar_pairs(graph, threshold, max_neighbours, memory_gb, device)
    view = transitivity_view(graph, similar, int(parts))
    _warn(view.notes)
    return torch.as_tensor(view.graph.arcs, device=device)


def _checked_graph(edge_index: "Tensor | np.ndarray", num_nodes: int) -> tuple[Graph, str]:
    import torch

    device = "cpu"
    if isinstance(edge_index, torch.Tensor):
        device, edge_index = str(edge_index.device), edge_index.numpy(force=True)
    arcs = np.asarray(edge_index)
    require(
        isinstance(num_nodes, Integral) and num_nodes >= 1,
        f"num_nodes={num_nodes!r}: use a whole number, 1 or more.",
    )
    arcs = checked_arcs(arcs, None)
    require(
        arcs.max(initial=0) < num_nodes,
        f"edge_index has ids outside 0 to {num_nodes - 1}; renumber them or raise num_nodes.",
    )
    return Graph(int(num_nodes), arcs), device


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)
