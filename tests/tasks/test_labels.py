"""Imbalanced classes, numbers and several labels, from a user's files to the summary."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn import metrics
from training import easy
from training.fitting import specs_of, start

import gnnsna
from gnnsna.cli.main import dispatch
from gnnsna.experiment.store import Store

QUICK = ["workers=1", "mlflow=false", "measures.scopes=[]", "model=gcn", "recipe=paper"]


@pytest.fixture
def graph(tmp_path, monkeypatch):
    """A ring. `rare` is noise, and the other labels follow the feature x."""
    monkeypatch.chdir(tmp_path)
    x, rng = np.sin(np.arange(300) / 20), np.random.default_rng(0)
    columns = {
        "id": range(300),
        "x": x,
        "rare": np.where(rng.random(300) < 0.08, "fraud", "ok"),
        "price": np.exp(6 + 2 * x).round(2),
        "high": x > 0.3,
        "low": x < -0.5,
    }
    with Path("nodes.csv").open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    Path("edges.csv").write_text("source,target\n" + "".join(f"{i},{i + 1}\n" for i in range(299)))
    files = ["dataset.edges=edges.csv", "dataset.nodes=nodes.csv", "dataset.features=[x]"]
    return [*QUICK, "dataset=csv", *files]


def only_run():
    store = Store("outputs")
    (record,) = store.records()
    with (store.folder(record.id) / "nodes.csv").open() as file:
        return record, [row for row in csv.DictReader(file) if row["split"] == "test"]


def test_a_model_that_finds_no_positive_is_not_called_accurate(graph, capsys):
    assert dispatch([*graph, "dataset.label=rare", "train.select=last"]) == 0
    header, row, *rest = capsys.readouterr().out.splitlines()
    assert header.split()[-4:] == ["score", "val", "test", "constant"]
    assert "auc %" in row and row.endswith("50.0") and "predicts one class" in "".join(rest)
    record, _ = only_run()
    assert record.score == "auc" and record.scores["test/balanced_accuracy"] == 0.5
    assert record.scores["test/accuracy"] == record.constant_scores["test/accuracy"] > 0.9


def test_training_warns_of_a_feature_that_gives_the_label_away(graph, capsys):
    assert dispatch([*graph, "dataset.label=high", "train.epochs=1"]) == 0
    assert "Warning: x alone gives away the label" in capsys.readouterr().err


def test_the_summary_says_when_the_best_epoch_is_the_last(graph, capsys):
    assert dispatch([*graph, "dataset.label=high", "train.epochs=3", "seeds=[0,1]"]) == 0
    assert "in 2 of 2 runs the best epoch is the last" in capsys.readouterr().out


def test_a_papers_dataset_with_two_classes_keeps_accuracy(mirror, tmp_path):
    words = [*QUICK, "dataset=twitch_pt", "train.epochs=1", f"output_dir={tmp_path}"]
    gnnsna.run(*words, quiet=True)
    assert next(Store(tmp_path).records()).score == "accuracy"


@pytest.mark.parametrize(("transform", "score"), [("null", "r2"), ("log", "log_r2")])
def test_regression_answers_in_the_users_units(graph, transform, score):
    regression = ["task=regression", "dataset.label=price", f"task.transform={transform}"]
    (row,) = gnnsna.run(*graph, *regression, quiet=True).to_dict("records")
    record, tested = only_run()
    truth, guess = (np.array([float(r[name]) for r in tested]) for name in ("label", "predicted"))
    assert record.score == score and row[f"test_{score}"] > 0.9 and truth.max() > 2000
    assert row["test_rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, guess), 1e-4)


def test_several_labels(graph):
    gnnsna.run(*graph, "task=multilabel", "dataset.label=[high,low]", quiet=True)
    record, tested = only_run()
    truth, guess = (
        [[int(row[f"{kind}_{name}"]) for name in ("high", "low")] for row in tested]
        for kind in ("label", "predicted")
    )
    assert record.score == "auc" and record.scores["test/auc"] > 0.95
    expected = metrics.f1_score(truth, guess, average="macro")
    assert record.scores["test/macro_f1"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("overrides", "remedy"),
    [
        ("dataset.label=price", "task=regression"),
        ("dataset.label=[high,low]", "task=multilabel"),
        ("task=multilabel dataset.label=price", "task=regression"),
        ("task=regression dataset.label=rare", "rare"),
        ("task=regression dataset.label=high task.transform=log", "use log1p"),
        ("task=regression dataset.label=price train.score=auc", "cannot judge numbers"),
        ("task=regression dataset.label=price loss=consistency", "consistency_loss"),
        ("task=regression dataset.label=price loss=transgnn loss.sim=1", "sim_loss"),
        ("task=regression dataset.label=price loss.unsupervised=true", "loss.unsupervised"),
        ("task=regression dataset.label=price measures.extra=[class_weights]", "class_weights"),
        ("task=multilabel dataset.label=[high,low] loss=consistency", "consistency_loss"),
        ("dataset.label=rare train.score=rmse", "cannot judge classes"),
        ("dataset.label=rare train.score=best", "choose from"),
        ("dataset.label=rare task.class_weights=[1,2,3]", "list of 2 numbers"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(graph, overrides, remedy):
    with pytest.raises(gnnsna.InputError, match=remedy):
        gnnsna.run(*graph, *overrides.split(), quiet=True)
    assert not Path("outputs").exists()


def test_class_weights_give_torchs_weighted_loss():
    task = start(specs_of("model=gcn task.class_weights=[1,2,3,9]")).task
    batch = task.batch("train")
    logits = torch.randn(1, batch.num_targets, 4, generator=torch.Generator().manual_seed(0))
    expected = F.cross_entropy(logits[0], batch.targets, torch.tensor([1.0, 2, 3, 9]))
    torch.testing.assert_close(task.loss(logits, batch, None)[0], expected)


def test_targets_are_standardised_on_the_training_nodes():
    task = start(specs_of("model=gcn task=regression"), easy.numbers()).task
    targets = task.batch("train").targets
    assert (targets.mean(), targets.std(correction=0)) == pytest.approx((0, 1), abs=1e-5)


def test_the_traffic_of_wikipedias_chameleon_pages_is_predicted(mirror, tmp_path):
    names = ("chameleon_edges.csv", "chameleon_target.csv", "chameleon.json")
    edges, nodes, features = (next(Path(mirror).rglob(name)) for name in names)
    files = [f"dataset.edges={edges}", f"dataset.nodes={nodes}", f"dataset.feature_file={features}"]
    regression = ["task=regression", "task.transform=log", "measures.scopes=[]", "mlflow=false"]
    frame = gnnsna.run("dataset=csv", *files, *regression, f"output_dir={tmp_path}", quiet=True)
    assert frame["test_log_r2"].item() >= 0.70
