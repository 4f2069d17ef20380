"""The examples of docs/batches.md, run as they are written."""

import csv
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from batches.molecules import graphs, write_csv, write_tu

import gnnsna
from gnnsna.cli.compose import expand
from gnnsna.cli.main import dispatch

GUIDE = (Path(__file__).parents[2] / "docs" / "batches.md").read_text()
FIRST, *OTHERS = (
    [shlex.split(line)[1:] for line in block.splitlines()]
    for block in re.findall(r"```bash\n(gnnsna .*?)```", GUIDE.partition("## Figures")[0], re.S)
)
BRIEFLY = ["train.epochs=3", "mlflow=false", "workers=1"]


@pytest.fixture(autouse=True)
def example_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_tu("data/MUTAG", graphs())
    write_tu("data/NEW", graphs(5, seed=1))
    write_csv(".", graphs())
    Path("pooling.py").write_text(re.search(r"```python\n(.*?)```", GUIDE, re.S)[1])


def rows_of(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def test_from_a_sweep_to_a_report_and_predictions():
    *trainings, report, predict = FIRST
    for command in trainings:
        assert not dispatch([*command, *BRIEFLY, "runs=2", "keep=best"])
    assert not dispatch(report) and not dispatch(predict)
    predictions = rows_of("predictions.csv")
    assert [row["id"] for row in predictions] == list("01234")
    assert list(predictions[0]) == ["id", "prediction", "confidence", "p_-1", "p_1"]


@pytest.mark.parametrize(
    "command", [command for block in OTHERS for command in block], ids=" ".join
)
def test_training(command):
    assert not dispatch([*command, *BRIEFLY])
    assert all(np.isfinite(float(run["test_accuracy"])) for run in rows_of("outputs/results.csv"))


@pytest.mark.parametrize("structure", ["auto", "true"])
def test_a_kept_run_gives_its_own_outputs_for_any_of_its_graphs(structure):
    data = f"dataset=pyg dataset._target_=batches.molecules.graphs dataset.structure={structure}"
    assert not dispatch([*f"task=graph model=resgcn keep=best {data}".split(), *BRIEFLY])
    (folder,) = Path("outputs/runs").iterdir()
    found = gnnsna.load(folder).outputs(graphs()[3:6])
    np.testing.assert_allclose(found, np.load(folder / "outputs.npy")[3:6], rtol=1e-4, atol=1e-5)


def test_a_kept_sampled_run_predicts_what_it_was_scored_on():
    assert not dispatch(["model=ressage", "train.fanout=2", "keep=best", *BRIEFLY])
    (folder,) = Path("outputs/runs").iterdir()
    np.testing.assert_allclose(gnnsna.load(folder).outputs(), np.load(folder / "outputs.npy"), 1e-5)


def test_tuning():
    command = "tune task=graph dataset=tu dataset.folder=data/MUTAG model=resgcn --trials 2"
    assert not dispatch([*command.split(), *BRIEFLY, "measures.scopes=[]"])
    assert any("train.lr" in path.read_text() for path in Path().rglob("*.yaml"))


@pytest.mark.parametrize(("name", "layers"), [("NCI1", 5), ("PROTEINS_full", 2)])
def test_the_recipe_for_erricas_folds(name, layers):
    command = re.search(r"gnnsna (.*recipe=errica.*)", GUIDE)[1].replace("NCI1", name)
    specs = expand(shlex.split(command))
    assert [(spec.split, spec.model["layers"]) for spec in specs] == [
        (k, layers) for k in range(10)
    ]
