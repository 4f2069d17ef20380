"""The second graph that a model runs on: G' (steps 2 and 3 of TransGNN), or a control."""

from dataclasses import dataclass

import numpy as np

from gnnsna.errors import require_choice
from gnnsna.graph import Graph
from gnnsna.settings import VIEWS
from gnnsna.support.cache import Arrays, cached_arrays
from gnnsna.support.randomness import seeded_igraph
from gnnsna.transitivity.definition import are_adjacent
from gnnsna.transitivity.simrank import Similar, cache_key, similar_pairs


@dataclass(frozen=True, eq=False)
class View:
    """A second graph, with the facts that a run records of it and notes for the user."""

    graph: Graph  # over G's node ids
    facts: dict[str, float]  # counts are of arcs, two for each edge, as in the paper's Table 2
    notes: list[str]


def second_view(
    graph: Graph, view: str, threshold: float | str, num_classes: int, device: str = "cpu"
) -> View:
    """One of `settings.VIEWS`. `empty` and `graph` need no SimRank, and have no facts."""
    require_choice("loss.view", view, VIEWS)
    if view == "graph":
        return View(graph, {}, [])
    if view == "empty":
        return View(Graph(graph.num_nodes, np.empty((2, 0), np.int64)), {}, [])
    similar = similar_pairs(graph, threshold, device=device)
    return transitivity_view(graph, similar, num_classes + 1, shuffled=view == "random")


def transitivity_view(graph: Graph, similar: Similar, parts: int, shuffled: bool = False) -> View:
    """The similar pairs that G lacks, less those that METIS cuts in making `parts` parts."""

    def compute() -> Arrays:
        new = similar.edges[:, ~are_adjacent(graph, similar.edges)]
        whole = Graph(graph.num_nodes, new).undirected()
        part = partition(whole, parts)
        kept = whole.select(part[whole.arcs[0]] == part[whole.arcs[1]])
        return {"arcs": (_rewired(kept) if shuffled else kept).arcs, "pairs": np.array(new.size)}

    stored = cached_arrays("transitivity", cache_key(similar.key, parts, shuffled), compute)
    second, pairs = Graph(graph.num_nodes, stored["arcs"]), int(stored["pairs"])
    facts = {
        "threshold": similar.threshold,
        "pairs": pairs,
        "cut": pairs - second.num_arcs,
        "edges": second.num_arcs,
    }
    notes = list(similar.notes)
    if not second.num_arcs:
        cause = (
            f"METIS cut all of them in making {parts} parts"
            if pairs
            else f"no two non-adjacent nodes have a SimRank above {similar.threshold:g}"
        )
        notes.append(f"The transitivity graph has no edges: {cause}.")
    return View(second, {f"transitivity/{k}": float(v) for k, v in facts.items()}, notes)


def partition(graph: Graph, parts: int) -> np.ndarray:
    """METIS's part [N] for each node of a symmetric graph without self-loops.

    METIS needs fewer parts than nodes; a graph too small for that stays whole.
    """
    if not graph.num_arcs or not 1 < parts < graph.num_nodes:
        return np.zeros(graph.num_nodes, np.int64)
    import pymetis

    adjacency = graph.adjacency()
    rows = pymetis.CSRAdjacency(adjacency.indptr, adjacency.indices)
    return np.asarray(pymetis.part_graph(parts, rows, options=pymetis.Options(seed=0))[1])


def _rewired(graph: Graph) -> Graph:
    """The same degrees with random partners, by swaps that keep the graph simple."""
    import igraph

    shuffled = igraph.Graph(graph.num_nodes, graph.simple.arcs.T)
    with seeded_igraph(0):
        shuffled.rewire(10 * shuffled.ecount())
    edges = np.array(shuffled.get_edgelist(), np.int64).reshape(-1, 2)
    return Graph(graph.num_nodes, edges.T).undirected()


def label_agreement(graph: Graph, labels: np.ndarray, train_nodes: np.ndarray) -> float:
    """The share of edges between two training nodes that join equal labels; NaN without any."""
    source, target = labels[train_nodes][graph.induced(train_nodes).simple.arcs]
    return float(np.mean(source == target)) if len(source) else float("nan")
