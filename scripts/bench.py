"""Time gnnsna through the interfaces that users call, beside scripts/yardstick.py.

    GNNSNA_DATA_MIRROR=... python scripts/bench.py [PART ...] [--device cuda]

Each part prints a Markdown table. Run it on a machine that is doing nothing else.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SCRIPTS = Path(__file__).resolve().parent
TRAIN = SCRIPTS.parent / "train.py"
MEASURES = ("modularity", "jaccard", "clustering", "centrality")


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the peak of the resident memory of the command and its children


@dataclass(frozen=True)
class Bench:
    device: str
    folder: Path

    def command(self, *words: str) -> Cost:
        started, peak = time.perf_counter(), 0
        with tempfile.TemporaryFile("w+") as log:
            process = psutil.Popen([sys.executable, TRAIN, *words], stdout=log, stderr=log)
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
                with suppress(psutil.TimeoutExpired):
                    process.wait(0.2)
            seconds = time.perf_counter() - started
            log.seek(0)
            output = log.read()
        if process.returncode and "is not a setting" not in output:
            sys.exit(f"{' '.join(words)} failed:\n{output[-2000:]}")
        return Cost(seconds, peak / 2**30)

    def train(self, overrides: str, store: str = "store") -> Cost:
        place = f"output_dir={self.folder / store}"
        return self.command(*overrides.split(), place, f"device={self.device}")

    def yardstick(self, *words: str) -> float:
        command = [sys.executable, SCRIPTS / "yardstick.py", *words, "--device", self.device]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return json.loads(output.splitlines()[-1])["seconds_per_run"]


def row(*cells: object) -> None:
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def side_by_side(bench: Bench, name: str, overrides: str, runs: int, theirs: float) -> None:
    """Start-up is the same command cut to two runs of one epoch, on warm caches."""
    tiny = f"{overrides} runs=2 train.epochs=1"
    bench.train(f"{overrides} train.epochs=2 runs=20")  # compiles every kernel that is timed
    startup = min(bench.train(f"{tiny} train.lr={lr}").seconds for lr in (0.1, 0.2))
    cost = bench.train(overrides)
    ours, whole = (cost.seconds - startup) / runs, cost.seconds / runs
    row(name, runs, theirs, ours, f"{theirs / ours:.1f}x", f"{theirs / whole:.1f}x", cost.gigabytes)


SIDE_BY_SIDE = ("Runs", "Yardstick, s a run", "gnnsna, s a run", "Ratio", "With start-up", "GB")


def fsgnn(bench: Bench) -> None:
    header("FSGNN, loss=full", *SIDE_BY_SIDE)
    for dataset, runs in (("texas", 4), ("cora", 2), ("chameleon", 1), ("actor", 1)):
        theirs = bench.yardstick("measures", dataset, "--runs", str(runs))
        overrides = "dataset.split=geom loss=full measures.scopes=[train,val] splits=range(0,10)"
        side_by_side(bench, dataset, f"dataset={dataset} {overrides}", 10, theirs)


def transgnn(bench: Bench) -> None:
    header("TransGNN on Cora", *SIDE_BY_SIDE)
    for model, runs in (("gcn", 4), ("sgc", 4), ("gat", 1), ("gatv2", 1)):
        runs = 10 if bench.device == "cuda" else runs
        theirs = bench.yardstick("transgnn", "cora", "--model", model, "--runs", str(runs))
        overrides = "dataset=cora loss=transgnn measures.scopes=[] seeds=range(0,100)"
        side_by_side(bench, model, f"model={model} {overrides}", 100, theirs)


def grid(bench: Bench) -> None:
    """The network-analysis paper's 1,680 runs. The yardstick's cost is one run's times 280."""
    datasets = {"cora": "cora", "chameleon": "chameleon", "actor": "actor", "texas": "texas"}
    datasets |= {"wisconsin": "wisconsin", "cornell_2021": "cornell"}
    theirs = 280 * sum(bench.yardstick("measures", name) for name in datasets.values())
    subsets = [s for size in (2, 3, 4) for s in itertools.combinations(MEASURES, size)]
    sweeps = [
        ["loss=baseline"],
        [f"loss={','.join(MEASURES)}", f"loss.lam={[step / 10 for step in range(11)]}"],
        ["loss=learnable", "loss.measures=" + ",".join(f"[{','.join(s)}]" for s in subsets)],
    ]
    experiment = bench.folder / "grid.yaml"
    experiment.write_text(json.dumps({"sweeps": sweeps}))
    overrides = f"experiment={experiment} dataset={','.join(datasets)} dataset.split=geom"
    overrides += " splits=[0,1,2,3,4] measures.scopes=[train,val] measures.min_size=3"
    cost, again = bench.train(overrides, "grid"), bench.train(overrides, "grid")
    header("Grid of 1,680 runs", "Yardstick, min", "gnnsna, min", "Ratio", "GB", "Repeated, s")
    ratio = f"{theirs / cost.seconds:.1f}x"
    row("all included", theirs / 60, cost.seconds / 60, ratio, cost.gigabytes, again.seconds)
    header("On its store", "Seconds", "GB")
    store = bench.folder / "grid"
    for name in ("report", "sync"):
        cost = bench.command(name, str(store))
        row(f"gnnsna {name}", cost.seconds, cost.gigabytes)


