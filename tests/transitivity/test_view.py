import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import yaml

import gnnsna
from gnnsna.datasets.load import load_dataset
from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.transitivity.simrank import similar_pairs
from gnnsna.transitivity.view import label_agreement, second_view

CONF = Path(__file__).parents[2] / "conf" / "dataset"
CLUB = nx.Graph(nx.karate_club_graph().edges)
GRAPH = Graph(34, np.array(CLUB.edges).T).undirected()


def arcs_of(arcs):
    return set(map(tuple, arcs.T.tolist()))


def new_pairs(threshold):
    scores = nx.simrank_similarity(CLUB)
    return {(u, v) for u in CLUB for v in nx.non_neighbors(CLUB, u) if scores[u][v] > threshold}


def test_without_parts_the_graph_is_the_similar_pairs_that_are_not_edges():
    assert arcs_of(gnnsna.transitivity_graph(GRAPH.arcs, 34, 0.2)) == new_pairs(0.2)


def test_metis_only_drops_edges_and_keeps_node_ids():
    view = second_view(GRAPH, "transitivity", 0.2, num_classes=3)
    kept, pairs = arcs_of(view.graph.arcs), new_pairs(0.2)
    assert set() < kept < pairs
    assert kept == arcs_of(view.graph.arcs[::-1])
    assert kept == arcs_of(gnnsna.transitivity_graph(GRAPH.arcs, 34, 0.2, parts=4))
    pieces = list(nx.connected_components(nx.Graph(list(kept))))
    assert len(pieces) >= 4
    assert kept == {pair for pair in pairs if any(piece >= set(pair) for piece in pieces)}
    assert view.facts == {
        "transitivity/threshold": 0.2,
        "transitivity/pairs": len(pairs),
        "transitivity/cut": len(pairs - kept),
        "transitivity/edges": len(kept),
    }


def test_more_classes_than_nodes_cut_nothing():
    assert second_view(GRAPH, "transitivity", 0.2, 40).facts["transitivity/cut"] == 0


@pytest.mark.parametrize("view", ["transitivity", "random"])
def test_an_empty_result_is_valid_and_reported(view):
    found = second_view(GRAPH, view, 0.95, 2)
    assert found.graph.arcs.shape == (2, 0)
    assert "no edges" in found.notes[0] and "0.95" in found.notes[0]


def test_the_random_control_keeps_degrees_and_is_seeded(tmp_path, monkeypatch):
    real, control = (second_view(GRAPH, view, 0.3, 1).graph for view in ("transitivity", "random"))
    np.testing.assert_array_equal(np.bincount(control.arcs[0]), np.bincount(real.arcs[0]))
    assert arcs_of(control.arcs) == arcs_of(control.arcs[::-1]) != arcs_of(real.arcs)
    assert 2 * control.simple.num_arcs == control.num_arcs
    monkeypatch.setenv("GNNSNA_CACHE", str(tmp_path))
    np.testing.assert_array_equal(second_view(GRAPH, "random", 0.3, 1).graph.arcs, control.arcs)


def test_the_other_controls():
    assert second_view(GRAPH, "graph", 0.3, 2).graph is GRAPH
    empty = second_view(GRAPH, "empty", 0.3, 2).graph
    assert (empty.num_nodes, empty.num_arcs) == (34, 0)
    with pytest.raises(InputError, match="loss.view"):
        second_view(GRAPH, "other", 0.3, 2)


def test_a_warm_view_imports_no_solver():
    second_view(Graph(3, np.array([[0, 0], [1, 2]])), "random", "auto", 1)
    code = """
import sys, numpy as np
from gnnsna.transitivity.view import Graph, second_view
second_view(Graph(3, np.array([[0, 0], [1, 2]])), "random", "auto", 1)
assert not {"numba", "torch", "pymetis", "igraph"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_label_agreement_reads_training_labels_only():
    path = Graph(6, np.array([[0, 1, 2, 3, 4], [1, 2, 3, 4, 5]])).undirected()
    for held_out in (0, 1):
        labels = np.array([held_out, 0, 0, 1, 1, held_out])
        assert label_agreement(path, labels, np.array([1, 2, 3, 4])) == pytest.approx(2 / 3)
    assert np.isnan(label_agreement(path, labels, np.array([0, 2, 4])))


@pytest.mark.parametrize(
    ("name", "authors", "ours"),
    [
        ("cora", 2610, 2306),
        ("citeseer", 3554, 3214),
        ("airports_usa", 1496, 1064),
        ("twitch_pt", 2158, 2058),
    ],
)
def test_table_2(mirror, name, authors, ours):
    config = yaml.safe_load((CONF / f"{name}.yaml").read_text())
    graph = load_dataset(config | ({"directed": True} if "directed" in config else {})).graph
    converted = graph.select(graph.arcs[0] <= graph.arcs[1])
    assert similar_pairs(converted, config["threshold"]).edges.size == authors
    view = second_view(graph, "transitivity", config["threshold"], 2)
    assert (view.facts["transitivity/pairs"], view.notes) == (ours, [])
