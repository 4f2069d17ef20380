"""Time each model, detector, centrality and task, and each command that reads a user's files."""

import io
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from bench import Bench, header, row

from gnnsna.cli.main import dispatch, spare_the_cores
from gnnsna.settings import CENTRALITIES, DETECTORS

FEATURES = [
    *(f"model={m}" for m in ("gcn", "fsgnn", "sgc", "gat", "gatv2", "mlp", "grand", "sage", "gin")),
    *(f"measures.detector={name}" for name in DETECTORS[1:]),
    *(f"measures.centrality={name}" for name in CENTRALITIES[1:]),
    "measures.extra=[dirichlet_energy,mean_average_distance,effective_rank,cka,class_weights]",
    "loss=learnable",
    "loss.gradient=true",
    "loss.unsupervised=true",
    "task=link",
]


def heavy_tailed(nodes: int, path: Path) -> str:
    """Ten edges a node, with degrees by a power law, and 256 dense features."""
    generator, odds = np.random.default_rng(1), np.arange(1, nodes + 1) ** -0.7
    ends = generator.choice(generator.permutation(nodes), (2, 10 * nodes), p=odds / odds.sum())
    x = generator.standard_normal((nodes, 256), np.float32)
    np.savez(path, edge_index=ends, x=x, y=generator.integers(4, size=nodes))
    return f"dataset=csv dataset.edges={path}"


def milliseconds_an_epoch(overrides: str, epochs: int, folder: Path) -> float:
    """The command runs in this process, which notes when each epoch is concluded.

    The first two and the last are left out: they include one-off work, or overlap with none.
    """
    from gnnsna.training.selection import Selection

    times, update, log = [], Selection.update, io.StringIO()

    def noted(*arguments: object) -> None:
        times.append(time.perf_counter())
        update(*arguments)

    words = f"{overrides} recipe=paper train.epochs={epochs} keep=none mlflow=false".split()
    with patch.object(Selection, "update", noted), redirect_stdout(log), redirect_stderr(log):
        status = dispatch([*words, f"output_dir={folder}", "device=cpu"])
    if status:
        raise SystemExit(log.getvalue())
    return 1000 * (times[-2] - times[1]) / (epochs - 3)


def time_features(folder: Path) -> None:
    graphs = {
        "twitch_pt": ("dataset=twitch_pt", 23),
        "sbm, 10,000 nodes": ("dataset.nodes=10000 dataset.degree=20", 13),
        "Heavy-tailed, 100,000": (heavy_tailed(100_000, folder / "heavy.npz"), 7),
    }
    header("GCN, loss=full, all scopes, ms an epoch", *graphs)
    for feature in FEATURES:
        times = [
            milliseconds_an_epoch(f"model=gcn loss=full {graph} {feature}", epochs, folder)
            for graph, epochs in graphs.values()
        ]
        row(feature, *times)


def users_files(edges: int, folder: Path) -> list[str]:
    """Tables with text ids and 8 features, and one epoch's embeddings."""
    generator, nodes = np.random.default_rng(0), edges // 10
    ids = np.char.add("user", np.arange(nodes).astype(str)).astype(object)
    ends = ids[generator.integers(nodes, size=(2, edges))]
    pd.DataFrame({"source": ends[0], "target": ends[1]}).to_csv(folder / "edges.csv", index=False)
    table = pd.DataFrame(generator.normal(size=(nodes, 8)).round(3)).add_prefix("x")
    table = table.assign(id=ids, label=generator.integers(4, size=nodes))
    table.to_csv(folder / "nodes.csv", index=False)
    np.save(folder / "z.npy", generator.random((nodes, 32), np.float32))
    return ["dataset=csv", *(f"dataset.{kind}={folder / kind}.csv" for kind in ("edges", "nodes"))]


def time_commands(folder: Path) -> None:
    from gnnsna.cli.compose import dataset_config
    from gnnsna.datasets.load import load_dataset

    bench = Bench("cpu", folder)
    header("CSV files, s: edges", "Loading", "gnnsna inspect", "gnnsna analyze", "Its GB")
    for edges in (10**5, 10**6, 10**7):
        files = users_files(edges, folder)
        config, loads = dataset_config(files), []
        for _ in range(2):
            started = time.perf_counter()
            load_dataset(config)
            loads.append(time.perf_counter() - started)
        inspect = bench.command("inspect", *files)
        out = f"--out={folder / str(edges)}"
        analyze = bench.command("analyze", str(folder / "z.npy"), *files, out)
        row(f"{edges:,}", min(loads), inspect.seconds, analyze.seconds, analyze.gigabytes)


def main() -> None:
    spare_the_cores()
    with tempfile.TemporaryDirectory() as folder:
        time_commands(Path(folder))
        time_features(Path(folder))


if __name__ == "__main__":
    main()
