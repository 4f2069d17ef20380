"""Time and score the mini-batches, beside scripts/peers.py on DGL and scripts/peer_graphs.py.

    pip install --no-deps --target /tmp/dgl dgl==1.1.3    # never into the environment
    GNNSNA_DATA_MIRROR=... python scripts/bench_batches.py PART ... [--dgl /tmp/dgl]

sampled, million  A training epoch of SAGE 3 x 128 with a fan-out of 10, without validation.
huge              One command on 2.4 million nodes and 60 million edges: its time and memory.
accuracy          Sampled against full-batch test accuracy, on facebook and Pubmed.
gin               Ten folds of GIN on NCI1 without measures, each side as one whole command.
nci1, proteins    Test accuracy on Errica's folds under recipe=errica.

Run it on an idle machine. The last three need the TU files and the folds in the mirror.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median, stdev
from typing import Any

from bench import Bench, header, row
from bench_peers import Timer

from gnnsna.cli.main import dispatch, spare_the_cores

SCRIPTS = Path(__file__).resolve().parent
QUIET = "mlflow=false keep=none"
SAGE = "model=ressage model.layers=3 model.hidden=128 model.dropout=0.2 train.fanout=10"
PLAIN = f"recipe=paper train.weight_decay=0 train.select=val_score {QUIET}"


@dataclass(frozen=True)
class Setting:
    bench: Bench
    timer: Timer
    epochs: int | None  # in place of a part's own
    share: float  # of the synthetic graphs' nodes

    def synthetic(self, nodes: int, degree: int) -> tuple[Path, str]:
        """The file of `peers.py write`, and the overrides that read it."""
        path = self.bench.folder / f"{nodes}.npz"
        sizes = [f"--nodes={round(nodes * self.share)}", f"--degree={degree}"]
        subprocess.run([sys.executable, SCRIPTS / "peers.py", "write", path, *sizes], check=True)
        return path, f"dataset=csv dataset.edges={path} dataset.scaling=none"

    def accuracies(self, overrides: str, store: str) -> list[float]:
        """Each run's test accuracy, in %."""
        self.bench.train(f"{overrides} {QUIET} measures.scopes=[]", store)
        with (self.bench.folder / store / "results.csv").open() as file:
            return [100 * float(run["test_accuracy"]) for run in csv.DictReader(file)]


def tu_files(name: str) -> tuple[Path, Path]:
    mirror = Path(os.environ["GNNSNA_DATA_MIRROR"])
    (edges,), (folds,) = (mirror.rglob(f"{name}_{end}") for end in ("A.txt", "splits.json"))
    return edges.parent, folds


def ten_folds(name: str) -> str:
    folder, folds = tu_files(name)
    return f"task=graph dataset=tu dataset.folder={folder} dataset.folds={folds} splits=range(0,10)"


def sampled(nodes: int, degree: int, setting: Setting) -> None:
    (path, dataset), epochs = setting.synthetic(nodes, degree), setting.epochs or 3
    options = ("--conv=sage", "--layers=3", "--hidden=128", "--fanout=10", f"--epochs={epochs}")
    theirs = setting.timer.seconds(SCRIPTS / "peers.py", "sampled", path, *options)
    overrides = f"{dataset} {SAGE} {PLAIN} train.epochs={epochs} measures.scopes=[] device=cpu"
    store = f"output_dir={setting.bench.folder}/sampled"
    ours = setting.timer.seconds(__file__, "--steps-of", f"{overrides} {store}")
    header("Seconds a sampled epoch", "DGL", "gnnsna", "Ratio")
    row(f"{round(nodes * setting.share):,} nodes", theirs, ours, f"{theirs / ours:.1f}x")


def time_steps(overrides: str, cpu_seconds: bool) -> None:
    """Run the command in this process, with a clock around each epoch's training steps."""
    spare_the_cores()
    from gnnsna.training.batching import SampledBatching  # loads torch, which must come after that

    clock = time.process_time if cpu_seconds else time.perf_counter
    steps, times = SampledBatching.steps, []

    def timed(*arguments: Any) -> Iterator:
        start = clock()
        yield from steps(*arguments)
        times.append(clock() - start)

    SampledBatching.steps = timed
    if status := dispatch([*overrides.split(), *["workers=1", "threads=1"] * cpu_seconds]):
        sys.exit(status)
    print(json.dumps({"seconds_per_epoch": median(times)}))


