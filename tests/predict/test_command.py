import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from predict.applying import (
    FEATURES,
    assert_same,
    graph,
    predict,
    read,
    refusal,
    train,
    write,
    write_rows,
)
from scipy.special import softmax

import gnnsna
from gnnsna.cli.main import dispatch
from gnnsna.experiment.store import Store

TEAM = [FEATURES, "dataset.label=team"]
CLASS_COLUMNS = ["id", "prediction", "confidence", "p_=blue()", "p_grün", "p_red"]
CASES = {
    "classes": (TEAM, CLASS_COLUMNS),
    "structure": ([*TEAM, "dataset.structure=true", "model=resgcn"], CLASS_COLUMNS),
    "control": ([*TEAM, "dataset.structure=shuffled"], CLASS_COLUMNS),
    "one-hot": (["dataset.label=team", "dataset.features=[]", "dataset.structure=false"], None),
    "probe": ([*TEAM, "loss.unsupervised=true"], CLASS_COLUMNS),
    "numbers": (
        [FEATURES, "task=regression", "dataset.label=pay", "task.transform=log"],
        ["id", "prediction"],
    ),
    "labels": (
        [FEATURES, "task=multilabel", "dataset.label=[sings,runs]"],
        ["id", "prediction", "confidence", "p_sings", "p_runs"],
    ),
}


def by_id(table):
    return {name: cells[np.argsort(table["id"])] for name, cells in table.items()}


@pytest.mark.parametrize("case", CASES)
def test_it_repeats_the_run_in_any_order_of_rows(case, own):
    words, columns = CASES[case]
    (folder,) = train(*own, *words)
    table, stored = predict(folder), read(folder / "nodes.csv")
    assert list(table) == (columns or CLASS_COLUMNS)
    if "predicted" in stored:
        assert_same({"": table["prediction"]}, {"": stored["predicted"]})
    else:
        for name in ("sings", "runs"):
            said = [name in cell.split("|") for cell in table["prediction"]]
            np.testing.assert_array_equal(said, stored[f"predicted_{name}"] == "1")
    np.testing.assert_array_equal(table["id"], stored["id"])
    outputs = gnnsna.load(folder).outputs()
    np.testing.assert_allclose(outputs, np.load(folder / "outputs.npy"), atol=1e-5)

    nodes, edges = graph()
    without_labels = {name: nodes[name] for name in ("city", "id", "age")}
    shuffled = write("new_", without_labels, edges, shuffle=True)
    Path("edges.csv").unlink()  # the training data is not needed
    assert_same(by_id(predict(folder, *shuffled)), by_id(table))


def test_another_graph_goes_through_the_training_runs_scaling(own, capsys):
    (folder,) = train(*own, *TEAM, "model=mlp", "model.hidden=4")
    nodes, edges = graph(50, seed=1)
    nodes["age"] += 10
    nodes["city"][:3] = "Bern"
    table = predict(folder, "dataset=csv", *write("new_", nodes, edges))
    assert "Bern" in capsys.readouterr().out

    ages = graph()[0]["age"]
    one_hot = nodes["city"][:, None] == np.array(["Lima", "Oslo", "Rome"])
    x = np.column_stack([(nodes["age"] - ages.mean()) / ages.std(), one_hot])
    w = {k: v[0].numpy() for k, v in gnnsna.load(folder).runs[0].model.state_dict().items()}
    logits = np.maximum(x @ w["weight"] + w["bias"], 0) @ w["output_weight"] + w["output_bias"]
    found = np.column_stack([table[name].astype(float) for name in CLASS_COLUMNS[3:]])
    np.testing.assert_allclose(found, softmax(logits, axis=1), atol=1e-5)
    assert table["id"][0] == "'@first" and set(table["prediction"]) <= {"'=blue()", "grün", "red"}


def test_what_a_model_cannot_take_is_refused(own, capsys):
    (folder,) = train(*own, *TEAM)
    (one_hot,) = train(*own, *CASES["one-hot"][0])
    (control,) = train(*own, *CASES["control"][0])
    nodes, edges = graph(seed=1)
    other = write("new_", nodes, edges)
    del nodes["age"]
    write_rows("pairs.csv", [["source", "target"], ["u0_1", "u0_2"]])
    for words, expected in [
        ([folder, *write("short_", nodes, edges)], "age"),
        ([folder, other[0]], "age"),  # the run's own node table is not mixed in
        ([one_hot, *other], "only name each node"),
        ([control, *other], "is a control"),
        ([folder, "--pairs", "pairs.csv"], "task=link"),
        ([folder, "model.hidden=3"], "takes no model.hidden=3"),
        ([folder, "dataset.edges=a.csv,b.csv"], "is a sweep"),
        ([folder, "dataset.egdes=a.csv"], "egdes"),
        ([folder, "--to", "nodes.csv"], "in the way"),
        ([folder, "--to", "outputs"], "is a folder"),
        ([folder, "--to", "out.parquet"], "plain CSV"),
        ([folder, "--where", "model=gcn"], "one run"),
        (["nowhere"], "neither a run's folder"),
    ]:
        assert expected in refusal(capsys, *words)
    assert "team" in read("nodes.csv") and not Path("predictions.csv").exists()

    write("", *graph(seed=2))
    assert "not the data that this run was trained on" in refusal(capsys, folder)


