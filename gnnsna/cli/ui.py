"""`gnnsna ui`: MLflow's pages for the runs of an output_dir, on this machine only."""

import argparse
import socket

from gnnsna.errors import InputError, require
from gnnsna.experiment.runner import say
from gnnsna.experiment.store import Store
from gnnsna.tracking.sync import TrackingError, location, serve_ui, server_uri


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="gnnsna ui", description=__doc__)
    parser.add_argument("output_dir", nargs="?", default="outputs", help="default: outputs")
    parser.add_argument("--port", type=int, default=5000)
    arguments = parser.parse_args(argv)
    store = Store(arguments.output_dir.removeprefix("output_dir="))
    require(
        not server_uri(),
        f"MLFLOW_TRACKING_URI sends runs to {location(store)}; look there, or unset it.",
    )
    require(store.ids(), f"{store.root} has no runs; train first, or name another output_dir.")
    try:  # or the address printed would lead to another program
        socket.create_server(("127.0.0.1", arguments.port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot use port {arguments.port} ({error}); choose another --port."
        ) from error
    try:
        return serve_ui(store, arguments.port, say)
    except TrackingError as error:
        raise InputError(str(error)) from error
    except KeyboardInterrupt:
        return 0
