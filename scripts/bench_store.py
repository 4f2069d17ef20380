"""What a full store adds to one more run, and the peak memory of a short and a long sweep.

The full store is made of copies of one tiny run, in its folder, results.csv and MLflow's tables.
"""

import argparse
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from gnnsna.experiment.results_csv import update_results_csv
from gnnsna.experiment.store import Store, write_run
from gnnsna.tracking.journal import Journal

TRAIN = Path(__file__).resolve().parents[1] / "train.py"
TINY = ["dataset=karate", "model=gcn", "recipe=paper", "train.epochs=2", "measures.scopes=[]"]
TINY += ["workers=1"]


def train(store: Store, *overrides: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds, and the sum of its processes' peak resident megabytes."""
    command = [sys.executable, str(TRAIN), *TINY, f"output_dir={store.root}", *overrides]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peaks: dict[int, int] = {}
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for each in [process, *process.children(recursive=True)]:
                peaks[each.pid] = max(peaks.get(each.pid, 0), each.memory_info().rss)
        time.sleep(0.05)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(command)}")
    return seconds, sum(after[:2]) - sum(before[:2]), sum(peaks.values()) / 1e6


def fill(store: Store, count: int) -> None:
    (record,) = store.records()
    history, ids = store.history(record.id), [f"{n:020x}" for n in range(count - 1)]
    for run_id in ids:
        store.folder(run_id).mkdir()
        settings = record.settings | {"seed": 1000 + int(run_id, 16)}
        copy = replace(record, id=run_id, key=run_id, settings=settings)
        write_run(store.folder(run_id), copy, history)
    update_results_csv(store, print)
    with closing(sqlite3.connect(store.root / "mlflow.db")) as database, database:
        database.execute("CREATE TEMP TABLE copies (copy TEXT)")
        database.executemany("INSERT INTO copies VALUES (?)", zip(ids))
        for table in ("runs", "tags", "params", "metrics", "latest_metrics"):
            names = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join("copy" if n == "run_uuid" else f'"{n}"' for n in names)
            database.execute(f"INSERT INTO {table} SELECT {columns} FROM copies, {table}")
        database.execute(
            "UPDATE tags SET value = run_uuid WHERE key = 'gnnsna.id' AND run_uuid IN copies"
        )
    (journal,) = store.root.glob(".mlflow-*.journal")
    written = Journal(journal)
    (entry,) = written.entries.values()
    stamps = store.stamps()
    for run_id in ids:
        copied = entry._replace(stamp=str(stamps[run_id]), namesakes=run_id, key=run_id)
        written.complete(run_id, copied)


def check_synced(store: Store) -> None:
    with closing(sqlite3.connect(store.root / "mlflow.db")) as database:
        (count,) = database.execute(
            "SELECT count(*) FROM runs WHERE status = 'FINISHED'"
        ).fetchone()
    if count != len(store.ids()):
        sys.exit(f"MLflow has {count} of {len(store.ids())} runs.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sweeps", type=int, nargs="+", default=[64, 640], metavar="RUNS")
    arguments = parser.parse_args()
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as root:
        empty, full = Store(f"{root}/empty"), Store(f"{root}/full")
        train(full)
        # Both have MLflow's database: making it would hide seconds of the difference.
        empty.root.mkdir()
        shutil.copy(full.root / "mlflow.db", empty.root)
        fill(full, arguments.stored)
        seeds = range(1, arguments.repeats + 1)
        times = [[train(store, f"seeds={seed}") for store in (empty, full)] for seed in seeds]
        check_synced(full)
        print(f"One more run (best of {arguments.repeats}):")
        for count, taken in zip((0, arguments.stored), zip(*times, strict=True), strict=True):
            seconds, cpu, _ = map(min, zip(*taken, strict=True))
            print(f"  {count:6} stored  {seconds:6.2f} s  {cpu:6.2f} s of CPU", flush=True)
        print("Peak memory of a sweep, with the process that writes to MLflow:")
        for count in arguments.sweeps:
            store = Store(f"{root}/{count}")
            megabytes = train(store, f"seeds=range(0,{count})")[2]
            check_synced(store)
            print(f"  {count:6} runs    {megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
