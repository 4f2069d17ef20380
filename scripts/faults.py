"""Kill a sweep with SIGKILL at seeded random moments, and compare it with an undisturbed one.

A moment is a random delay after a phase is seen, on the disk, to have begun. Half of the kills
take the command alone, so that its children must notice. The disturbed sweep sends MLflow live
curves, and the undisturbed one does not. MLflow's tables are read with sqlite3.
"""

import argparse
import csv
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

TRAIN = Path(__file__).resolve().parents[1] / "train.py"
SWEEP = [
    "dataset=sbm", "dataset.nodes=60", "loss=baseline,full", "measures.scopes=[graph]",
    "train.epochs=100", "batch_size=2", "checkpoint_seconds=0.05", "device=cpu", "recipe=paper",
]  # fmt: skip
KILLS_FOR_A_FOLDER, ATTEMPTS, PATIENCE_SECONDS = 10, 5, 600
LIVE = "live curves"
LIVE_SECONDS = {True: "0.02", False: "1000"}  # by whether a sweep is disturbed
TIMES = ("seconds", "finished")


def is_logging(folder: Path) -> bool:
    return any(path.read_text().endswith("begun\n") for path in folder.glob(".mlflow-*.journal"))


def is_new(pattern: str) -> Callable[[Path, float], bool]:
    """Written by this command, and not left by an earlier one."""
    return lambda folder, since: any(p.stat().st_mtime > since for p in folder.glob(pattern))


def is_live(folder: Path, since: float) -> bool:
    """This command has sent points of a run that is not stored yet."""
    files = [p for p in folder.glob(".gnnsna-live/*/*.jsonl") if p.stat().st_mtime > since]
    lines = [json.loads(line) for path in files for line in path.read_text().split("\n")[:-1]]
    return any(
        "train/loss" in line["points"] and not (folder / "runs" / line["id"]).exists()
        for line in lines
    )


# For each phase, in order: the sign that it has begun, and the longest delay after that.
PHASES: dict[str, tuple[Callable[[Path, float], bool], float]] = {
    "start-up": (lambda folder, since: True, 2.0),
    "store creation": (is_new(".*.mlflow.db"), 0.5),
    "training": (is_new("checkpoints/[!.]*.safetensors"), 0.2),
    LIVE: (is_live, 0.3),
    "checkpoint": (is_new("checkpoints/.*"), 0.002),
    "saving": (is_new(".drafts/*"), 0.004),
    "MLflow logging": (lambda f, since: is_new(".mlflow-*")(f, since) and is_logging(f), 0.1),
}


def start(
    sweep: list[str], folder: Path, workers: int, live: bool = True
) -> subprocess.Popen[bytes]:
    environment = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
    environment["GNNSNA_LIVE_SECONDS"] = LIVE_SECONDS[live]
    command = [sys.executable, str(TRAIN), *sweep, f"workers={workers}", f"output_dir={folder}"]
    with folder.with_suffix(".log").open("a") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, env=environment)


def finish(sweep: list[str], folder: Path, live: bool = True) -> dict[str, Any]:
    if start(sweep, folder, 1, live).wait(PATIENCE_SECONDS):
        sys.exit(f"The sweep failed:\n{folder.with_suffix('.log').read_text()[-2000:]}")
    return content(folder)


def hold_until_live(process: subprocess.Popen[bytes], folder: Path, since: float) -> None:
    """Pause a command that trains in its own process, until MLflow shows one of its curves.

    These runs are so short that they would otherwise end before MLflow has been imported.
    """
    command, deadline = psutil.Process(process.pid), time.monotonic() + PATIENCE_SECONDS
    command.suspend()
    shown = (
        "SELECT run_uuid FROM runs JOIN latest_metrics USING (run_uuid) WHERE status = 'RUNNING' "
        "AND run_uuid NOT IN (SELECT run_uuid FROM tags WHERE key = 'gnnsna.finished')"
    )
    while is_live(folder, since) and not query(folder, shown):
        if time.monotonic() > deadline:
            process.kill()
            sys.exit("MLflow never showed a live curve.")
        time.sleep(0.1)
    command.resume()


