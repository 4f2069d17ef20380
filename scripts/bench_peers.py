"""Time an epoch of the residual models, and of a user's PyG model, beside scripts/peers.py.

    pip install --no-deps --target /tmp/dgl dgl==1.1.3    # optional; never into the environment
    GNNSNA_DATA_MIRROR=... python scripts/bench_peers.py [ROW ...] [--dgl /tmp/dgl]

An epoch is a training pass, a step and a validation pass with its score, in float32 and without
the network measures, which the peers lack. Each figure is the median epoch of its own process.
Run it on an idle machine, or with --cpu-seconds, which counts the time of one thread.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import header, row

from gnnsna.cli.main import dispatch, spare_the_cores
from gnnsna.datasets.download import address_of, fetch

SCRIPTS = Path(__file__).resolve().parent
SYNTHETIC = "170,000 nodes"


@dataclass(frozen=True)
class Work:
    dataset: str
    conv: str
    layers: int
    hidden: int
    epochs: int = 7
    as_own_model: bool = False  # also timed through model=own, beside PyG on an edge list

    @property
    def title(self) -> str:
        return f"{self.dataset}, {self.conv.upper()} {self.layers} x {self.hidden}"


ROWS = {
    "deep": Work("minesweeper", "gcn", 12, 64, as_own_model=True),
    "attention": Work("minesweeper", "gat", 8, 64, as_own_model=True),
    "dense": Work("tolokers", "sage", 4, 128),
    "wide": Work("squirrel_filtered", "gcn", 4, 256, as_own_model=True),
    "large": Work(SYNTHETIC, "gcn", 3, 128, epochs=5),
}


@dataclass(frozen=True)
class Timer:
    folder: Path
    dgl: Path
    cpu_seconds: bool

    def seconds(self, *command: object) -> float:
        paths = [SCRIPTS.parent, SCRIPTS, self.dgl]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        if self.cpu_seconds:
            environment["OMP_NUM_THREADS"] = "1"
        words = [sys.executable, *map(str, command), *["--cpu-seconds"] * self.cpu_seconds]
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
        return json.loads(done.stdout.splitlines()[-1])["seconds_per_epoch"]

    def file(self, work: Work) -> Path:
        if work.dataset != SYNTHETIC:
            return fetch(address_of(f"data/{work.dataset}.npz"))
        path = self.folder / "large.npz"
        if not path.exists():
            sizes = ["--nodes", "170000", "--degree", "14"]
            subprocess.run(
                [sys.executable, SCRIPTS / "peers.py", "write", path, *sizes], check=True
            )
        return path

    def peer(self, work: Work, library: str) -> float:
        names = ("conv", "layers", "hidden", "epochs")
        options = [f"--{name}={getattr(work, name)}" for name in names]
        command = (SCRIPTS / "peers.py", "full", self.file(work), f"--library={library}")
        return self.seconds(*command, *options)

    def ours(self, work: Work, own: bool = False) -> float:
        dataset = f"dataset={work.dataset}"
        if work.dataset == SYNTHETIC:
            dataset = f"dataset=csv dataset.edges={self.file(work)} dataset.scaling=none"
        model = f"model=res{work.conv}"
        if own:
            model = f"model=own model._target_=peers.OnEdgeList +model.conv={work.conv}"
            model += f" model.embedding=norms.{work.layers - 1}"
        sizes = {"layers": work.layers, "hidden": work.hidden, "dropout": 0.2}
        model += "".join(f" ++model.{name}={value}" for name, value in sizes.items())
        overrides = (
            f"{dataset} dataset.structure=false {model} recipe=paper train.weight_decay=0 "
            f"train.epochs={work.epochs} train.select=val_score train.test=false force=true "
            f"measures.scopes=[] keep=none mlflow=false device=cpu output_dir={self.folder}/runs"
        )
        return self.seconds(__file__, "--train", overrides)


def time_training(overrides: str, cpu_seconds: bool) -> None:
    """Run the command in this process, with a clock around each of its epochs."""
    spare_the_cores()
    from gnnsna.training.loop import Training  # loads torch, which must come after that

    clock, run_epoch, times = time.perf_counter, Training.run_epoch, []
    if cpu_seconds:
        clock, overrides = time.process_time, f"{overrides} workers=1"  # which has one thread

    def timed(training: Training) -> None:
        start = clock()
        run_epoch(training)
        times.append(clock() - start)

    Training.run_epoch = timed
    if status := dispatch(overrides.split()):
        sys.exit(status)
    print(json.dumps({"seconds_per_epoch": median(times)}))


def compare(timer: Timer, works: list[Work]) -> None:
    has_dgl = (timer.dgl / "dgl").is_dir()
    if not has_dgl:
        print(f"Going on without DGL: pip install --no-deps --target {timer.dgl} dgl==1.1.3")
    header("Seconds an epoch", "DGL", "PyG, its faster form", "gnnsna", "Ratio")
    on_edge_list = {}
    for work in works:
        if work.as_own_model or work.conv == "gat":
            on_edge_list[work] = timer.peer(work, "pyg")
        pyg = on_edge_list[work] if work.conv == "gat" else timer.peer(work, "pyg-csr")
        dgl = timer.peer(work, "dgl") if has_dgl else None
        ours = timer.ours(work)
        row(work.title, dgl or "", pyg, ours, f"{min(pyg, dgl or pyg) / ours:.1f}x")
    if on_edge_list:
        header("Seconds an epoch", "PyG, edge list", "model=own", "Ratio")
    for work, pyg in on_edge_list.items():
        ours = timer.ours(work, own=True)
        row(work.title, pyg, ours, f"{pyg / ours:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--dgl", type=Path, default=Path(tempfile.gettempdir(), "dgl"))
    parser.add_argument("--cpu-seconds", action="store_true")
    parser.add_argument("--train", metavar="OVERRIDES", help="time only this gnnsna command")
    arguments = parser.parse_args()
    if arguments.train:
        time_training(arguments.train, arguments.cpu_seconds)
        return
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row {', '.join(unknown)}; choose from {', '.join(ROWS)}")
    with tempfile.TemporaryDirectory() as folder:
        timer = Timer(Path(folder), arguments.dgl, arguments.cpu_seconds)
        compare(timer, [ROWS[name] for name in arguments.rows or ROWS])


if __name__ == "__main__":
    main()
