"""The tests of weak groups, the layout, and the figure of curves."""

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import fisher_exact

from gnnsna.diagnosis.breakdowns import Breakdown, Group
from gnnsna.diagnosis.findings import weak_group
from gnnsna.diagnosis.layers import measure_layers
from gnnsna.diagnosis.targets import JudgedTargets
from gnnsna.figures import graphs
from gnnsna.figures.curves import curves_figure
from gnnsna.figures.layout import discs_of, positions_in
from gnnsna.figures.palette import OTHER, by_community
from gnnsna.graph import Graph
from gnnsna.measures.scope import Scope
from gnnsna.scores.base import Predicts
from gnnsna.scores.scale import Scale
from gnnsna.settings import MeasureSettings

ROWS = np.arange(400)
GROUPS = [Group(str(k), ROWS[k::10]) for k in range(10)]
EDGES = np.array(nx.gnm_random_graph(200, 400, seed=0).edges).T
GRAPH = Graph(200, EDGES).simple


def weak_among(wrong):
    targets = JudgedTargets(
        "node", Predicts.CLASSES, ROWS, ROWS[None], 0 * ROWS, 1 * wrong, ("a", "b"), False
    )
    return weak_group(Breakdown("community", "", "", GROUPS, targets.errors), targets, 0.05 / 10)


def test_a_weak_group_is_found_and_luck_is_not():
    rng = np.random.default_rng(0)
    assert sum(bool(weak_among(rng.random(400) < 0.2)) for _ in range(300)) <= 15
    inside = ROWS % 10 == 7
    wrong = rng.random(400) < np.where(inside, 0.6, 0.2)
    table = [[(w & side).sum() for w in (wrong, ~wrong)] for side in (inside, ~inside)]
    evidence = weak_among(wrong).evidence
    assert evidence["group"] == "7"
    assert evidence["p_value"] == pytest.approx(fisher_exact(table, "greater").pvalue)


def test_discs_never_overlap_and_hold_their_nodes():
    communities = np.random.default_rng(0).geometric(0.04, 200)
    discs = discs_of(GRAPH, communities)
    assert (pdist(discs.centres) > pdist(discs.radii[:, None], lambda a, b: a[0] + b[0])).all()
    positions = positions_in(discs, GRAPH)
    offsets = np.linalg.norm(positions - discs.centres[discs.of_node], axis=1)
    assert (offsets <= discs.radii[discs.of_node]).all()
    assert np.array_equal(positions, positions_in(discs, GRAPH))


def test_a_community_keeps_its_colour_under_another_number():
    colouring = by_community(np.array([0, 0, 0, 1, 1]), np.array([2, 2, 1, 0, 0]))
    expected = colouring.of_graph.tolist()
    expected[2] = OTHER
    assert colouring.of_embedding_graph.tolist() == expected and len(set(expected)) == 3


@pytest.mark.parametrize("graph", [GRAPH, Graph(200, EDGES[:, :0])])
def test_a_large_graph_is_drawn_as_its_communities(graph, monkeypatch):
    monkeypatch.setattr(graphs, "MOST_NODES", 100)
    monkeypatch.setattr(graphs, "as_address", lambda figure, *_, **__: figure.axes[0])
    axes = graphs.GraphPictures(graph, ROWS[:200] % 4).image(np.where(ROWS[:200] < 40, "r", "b"))
    assert [wedge.theta2 - wedge.theta1 for wedge in axes.patches] == pytest.approx([288, 72] * 4)


def test_dead_layers_are_measured_and_deep_models_are_sampled():
    layers = measure_layers(Scope(GRAPH, None, MeasureSettings()), [np.zeros((200, 2))] * 100)
    assert (layers.numbers[0], layers.numbers[-1], len(layers.rows)) == (1, 100, 32)
    assert not layers.column("pair_distance").any()


def test_loss_and_score_stand_beside_the_measures():
    steps = np.arange(1, 4)
    history = {f"val/{name}": (steps, steps / 10) for name in ("loss", "auc", "modularity")}
    loss, score, *measures = curves_figure(history, {}, 2, "", {"auc": Scale("AUC")}).axes
    assert (loss.get_title(), score.get_title(), len(measures)) == ("Loss", "AUC (%)", 4)
    assert score.lines[0].get_ydata() == pytest.approx([10, 20, 30])
