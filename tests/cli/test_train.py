import csv
import json
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from gnnsna.cli.compose import expand
from gnnsna.cli.main import dispatch
from gnnsna.cli.recipes import choices

QUICK = ["recipe=paper", "mlflow=false", "workers=1", "train.epochs=3", "measures.scopes=[]"]


def train(folder, overrides):
    return dispatch([*QUICK, f"output_dir={folder}", *overrides.split()])


def rows_of(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


BAD_INPUT = {
    "train.epoch=3": "did you mean train.epochs?",
    "epochs=3": "did you mean train.epochs?",
    "datset=cora": "did you mean dataset?",
    "dataset.nodse=30": "did you mean dataset.nodes?",
    "model.heads=2": "model.heads is not a setting",
    "dataset=corra": "choose from actor, airports_usa",
    "model=vgg": "choose from fsgnn",
    "recipe=best": "choose from errica, fsgnn, paper",
    "recipe=fsgnn": "no settings for dataset=sbm",
    "experiment=table99": "choose from",
    "loss=modularity loss.lam=1.5": "outside [0, 1]",
    "loss=modularity loss.lam=[0.2,-1]": "outside [0, 1]",
    "loss=modularity loss.lam=high": "outside [0, 1]",
    "loss=full loss.weights=[0.5,0.2,0.2,0.2,0.2]": "sum to 1.3",
    "loss=full loss.weights=[0.5,0.5]": "needs 5 values",
    "loss=learnable loss.measures=[density]": "choose from modularity",
    "loss=learnable loss.lam=1": "at most 0.9",
    "loss=transgnn loss.threshold=2": "between 0 and 1",
    "loss.sim=1": "need a second graph",
    "splits=[0,10]": "splits 0 to 9",
    "seeds=1.5": "whole number",
    "seeds=range(0,1000000000)": "over 1,000,000 runs",
    "train.epochs=many": "train.epochs=many",
    "train.epochs=0": "1 to 1,000,000",
    "train.select=test_accuracy": "choose from val_objective",
    "measures.scopes=[test]": "choose from graph, train, val",
    "measures.extra=[beauty]": "beauty",
    "model.dropout=1": "model.dropout=1",
    "model=own": "model._target_ is required",
    "model=own model._target_=nowhere.Net": "Cannot import",
    "model=sage model.embedding=head": "convs.0",
    "model=gcn +model.depth=3": "depth",
    "task=link train.select=val_accuracy": "not for this task",
    "device=tpu": "choose from auto",
    "+train.lrr=3": "train.lrr cannot be added",
    "+epochs=3": "epochs cannot be added",
    "model.normalize=no": "true or false",
    "model.hidden=[8,16]": "a sweep is written a,b",
    "train.lr=[0.1,0.2]": "sweep it as train.lr=a,b",
    "model=sage model.width=8": "+model.width=VALUE",
    "texas": "write key=value",
    "seeds=[0,1": "write a list",
}
if not torch.cuda.is_available():
    BAD_INPUT["device=cuda"] = "no GPU; use device=cpu"


@pytest.mark.parametrize(("overrides", "remedy"), BAD_INPUT.items())
def test_bad_input_gets_one_line_and_writes_nothing(overrides, remedy, tmp_path, capsys):
    assert train(tmp_path / "out", overrides) == 2
    out, err = capsys.readouterr()
    assert not out and err.count("\n") == 1 and remedy in err
    assert not (tmp_path / "out").exists()


def test_a_single_run_keeps_its_artifacts(tmp_path, capsys):
    assert train(tmp_path, "loss=learnable measures.scopes=[graph]") == 0
    (folder,), (row,) = (tmp_path / "runs").iterdir(), rows_of(tmp_path)
    assert str(folder) in capsys.readouterr().out
    assert np.load(folder / "embeddings.npy").shape == (600, 448)
    assert load_file(folder / "weights.safetensors")["output_weight"].shape == (1, 448, 4)
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    with (folder / "nodes.csv").open() as file:
        tested = [node for node in csv.DictReader(file) if node["split"] == "test"]
    accuracy = np.mean([node["label"] == node["predicted"] for node in tested])
    assert float(row["test_accuracy"]) == pytest.approx(accuracy)
    assert float(row["lambda_task"]) < 0.2
    assert json.loads((folder / "run.json").read_text())["versions"]["torch"] == torch.__version__


def test_a_sweep_has_a_row_for_each_run_and_prints_mean_and_spread(tmp_path, capsys):
    sweep = "-m model=gcn loss=baseline,modularity loss.lam=[0.2,0.8] seeds=0,1 splits=[0,3]"
    assert train(tmp_path, sweep) == 0
    rows = rows_of(tmp_path)
    assert sorted((r["loss"], r["lam"], r["split"], r["seed"]) for r in rows) == [
        (loss, lam, split, seed)
        for loss, lam in (("baseline", "0.0"), ("modularity", "0.2"), ("modularity", "0.8"))
        for split in "03"
        for seed in "01"
    ]
    scores = [100 * float(row["test_accuracy"]) for row in rows if row["loss"] == "baseline"]
    assert f"{np.mean(scores):.1f} +- {np.std(scores, ddof=1):.1f}" in capsys.readouterr().out
    assert not list(tmp_path.glob("runs/*/embeddings.npy"))
    assert train(tmp_path, f"{sweep} keep=best") == 0
    assert len(list(tmp_path.glob("runs/*/embeddings.npy"))) == len(rows_of(tmp_path)) == 12


def test_a_recipe_follows_the_model_and_dataset_and_yields_to_the_user():
    (paper,), (gcn,) = expand(["dataset=texas"]), expand(["dataset=texas", "model=gcn"])
    assert (paper.train.weight_decay, paper.train.row_normalize) == (0.001, True)
    assert (gcn.train.weight_decay, gcn.train.row_normalize) == (0.005, False)
    (own,) = expand(["dataset=texas", "recipe=fsgnn", "train.patience=7"])
    assert (own.model["dropout"], own.train.epochs, own.train.patience) == (0.7, 1500, 7)
    assert own.train.row_normalize


def test_a_list_of_names_is_a_sweep_and_a_dict_wins_over_the_recipe():
    assert expand(["loss=[full,rescaled]"]) == expand(["loss=full,rescaled"])
    assert expand(["train={weight_decay:0.3}"])[0].train.weight_decay == 0.3


def test_a_key_that_changes_no_run_is_named(tmp_path, capsys):
    assert train(tmp_path, "model=mlp loss.view=random keep=none") == 0
    assert "loss.view has no effect" in capsys.readouterr().err


USERS_MODELS = """
import torch

class InPlace(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.layer = torch.nn.Linear(in_channels, out_channels)

    def forward(self, x, edge_index):
        return self.layer(torch.nn.functional.dropout(x, 0.5, self.training, inplace=True))

class TakesData(InPlace):
    def forward(self, data): ...

class Raises(InPlace):
    def __init__(self):
        raise KeyError("width")
"""


@pytest.fixture
def users_model(tmp_path, monkeypatch):
    (tmp_path / "users_models.py").write_text(USERS_MODELS)
    (tmp_path / "users_typo.py").write_text("class Net(:")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "users_models", raising=False)
    return "keep=none model=own model.embedding=layer model._target_=users_{}".format


