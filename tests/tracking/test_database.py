"""An output_dir's own mlflow.db, after a move or damage."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import psutil
import pytest
from mlflow import MlflowClient
from mlflow.store.entities import PagedList
from tracking.stored import add, sync
from tracking.tables import all_finished, logged, query

from gnnsna.experiment.store import Store
from gnnsna.tracking.database import prepare_database
from gnnsna.tracking.sync import Sync
from gnnsna.tracking.trials import log_trial


def test_a_new_database_is_closed_before_it_takes_its_name(tmp_path):
    prepare_database(Store(tmp_path), print, thorough=False)
    assert not [file for file in psutil.Process().open_files() if str(tmp_path) in file.path]
    assert query(tmp_path, "SELECT name FROM experiments") == [("Default",)]


def figures(folder):
    """What MLflow would show as each run's figure. A test's figure holds its run's id."""
    uris = query(folder, "SELECT artifact_uri FROM runs")
    places = [unquote(urlparse(uri).path) for (uri,) in uris]
    assert all(Path(place).is_relative_to(folder) for place in places)
    return sorted(Path(place, "curves.png").read_text() for place in places)


def as_a_new_command(folder, to):
    """MLflow remembers open databases and figures' places for as long as a process lives."""
    from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

    _artifact_repos_cache.clear()
    return folder.rename(folder.with_name(to))


def test_figures_follow_a_move_and_come_back_when_deleted(folder):
    add(folder, figure=True)
    assert sync(folder) == 0
    moved = as_a_new_command(folder, "moved é%")
    add(moved, {"seed": 5}, figure=True)
    assert Sync(Store(moved), print)() == 1
    assert figures(moved) == Store(moved).ids() and not folder.exists()
    shutil.rmtree(moved / "mlflow-artifacts")
    assert sync(moved) == 0
    assert figures(moved) == Store(moved).ids()


@pytest.mark.parametrize("part", [slice(0, 100), slice(-40_000, None)], ids=["start", "end"])
def test_a_damaged_database_is_set_aside_and_made_again(folder, capsys, part):
    add(folder, figure=True)
    assert sync(folder) == 0
    folder = as_a_new_command(folder, "damaged")
    content = bytearray((folder / "mlflow.db").read_bytes())
    content[part] = b"x" * len(content[part])
    (folder / "mlflow.db").write_bytes(content)
    assert sync(folder) == 0
    assert "kept as mlflow.db.damaged-1" in capsys.readouterr().err
    assert (folder / "mlflow.db.damaged-1").read_bytes() == content
    assert logged(folder) == all_finished(Store(folder)) and figures(folder)


def test_a_run_that_two_pages_list_is_not_deleted(folder, monkeypatch):
    add(folder)
    assert sync(folder) == 0
    search = MlflowClient.search_runs

    def shifted(client, *arguments, page_token):
        return PagedList(search(client, *arguments), None if page_token else "next")

    monkeypatch.setattr(MlflowClient, "search_runs", shifted)
    assert sync(folder) == 0
    assert logged(folder) == all_finished(Store(folder))


def test_runs_and_trials_go_to_the_named_experiment(folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "/Users/ann/graphs")
    add(folder)
    assert sync(folder) == 0
    for _ in range(2):
        log_trial(Store(folder), "study", 0, {"train.lr": 0.1}, 0.5)
    homes = query(folder, "SELECT e.name FROM runs JOIN experiments e USING (experiment_id)")
    assert homes == [("/Users/ann/graphs",), ("/Users/ann/graphs-tune",)]
