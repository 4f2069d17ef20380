import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from experiment.sweeping import TINY, files, wait_for
from tracking.tables import all_finished, logged

from gnnsna.cli.main import dispatch
from gnnsna.experiment.store import Store

SECRET = "pa55-w0rd"


def is_healthy(port):
    try:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health", timeout=5):
            return True
    except OSError:
        return False


@contextmanager
def server(folder, port):
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--workers", "1"]
    command += ["--port", str(port), "--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    offline = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "PATH": str(Path(sys.executable).parent),  # it contacts Docker if it finds it
    }
    environment = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"} | offline
    process = subprocess.Popen(
        command, cwd=folder, env=environment, start_new_session=True,
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
    )  # fmt: skip
    try:
        wait_for(lambda: is_healthy(port), process)
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_training_outlasts_the_server_and_sync_catches_up(folder, tmp_path, monkeypatch, capfd):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{SECRET}@127.0.0.1:{port}")
    store = Store(tmp_path / "client")
    train = [*TINY, "workers=1", f"output_dir={store.root}"]
    with server(folder, port):
        assert dispatch([*train, "seeds=[0,1]"]) == 0
    assert logged(folder) == all_finished(store) != []

    assert dispatch([*train, "seeds=[0,1,2]"]) == 0
    assert dispatch(["sync", str(store.root)]) == 1
    assert (len(store.ids()), len(logged(folder))) == (3, 2)

    with server(folder, port):
        assert dispatch(["sync", str(store.root)]) == 0
    assert logged(folder) == all_finished(store)
    assert not (store.root / "mlflow.db").exists()
    output = "".join(capfd.readouterr())
    assert output.count(f"Cannot write to MLflow at http://127.0.0.1:{port}") == 2
    assert SECRET not in output
    assert not [path for path, data in files(tmp_path).items() if SECRET.encode() in data]