def startup(bench: Bench) -> None:
    header("Command", "Seconds")
    sweep = "-m dataset=texas,wisconsin loss=baseline,full splits=range(0,5) train.epochs=5"
    bench.train(sweep)
    for name, command in {
        "--help": lambda: bench.command("--help"),
        "a mistyped key": lambda: bench.command("train.epoch=3"),
        "a finished sweep, repeated": lambda: bench.train(sweep),
        "one run on Texas, loss=full": lambda: bench.train("dataset=texas loss=full force=true"),
    }.items():
        row(name, sorted(command().seconds for _ in range(3))[1])


def seconds_a_run(bench: Bench, overrides: str, store: str = "width") -> tuple[float, Cost]:
    cost = bench.train(f"{overrides} keep=none", store)
    newest = max((bench.folder / store).glob("runs/*/run.json"), key=lambda p: p.stat().st_mtime)
    return json.loads(newest.read_text())["seconds"], cost


def width(bench: Bench) -> None:
    """One run of 10 epochs for each feature, on a dense-featured and a heavy-tailed graph."""
    features = [f"model={m}" for m in ("fsgnn", "gcn", "sgc", "gat", "gatv2", "mlp", "grand")]
    features += ["model=sage", "model=gin"]
    features += [f"measures.detector={d}" for d in ("cnm", "label_propagation", "leiden")]
    features += [f"measures.centrality={c}" for c in ("closeness", "betweenness", "eigenvector")]
    features += ["loss.gradient=true", "loss.unsupervised=true", "task=link"]
    graphs = {"sbm, 10,000 nodes": "dataset.nodes=10000", "twitch_pt": "dataset=twitch_pt"}
    header("GCN, loss=full, all scopes, but", *(f"{name}: ms an epoch" for name in graphs))
    for feature in features:
        base = f"model=gcn loss=full train.epochs=10 mlflow=false {feature}"
        row(feature, *(100 * seconds_a_run(bench, f"{base} {g}")[0] for g in graphs.values()))


def scale(bench: Bench) -> None:
    header(
        "GCN, loss=full, all scopes, 2 epochs: nodes", "Edges", "Seconds an epoch", "In all", "GB"
    )
    for nodes in (10_000, 100_000, 1_000_000):
        overrides = f"model=gcn loss=full dataset.nodes={nodes} dataset.degree=20 train.epochs=2"
        seconds, cost = seconds_a_run(bench, overrides, "scale")
        row(f"{nodes:,}", f"{10 * nodes:,}", seconds / 2, cost.seconds, cost.gigabytes)


def script(name: str) -> Callable[[Bench], None]:
    def run(_bench: Bench) -> None:
        subprocess.run([sys.executable, SCRIPTS / name], check=True)

    return run


PARTS = {part.__name__: part for part in (fsgnn, transgnn, grid, startup, width, scale)}
PARTS |= {name: script(f"bench_{name}.py") for name in ("library", "simrank", "store")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--keep", type=Path, help="an empty folder in which to leave the runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.parts or PARTS:
            PARTS[name](Bench(arguments.device, folder))


if __name__ == "__main__":
    main()
