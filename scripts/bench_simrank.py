"""Measure SimRank against its targets. Exits with 1 if one is missed.

    python scripts/bench_simrank.py                # every part
    python scripts/bench_simrank.py speed --datasets actor

speed     the exact solver beside scripts/yardstick.py: time and peak memory
table2    the counts of TransGNN's Table 2, both ways
accuracy  the sampled solver's precision and recall on Pubmed
large     G' of 170,000 nodes and 1.2 million edges with heavy-tailed degrees
hub       G' of a hub with 50,000 leaves

Each job has a fresh process and an empty cache. Its time leaves out loading the graph and
compiling the kernels, which happens once for an installation; its peak memory leaves out nothing.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from gnnsna.datasets.load import load_dataset
from gnnsna.graph import Graph
from gnnsna.transitivity.definition import MAX_NEIGHBOURS, are_adjacent
from gnnsna.transitivity.simrank import similar_pairs
from gnnsna.transitivity.view import second_view

ROOT = Path(__file__).resolve().parent.parent
# Arcs expected by the authors' conversion, and by steps 1 and 2.
TABLE_2 = {
    "cora": (2610, 2306),
    "citeseer": (3554, 3214),
    "airports_usa": (1496, 1064),
    "actor": (39844, 81782),
    "twitch_pt": (2158, 2058),
    "pubmed": (112316, 112284),
}
Rows = Iterator[dict[str, Any]]


def published(name: str) -> tuple[Graph, float]:
    """The arcs as stored, and the paper's threshold."""
    config = yaml.safe_load((ROOT / "conf" / "dataset" / f"{name}.yaml").read_text())
    if "directed" in config:
        config["directed"] = True
    return load_dataset(config).graph, config["threshold"]


def heavy_tailed(nodes: int = 170_000, edges: int = 1_200_000) -> Graph:
    """Chung-Lu, with a degree exponent of 2.25."""
    random = np.random.default_rng(0)
    weights = np.arange(1, nodes + 1) ** -0.8
    drawn = Graph(nodes, random.choice(nodes, (2, 2 * edges), p=weights / weights.sum())).simple
    return drawn.select(random.choice(drawn.num_arcs, edges, replace=False))


def measured(job: Callable[..., Any], *arguments: Any) -> tuple[Any, dict[str, float]]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, job, *arguments).result()


def _measure(job: Callable[..., Any], *arguments: Any) -> tuple[Any, dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GNNSNA_CACHE"] = folder
        for memory_gb in (0, 1):
            similar_pairs(Graph(3, np.array([[0, 0], [1, 2]])), 0.5, memory_gb=memory_gb)
        start, cpu_start = time.perf_counter(), time.process_time()
        result = job(*arguments)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gb = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    return result, {"seconds": round(seconds, 2), "cpu": round(cpu, 2), "peak_gb": round(gb, 2)}


def speed(datasets: list[str] | None) -> Rows:
    # The yardstick gets every core, as the solver does.
    environment = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"}
    for name in datasets or ["actor", "pubmed"]:
        _, cost = measured(similar_pairs, *published(name))
        command = [sys.executable, str(ROOT / "scripts" / "yardstick.py"), "simrank", name]
        output = subprocess.check_output(command, env=environment, text=True)
        yardstick = json.loads(output.splitlines()[-1])["seconds_per_run"]
        ratio = yardstick / cost["seconds"]
        ok = ratio >= 5 and cost["peak_gb"] < 3.5
        yield {"dataset": name, **cost, "yardstick": yardstick, "ratio": round(ratio, 1), "ok": ok}


def table2(datasets: list[str] | None) -> Rows:
    for name in datasets or TABLE_2:
        graph, threshold = published(name)
        authors, _ = measured(
            similar_pairs, graph.select(graph.arcs[0] <= graph.arcs[1]), threshold
        )
        ours, cost = measured(similar_pairs, graph, threshold)
        counts = (authors.edges.size, ours.edges[:, ~are_adjacent(graph, ours.edges)].size)
        most = int(np.bincount(ours.edges.ravel()).max())
        ok = counts == TABLE_2[name] and not ours.notes
        yield {"dataset": name, "counts": counts, "most_neighbours": most, **cost, "ok": ok}


def accuracy(datasets: list[str] | None) -> Rows:
    for name in datasets or ["pubmed"]:
        graph, threshold = published(name)
        exact, _ = measured(similar_pairs, graph, threshold - 0.01)
        sampled, cost = measured(similar_pairs, graph, threshold, MAX_NEIGHBOURS, 0)
        near, found = (np.sort(s.edges, 0).T @ [graph.num_nodes, 1] for s in (exact, sampled))
        clear = near[exact.scores > threshold + 0.01]
        hits, false = np.isin(clear, found).sum(), np.isin(found, near, invert=True).sum()
        scores = {"precision": hits / (hits + false), "recall": hits / len(clear)}
        scores = {key: round(float(value), 5) for key, value in scores.items()}
        yield {"dataset": name, **scores, **cost, "ok": min(scores.values()) >= 0.99}


def _scale(graph: Graph) -> Rows:
    for threshold in ("auto", 0.4):
        view, cost = measured(second_view, graph, "transitivity", threshold, 10)
        most = int(np.bincount(view.graph.arcs[0]).max(initial=0))
        ok = cost["seconds"] <= 600 and cost["peak_gb"] <= 8 and most <= MAX_NEIGHBOURS
        yield {**view.facts, "most_neighbours": most, "notes": view.notes, **cost, "ok": ok}


def large(_: object) -> Rows:
    return _scale(heavy_tailed())


def hub(_: object) -> Rows:
    leaves = np.arange(1, 50_001)
    return _scale(Graph(len(leaves) + 1, np.stack([0 * leaves, leaves])))


def main() -> int:
    parts = {part.__name__: part for part in (speed, table2, accuracy, large, hub)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--datasets", nargs="+", choices=TABLE_2, help="for the first three parts")
    args = parser.parse_args()
    missed = False
    for name in [args.part] if args.part else parts:
        for row in parts[name](args.datasets):
            print(json.dumps({"part": name, **row}), flush=True)
            missed |= not row["ok"]
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
