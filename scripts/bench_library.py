"""Time `gnnsna.measure`, repeated on one graph, and the loading of a user's CSV files."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import torch
from bench import header, row
from scipy.stats import kendalltau
from yardstick import Measures

import gnnsna
from gnnsna.cli.compose import dataset_config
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


def time_csv(edges: int, folder: Path) -> None:
    generator, nodes = np.random.default_rng(0), edges // 10
    ids = np.char.add("user", np.arange(nodes).astype(str)).astype(object)
    ends = ids[generator.integers(nodes, size=(2, edges))]
    pd.DataFrame({"source": ends[0], "target": ends[1]}).to_csv(folder / "edges.csv", index=False)
    table = pd.DataFrame(generator.normal(size=(nodes, 8)).round(3)).add_prefix("x")
    table = table.assign(id=ids, label=generator.integers(4, size=nodes))
    table.to_csv(folder / "nodes.csv", index=False)
    files = [f"dataset.{kind}={folder / kind}.csv" for kind in ("edges", "nodes")]
    config, started = dataset_config(["dataset=csv", *files]), time.perf_counter()
    load_dataset(config)
    row(f"{edges:,}", time.perf_counter() - started)


def main() -> None:
    header("gnnsna.measure", "ms", "networkx, ms", "Ratio", "Yardstick's igraph, ms", "Ratio")
    for name in ("cora", "actor"):
        time_measure(name)
    header("dataset=csv: edges", "Seconds to load")
    with tempfile.TemporaryDirectory() as folder:
        for edges in (10**5, 10**6, 10**7):
            time_csv(edges, Path(folder))


if __name__ == "__main__":
    main()
