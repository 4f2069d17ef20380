"""Compare the planner's estimates of memory with measured peaks, on Linux.

    python scripts/bench_memory.py [CASE ...]

Each case trains for three epochs in a process of its own. Its peak is counted from the moment of
the estimate, when the dataset is loaded. The published graphs are downloaded, or mirrored.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SBM = "dataset=sbm dataset.nodes=100000 dataset.degree=14"
TORCH_ATTENTION = "torch_attention"  # a GPU's path, run on the CPU
CASES = {
    "clique_1000": "clique:1000 model=gcn",
    "clique_3000": "clique:3000 model=gcn",
    "classes_5000": "dataset=sbm dataset.nodes=20000 dataset.classes=5000",
    "classes_5000_gcn": "dataset=sbm dataset.nodes=20000 dataset.classes=5000 model=gcn",
    "star_10000": "star:10000 model=gcn loss=transgnn",
    "gat_in_torch": f"dataset=sbm dataset.nodes=20000 model=gat {TORCH_ATTENTION}",
    "gatv2_in_torch": f"dataset=sbm dataset.nodes=20000 model=gatv2 {TORCH_ATTENTION}",
    "cora": "dataset=cora loss=full",
    "facebook": "dataset=facebook",
    "tolokers": "dataset=tolokers model=ressage",
    "sbm": SBM,
    "sbm_gat": f"{SBM} model=gat",
    "sbm_sampled": f"{SBM} model=ressage train.fanout=5 train.batch_nodes=2048",
    "sbm_link": f"{SBM} model=gcn task=link",
    "sbm_gradient": f"{SBM} model=gcn loss=full loss.gradient=true",
}


def write_graph(shape, size, folder):
    """The settings of a clique or a star, with random features and two classes."""
    star = np.stack([np.zeros(size - 1, int), np.arange(1, size)])
    edges = star if shape == "star" else np.stack(np.triu_indices(size, 1))
    features = np.random.default_rng(0).random((size, 8))
    np.savez(folder / "graph.npz", edge_index=edges, x=features, y=np.arange(size) % 2)
    return ["dataset=csv", f"dataset.edges={folder / 'graph.npz'}"]


def status_bytes(name):
    lines = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(lines[name].split()[0])


def measure(words, folder):
    """The estimate, and how far the resident memory then rose."""
    from gnnsna.cli.compose import expand
    from gnnsna.experiment import fitting
    from gnnsna.experiment.options import RunOptions
    from gnnsna.experiment.runner import run
    from gnnsna.sparse import attention

    in_torch = TORCH_ATTENTION in words
    if in_torch:
        words.remove(TORCH_ATTENTION)
        attention._FusedAttention.apply = attention.attend_in_torch
    found, estimate = {}, fitting.estimate

    def watched(setup, keep, _, *view_arcs):
        if not found:
            Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
            found["before"] = status_bytes("VmRSS")
        found["estimate"] = estimate(setup, keep, in_torch, *view_arcs)
        return found["estimate"]

    fitting.estimate = watched
    options = RunOptions(output_dir=str(folder / "out"), device="cpu", workers=1)
    assert not run(expand(["train.epochs=3", *words]), options, quiet=True).failures
    return found["estimate"].total, status_bytes("VmHWM") - found["before"]


def main(names):
    print("| Case | Estimate, GB | Peak, GB | Ratio |\n|---|---|---|---|")
    for name in names or CASES:
        with tempfile.TemporaryDirectory() as folder:
            first, *words = CASES[name].split()
            shape, _, size = first.partition(":")
            words += write_graph(shape, int(size), Path(folder)) if size else [first]
            # With an empty cache, SimRank is part of the peak.
            cache = {"GNNSNA_CACHE": folder} if size else {}
            command = [sys.executable, __file__, "--measure", folder, *words]
            estimate, peak = json.loads(subprocess.check_output(command, env=os.environ | cache))
        sizes = f"{estimate / 2**30:.2f} | {peak / 2**30:.2f}"
        print(f"| {name} | {sizes} | {estimate / peak:.2f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(sys.argv[3:], Path(sys.argv[2]))))
    else:
        main(sys.argv[1:])
