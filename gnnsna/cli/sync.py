"""`gnnsna sync`: bring run folders, from anywhere, into one store, its results.csv and MLflow."""

import argparse
import re
import shutil
from pathlib import Path

from gnnsna.errors import InputError, require
from gnnsna.experiment.results_csv import update_results_csv
from gnnsna.experiment.runner import say
from gnnsna.experiment.store import RECORD, Store, read_whole
from gnnsna.tracking.sync import Sync, TrackingError, location


def _import_runs(source: Path, store: Store) -> int:
    """Returns the number of folders that could not be read."""
    records = [p for p in source.rglob(RECORD) if store.drafts.name not in p.parts]
    require(records, f"{source} holds no run folder; give one, or a folder above some.")
    unreadable = 0
    for folder in sorted(path.parent for path in records):
        try:
            run_id = read_whole(folder).id
            require(re.fullmatch(r"\w+", str(run_id)), f"{folder} has a bad id; copy it again.")
            if not store.has_whole(run_id):
                with store.adding(run_id) as draft:
                    for file in filter(Path.is_file, folder.iterdir()):
                        shutil.copyfile(file, draft / file.name)
        except InputError as error:
            say(str(error))
            unreadable += 1
    return unreadable


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="gnnsna sync", description=__doc__)
    parser.add_argument("output_dir", nargs="?", default="outputs", help="default: outputs")
    parser.add_argument(
        "--from", dest="sources", type=Path, nargs="+", default=[], metavar="FOLDER",
        help="first copy in the runs found under these folders",
    )  # fmt: skip
    arguments = parser.parse_args(argv)
    store = Store(arguments.output_dir.removeprefix("output_dir="))
    unreadable = sum(_import_runs(source, store) for source in arguments.sources)
    require(store.runs.is_dir(), f"{store.root} has no runs/; name an output_dir, or use --from.")
    # Every row is read again. The sync below names the runs that cannot be.
    update_results_csv(store, lambda _: None, rewritten=store.stamps())
    sync = Sync(store, say)
    try:
        logged = sync(recheck=True)
    except TrackingError as error:
        say(str(error))
        return 1
    print(f"Logged {logged} new runs of {len(store.ids())} to {location(store)}")
    return 1 if unreadable or sync.unreadable else 0
