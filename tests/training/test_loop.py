"""The loop's promises: runs are independent, held-out labels are inert, selection is right."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn import GCNConv
from training.fitting import assert_same_history, finish, specs_of, start

import gnnsna
from gnnsna.datasets.load import load_dataset
from gnnsna.training.checkpoint import load_checkpoint, save_checkpoint

MODELS = ["fsgnn", "gcn", "sgc", "gat", "gatv2", "mlp", "grand", "sage", "gin"]
LOSSES = [
    *(f"loss={name}" for name in ("baseline", "modularity", "jaccard", "clustering", "centrality")),
    *(f"loss={name}" for name in ("full", "learnable", "rescaled", "transgnn", "consistency")),
    "loss=full loss.gradient=true",
    "loss=transgnn loss.sim=1",
    "loss=transgnn loss.sim=-1 loss.view=random",
    "loss=transgnn loss.trans=0 loss.sim=1 loss.view=empty",
    "loss=transgnn loss.unsupervised=true",
    "loss=transgnn loss.measures=[modularity,centrality] loss.learnable=true",
]


def fit(overrides):
    return finish(start(specs_of(overrides)))[0]


def scrambled(dataset, *parts):
    labels = dataset.labels.copy()
    for part in parts:
        nodes = getattr(dataset.split(0), part)
        labels[nodes] = np.random.default_rng(0).integers(dataset.num_classes, size=len(nodes))
    return replace(dataset, labels=labels)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("model", MODELS)
def test_no_held_out_label_moves_a_gradient_of_any_model_under_any_loss(model, loss):
    specs = specs_of(f"model={model} {loss} measures.scopes=[] train.epochs=3")
    dataset = load_dataset(specs[0].dataset)
    honest, other = start(specs, dataset), start(specs, scrambled(dataset, "val", "test"))
    for _ in range(3):
        honest.run_epoch()
        other.run_epoch()
        # Adam's moments hold each gradient so far, and its square.
        torch.testing.assert_close(honest.optimizer.state, other.optimizer.state, rtol=0, atol=0)
        states = (each.objective.state() for each in (honest, other))
        torch.testing.assert_close(*states, rtol=0, atol=0)
    assert 0 <= finish(honest)[0].kept.scores["test/accuracy"] <= 1


@pytest.mark.parametrize(
    "overrides", ["loss=full", "loss=learnable model=gat", "loss=transgnn model=gcn"]
)
def test_test_labels_change_only_test_scores(overrides):
    specs = specs_of(f"{overrides} measures.extra=[class_weights]")
    dataset = load_dataset(specs[0].dataset)
    first, second = (finish(start(specs, d))[0] for d in (dataset, scrambled(dataset, "test")))
    assert_same_history(first.history, second.history, rtol=0)
    torch.testing.assert_close(first.kept.parameters, second.kept.parameters, rtol=0, atol=0)
    assert first.best_epoch == second.best_epoch
    for name, value in first.kept.scores.items():
        assert (value == second.kept.scores[name]) == name.startswith("val/")


@pytest.mark.parametrize(
    "overrides",
    [
        *(f"model={m} loss=modularity,jaccard,rescaled loss.lam=[0.2,0.8]" for m in MODELS[:7]),
        "model=gcn loss=learnable loss.measures=[modularity],[jaccard,clustering]",
        "model=gat loss=transgnn loss.sim=1",
        "model=gcn loss=transgnn loss.unsupervised=true",
        "model=gcn task=link",
    ],
)
def test_a_run_is_the_same_alone_and_in_a_batch(overrides):
    specs = specs_of(f"{overrides} seeds=[3,0,7] measures.scopes=[] train.select=last")
    together = finish(start(specs))
    for place in (1, len(specs) // 2, len(specs) - 1):
        alone, batched = finish(start([specs[place]]))[0], together[place]
        torch.testing.assert_close(
            alone.kept.parameters, batched.kept.parameters, atol=2e-4, rtol=1e-3
        )
        assert alone.history.keys() == batched.history.keys()
        np.testing.assert_allclose(
            alone.history["train/loss"][1], batched.history["train/loss"][1], rtol=1e-4
        )


@pytest.mark.parametrize("model", ["fsgnn", "gat", "sage"])
def test_watching_does_not_change_training(model):
    blind, watched = (fit(f"model={model} measures.scopes={s}") for s in ("[]", "[graph,val]"))
    torch.testing.assert_close(blind.kept.parameters, watched.kept.parameters, atol=1e-5, rtol=1e-4)


def test_losses_that_differ_only_in_the_measure_share_a_trajectory():
    training = start(specs_of("loss=modularity,jaccard,rescaled loss.lam=[0.2,0.8]"))
    assert training.trajectory_of.tolist() == [0, 1] * 3


def test_transgnn_follows_a_hand_written_loop():
    training = start(
        specs_of(
            "model=gcn loss=transgnn loss.sim=1 loss.rescale=true loss.lam=0.7 train.select=last"
        )
    )
    setup, p = training.setup, training.model.snapshot(0)
    layers = torch.nn.ModuleList([GCNConv(16, 32), GCNConv(32, 4)])
    for layer, prefix in zip(layers, ("", "output_"), strict=True):
        layer.load_state_dict(
            {"lin.weight": p[f"{prefix}weight"][0].T, "bias": p[f"{prefix}bias"][0, 0]}
        )
    x, y = torch.tensor(setup.dataset.features), torch.tensor(setup.dataset.labels)
    train, graphs = setup.task.parts["train"], (setup.dataset.graph, setup.view.graph)
    optimizer = torch.optim.Adam(layers.parameters(), lr=0.01, weight_decay=0.005)
    for _ in range(6):
        arcs = [torch.tensor(graph.arcs) for graph in graphs]
        first, second = (layers[1](layers[0](x, each).relu(), each)[train] for each in arcs)
        loss = F.cross_entropy(first, y[train]) + F.cross_entropy(second, y[train])
        optimizer.zero_grad()
        (0.3 * (loss + 1 - F.cosine_similarity(first, second).mean())).backward()
        optimizer.step()
    weights = finish(training)[0].kept.parameters
    torch.testing.assert_close(weights["weight"][0].T, layers[0].lin.weight, atol=1e-5, rtol=1e-4)


def test_the_logged_measures_are_those_of_the_kept_embeddings():
    training = start(specs_of("loss=full"))
    result = finish(training)[0]
    measured = gnnsna.measure(training.setup.dataset.graph.arcs, result.kept.output.embeddings[0])
    for name in ("modularity", "jaccard", "clustering", "kendall_tau"):
        logged = result.history[f"graph/{name}"][1][result.best_epoch]
        assert logged == pytest.approx(getattr(measured, name), abs=1e-6)
    assert result.history["graph/jaccard"][1][0] == 1


def test_the_objective_is_eq_3_5():
    history = fit("loss=full loss.weights=[0.4,0.3,0.15,0.1,0.05]").history
    for scope in ("train", "val"):
        q, j, c, tau = (
            np.nan_to_num(history[f"{scope}/{name}"][1][1:])
            for name in ("modularity", "jaccard", "clustering", "kendall_tau")
        )
        expected = 0.4 * history[f"{scope}/loss"][1] - 0.3 * q - 0.15 * j - 0.1 * c - 0.05 * tau
        np.testing.assert_allclose(history[f"{scope}/objective"][1], expected)


@pytest.mark.parametrize(
    ("select", "curve", "sign"),
    [
        ("val_objective", "val/objective", 1),
        ("val_loss", "val/loss", 1),
        ("val_accuracy", "val/accuracy", -1),
    ],
)
def test_each_run_keeps_its_best_epoch_and_stops_on_its_own(select, curve, sign):
    overrides = f"train.select={select} train.epochs=200 train.patience=5 train.lr=0.05"
    results = finish(start(specs_of(f"model=gcn loss=modularity seeds=[0,1,2,3] {overrides}")))
    for result in results.values():
        steps, values = result.history[curve]
        assert result.best_epoch == steps[np.argmin(sign * values)]
        assert result.epochs == result.best_epoch + 5 == steps[-1]
        accuracy = result.history["val/accuracy"][1][result.best_epoch - 1]
        assert result.kept.scores["val/accuracy"] == pytest.approx(accuracy)
    assert len({result.epochs for result in results.values()}) > 1


def test_learned_weights_stay_on_the_simplex_and_above_the_floor():
    result = fit("model=gcn loss=learnable loss.lam=0.895 train.epochs=60 measures.scopes=[]")
    curves = [values for name, (_, values) in result.history.items() if name.startswith("lambda/")]
    np.testing.assert_allclose(np.sum(curves, 0), 1)
    assert len(curves) == 5
    assert result.history["lambda/task"][1][0] > 0.104
    assert result.lambdas["task"] == pytest.approx(0.1)


@pytest.mark.parametrize("model", ["fsgnn", "gat"])
def test_a_diverged_run_leaves_its_batch_alone(model):
    specs = specs_of(f"model={model} loss=full seeds=[0,1]")
    training = start(specs)
    with torch.no_grad():
        next(training.model.parameters())[0] = torch.nan
    results = finish(training)
    assert list(results) == [1]
    expected = finish(start(specs[1:]))[0].history["val/loss"][1]
    np.testing.assert_allclose(results[1].history["val/loss"][1], expected, rtol=1e-4)


def test_undefined_measures_are_nan_said_in_words_and_add_nothing():
    result = fit("dataset.degree=0 loss=modularity loss.lam=0.5")
    assert np.isnan(result.history["val/modularity"][1]).all()
    np.testing.assert_allclose(
        result.history["val/objective"][1], result.history["val/loss"][1] / 2
    )
    assert any("undefined" in note for note in result.notes)
    assert any("train scope" in note for note in result.notes)


@pytest.mark.parametrize(
    "overrides", ["loss=learnable seeds=[0,1] measures.extra=[cka]", "model=gin loss=transgnn"]
)
def test_a_checkpoint_continues_exactly(overrides, tmp_path):
    specs = specs_of(overrides)
    whole, resumed = start(specs), start(specs)
    for _ in range(3):
        whole.run_epoch()
    save_checkpoint(whole, tmp_path / "checkpoint")
    load_checkpoint(resumed, tmp_path / "checkpoint")
    assert resumed.epoch == 3
    expected, found = finish(whole), finish(resumed)
    for run, result in expected.items():
        assert_same_history(result.history, found[run].history, rtol=0)
        torch.testing.assert_close(
            result.kept.parameters, found[run].kept.parameters, rtol=0, atol=0
        )


def test_under_edge_noise_only_the_test_sees_the_original_graph():
    specs = specs_of("model=gcn dataset.remove_edges=0.5")
    noisy = load_dataset(specs[0].dataset)
    first, second = (finish(start(specs, d))[0] for d in (noisy, replace(noisy, clean_graph=None)))
    assert_same_history(first.history, second.history, rtol=0)
    assert first.kept.scores["val/accuracy"] == second.kept.scores["val/accuracy"]
    clean = start(specs_of("model=gcn")).setup
    clean.model.load_state_dict(first.kept.parameters)
    expected = clean.model(clean.task.everyone.prepared(clean.model)).logits
    torch.testing.assert_close(first.kept.output.logits, expected)


@pytest.mark.parametrize(
    "overrides", ["loss=full", "model=gat loss=transgnn", "model=gcn task=link"]
)
def test_training_on_a_gpu_agrees_with_the_cpu(overrides, cuda):
    specs = specs_of(f"{overrides} seeds=[0,1] train.select=last")
    cpu, gpu = (finish(start(specs, device=device))[1] for device in ("cpu", cuda))
    np.testing.assert_allclose(gpu.history["val/loss"][1], cpu.history["val/loss"][1], rtol=1e-3)


def test_of_epochs_with_the_same_score_the_surest_is_kept():
    overrides = "model=gcn dataset.signal=9 train.select=val_score train.epochs=40 train.patience=9"
    result = finish(start(specs_of(f"{overrides} measures.scopes=[]")))[0]
    scores, losses = (result.history[f"val/{name}"][1] for name in ("accuracy", "loss"))
    (best,) = np.nonzero(scores == scores.max())
    assert len(best) > 1
    assert result.best_epoch == 1 + best[losses[best].argmin()] > 1 + best[0]
    assert result.epochs == 1 + best[0] + 9
