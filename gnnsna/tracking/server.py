"""MLflow's own pages, on loopback, with nothing that would reach beyond this machine."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from gnnsna.experiment.store import Store
from gnnsna.support.tether import tethered
from gnnsna.tracking.database import database, sqlite_uri

HOST = "127.0.0.1"
OFFLINE = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PATH": str(Path(sys.executable).parent),  # it contacts Docker if it finds it
}


def answers(port: int) -> bool:
    """Whether an MLflow server on this machine's `port` is ready."""
    try:
        with closing(HTTPConnection(HOST, port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


def serve(store: Store, port: int, on_ready: Callable[[], None]) -> int:
    """Serve the store's mlflow.db until the server or this process ends. Returns its status."""
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--workers", "1"]
    command += ["--port", str(port), "--backend-store-uri", sqlite_uri(database(store))]
    command += ["--uvicorn-opts", "--log-level warning"]  # or requests bury the address
    with tethered(command, os.environ | OFFLINE, store.root) as server:
        while server.poll() is None:
            if answers(port):
                on_ready()
                break
            time.sleep(0.1)
        return server.wait()
