"""An output_dir may hold the user's files, and run folders may come from anyone."""

import csv
import json
import os
import sqlite3
from contextlib import closing

import pytest
from experiment.sweeping import TINY, files, rows
from tracking.stored import SAMPLE, SAMPLE_ID, add, copy_sample, sync
from tracking.tables import logged

from gnnsna.cli.analyze import OF_A_RUN
from gnnsna.cli.main import dispatch
from gnnsna.errors import InputError
from gnnsna.experiment.ledger import Ledger
from gnnsna.experiment.results_csv import update_results_csv
from gnnsna.experiment.store import Store, flatten, read_record


def train(folder, *words):
    return dispatch([*TINY, "workers=1", "keep=none", f"output_dir={folder}", *words])


def users_database(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


UNTYPED = ("train.fanout",)  # declared as Any, since Hydra has no "a number or a list"
IN_THE_WAY = {
    "a table": ("results.csv", lambda path: path.write_text("id,score\nann,3\n")),
    "a link": ("results.csv", lambda path: path.symlink_to("on another disk.csv")),
    "a file": ("mlflow.db", lambda path: path.write_text("my notes, not a database")),
    "a database": ("mlflow.db", lambda path: users_database(path, "CREATE TABLE mine (a)")),
    "checkpoints": ("checkpoints", lambda path: path.write_text("mine")),
    "runs": ("runs", lambda path: path.write_text("mine")),
}


@pytest.mark.parametrize(("name", "write"), IN_THE_WAY.values(), ids=IN_THE_WAY)
def test_a_users_file_is_named_before_anything_is_written(tmp_path, capsys, name, write):
    write(tmp_path / name)
    before = files(tmp_path)
    assert (train(tmp_path), sync(tmp_path, "--from", SAMPLE.root)) == (2, 2)
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 2 and all(f"{name} is in the way" in line for line in lines)
    assert files(tmp_path) == before


def test_a_users_own_mlflow_database_is_left_alone(folder):
    users_database(
        folder / "mlflow.db", "UPDATE experiments SET name = name || '!', artifact_location = '/a'"
    )
    before = files(folder)
    assert train(folder) == 2 and files(folder) == before


def test_users_files_in_the_stores_folders_outlive_training(tmp_path):
    mine = {
        "checkpoints/model.json": "{}",
        "checkpoints/model.safetensors": "weights",
        "checkpoints/list.json": "[]",
        "checkpoints/count.json": "3",
        ".drafts/chapter/one.tex": "text",
        ".drafts/letter.txt": "text",
        "runs/monday/events.log": "text",
        "runs/tuesday/run.json": "[1]",
    }
    for name, text in mine.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for path in tmp_path.rglob("*"):
        os.utime(path, (1, 1))
    assert train(tmp_path, "mlflow=false") == 0
    assert {name: (tmp_path / name).read_text() for name in mine} == mine
    assert len(rows(tmp_path)) == 1


def test_a_replaced_run_keeps_the_users_notes_and_none_of_its_old_files(tmp_path):
    run = Store(tmp_path).folder(add(tmp_path, figure=True))
    (run / "notes.txt").touch()
    add(tmp_path)
    assert sorted(file.name for file in run.iterdir()) == ["history.csv", "notes.txt", "run.json"]


def test_an_old_table_gains_the_kept_measures_and_keeps_the_users_column(tmp_path):
    run = copy_sample(tmp_path / "runs" / SAMPLE_ID)
    (tmp_path / "results.csv").write_text(
        "dataset,model,loss,lam,split,seed,best_epoch,id,finished,data,code,comment\n"
        f",,,,,,,{SAMPLE_ID},,,,my favourite\n"
    )
    update_results_csv(Store(tmp_path), print)
    (row,) = rows(tmp_path)
    with (run / "history.csv").open() as file:
        kept = list(csv.DictReader(file))[int(row["best_epoch"])]
    assert row["comment"] == "my favourite" and "val_loss" not in row
    for name in ("modularity", "jaccard", "clustering", "kendall_tau"):
        assert float(row[f"graph_{name}"]) == float(kept[f"graph/{name}"])
    scores = json.loads((run / "run.json").read_text())["scores"]
    assert {name: float(row[name.replace("/", "_")]) for name in scores} == scores


def test_rows_and_remarks_that_the_user_typed_into_the_table_stay(tmp_path):
    copy_sample(tmp_path / "runs" / SAMPLE_ID)
    table = tmp_path / "results.csv"
    table.write_text(
        "dataset,model,loss,lam,split,seed,best_epoch,id,finished,data,code\n"
        f",,,,,,,{SAMPLE_ID},,,,beside the last column\n"
        f"cora,from the paper\n,,,,,,,{'0' * 20},,,\n"
    )
    update_results_csv(Store(tmp_path), print)
    run, typed = rows(tmp_path)
    assert (run["id"], run[None]) == (SAMPLE_ID, ["beside the last column"])
    assert (typed["model"], typed["id"]) == ("from the paper", "")
    written = table.stat().st_ino
    update_results_csv(Store(tmp_path), print)
    assert table.stat().st_ino == written


def test_analyze_updates_its_own_files_and_no_others(tmp_path, capsys):
    run, out = copy_sample(tmp_path / "run"), tmp_path / "thesis"
    command = ["analyze", str(run), "--out", str(out), "--graphml"]
    assert dispatch(command) == 0
    for name in (".gnnsna-files.json", *OF_A_RUN):  # as in a folder from before there were these
        (out / name).unlink()
    assert dispatch(command) == 0
    next(out.glob("*.graphml")).write_text("mine")
    before = files(out)
    assert dispatch(command) == 2 and files(out) == before
    assert "graphml is in the way" in capsys.readouterr().err


def test_no_link_is_followed_into_the_store(folder, tmp_path, capsys):
    (tmp_path / "secret").write_text("private")
    source = tmp_path / "source"
    ids = [add(source, {"seed": seed}) for seed in range(3)]
    (source / "runs" / ids[0] / "curves.png").symlink_to(tmp_path / "secret")
    for inside in (f"{ids[1]}/history.csv", ids[2]):
        (source / "runs" / inside).rename(tmp_path / inside[:5])
        (source / "runs" / inside).symlink_to(tmp_path / inside[:5])
    assert sync(folder, "--from", source) == 1
    assert capsys.readouterr().err.count("symbolic link") == 3
    assert logged(folder) == [(ids[0], "FINISHED")]
    assert b"private" not in files(folder).values()


@pytest.mark.parametrize("inside", [".", "runs"])
def test_failures_and_requests_come_in_with_the_runs(folder, tmp_path, inside):
    source = Ledger(Store(tmp_path / "source"))
    assert train(source.store.root, "mlflow=false", "train.lr=0.01,1e30") == 1
    (failure,) = source.failures()
    for place, foreign in enumerate([[1], {"time": "x"}, vars(failure) | {"settings": {}}]):
        for kind in ("asked", "failed"):
            (source.folder / f"{kind}-{place}.json").write_text(json.dumps(foreign))
    assert sync(folder, "--from", source.store.root / inside) == 0
    own = Ledger(Store(folder))
    assert own.failures() == [failure] and own.asked() == source.asked() != {}
    own.note_request(own.asked())
    later = own.asked()
    assert sync(folder, "--from", source.store.root / inside) == 0 and own.asked() == later


def edit_record(run, change):
    fields = json.loads((run / "run.json").read_text())
    change(fields)
    (run / "run.json").write_text(json.dumps(fields))


def test_bad_folders_are_named_and_left_out_by_every_command(folder, tmp_path, capsys):
    good, *bad = (Store(folder).folder(add(folder, {"seed": seed})) for seed in range(5))
    edit_record(bad[0], lambda fields: fields["settings"].pop("loss"))
    edit_record(bad[1], lambda fields: fields.update(finished=float("nan")))
    (bad[2] / "run.json").write_text("[" * 100_000)
    history = bad[3] / "history.csv"
    history.write_bytes(history.read_bytes().replace(b"0.", b"\0\0"))
    commands = {
        "report": (lambda: dispatch(["report", str(folder)]), 0),
        "train": (lambda: train(folder, "mlflow=false", "seeds=9"), 0),
        "sync": (lambda: sync(folder), 1),
    }
    for name, (command, status) in commands.items():
        assert command() == status, name
        told = "".join(capsys.readouterr())
        assert [told.count(f"{run} is not a whole run") for run in bad] == [1] * 4, name
    assert len(rows(folder)) == len(logged(folder)) == 2
    (tmp_path / "other").mkdir()
    (folder / "mlflow.db").rename(tmp_path / "other/mlflow.db")
    assert sync(tmp_path / "other", "--from", folder) == 1
    assert len(Store(tmp_path / "other").ids()) == 2


def test_a_foreign_id_cannot_name_a_users_folder(folder, tmp_path):
    (folder / "runs/monday").mkdir(parents=True)
    (folder / "runs/monday/history.csv").write_text("mine")
    edit_record(copy_sample(tmp_path / "run"), lambda fields: fields.update(id="monday"))
    assert sync(folder, "--from", tmp_path / "run") == 1
    assert (folder / "runs/monday/history.csv").read_text() == "mine"


@pytest.mark.parametrize("version", [1, 2])
def test_every_field_of_a_record_is_checked(tmp_path, version):
    run = copy_sample(tmp_path / "a") if version == 1 else tmp_path / "runs" / add(tmp_path)
    text = (run / "run.json").read_text()
    fields = json.loads(text)
    typed = {group: fields["settings"][group] for group in ("loss", "train", "measures")}
    paths = [[name] for name in fields] + [["settings", name] for name in fields["settings"]]
    paths += [["settings", *key.split(".")] for key in flatten(typed) if key not in UNTYPED]
    for *parents, name in paths:
        for damage in (lambda part, key: part.pop(key), lambda part, key: part.update({key: [[]]})):
            part = fields = json.loads(text)
            for parent in parents:
                part = part[parent]
            damage(part, name)
            (run / "run.json").write_text(json.dumps(fields))
            if (version, name) != (1, "key"):  # which is made again as format 1 is read
                with pytest.raises(InputError, match="not a whole run"):
                    read_record(run)
