import csv
import json
import shutil
import socket

import pytest
from experiment.sweeping import files, rows, sweep
from mlflow import MlflowClient
from tracking.tables import all_finished, logged, query

from gnnsna.cli.main import dispatch
from gnnsna.experiment.store import Store, flatten
from gnnsna.tracking.connection import location
from gnnsna.tracking.sync import Sync


def sync(folder, *words):
    return dispatch(["sync", str(folder), *map(str, words)])


def test_every_point_param_and_lambda_reaches_mlflow(folder):
    loss = ["loss=learnable", "loss.measures=[modularity,centrality]"]
    (run,) = sweep(folder, *loss, "measures.scopes=[graph,train,val]", keep="best").runs
    assert sync(folder) == 0
    stored = Store(folder).folder(run.id)
    with (stored / "history.csv").open() as file:
        history = {
            (key, int(row["epoch"])): float(value)
            for row in csv.DictReader(file)
            for key, value in row.items()
            if value and key != "epoch"
        }
    table = query(folder, "SELECT key, step, value, is_nan FROM metrics")
    points = {(key, step): float("nan") if nan else value for key, step, value, nan in table}
    assert len(points) == len(table)
    assert {key: points[key] for key in history} == pytest.approx(history, nan_ok=True, rel=0)
    names = ["lambda/task", "lambda/modularity", "lambda/centrality"]
    for scope in ("graph", "train", "val"):
        names += [
            f"{scope}/{name}" for name in ("modularity", "jaccard", "clustering", "kendall_tau")
        ]
    assert {(name, epoch) for name in names for epoch in range(1, 7)} <= points.keys()
    record = json.loads((stored / "run.json").read_text())
    assert points["test/accuracy", record["best_epoch"]] == record["scores"]["test/accuracy"]
    params = dict(query(folder, "SELECT key, value FROM params"))
    for key, value in flatten(record["settings"]).items():
        text = json.dumps(value) if isinstance(value, list) else str(value)
        assert params.get(key.removesuffix(".name"), "None") == text


def test_copied_folders_come_in_once_and_a_second_sync_changes_nothing(folder, tmp_path, capsys):
    sweep(tmp_path / "a", "seeds=[0,1]")
    sweep(tmp_path / "b", "seeds=[1,2]")
    shutil.move(next((tmp_path / "b/runs").iterdir()), tmp_path / "b/renamed é")
    sources = ["--from", tmp_path / "a", tmp_path / "b"]
    assert sync(folder, *sources) == 0
    assert "Logged 3 new runs of 3" in capsys.readouterr().out
    assert logged(folder) == all_finished(Store(folder)) and len(rows(folder)) == 3
    before = {path: data for path, data in files(folder).items() if path.suffix != ".journal"}
    assert sync(folder, *sources) == 0
    assert "Logged 0 new runs of 3" in capsys.readouterr().out
    assert before.items() <= files(folder).items()


def test_a_folder_copied_in_part_is_named_and_the_rest_come_in(folder, tmp_path, capsys):
    sweep(tmp_path / "a", "seeds=[0,1]")
    history = next(tmp_path.glob("a/runs/*/history.csv"))
    history.write_text("".join(history.read_text().splitlines(keepends=True)[:-1]))
    assert sync(folder, "--from", tmp_path / "a") == 1
    assert f"{history.parent} is not a whole run" in capsys.readouterr().err
    assert len(logged(folder)) == 1


@pytest.mark.parametrize("step", ["create_run", "log_inputs", "log_batch", "set_terminated"])
@pytest.mark.parametrize("journal_lost", [False, True])
def test_a_sync_cut_short_is_completed_by_the_next(folder, monkeypatch, step, journal_lost):
    sweep(folder, "seeds=[0,1]")
    real = getattr(MlflowClient, step)

    def then_stop(*arguments, **keywords):
        real(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MlflowClient, step, then_stop)
        Sync(Store(folder), print)()
    if journal_lost:
        next(folder.glob(".*.journal")).unlink()
    Sync(Store(folder), print)()
    assert len(query(folder, "SELECT * FROM runs")) == 2
    assert logged(folder) == all_finished(Store(folder))
    counts = "SELECT count(*) FROM metrics WHERE key = 'val/loss' GROUP BY run_uuid"
    assert query(folder, counts) == [(6,), (6,)]


def test_a_forced_rerun_takes_the_place_of_the_old_run(folder):
    for force in (False, True):
        sweep(folder, force=force)
        assert Sync(Store(folder), print)() == 1
    assert logged(folder) == all_finished(Store(folder))


def test_two_folders_that_share_a_tracking_uri_do_not_undo_each_other(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    stores = [Store(tmp_path / name) for name in "ab"]
    for store in stores:
        store.root.mkdir()
        Sync(store, print)()
    for store in stores:
        sweep(store.root)
        assert Sync(store, print)() == 1
    assert logged(folder) == all_finished(stores[0])
    assert [Sync(store, print)(recheck=True) for store in stores] == [0, 0]
    assert logged(folder) == all_finished(stores[0])


def test_a_run_that_mlflow_refuses_holds_up_no_other(folder, capsys):
    sweep(folder)
    history = next(folder.glob("runs/*/history.csv"))
    history.write_text(history.read_text().replace("val/loss", "x" * 300))
    sweep(folder, "seeds=1")
    assert sync(folder) == 1
    assert "MLflow refuses" in capsys.readouterr().err
    assert sorted(status for _, status in logged(folder)) == ["FAILED", "FINISHED"]


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("http://me:s3cret@127.0.0.1:1/path", "http://127.0.0.1:1/path"),
        ("postgresql+psycopg2://me:s3@cr/et@127.0.0.1/db", "postgresql+psycopg2://127.0.0.1/db"),
        ("http://127.0.0.1:1?token=s3cret", "http://127.0.0.1:1"),
        ("http://127.0.0.1:1?token=s3@cret", "MLFLOW_TRACKING_URI"),
        ("me:s3cret@127.0.0.1:1", "127.0.0.1:1"),
    ],
)
def test_the_location_holds_no_credentials(tmp_path, monkeypatch, uri, shown):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert location(Store(tmp_path)) == shown


def test_ui_refuses_a_port_in_use(folder, capsys):
    sweep(folder)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert dispatch(["ui", str(folder), "--port", str(taken.getsockname()[1])]) == 2
    assert "choose another --port" in capsys.readouterr().err
