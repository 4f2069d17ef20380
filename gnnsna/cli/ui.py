"""`gnnsna ui`: MLflow's pages for the runs of an output_dir, on this machine only."""

import argparse
import socket

from gnnsna.errors import InputError, require
from gnnsna.experiment import live
from gnnsna.experiment.runner import say
from gnnsna.experiment.store import Store
from gnnsna.tracking.connection import (
    TrackingError,
    check_destination,
    location,
    server_uri,
    writing,
)
from gnnsna.tracking.server import HOST, serve
from gnnsna.tracking.sync import Sync
from gnnsna.tracking.view import VIEW_KEY, save_view


def _prepare(store: Store) -> str:
    """Bring MLflow up to date and save the table to open on. Returns the experiment's id."""
    sync = Sync(store, say)
    sync()
    shown = sync.catalogue.known.keys() - sync.catalogue.superseded
    longest = max((len(sync.catalogue.label(run_id).name) for run_id in shown), default=60)
    records = (record for record in store.records(lambda _: None) if record.id in shown)
    with writing(store):
        save_view(sync.experiment, records, longest)
    return sync.experiment.id


def main(argv: list[str]) -> int:
    """Serve until stopped. `argv` is the command line after `ui`; returns the exit status."""
    parser = argparse.ArgumentParser(prog="gnnsna ui", description=__doc__)
    parser.add_argument("output_dir", nargs="?", default="outputs", help="default: outputs")
    parser.add_argument("--port", type=int, default=5000)
    arguments = parser.parse_args(argv)
    store = Store(arguments.output_dir.removeprefix("output_dir="))
    require(
        not server_uri(),
        f"MLFLOW_TRACKING_URI sends runs to {location(store)}; look there, or unset it.",
    )
    require(
        store.ids() or any(store.root.glob(f"{live.FOLDER}/*/")),
        f"{store.root} has no runs; train first, or name another output_dir.",
    )
    check_destination(store)
    try:  # or the address printed would lead to another program
        socket.create_server((HOST, arguments.port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot use port {arguments.port} ({error}); choose another --port."
        ) from error
    try:
        say("Starting MLflow...")
        address = (
            f"http://{HOST}:{arguments.port}/#/experiments/{_prepare(store)}/runs"
            f"?workflowType=machine_learning&viewStateShareKey={VIEW_KEY}"
        )
        return serve(store, arguments.port, lambda: say(f"Open {address}  (Ctrl-C stops it)"))
    except TrackingError as error:
        raise InputError(str(error)) from error
    except KeyboardInterrupt:
        return 0
