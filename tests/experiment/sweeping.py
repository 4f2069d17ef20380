"""Tiny sweeps, in this process or as commands."""

import csv
import subprocess
import sys
import time
from pathlib import Path

from gnnsna.cli.compose import expand
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.runner import run
from gnnsna.experiment.store import Store
from gnnsna.training.loop import Training

ROOT = Path(__file__).parents[2]
TINY = ["dataset=karate", "recipe=paper", "model=gcn", "train.epochs=6", "measures.scopes=[]"]


def sweep(folder, *overrides, **options):
    options = {"workers": 1, "keep": "none", "device": "cpu"} | options
    return run(expand([*TINY, *overrides]), RunOptions(output_dir=str(folder), **options))


def results(folder):
    return {
        record.id: (
            record.scores,
            record.best_epoch,
            record.lambdas,
            (Store(folder).folder(record.id) / "history.csv").read_text(),
        )
        for record in Store(folder).records()
    }


def rows(folder):
    with (folder / "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def before_each_epoch(patch, action):
    run_epoch = Training.run_epoch

    def patched(training):
        action(training)
        run_epoch(training)

    patch.setattr(Training, "run_epoch", patched)


def start(*words, **keywords):
    command = [sys.executable, str(ROOT / "train.py"), *map(str, words)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **keywords
    )


def output_of(process, status=0):
    try:
        output = process.communicate(timeout=600)[0]
    finally:
        process.kill()
    assert process.returncode == status, output
    return output


def wait_for(condition, process):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.05)
