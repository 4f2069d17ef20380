"""The default command: train what the overrides describe."""

import time

from gnnsna.cli.compose import Command, read_command
from gnnsna.cli.flags import read_flags
from gnnsna.cli.hydra_keys import LAUNCHER, is_already_so
from gnnsna.cli.main import COMMANDS
from gnnsna.cli.overrides import parse
from gnnsna.cli.publisher import Publisher
from gnnsna.cli.recipes import AUTO, choices
from gnnsna.cli.summary import summary_table
from gnnsna.experiment.results_csv import check_results_csv, update_results_csv
from gnnsna.experiment.runner import Outcome, run, say
from gnnsna.experiment.store import Store
from gnnsna.tracking.connection import check_destination, location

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

other keys: seeds, splits, train.epochs, train.select, measures.scopes, device, output_dir,
  keep, force. `--cfg job` prints them all, and `--config-dir DIR` adds your own YAML files.

commands:
{commands}"""


def _usage() -> str:
    names = {group: choices(group) for group in ("dataset", "model", "loss", "task")}
    names |= {"train.score": [AUTO, *choices("score")], "recipe": [AUTO, *choices("recipe")]}
    names |= {"experiment": choices("experiment")}
    return USAGE.format(
        groups="\n".join(f"{key}= {', '.join(values)}" for key, values in names.items()),
        commands="\n".join(f"  {name:8} {text}" for name, text in COMMANDS.items()),
    )


def main(argv: list[str]) -> int:
    """Train what the command line `argv` describes. Returns the exit status."""
    if {"-h", "--help"} & set(argv):
        print(_usage())
        return 0
    flags = read_flags(argv)
    if flags.showing:
        from gnnsna.cli.launcher import show

        return show(flags)
    for text in flags.overrides:
        if parse(text).key_or_group == LAUNCHER and not is_already_so(text):
            from gnnsna.cli.launcher import launch

            return launch(flags, launcher=str(parse(text).value()))
    command = read_command(flags.overrides)
    if not command.specs:
        say("Nothing to train.")
        return 0
    for note in command.notes:
        say(note)
    outcome = train_and_publish(command)
    _conclude(outcome, command)
    return 1 if outcome.failures else 0


def train_and_publish(command: Command, quiet: bool = False) -> Outcome:
    """Train a command's runs, while results.csv and MLflow follow. `quiet` tells only failures."""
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
