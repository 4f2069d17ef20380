"""The default command: train what the overrides describe."""

import time
from collections.abc import Sequence
from pathlib import Path

from gnnsna.cli.compose import Command, read_command
from gnnsna.cli.main import COMMANDS
from gnnsna.cli.publisher import Publisher
from gnnsna.cli.recipes import choices
from gnnsna.cli.summary import summary_table
from gnnsna.errors import require
from gnnsna.experiment.results_csv import check_results_csv, update_results_csv
from gnnsna.experiment.runner import Outcome, run, say
from gnnsna.experiment.store import Store
from gnnsna.tracking.connection import check_destination, location

HYDRA_FLAGS = ("--cfg", "-c", "--info", "-i", "--hydra-help")
CSV_SECONDS = 30

USAGE = """\
usage: gnnsna [-m] [key=value ...]     (or: python train.py ...)
       gnnsna COMMAND --help

examples:
  gnnsna dataset=texas loss=full
  gnnsna dataset=cora model=gat loss=transgnn 'seeds=[0,1,2]'
  gnnsna dataset=texas loss=modularity 'loss.lam=[0.2,0.8]' 'splits=[0,1,2,3,4]'
  gnnsna -m dataset=texas,wisconsin loss=baseline,full
  gnnsna dataset=csv dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.label=team

{groups}

other keys: seeds, splits, task, train.epochs, train.select, measures.scopes, device, output_dir,
  keep, force. `--cfg job` prints them all, and `--config-dir DIR` adds your own YAML files.

commands:
{commands}"""


def _usage() -> str:
    groups = ("dataset", "model", "loss", "recipe", "experiment")
    return USAGE.format(
        groups="\n".join(f"{group}= {', '.join(choices(group))}" for group in groups),
        commands="\n".join(f"  {name:8} {text}" for name, text in COMMANDS.items()),
    )


def main(argv: list[str]) -> int:
    if {"-h", "--help"} & set(argv):
        print(_usage())
        return 0
    overrides = _overrides(argv)
    if any(word in HYDRA_FLAGS or word.lstrip("+").startswith("hydra/") for word in argv):
        from gnnsna.cli.launcher import launch

        return launch(argv, [word for word in overrides if "=" in word])
    command = read_command(overrides)
    if not command.specs:
        say("Nothing to train.")
        return 0
    for note in command.notes:
        say(note)
    outcome = train_and_publish(command)
    _conclude(outcome, command)
    return 1 if outcome.failures else 0


def _overrides(argv: Sequence[str]) -> list[str]:
    overrides, words = [], iter(argv)
    for word in words:
        flag, _, folder = word.partition("=")
        if flag in ("--config-dir", "-cd"):
            path = Path(folder or next(words, "")).resolve()
            require(path.is_dir(), f"--config-dir {path} is not a folder; check the path.")
            overrides.append(f"hydra.searchpath=['file://{path}']")
        elif word not in ("-m", "--multirun"):
            overrides.append(word)
    return overrides


def train_and_publish(command: Command, quiet: bool = False) -> Outcome:
    """Train, while results.csv and MLflow follow the store."""
    store, saved, updated = Store(command.options.output_dir), set(), time.monotonic()
    store.check_folders()
    check_results_csv(store)
    if command.mlflow:
        check_destination(store)

    def on_saved(run_id: str) -> None:
        nonlocal updated
        saved.add(run_id)
        if time.monotonic() - updated > CSV_SECONDS:
            update_results_csv(store, say, saved)
            saved.clear()
            updated = time.monotonic()

    with Publisher(store, command.mlflow) as publisher:
        try:
            return run(command.specs, command.options, publisher.start, on_saved, quiet)
        finally:
            if store.runs.is_dir():
                update_results_csv(store, say, saved)


def _conclude(outcome: Outcome, command: Command) -> None:
    store = Store(command.options.output_dir)
    if outcome.finished:
        print(summary_table(store.record(run.id) for run in outcome.finished))
        single = len(outcome.runs) == 1
        print(f"\nRuns:    {store.folder(outcome.runs[0].id) if single else store.runs}")
        print(f"Table:   {store.root / 'results.csv'}")
        if command.mlflow:
            print(f"MLflow:  {location(store)}  (`gnnsna ui` opens it)")
    if outcome.failures:
        say(f"{len(outcome.failures)} of {len(outcome.runs)} runs failed; the reasons are above.")
