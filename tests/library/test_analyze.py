import json
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import yaml

import gnnsna
from gnnsna.cli.main import dispatch
from gnnsna.cli.schema import CONF
from gnnsna.datasets.loader import Loader
from gnnsna.experiment.store import read_history
from gnnsna.library.trust import is_shipped

IDS = ["007", "NA", "1e5", "a<b>&'", "Zoë", "=1+1"]
PAIRS = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
Z = np.random.default_rng(0).random((3, 6, 4))
OWN = ["dataset=csv", "dataset.edges=edges.csv", "dataset.nodes=nodes.csv"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"id": IDS, "label": list("xxxyyy")}).to_csv("nodes.csv", index=False)
    edges = [(IDS[u], IDS[v]) for u, v in PAIRS]
    pd.DataFrame(edges, columns=["source", "target"]).to_csv("edges.csv", index=False)
    np.save("z.npy", Z)


def test_outputs_carry_the_users_ids():
    assert dispatch(["analyze", "z.npy", *OWN, "--out", "o", "--flow", "--graphml", "2"]) == 0
    m = gnnsna.measure(np.array(PAIRS).T, Z[1])
    assert pd.read_csv("o/measures.csv")["graph/modularity"][2] == pytest.approx(m.modularity)
    exported = nx.read_graphml("o/epoch_2.graphml")
    assert list(exported) == IDS and exported.nodes["Zoë"]["class"] == "y"
    assert [exported[IDS[u]][IDS[v]]["weight"] for u, v in PAIRS] == pytest.approx(m.weights)
    assert [c for _, c in exported.nodes(data="community")] == m.communities.tolist()
    for name in ("communities", "epoch_3"):
        ids = pd.read_csv(f"o/{name}.csv", dtype=str, keep_default_na=False)["id"]
        assert ids.tolist() == [*IDS[:-1], "'=1+1"]


@pytest.mark.parametrize("task", ["node", "link"])
def test_a_runs_folder_gives_its_own_history(task, tmp_path, capsys):
    train = ["dataset=karate", "model=gcn", f"task={task}", "train.epochs=3", "keep=epochs"]
    train.append("recipe=paper")
    assert dispatch([*train, "measures.detector=leiden", "mlflow=false", "workers=1"]) == 0
    (folder,) = (tmp_path / "outputs" / "runs").iterdir()
    assert dispatch(["analyze", str(folder), "--out", "o"]) == 0
    history, frame = read_history(folder), pd.read_csv("o/measures.csv")
    for name in ["graph/modularity", "graph/clustering", *["train/jaccard"] * (task == "node")]:
        assert frame[name].tolist() == pytest.approx(history[name][1], abs=1e-6, nan_ok=True)

    assert dispatch(["analyze", str(folder), *OWN]) == 2
    assert "not the data" in capsys.readouterr().err
    record = json.loads((folder / "run.json").read_text())
    record["settings"]["dataset"]["_target_"] = "my_module.load"
    (folder / "run.json").write_text(json.dumps(record))
    assert dispatch(["analyze", str(folder)]) == 2
    assert "only you can choose" in capsys.readouterr().err


def test_a_folder_may_name_the_packages_own_loaders_only():
    for file in (CONF / "dataset").glob("*.yaml"):
        target = yaml.safe_load(file.read_text())["_target_"]
        assert is_shipped(target, Loader) == (file.stem != "pyg")
    assert not is_shipped("gnnsna.datasets.builtin.require", Loader)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["z.npy"], "which graph"),
        (["z.npy", "dataset=karate"], "6 rows but karate has 34"),
        (["missing.npy", *OWN], "does not exist"),
        (["edges.csv", *OWN], "numpy.save"),
        (["objects.npy", *OWN], "numpy.save"),
        (["z.npy", *OWN, "--graphml", "9"], "1 to 3"),
        (["z.npy", *OWN, "--flow", "--coupling", "-1"], "above 0"),
        (["z.npy", *OWN, "measures.min_size=many"], "min_size"),
        (["z.npy", *OWN, "measures.extra=[class_weights]"], "--split"),
        (["z.npy", *OWN, "model=gcn"], "does not use"),
        (["."], "not a whole run"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(arguments, words, tmp_path, capsys):
    np.save("objects.npy", np.array([{}]))
    assert dispatch(["analyze", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line and not (tmp_path / "outputs").exists()


def test_the_guides_example_runs():
    guide = (Path(__file__).parents[2] / "docs" / "analyze.md").read_text("utf-8")
    (command,) = re.findall(r"^gnnsna (analyze z\.npy .*)", guide, re.M)
    np.save("z.npy", np.random.default_rng(0).random((34, 4)))
    assert dispatch(command.split()) == 0
    assert nx.read_graphml("outputs/analysis/z/epoch_1.graphml").number_of_edges() == 78
