"""Never regenerate the samples format_1/ and format_2/: later releases must open them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiment.sweeping import rows, sweep
from safetensors.numpy import load_file

import gnnsna
from gnnsna.cli.compose import expand
from gnnsna.errors import InputError
from gnnsna.experiment.results_csv import update_results_csv
from gnnsna.experiment.store import Store, flatten

SAMPLE = Store(Path(__file__).with_name("format_1"))
(ID,) = SAMPLE.ids()
NEWEST = Store(Path(__file__).with_name("format_2"))
(NEWEST_ID,) = NEWEST.ids()


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(SAMPLE.runs, tmp_path / "runs")
    return Store(tmp_path)


def test_the_sample_opens():
    record, history, folder = SAMPLE.record(ID), SAMPLE.history(ID), SAMPLE.folder(ID)
    assert (record.format, record.epochs, record.settings["dataset"]["name"]) == (1, 4, "karate")
    assert history["graph/modularity"][0].tolist() == [0, 1, 2, 3, 4]
    assert history["lambda/task"][1][-1] == pytest.approx(record.lambdas["task"])
    assert np.load(folder / "embeddings.npy", allow_pickle=False).shape == (34, 4)
    assert sum(each.size for each in load_file(folder / "weights.safetensors").values()) == 150


def test_the_newest_sample_opens_and_predicts_its_stored_classes():
    record, folder = NEWEST.record(NEWEST_ID), NEWEST.folder(NEWEST_ID)
    assert (record.format, record.score, record.threads) == (2, "auc", 1)
    assert NEWEST.history(NEWEST_ID)["graph/modularity"][0].tolist() == [0, 1, 2, 3, 4]
    predicted = gnnsna.load(folder).predict()
    assert predicted.tolist() == pd.read_csv(folder / "nodes.csv", dtype=str)["predicted"].tolist()


def test_a_new_run_has_the_samples_fields_and_no_pickle(tmp_path):
    (run,) = sweep(tmp_path, keep="epochs").runs
    folder = Store(tmp_path).folder(run.id)
    folders = (folder, NEWEST.folder(NEWEST_ID))
    new, old = (json.loads((each / "run.json").read_text()) for each in folders)
    assert new.keys() == old.keys()
    readers = {
        ".npy": np.load,
        ".safetensors": load_file,
        ".csv": Path.read_text,
        ".json": Path.read_text,
    }
    for file in set(folder.iterdir()) - {folder / "run.json"}:
        assert len(readers[file.suffix](file))  # np.load refuses pickles


def test_a_later_format_is_refused_by_name(copy):
    (copy.folder(ID) / "run.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99; upgrade"):
        copy.record(ID)


def test_the_table_follows_added_and_deleted_runs(copy):
    update_results_csv(copy, print)
    (old,) = rows(copy.root)
    sweep(copy.root, "task=link")
    update_results_csv(copy, print)
    first, second = rows(copy.root)
    assert old.items() < first.items() and first["test_auc"] == "" != second["test_auc"]
    shutil.rmtree(copy.folder(ID))
    update_results_csv(copy, print)
    assert rows(copy.root) == [second]


def test_an_emptied_table_is_made_again(copy):
    (copy.root / "results.csv").write_text("")
    update_results_csv(copy, print)
    assert [row["id"] for row in rows(copy.root)] == [ID]


def test_a_run_under_a_second_name_is_not_counted_twice(copy):
    shutil.copytree(copy.folder(ID), copy.runs / f"{ID} (copy)")
    told = []
    update_results_csv(copy, told.append)
    assert len(rows(copy.root)) == 1 and "(copy) holds run" in told[0]


@pytest.mark.parametrize(
    "command",
    [
        "dataset=csv dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.structure=false",
        "dataset=karate task=link model=gat loss=transgnn",
        "dataset=pyg model=sage dataset.structure=false",
        "dataset=cora model=grand loss=consistency recipe=tuned",
    ],
)
def test_a_format_1_run_has_the_settings_of_the_same_command_today(command):
    """Or reports would not find it. A new setting needs its old value in migration.py."""
    (spec,) = expand(f"recipe=paper train.epochs=2 measures.scopes=[] {command}".split())
    records = Store(Path(__file__).with_name("format_1_sweep")).records()
    (record,) = (each for each in records if each.settings["model"]["name"] == spec.model["name"])
    assert record.flat_settings | {"tuned": spec.tuned} == flatten(spec.to_dict())
    assert record.key == spec.key
    assert record.scales[record.score].higher_is_better and f"val/{record.score}" in record.scores