def test_a_model_that_works_in_place_does_not_change_later_runs(users_model, tmp_path):
    for folder, seeds in (("sweep", "[0,1]"), ("alone", "1")):
        assert train(tmp_path / folder, f"{users_model('models.InPlace')} seeds={seeds}") == 0
    (alone,) = tmp_path.glob("alone/runs/*/history.csv")
    assert alone.read_text() == Path(str(alone).replace("/alone/", "/sweep/")).read_text()


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("models.TakesData", "forward(x, edge_index)"),
        ("models.Raises", "users_models.py, line 17"),
        ("typo.Net", "users_typo.py, line 1"),
    ],
)
def test_a_broken_model_is_named_in_one_line(target, cause, users_model, tmp_path, capsys):
    assert train(tmp_path / "out", users_model(target)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_an_edited_recipe_or_config_file_is_read_again(tmp_path):
    (tmp_path / "model").mkdir()
    for size in (3, 4):
        (tmp_path / "r.yaml").write_text(f"cases: [{{set: {{train.epochs: {size}}}}}]")
        (tmp_path / "model/small.yaml").write_text(
            f"{{name: small, _target_: gnnsna.models.convolution.GCN, hidden: {size}}}"
        )
        assert expand([f"recipe={tmp_path}/r.yaml"])[0].train.epochs == size
        assert train(tmp_path / "out", f"--config-dir {tmp_path} model=small") == 0
    assert [row["model.hidden"] for row in rows_of(tmp_path / "out")] == ["3", "4"]


def test_an_experiment_shrinks_and_takes_overrides():
    specs = expand(["experiment=na_table4", "runs=2", "datasets=[texas]", "train.epochs=5"])
    assert {(s.dataset["name"], s.split, s.train.epochs) for s in specs} == {
        ("texas", 0, 5),
        ("texas", 1, 5),
    }


@pytest.mark.parametrize("name", [name for name in choices("loss") if name != "rescaled"])
def test_every_loss_file_gives_weights_on_the_simplex(name):
    (spec,) = expand([f"loss={name}"])
    assert spec.loss.name == name and sum(spec.loss.weights) == pytest.approx(1)


def test_paths_need_no_quotes(tmp_path):
    folder = tmp_path / "mes données (2)"
    assert dispatch([*QUICK, "model=mlp", f"output_dir={folder}"]) == 0
    assert len(rows_of(folder)) == 1


def test_the_guide_to_own_models_works(tmp_path):
    guide = (Path(__file__).parents[2] / "docs/own-model.md").read_text()
    (tmp_path / "my_model.py").write_text(guide.split("```python\n")[1].split("```")[0])
    commands = guide.split("```sh\n")[1].split("```")[0].replace("\\\n", "").splitlines()
    script = textwrap.dedent(f"""
        import shlex, sys
        from gnnsna.cli.main import dispatch
        sys.exit(max(dispatch(shlex.split(c)[1:] + {QUICK}) for c in {commands}))
    """)
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert {row["model"] for row in rows_of(tmp_path / "outputs")} == {"Net", "sage", "gin"}


def test_importing_the_package_and_its_core_needs_neither_hydra_nor_mlflow():
    script = "import sys, gnnsna; gnnsna.measure, gnnsna.Tracker, gnnsna.simrank_pairs; "
    script += "import gnnsna.training.loop; sys.exit(bool({'hydra', 'mlflow'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("overrides", "score", "expected", "margin"),
    [
        ("dataset=texas splits=range(0,5)", "accuracy", 0.7622, 0.05),
        ("dataset=cora model=gcn train.select=last seeds=range(0,3)", "accuracy", 0.811, 0.01),
        ("dataset=cora model=gcn task=link train.epochs=200", "auc", 0.92, 0.03),
    ],
)
def test_real_data_gives_the_published_figure(overrides, score, expected, margin, mirror, tmp_path):
    assert train(tmp_path, f"train.epochs=100 {overrides} keep=none") == 0
    found = np.mean([float(row[f"test_{score}"]) for row in rows_of(tmp_path)])
    assert found == pytest.approx(expected, abs=margin)
