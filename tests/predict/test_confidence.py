import json
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from predict.applying import FEATURES, graph, train, write
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import scale

import gnnsna
from gnnsna.graph import Graph
from gnnsna.tasks.confidence import PENALTY, chance_of_being_right, evidence_of, fit_weights
from gnnsna.tasks.decoders import Classes


@pytest.mark.parametrize(("questions", "options"), [(1, 3), (4, 2), (1, 150), (30, 3)])
def test_the_evidence_is_what_a_loop_over_neighbours_finds(questions, options):
    rng = np.random.default_rng(0)
    arcs, choices = rng.integers(20, size=(2, 60)), rng.dirichlet([1] * options, (21, questions))
    network = nx.empty_graph(21)
    network.add_edges_from((u, v) for u, v in arcs.T if u != v)
    answers, expected = choices.argmax(2), []
    for node in range(21):
        others, own = list(network[node]), answers[node]
        share = np.mean([answers[other] == own for other in others] or [0.5]) - 0.5
        support = np.mean([choices[other, range(questions), own] for other in others] or [0.5])
        size = np.log1p(len(others))
        expected.append(
            [
                logit(max(choices[node].max(1).prod(), 1e-6)),
                share,
                support - 0.5,
                size,
                share * size,
            ]
        )
    found = evidence_of(choices, Graph(21, arcs, rng.random(60)))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_many_classes_take_one_array_of_probabilities():
    rng, classes = np.random.default_rng(0), Classes(list(map(str, range(2000))))
    outputs = rng.random((500, 2000), np.float32)
    network = Graph(500, rng.integers(500, size=(2, 900))).simple
    evidence_of(np.ones((500, 1, 1)), network)  # imports and compiles
    tracemalloc.start()
    evidence_of(classes.choices(classes.estimate(outputs, None)), network)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * outputs.size * 8


@pytest.mark.parametrize("spread", [1, 30])
def test_the_fit_is_the_penalised_optimum(spread):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3)) * [spread, 1, 1]
    right = rng.random(300) < expit(x @ [0.05, 2, 0] + 1)

    def objective(w):
        z = x @ w[:3] + w[3]
        return (np.logaddexp(0, z) - right * z).sum() + PENALTY / 2 * np.sum(
            (w - [1, 0, 0, 0]) ** 2
        )

    np.testing.assert_allclose(fit_weights(x, right), minimize(objective, [0] * 4).x, atol=1e-3)


def test_validation_nodes_that_are_all_right_give_a_finite_fit():
    x = np.random.default_rng(0).normal(size=(200, 2))
    chances = chance_of_being_right(x, fit_weights(x, np.ones(200, bool)))
    assert chances.mean() > 0.9 and chances.max() < 1


def test_confidence_beats_the_softmax_on_the_test_nodes():
    (folder,) = train("dataset.nodes=4000", "model=mlp", "train.epochs=30")
    trained = gnnsna.load(folder)
    labels, nodes = trained.dataset().labels, trained.dataset().split(0).test
    right = (trained.predict() == labels)[nodes]
    confidence, softmax = trained.confidence()[nodes], trained.probabilities().max(1)[nodes]
    assert roc_auc_score(right, confidence) > roc_auc_score(right, softmax) + 0.03
    assert log_loss(right, confidence) < log_loss(right, softmax)
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.05)


def test_few_validation_nodes_leave_the_softmax_and_say_so():
    (folder,), notes = train("dataset.nodes=60"), []
    trained = gnnsna.load(folder, say=notes.append)
    np.testing.assert_array_equal(trained.confidence(), trained.probabilities().max(1))
    assert len(notes) == 1 and "own probability" in notes[0]


def test_no_test_label_reaches_what_a_run_stores():
    nodes, edges = graph()
    nodes["split"] = np.tile(["train", "val", "test"], 200)
    stored = []
    for _ in range(2):
        (folder,) = train("dataset=csv", *write("", nodes, edges), FEATURES, "dataset.label=team")
        stored.append((folder, json.loads((folder / "predictor.json").read_text())))
        nodes["team"][2::3] = "red"
    (first, fitted), (second, again) = stored
    assert first != second and fitted == again and fitted["decoder"]["confidence_weights"]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_stored_probe_is_scikit_learns(classes):
    (folder,) = train("dataset.nodes=90", f"dataset.classes={classes}", "loss.unsupervised=true")
    trained, z = gnnsna.load(folder), scale(np.load(folder / "outputs.npy").astype(float))
    labels, seen = trained.dataset().labels, trained.dataset().split(0).train
    probe = LogisticRegression(max_iter=1000).fit(z[seen], labels[seen])
    np.testing.assert_allclose(trained.probabilities(), probe.predict_proba(z), atol=1e-4)
