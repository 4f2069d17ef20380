"""`gnnsna sync`: bring run folders, from anywhere, into one store, its results.csv and MLflow."""

import argparse
from pathlib import Path

from gnnsna.errors import require
from gnnsna.experiment.importing import import_runs
from gnnsna.experiment.results_csv import check_results_csv, update_results_csv
from gnnsna.experiment.runner import say
from gnnsna.experiment.store import Store
from gnnsna.tracking.connection import LONG_PAUSES, TrackingError, check_destination, location
from gnnsna.tracking.sync import Sync


def main(argv: list[str]) -> int:
    """`argv` is the command line after `sync`. Returns 1 if anything was left out, else 0."""
    parser = argparse.ArgumentParser(prog="gnnsna sync", description=__doc__)
    parser.add_argument("output_dir", nargs="?", default="outputs", help="default: outputs")
    parser.add_argument(
        "--from", dest="sources", type=Path, nargs="+", default=[], metavar="FOLDER",
        help="first copy in the runs found under these folders",
    )  # fmt: skip
    arguments = parser.parse_args(argv)
    store = Store(arguments.output_dir.removeprefix("output_dir="))
    store.check_folders()
    check_results_csv(store)
    check_destination(store)
    left_out = sum(import_runs(source, store, say) for source in arguments.sources)
    require(store.runs.is_dir(), f"{store.root} has no runs/; name an output_dir, or use --from.")
    # Every row is read again. The sync below names the runs that cannot be.
    update_results_csv(store, lambda _: None, rewritten=store.stamps())
    sync = Sync(store, say, LONG_PAUSES)
    try:
        logged = sync(recheck=True)
    except TrackingError as error:
        say(str(error))
        return 1
    total = len(set(store.ids()) - sync.left_out)
    print(f"Logged {logged} new runs of {total} to {location(store)}")
    return 1 if left_out or sync.left_out or sync.figures_failed else 0