@pytest.mark.parametrize("name", ["predictor.json", "weights.safetensors"])
def test_a_damaged_file_is_named(name, capsys):
    (folder,) = train("dataset.nodes=60")
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    assert name in refusal(capsys, folder)


def test_its_own_file_is_replaced_until_the_user_edits_it(capsys):
    (folder,) = train("dataset.nodes=60")
    assert_same(predict(folder), predict(folder))
    Path("out.csv").write_text("mine")
    assert "in the way" in refusal(capsys, folder, "--to", "out.csv")
    assert Path("out.csv").read_text() == "mine"


def test_pairs_are_scored_as_they_were_in_the_test(own, capsys):
    (folder,) = train(*own, *TEAM, "task=link")
    ids, z = graph()[0]["id"], np.load(folder / "outputs.npy")
    pairs = np.array([[5, 9], [9, 5], [0, 3], [5, 9]])
    write_rows("pairs.csv", [["source", "target"], *ids[pairs]])
    table = predict(folder, "--pairs", "pairs.csv")
    assert list(table) == ["source", "target", "score", "prediction", "confidence", "p_link"]
    assert table["source"].tolist() == ["u0_5", "u0_9", "'@first", "u0_5"]
    np.testing.assert_allclose(table["score"].astype(float), z[pairs].prod(1).sum(1), atol=1e-5)

    shuffled = write("new_", *graph(), shuffle=True)
    assert_same(predict(folder, "--pairs", "pairs.csv", *shuffled), table)
    for header in ([], [["buyer", "seller"]]):
        write_rows("pairs.csv", [*header, *ids[pairs]])
        assert_same(predict(folder, "--pairs", "pairs.csv"), table)
    write_rows("pairs.csv", [["source", "target"], ["u0_1", "u0_2"], ["u0_1", "nobody"]])
    assert "nobody" in refusal(capsys, folder, "--pairs", "pairs.csv")
    assert "--pairs" in refusal(capsys, folder)


def test_an_output_dir_gives_the_average_of_its_best_cell(own, capsys, monkeypatch):
    sweep = [*own, *TEAM, "train.lr=0.000001,0.1", "seeds=[0,1]"]
    train(*sweep, keep="none")
    store = Store("outputs")
    for record in store.records():  # a test score must have no say
        path = store.folder(record.id) / "run.json"
        fields = json.loads(path.read_text())
        fields["scores"]["test/accuracy"] = float(record.settings["train"]["lr"] < 0.01)
        path.write_text(json.dumps(fields))
    best = [store.folder(r.id) for r in store.records() if r.settings["train"]["lr"] == 0.1]
    assert "keep=best" in refusal(capsys, best[0])
    shutil.copytree("outputs", "elsewhere/outputs")

    table = predict("outputs")
    said = capsys.readouterr().out
    assert "train.lr=0.1" in said and "Training 2 runs again" in said and len(store.ids()) == 4
    mean = np.mean([softmax(np.load(folder / "outputs.npy"), axis=1) for folder in best], axis=0)
    np.testing.assert_allclose(table["p_red"].astype(float), mean[:, 2], atol=1e-5)
    assert_same(predict("outputs"), table)
    assert "again" not in capsys.readouterr().out

    monkeypatch.chdir("elsewhere")  # the files are found where they lay in training
    assert_same(predict("outputs"), table)
    assert_same(predict("outputs"), table)
    assert capsys.readouterr().out.count("again") == 1


def test_runs_on_several_datasets_need_a_choice(capsys):
    train("dataset=karate")
    train("dataset=sbm", "dataset.nodes=60")
    assert "karate by" in refusal(capsys, "outputs")
    assert len(predict("outputs", "--where", "dataset=sbm")["id"]) == 60
    assert len(predict("outputs", "dataset=karate")["id"]) == 34


def test_a_named_label_chooses_among_a_folders_runs(own):
    train(*own, "dataset.features=[age]", "dataset.label=team,city")
    assert set(predict("outputs", "dataset.label=city")["prediction"]) <= {"Rome", "Oslo", "Lima"}


def test_analyze_takes_one_run_and_only_the_places_of_its_moved_files(own, capsys):
    (folder,) = train(*own, *TEAM)
    assert dispatch(["analyze", "outputs"]) == 2
    assert "name one of its runs" in capsys.readouterr().err
    for name in ("edges", "nodes"):
        Path(f"{name}.csv").rename(f"moved_{name}.csv")
    moved = ["dataset.edges=moved_edges.csv", "dataset.nodes=moved_nodes.csv"]
    assert dispatch(["analyze", str(folder), *moved, "--out", "page"]) == 0
    assert Path("page/analysis.html").exists()