def kill_during(
    phase: str, process: subprocess.Popen[bytes], folder: Path, rng: random.Random
) -> bool:
    """False if the command ended first."""
    (begun, longest), since = PHASES[phase], time.time()
    delay, whole_family = rng.uniform(0, longest), rng.random() < 0.5
    while process.poll() is None:
        with suppress(FileNotFoundError):  # a draft that has just been renamed
            if begun(folder, since):
                break
        time.sleep(0.002)
    if phase == LIVE and process.poll() is None:
        hold_until_live(process, folder, since)
    time.sleep(delay)
    if process.poll() is not None:
        return False
    # Stopped first: finding the children takes longer than some phases last.
    command = psutil.Process(process.pid)
    command.suspend()
    children = command.children(recursive=True)
    for victim in [command, *children] if whole_family else [command]:
        with suppress(psutil.NoSuchProcess):
            victim.kill()
    process.wait()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while any(map(is_alive, children)):
        if time.monotonic() > deadline:
            sys.exit("A child outlived its command.")
        time.sleep(0.05)
    victims = "all its processes" if whole_family else "the command alone"
    print(f"  killed {victims} {delay * 1000:.0f} ms into {phase}; {state(folder)}", flush=True)
    return True


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def query(folder: Path, sql: str) -> list[tuple[Any, ...]]:
    if not (folder / "mlflow.db").exists():
        return []
    with closing(sqlite3.connect(folder / "mlflow.db", timeout=60)) as database:
        return sorted(database.execute(sql))


def state(folder: Path) -> str:
    drafts = [*folder.glob(".drafts/*"), *folder.glob("checkpoints/.*"), *folder.glob(".*.db")]
    running = query(folder, "SELECT run_uuid FROM runs WHERE status = 'RUNNING'")
    return f"{len(list(folder.glob('runs/*')))} runs, {len(drafts)} drafts, {len(running)} RUNNING"


def content(folder: Path) -> dict[str, Any]:
    """All that a sweep leaves, but for its times. Lists, so that a duplicate shows."""
    runs = sorted(folder.glob("runs/*"))
    records = [json.loads((run / "run.json").read_text()) for run in runs]
    with (folder / "results.csv").open(newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["id"])
    by_id = "JOIN tags t USING (run_uuid) WHERE t.key = 'gnnsna.id'"
    return {
        "records": [json.dumps(record | dict.fromkeys(TIMES)) for record in records],
        "histories": [(run / "history.csv").read_text() for run in runs],
        "rows of results.csv": [row | dict.fromkeys(TIMES) for row in rows],
        "checkpoints": [path.name for path in folder.glob("checkpoints/[!.]*")],
        "MLflow runs": query(folder, "SELECT name, status, lifecycle_stage FROM runs"),
        "params": query(folder, f"SELECT t.value, p.key, p.value FROM params p {by_id}"),
        "points": query(folder, f"SELECT t.value, m.key, step, m.value FROM metrics m {by_id}"),
    }


def compare(found: dict[str, Any], expected: dict[str, Any]) -> None:
    if different := [name for name in expected if found[name] != expected[name]]:
        sys.exit(f"Different from the undisturbed sweep: {', '.join(different)}")
    print("  equal:", ", ".join(f"{len(part)} {name}" for name, part in found.items()), flush=True)


def disturb(root: Path, sweep: list[str], phases: list[str], seed: int, workers: int) -> None:
    rng, expected = random.Random(seed), finish(sweep, root / "undisturbed", live=False)
    if {status for _, status, _ in expected["MLflow runs"]} != {"FINISHED"}:
        sys.exit("The undisturbed sweep did not finish in MLflow.")
    for first in range(0, len(phases), KILLS_FOR_A_FOLDER):
        folder = Path(tempfile.mkdtemp(dir=root)) / "out"
        for phase in sorted(phases[first : first + KILLS_FOR_A_FOLDER], key=list(PHASES).index):
            for _ in range(ATTEMPTS):
                process = start(sweep, folder, 1 if phase == LIVE else rng.randint(1, workers))
                if kill_during(phase, process, folder, rng):
                    break
                compare(content(folder), expected)  # it has finished, and the kill does not count
                folder = Path(tempfile.mkdtemp(dir=root)) / "out"
            else:
                sys.exit(f"The sweep never showed the phase {phase}.")
        compare(finish(sweep, folder), expected)
    print(f"After {len(phases)} kills, the results equal those of an undisturbed sweep.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="two kills of a smaller sweep")
    arguments = parser.parse_args()
    phases = (list(PHASES)[::-1] * arguments.kills)[: arguments.kills]
    seeds, workers = 8, 2
    if arguments.quick:
        phases, seeds, workers = [LIVE, "MLflow logging"], 2, 1
    with tempfile.TemporaryDirectory() as root:
        disturb(Path(root), [*SWEEP, f"seeds=range(0,{seeds})"], phases, arguments.seed, workers)


if __name__ == "__main__":
    main()