def huge(setting: Setting) -> None:
    _, dataset = setting.synthetic(2_400_000, 50)
    measured = "train.epochs=3 measures.every=3 measures.scopes=[graph] train.select=last"
    cost = setting.bench.train(f"{dataset} {SAGE} {PLAIN} {measured}", "huge")
    header("Load, three epochs, validation, test and the measures once", "Minutes", "GB")
    row(f"{round(2_400_000 * setting.share):,} nodes", cost.seconds / 60, cost.gigabytes)


def accuracy(setting: Setting) -> None:
    header("Test accuracy, %", "Runs", "Full-batch", "Sampled", "Difference")
    model = "model=ressage model.layers=2 model.dropout=0.5 recipe=paper train.select=val_score"
    model += " train.weight_decay=0.0005"
    # Sampling takes 14 steps an epoch on facebook, and one on Pubmed's 60 training nodes.
    for dataset, norm, runs, epochs in [
        ("facebook", "batch", "splits=[0,1,2,3]", (100, 15)),
        ("pubmed", "batch", "seeds=range(0,10)", (100, 100)),
        ("pubmed", "layer", "seeds=range(0,10)", (100, 100)),
    ]:
        common, name = f"dataset={dataset} {model} model.norm={norm} {runs}", f"{dataset}-{norm}"
        whole = setting.accuracies(f"{common} train.epochs={epochs[0]}", name)
        drawn = setting.accuracies(
            f"{common} train.epochs={epochs[1]} train.fanout=10", f"{name}-sampled"
        )
        row(name, len(whole), spread(whole), spread(drawn), mean(drawn) - mean(whole))


def spread(values: list[float]) -> str:
    return f"{mean(values):.1f} (sd {stdev(values):.1f})"


def gin(setting: Setting) -> None:
    epochs = setting.epochs or 30
    ours = f"{ten_folds('NCI1')} model=gin {PLAIN} train.lr=0.001 train.score=accuracy"
    ours += " train.batch_graphs=64 measures.scopes=[] train.test=false"
    setting.bench.train(f"{ours} train.epochs=1 runs=1", "warm")  # compiles the kernels
    peer = [sys.executable, SCRIPTS / "peer_graphs.py", *tu_files("NCI1"), f"--epochs={epochs}"]
    start = time.perf_counter()
    subprocess.run(peer, check=True, stdout=subprocess.DEVNULL)
    theirs = time.perf_counter() - start
    cost = setting.bench.train(f"{ours} train.epochs={epochs}", "gin")
    header("Seconds, with start-up", "PyG", "gnnsna", "Ratio")
    row(f"NCI1, 10 folds of {epochs} epochs", theirs, cost.seconds, f"{theirs / cost.seconds:.1f}x")


def errica(name: str, setting: Setting) -> None:
    overrides = f"{ten_folds(name)} dataset.name={name} model=resgcn recipe=errica"
    header("Test accuracy on Errica's folds, %", "gnnsna")
    row(name, spread(setting.accuracies(overrides, name)))


PARTS: dict[str, Callable[[Setting], None]] = {
    "sampled": partial(sampled, 170_000, 14),
    "million": partial(sampled, 1_000_000, 20),
    "huge": huge,
    "accuracy": accuracy,
    "gin": gin,
    "nci1": partial(errica, "NCI1"),
    "proteins": partial(errica, "PROTEINS_full"),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--dgl", type=Path, default=Path(tempfile.gettempdir(), "dgl"))
    parser.add_argument("--epochs", type=int, help="of sampled, million and gin")
    parser.add_argument("--share", type=float, default=1.0, help="shrinks the synthetic graphs")
    parser.add_argument("--cpu-seconds", action="store_true", help="for sampled and million")
    parser.add_argument("--steps-of", metavar="OVERRIDES", help="time only this gnnsna command")
    arguments = parser.parse_args()
    if arguments.steps_of:
        time_steps(arguments.steps_of, arguments.cpu_seconds)
        return
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as name:
        timer = Timer(Path(name), arguments.dgl, arguments.cpu_seconds)
        setting = Setting(Bench("cpu", Path(name)), timer, arguments.epochs, arguments.share)
        for part in arguments.parts or PARTS:
            PARTS[part](setting)


if __name__ == "__main__":
    main()
