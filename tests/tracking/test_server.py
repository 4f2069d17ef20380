"""Against real MLflow servers on loopback, behind a gateway that can be told to misbehave."""

import os
import re
import shutil
import socket
import sys
import threading
import uuid
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from experiment.sweeping import TINY, files, start, wait_for
from mlflow import MlflowClient
from tracking.stored import add, sync

from gnnsna.cli.main import dispatch
from gnnsna.experiment.store import Store
from gnnsna.support.tether import tethered
from gnnsna.tracking import connection
from gnnsna.tracking.server import HOST, OFFLINE, answers

SECRET = "pa55-w0rd"


def free_port():
    with socket.create_server((HOST, 0)) as free:
        return free.getsockname()[1]


class Forwarder(BaseHTTPRequestHandler):
    """`server.fault(path)` gives None, or a status to answer and whether to forward too."""

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, arrives = self.server.fault(self.path) or (None, True)
        content = b'{"message": "slow down"}' if status == 429 else b"<p>No."
        if arrives:
            with closing(HTTPConnection(HOST, self.server.behind)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                response = upstream.getresponse()
                answer = response.status, response.read()
            status, content = (status, content) if status else answer
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = forward

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module", params=["--serve-artifacts", "--no-serve-artifacts"])
def server(request, tmp_path_factory, empty_database):
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    shutil.copy(empty_database, folder)
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--workers", "1"]
    command += ["--port", str(port), "--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    command += [request.param, "--uvicorn-opts", "--log-level critical"]
    if request.param == "--no-serve-artifacts":
        command += ["--default-artifact-root", str(folder / "mlartifacts")]
    with tethered(command, os.environ | OFFLINE, folder) as process:
        wait_for(lambda: answers(port), process)
        yield folder, port


@pytest.fixture
def gateway(server, monkeypatch):
    """Each test has an experiment of its own."""
    with ThreadingHTTPServer((HOST, 0), Forwarder) as gateway:
        gateway.behind, gateway.fault = server[1], lambda path: None
        threading.Thread(target=gateway.serve_forever, args=[0.01]).start()
        monkeypatch.setenv(
            "MLFLOW_TRACKING_URI", f"http://me:{SECRET}@{HOST}:{gateway.server_port}"
        )
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", uuid.uuid4().hex)
        monkeypatch.setattr(connection, "sleep", lambda seconds: None)
        yield gateway
        gateway.shutdown()


def on_server(server):
    """The id, status, figures and validation epochs of each run in the test's experiment."""
    client = MlflowClient(f"http://{HOST}:{server[1]}")
    experiment = client.get_experiment_by_name(os.environ["MLFLOW_EXPERIMENT_NAME"])
    return sorted(
        (
            run.data.tags["gnnsna.id"],
            run.info.status,
            [artifact.path for artifact in client.list_artifacts(run.info.run_id)],
            sorted(point.step for point in client.get_metric_history(run.info.run_id, "val/loss")),
        )
        for run in client.search_runs([experiment.experiment_id], run_view_type=3)  # deleted too
    )


def complete(folder, figures=("curves.png",)):
    return [(run_id, "FINISHED", [*figures], [1, 2, 3, 4]) for run_id in Store(folder).ids()]


def test_a_busy_server_gets_each_run_and_point_once(server, gateway, tmp_path):
    for seed in range(2):
        add(tmp_path, {"seed": seed}, figure=True)
    turns = {}

    def busy(path):  # every request fails twice, the second time after it has arrived
        turns[path] = turns.get(path, -1) + 1
        return [(429, False), (503, True), None][turns[path] % 3]

    gateway.fault = busy
    assert sync(tmp_path) == 0
    assert on_server(server) == complete(tmp_path)
    assert not (tmp_path / "mlflow.db").exists()


def test_figures_that_cannot_be_stored_hold_up_no_run(server, gateway, tmp_path, capsys):
    for seed in range(2):
        add(tmp_path, {"seed": seed}, figure=True)
    artifacts = server[0] / "mlartifacts"
    shutil.rmtree(artifacts, ignore_errors=True)
    artifacts.touch()  # a file where the folder should be
    try:
        assert sync(tmp_path) == 1
    finally:
        artifacts.unlink()
    assert capsys.readouterr().err.count("cannot store figures") == 1
    assert on_server(server) == complete(tmp_path, figures=())
    assert sync(tmp_path) == 0
    assert on_server(server) == complete(tmp_path)


def test_an_error_shows_its_code_and_no_password(gateway, tmp_path, capsys, monkeypatch):
    add(tmp_path)
    for status, code in ((403, "PERMISSION_DENIED"), (503, "TEMPORARILY_UNAVAILABLE")):
        gateway.fault = lambda path, status=status: (status, False)
        assert sync(tmp_path) == 1
        shown = f"at http://{HOST}:{gateway.server_port} ({code}, HTTP {status})"
        assert shown in capsys.readouterr().err
    gateway.fault = lambda path: None
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "x" * 600)
    assert sync(tmp_path) == 1
    told = capsys.readouterr().err
    assert "INVALID_PARAMETER_VALUE" in told and SECRET not in told


def test_training_outlasts_a_dead_server(tmp_path, monkeypatch, capfd):
    with socket.socket() as closed:  # bound, so that it stays ours, and not listening
        closed.bind((HOST, 0))
        address = f"{HOST}:{closed.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{SECRET}@{address}")
        assert dispatch([*TINY, "workers=1", f"output_dir={tmp_path}"]) == 0
    output = "".join(capfd.readouterr())
    assert output.count(f"Cannot write to MLflow at http://{address} (ConnectionRefused") == 1
    assert SECRET not in output and len(Store(tmp_path).ids()) == 1
    assert not [path for path, data in files(tmp_path).items() if SECRET.encode() in data]


def test_ui_answers_when_it_gives_its_address_and_ends_with_its_command(folder):
    add(folder)
    port = free_port()
    ui = start("ui", folder, "--port", port)
    try:
        address = next(line for line in ui.stdout if line.startswith("Open"))
        assert answers(port)
        family = psutil.Process(ui.pid).children(recursive=True)
    finally:
        ui.kill()
    ui.communicate(timeout=60)  # it returns once no child holds the pipe
    assert len(family) > 1 and not answers(port)
    experiment, key = re.search(r"experiments/(\d+)/.*viewStateShareKey=(\w+)", address).groups()
    tags = MlflowClient(f"sqlite:///{folder}/mlflow.db").get_experiment(experiment).tags
    assert "val_best/accuracy" in tags[f"mlflow.sharedViewState.{key}"]
