"""What every model, task, score and loss in conf/ must keep to. A new file there is tested here."""

import pytest
import torch
from training.easy import PROBLEMS, with_other_labels
from training.fitting import assert_same_history, finish, start

from gnnsna.cli.compose import expand
from gnnsna.cli.recipes import choices, read_named
from gnnsna.scores.base import Predicts
from gnnsna.support.imports import locate
from gnnsna.training.checkpoint import load_checkpoint, save_checkpoint

# Learning means closing this share of the gap between a constant prediction and a perfect one.
GAP_CLOSED = 0.7
# Without decay, nothing but a gradient moves a parameter.
COMMON = "recipe=paper measures.scopes=[] train.weight_decay=0 loss.threshold=0.1"


def on_task(task, overrides=""):
    return f"task={task} model={PROBLEMS[task][1]} {overrides}".strip()


def task_for(score):
    judges = locate(read_named("score", score)["_target_"]).judges
    return "node" if Predicts.CLASSES in judges else "regression"


CASES = [
    *(f"task=node model={name}" for name in choices("model") if name != "own"),
    *(on_task(name) for name in choices("task") if name != "node"),
    *(on_task(task_for(s), f"train.score={s} train.select=val_score") for s in choices("score")),
    *(on_task("node", f"loss={name}") for name in choices("loss") if name != "baseline"),
    on_task("node", "loss=transgnn loss.sim=1"),
    on_task("node", "loss=transgnn loss.unsupervised=true"),
    on_task("node", "loss=full loss.gradient=true"),
    on_task("node", "task.class_weights=balanced train.optimizer=adamw train.schedule=cosine"),
    on_task("node", "loss=learnable loss.measures=[modularity,effective_rank]"),
    on_task("node", "loss=jaccard measures.scopes=[graph,val] measures.every=2"),
    on_task("regression", "task.transform=log loss=transgnn"),
    on_task("regression", "loss=full loss.gradient=true"),
    on_task("multilabel", "task.class_weights=balanced loss=transgnn loss.sim=1"),
    on_task("link", "loss=transgnn train.select=val_score"),
    on_task("graph", "loss=transgnn loss.sim=1 task.readout=max"),
    "task=graph model=gin task.readout=mean train.batch_graphs=18",
    "task=node model=ressage model.layers=2 model.hidden=9 train.fanout=3 train.batch_nodes=64",
    "task=regression model=resgat model.layers=2 train.fanout=3 loss=transgnn",
    "task=multilabel model=gin train.fanout=[3,2] train.batch_nodes=64",
]
pytestmark = pytest.mark.parametrize("case", CASES)


def specs_and_data(case, more):
    specs = expand(f"{COMMON} {case} {more}".split())
    return specs, PROBLEMS[specs[0].task["name"]][0]()


def assert_same_run(first, second):
    assert (first.best_epoch, first.epochs) == (second.best_epoch, second.epochs)
    assert_same_history(first.history, second.history, rtol=0)
    torch.testing.assert_close(first.kept.parameters, second.kept.parameters, rtol=0, atol=0)


def test_it_learns_an_easy_problem(case):
    training = start(*specs_and_data(case, "train.epochs=80"))
    score = training.setup.scoring.chosen
    found = finish(training)[0].kept.scores[f"test/{score.name}"]
    constant = training.setup.scoring.of_constant[f"test/{score.name}"]
    perfect = score.scale.high if score.scale.higher_is_better else score.scale.low
    assert (found - constant) / (perfect - constant) >= GAP_CLOSED


def test_it_is_the_same_alone_and_in_a_group(case):
    specs, dataset = specs_and_data(case, "train.epochs=6 seeds=[4,0,9]")
    alone = start(specs[1:2], dataset)
    # What cannot share a group trains one run after another, in one process and on one setup.
    groups = [specs] if alone.setup.batched else [specs[:1], specs[1:2]]
    results = [r for group in groups for _, r in sorted(finish(start(group, dataset)).items())]
    assert_same_run(finish(alone)[0], results[1])
    assert results[0].history["train/loss"][1][-1] != results[1].history["train/loss"][1][-1]


def test_it_resumes_exactly(case, tmp_path):
    specs, dataset = specs_and_data(case, "train.epochs=5")
    whole, resumed = start(specs, dataset), start(specs, dataset)
    for _ in range(3):
        whole.run_epoch()
    save_checkpoint(whole, tmp_path / "checkpoint")
    load_checkpoint(resumed, tmp_path / "checkpoint")
    assert resumed.epoch == 3
    assert_same_run(finish(whole)[0], finish(resumed)[0])


def test_it_never_sees_a_held_out_label(case):
    specs, dataset = specs_and_data(case, "train.epochs=3")
    variants = (dataset, *(with_other_labels(dataset, part) for part in ("val", "test")))
    honest, other_val, other_test = trainings = [start(specs, each) for each in variants]
    results = [finish(training)[0] for training in trainings]
    # Adam's moments hold every gradient so far. Validation may choose the epoch, and no more.
    torch.testing.assert_close(honest.optimizer.state, other_val.optimizer.state, rtol=0, atol=0)
    torch.testing.assert_close(honest.optimizer.state, other_test.optimizer.state, rtol=0, atol=0)
    assert_same_run(results[0], results[2])
