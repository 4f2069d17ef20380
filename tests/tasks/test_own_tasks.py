"""A user's own task for ordinal classes, through every command that takes one."""

import csv
import sys
from pathlib import Path

import numpy as np
import pytest

import gnnsna
from gnnsna.cli.main import dispatch
from gnnsna.errors import InputError

SOURCE = """
import numpy as np
import torch

from gnnsna.scores.base import Predicts
from gnnsna.scores.decisions import Accuracy
from gnnsna.tasks.decoders import Classes
from gnnsna.tasks.node_level import NodeLevelTask


class Thresholds(Classes):
    def logits(self, outputs):
        return np.pad(outputs.cumsum(1, dtype=float), [(0, 0), (1, 0)])


class Undecoded(NodeLevelTask):
    predicts, scores, num_outputs = Predicts.CLASSES, (Accuracy(),), 2

    def __init__(self, data):
        super().__init__(data, data.dataset.require_classes())

    def loss(self, readout, batch, rng):
        signs = torch.where(batch.targets[:, None] > torch.arange(2), -1, 1)
        return torch.nn.functional.softplus(signs * readout).mean((1, 2))

    def decode(self, readout):
        return Thresholds([]).logits(readout)

    def constant_prediction(self):
        return np.log(np.bincount(self.truth("train")))


class Ordinal(Undecoded):
    def decoder(self, outputs):
        return Thresholds(list(self.data.dataset.class_names))
"""
QUICK = ["model=gcn", "train.epochs=5", "measures.scopes=[]", "workers=1", "mlflow=false"]
WORDS = ["--config-dir=mine", "dataset=small", "task=ordinal", *QUICK]


@pytest.fixture(autouse=True)
def own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    files = {
        "ordinal_task.py": SOURCE,
        "mine/task/ordinal.yaml": "name: ordinal\n_target_: ordinal_task.Ordinal",
        "mine/dataset/small.yaml": "defaults: [sbm, _self_]\nnodes: 90\nclasses: 3",
        "mine/space/gcn.yaml": "model.hidden: [8, 16]",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    yield
    sys.modules.pop("ordinal_task", None)


def test_a_kept_run_predicts_the_classes_that_it_was_scored_on():
    gnnsna.run(*WORDS, "keep=best")
    (folder,) = Path("outputs/runs").iterdir()
    with (folder / "nodes.csv").open() as file:
        stored = [int(row["predicted"]) for row in csv.DictReader(file)]
    trained = gnnsna.load(folder, allow=["ordinal_task.Ordinal", "ordinal_task.Thresholds"])
    np.testing.assert_array_equal(trained.predict(), stored)


def test_raw_outputs_are_not_passed_off_as_predictions():
    gnnsna.run(*WORDS, "task._target_=ordinal_task.Undecoded", "keep=best")
    trained = gnnsna.load("outputs", allow="ordinal_task.Undecoded")
    assert trained.outputs().shape == (90, 2)
    with pytest.raises(InputError, match="no `decoder`"):
        trained.predict()


def test_tune_and_inspect_take_the_folder_of_yaml_files(capsys):
    assert dispatch(["tune", *WORDS, "--trials", "1"]) == 0
    assert "model.hidden" in Path("outputs/tuned.yaml").read_text()
    assert dispatch(["inspect", "--config-dir", "mine", "dataset=small", "--json"]) == 0
    assert '"nodes": 90' in capsys.readouterr().out
