"""How the time and memory of `gnnsna predict` grow with a graph that is read from files.

A model is trained once on a small graph, and applied to larger ones of the same kind, each in a
process of its own. The imports are timed apart, since they do not grow.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

TRAIN = Path(__file__).resolve().parents[1] / "train.py"
EDGES_PER_NODE, CLASSES, NUMERIC_COLUMNS = 10, 4, 16
TRAINING_EDGES = 20_000


def write_graph(folder: Path, num_edges: int) -> list[str]:
    """Write a graph with text ids, numbers and a category; give the settings that name it."""
    rng, count = np.random.default_rng(num_edges), num_edges // EDGES_PER_NODE
    team = np.arange(count) % CLASSES
    ids = pa.array([f"user{number}" for number in rng.permutation(count).tolist()])
    numbers = (rng.normal(size=(NUMERIC_COLUMNS, count)) + team / 4).round(3)
    nodes = {"id": ids, "team": team, "city": rng.choice(["Lima", "Oslo", "Rome"], count)}
    nodes |= {f"x{place}": column for place, column in enumerate(numbers)}
    source, target = rng.integers(count - CLASSES, size=(2, num_edges))
    target = np.where(rng.random(num_edges) < 0.7, target - team[target] + team[source], target)
    edges = {"source": ids.take(source), "target": ids.take(target)}
    settings = []
    for key, columns in (("edges", edges), ("nodes", nodes)):
        pyarrow.csv.write_csv(pa.table(columns), folder / f"{key}.csv")
        settings.append(f"dataset.{key}={folder / key}.csv")
    return settings


def measure(run: str, to: str, settings: list[str]) -> None:
    """Print the seconds of each stage of the command, and the peak memory, as JSON.

    `settings` name the large graph's two files, and then the small graph's.
    """
    times = [time.perf_counter()]
    import gnnsna
    from gnnsna.library.trained_table import write_table

    trained = gnnsna.load(run, device="cpu", say=lambda note: None)
    trained.table(*settings[2:])  # the small graph, which makes the remaining imports
    times.append(time.perf_counter())
    dataset = trained.dataset(*settings[:2])
    times.append(time.perf_counter())
    columns = trained.table(dataset)
    times.append(time.perf_counter())
    write_table(Path(to), columns)
    times.append(time.perf_counter())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(json.dumps([*np.diff(times), peak]))


def main() -> None:
    """Print a row for each size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, nargs="+", default=[10**5, 10**6, 10**7])
    parser.add_argument("--model", default="resgcn")
    parser.add_argument("--measure", nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        run, to, *settings = arguments.measure
        measure(run, to, settings)
        return

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "large").mkdir()
        small = write_graph(folder, TRAINING_EDGES)
        words = ["dataset=csv", *small, "dataset.label=team", f"model={arguments.model}"]
        words += ["train.epochs=10", "measures.scopes=[]", "mlflow=false", f"output_dir={folder}"]
        subprocess.run([sys.executable, TRAIN, *words], check=True, capture_output=True)
        (run,) = (folder / "runs").iterdir()
        print("     edges  start s  read s  predict s  write s  s per 1M edges  peak GB")
        for place, size in enumerate([arguments.edges[0], *arguments.edges]):
            large = write_graph(folder / "large", size)
            command = [sys.executable, __file__, "--measure", run, folder / "out.csv"]
            command += [*large, *small]
            printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            if place == 0:  # this pass compiles the kernels for large graphs
                continue
            start, read, predict, write, peak = json.loads(printed)
            rate = (read + predict + write) / size * 1e6
            print(
                f"{size:10,} {start:8.2f} {read:7.2f} {predict:10.2f} {write:8.2f} {rate:15.2f} "
                f"{peak:8.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
