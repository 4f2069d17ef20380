"""On a GPU: check parity with the CPU, then time the 100-seed cells and both papers' tables.

    GNNSNA_DATA_MIRROR=... python scripts/bench_gpu.py [--minutes 10]

When the time is up, it says how far the tables got and fails.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from bench import SCRIPTS, Bench, header, row, tables, train_grid, transgnn

from gnnsna.experiment.store import Store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--device", default="cuda", help="cpu tries the script without a GPU")
    arguments = parser.parse_args()
    deadline = time.perf_counter() + 60 * arguments.minutes
    if arguments.device != "cpu" and not torch.cuda.is_available():
        sys.exit("torch finds no GPU.")
    tests = [sys.executable, "-m", "pytest", "-q", "-k", "gpu or cuda"]
    if subprocess.run(tests, cwd=SCRIPTS.parent).returncode:
        sys.exit("The GPU's tests fail, so nothing was timed.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        bench = Bench(arguments.device, Path(scratch), deadline)
        try:
            transgnn(bench)
            cost = train_grid(bench)
            header("The network-analysis grid: runs", "Minutes", "GB")
            row(len(Store(bench.folder / "grid").ids()), cost.seconds / 60, cost.gigabytes)
            tables(bench)
        except TimeoutError:
            done = [len(Store(bench.folder / name).ids()) for name in ("grid", "tables")]
            sys.exit(f"Out of time, with {done[0]} runs of the grid and {done[1]} of the tables.")


if __name__ == "__main__":
    main()
