"""Time the library: beside networkx and igraph on real graphs, and alone on large ones."""

import time
from collections.abc import Callable

import networkx as nx
import numpy as np
import torch
from bench import header, row
from scipy.stats import kendalltau
from yardstick import Measures

import gnnsna
from gnnsna.cli.compose import dataset_config
from gnnsna.datasets.builtin import sbm
from gnnsna.datasets.load import load_dataset
from gnnsna.graph import Graph


def milliseconds(call: Callable[[], object], repeats: int) -> float:
    call()
    started = time.perf_counter()
    for _ in range(repeats):
        call()
    return 1000 * (time.perf_counter() - started) / repeats


def with_networkx(graph: Graph, embeddings: torch.Tensor) -> Callable[[], object]:
    """The four measures, with all that depends on G alone computed beforehand."""
    edges = graph.simple.arcs
    plain = nx.empty_graph(graph.num_nodes)
    plain.add_edges_from(edges.T.tolist())
    reference, weighted = nx.community.louvain_communities(plain, seed=0), plain.copy()
    top = sorted(plain, key=plain.degree, reverse=True)[: graph.num_nodes // 5]

    def measure() -> object:
        cosines = torch.cosine_similarity(embeddings[edges[0]], embeddings[edges[1]]).tolist()
        weighted.add_weighted_edges_from(zip(*edges.tolist(), cosines, strict=True))
        found = nx.community.louvain_communities(weighted, seed=0)
        return (
            nx.community.modularity(weighted, found),
            np.mean([max(len(a & b) / len(a | b) for b in found if a & b) for a in reference]),
            nx.average_clustering(weighted, weight="weight"),
            kendalltau([plain.degree(n) for n in top], [weighted.degree(n, "weight") for n in top]),
        )

    return measure


def time_measure(name: str) -> None:
    graph = load_dataset(dataset_config([f"dataset={name}"])).graph
    embeddings = torch.randn(graph.num_nodes, 448, generator=torch.manual_seed(0)).relu()
    arcs, theirs = torch.tensor(graph.arcs), Measures(graph.adjacency(), np.ones(graph.num_nodes))
    ours = milliseconds(lambda: gnnsna.measure(arcs, embeddings), 20)
    slow = milliseconds(with_networkx(graph, embeddings), 2)
    careful = milliseconds(lambda: theirs(embeddings), 20)
    row(name, ours, slow, f"{slow / ours:.0f}x", careful, f"{careful / ours:.1f}x")


def time_calls(nodes: int) -> None:
    """The first call also does all that depends on the graph alone."""
    dataset = sbm(nodes, degree=20)
    arcs = torch.tensor(dataset.graph.arcs)
    smoothed = torch.tensor(dataset.graph.adjacency() @ dataset.features)
    z = (smoothed @ torch.randn(16, 32, generator=torch.manual_seed(0))).relu().requires_grad_()
    started = time.perf_counter()
    gnnsna.measure(arcs, z)
    first = 1000 * (time.perf_counter() - started)
    tracker, objective = gnnsna.Tracker(arcs), gnnsna.Objective(arcs, gradient=True)
    calls = (
        lambda: gnnsna.measure(arcs, z),
        lambda: tracker.update(z),
        lambda: objective(z.mean(), z).backward(),
    )
    row(f"{nodes:,}", first, *(milliseconds(call, min(20, 10**6 // nodes)) for call in calls))


def main() -> None:
    header("gnnsna.measure", "ms", "networkx, ms", "Ratio", "Yardstick's igraph, ms", "Ratio")
    for name in ("cora", "actor"):
        time_measure(name)
    header("sbm, ms: nodes", "First measure", "measure", "Tracker.update", "Objective, backward")
    for nodes in (10**4, 10**5, 10**6):
        time_calls(nodes)


if __name__ == "__main__":
    main()
