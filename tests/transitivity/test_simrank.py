from functools import partial

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import gnnsna
from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.transitivity import exact, solve, tensors
from gnnsna.transitivity.simrank import similar_pairs
from gnnsna.transitivity.twins import find_twins


def as_graph(graph):
    return Graph(len(graph), np.array(list(graph.edges), np.int64).reshape(-1, 2).T)


def reference(graph):
    simple = nx.empty_graph(graph.num_nodes)
    simple.add_edges_from(graph.arcs.T.tolist())
    scores = np.array([list(row.values()) for row in nx.simrank_similarity(simple).values()])
    np.fill_diagonal(scores, 0)
    return scores


def dense(graph, similar):
    scores = np.zeros((graph.num_nodes,) * 2)
    np.add.at(scores, tuple(similar.edges), similar.scores)  # a repeated pair would show
    return scores + scores.T


@st.composite
def graphs(draw):
    """Unions of stars, cliques, paths and arbitrary arcs, with self-loops and isolated nodes."""
    size = st.integers(1, 9)
    node = st.integers(0, 11)
    piece = st.one_of(
        *(size.map(make) for make in (nx.star_graph, nx.complete_graph, nx.path_graph)),
        size.map(nx.empty_graph),
        st.builds(nx.complete_bipartite_graph, size, size),
        st.lists(st.tuples(node, node), min_size=1, max_size=25).map(nx.Graph),
    )
    graph = as_graph(nx.disjoint_union_all(draw(st.lists(piece, min_size=1, max_size=5))))
    node = st.integers(0, graph.num_nodes - 1)
    loops = draw(st.lists(node, max_size=3))
    extra = draw(st.lists(st.tuples(node, node), max_size=3)) + list(zip(loops, loops, strict=True))
    return Graph(graph.num_nodes, np.hstack([graph.arcs, np.array(extra, int).reshape(-1, 2).T]))


@given(graphs())
def test_scores_are_those_of_networkx(graph):
    found = similar_pairs(graph, 1e-9)
    np.testing.assert_allclose(dense(graph, found), reference(graph), atol=2e-6)
    assert not found.notes


def test_separate_blocks_iterate_equally_often(monkeypatch):
    # Alone, the first would stop long before the cycle, and visibly short of these scores.
    monkeypatch.setattr(exact, "SMALL_BLOCK", 8)
    pieces = [nx.barabasi_albert_graph(150, 2, 0), nx.cycle_graph(13), *[nx.path_graph(5)] * 4]
    graph = as_graph(nx.disjoint_union_all(pieces))
    assert len(exact.split_into_blocks(find_twins(graph))) > 3
    found = dense(graph, similar_pairs(graph, 1e-9))
    np.testing.assert_allclose(found, reference(graph), atol=2e-6)


@given(graphs())
def test_the_torch_solver_agrees_with_networkx(graph):
    on_cpu = partial(tensors.TensorBlock, device="cpu")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tensors, "STRIP", 7)
        patch.setattr(exact, "block_maker", lambda *_: on_cpu)
        found = solve.solve(graph, 1e-9, 512, 1, "cpu")
    scores = np.zeros((graph.num_nodes,) * 2)
    scores[tuple(found["edges"])] = found["scores"]
    np.testing.assert_allclose(scores + scores.T, reference(graph), atol=2e-6)


def test_a_gpu_agrees_with_networkx(cuda):
    graph = as_graph(nx.barabasi_albert_graph(1100, 1, 7))
    edge_index = torch.tensor(graph.arcs, device=cuda)
    pairs, scores = gnnsna.simrank_pairs(edge_index, graph.num_nodes, 0.333)
    assert pairs.is_cuda and scores.is_cuda
    expected = reference(graph)
    np.testing.assert_array_equal(pairs.cpu(), np.nonzero(expected > 0.333))
    np.testing.assert_allclose(scores.cpu(), expected[expected > 0.333], atol=2e-6)


@pytest.mark.parametrize("convert", [torch.tensor, lambda arcs: arcs.astype(np.int32)])
def test_public_pairs_are_sorted_and_in_both_directions(convert):
    graph = as_graph(nx.karate_club_graph())
    pairs, scores = gnnsna.simrank_pairs(convert(graph.arcs), 34, 0.3)
    expected = reference(graph)
    assert (pairs.dtype, scores.dtype) == (torch.int64, torch.float32)
    np.testing.assert_array_equal(pairs, np.nonzero(expected > 0.3))
    np.testing.assert_allclose(scores, expected[expected > 0.3], atol=2e-6)


@pytest.mark.parametrize("memory_gb", [0, 1])
@pytest.mark.parametrize("threshold", ["auto", 0.5])
@pytest.mark.parametrize("nodes", [1, 4])
def test_a_graph_without_edges_has_no_pairs(nodes, threshold, memory_gb):
    graph = Graph(nodes, np.empty((2, 0), np.int64))
    assert similar_pairs(graph, threshold, memory_gb=memory_gb).edges.shape == (2, 0)


@pytest.mark.parametrize(
    "change",
    [
        *({"threshold": value} for value in (0, 1, -0.2, float("nan"), "high", None)),
        *({"num_nodes": value} for value in (0, 2, 3.5)),
        *({"edge_index": value} for value in ([[0, 1, 2]], [[0.5], [1]], [[-1], [0]])),
        {"max_neighbours": 0},
        {"memory_gb": -1},
    ],
)
def test_bad_input_is_refused_by_name(change):
    arguments = {"edge_index": [[0, 1], [1, 2]], "num_nodes": 3, "threshold": 0.5} | change
    with pytest.raises(InputError, match=next(iter(change))):
        gnnsna.simrank_pairs(**arguments)


@given(graphs(), st.integers(1, 12))
def test_the_cap_keeps_true_pairs_and_says_when_it_drops_any(graph, cap):
    whole, capped = (similar_pairs(graph, 0.05, most) for most in (512, cap))
    expected, found = dense(graph, whole), dense(graph, capped)
    assert (found > 0).sum(1).max() <= cap
    np.testing.assert_array_equal(found[found > 0], expected[found > 0])
    assert bool(capped.notes) == ((expected > 0).sum(1).max() > cap)
    assert bool(capped.notes) == (len(capped.scores) < len(whole.scores))
    assert found.max() == expected.max()


def test_every_leaf_of_a_huge_hub_gets_its_share():
    star = as_graph(nx.star_graph(50_000))
    with pytest.warns(UserWarning, match="at most 6"):
        pairs, _ = gnnsna.simrank_pairs(star.arcs, star.num_nodes, 0.5, max_neighbours=6)
    assert pairs[0].bincount().tolist() == [0] + [6] * 50_000


@pytest.mark.parametrize("memory_gb", [0, 1])
@pytest.mark.parametrize("links", [2, 6])
def test_auto_gives_about_as_many_edges_as_the_graph_has(links, memory_gb):
    graph = as_graph(nx.powerlaw_cluster_graph(500, links, 0.3, 0))
    similar = similar_pairs(graph, "auto", memory_gb=memory_gb)
    new = (dense(graph, similar) > 0) & (graph.undirected().adjacency().toarray() == 0)
    assert new.sum() / 2 == pytest.approx(graph.num_arcs, rel=0.03)
    assert similar.scores.min() > similar.threshold


def test_the_threshold_that_auto_reports_gives_the_same_pairs():
    graph = as_graph(nx.barabasi_albert_graph(200, 1, 0))
    auto = similar_pairs(graph, "auto")
    np.testing.assert_array_equal(similar_pairs(graph, auto.threshold).edges, auto.edges)


def test_sampled_scores_are_close_to_those_of_networkx():
    pieces = nx.dual_barabasi_albert_graph(600, 1, 3, 0.6, 0), nx.star_graph(4), nx.Graph([(0, 0)])
    graph = as_graph(nx.disjoint_union_all(pieces))
    sampled = similar_pairs(graph, 0.3, memory_gb=0)
    found, expected = dense(graph, sampled), reference(graph)
    assert "sampled" in sampled.notes[0]
    assert (found[expected > 0.31] > 0).mean() >= 0.99
    assert (expected[found > 0] > 0.29).mean() >= 0.99
    assert np.abs(found - expected)[found > 0].mean() < 0.005


def test_sampling_spreads_partners_over_a_hub_whose_neighbours_all_differ():
    wheel = as_graph(nx.wheel_graph(2000))
    sampled = similar_pairs(wheel, 0.05, max_neighbours=16, memory_gb=0)
    degrees = np.bincount(sampled.edges.ravel())[1:]
    assert degrees.max() <= 16 and degrees.mean() > 12
    assert "at most 16" in sampled.notes[1]


def test_results_are_cached_by_content_and_settings(monkeypatch):
    calls, real = [], solve.solve
    monkeypatch.setattr(solve, "solve", lambda *args: calls.append(args) or real(*args))
    for length, threshold, cap in [(21, 0.2, 9)] * 2 + [(22, 0.2, 9), (21, 0.3, 9), (21, 0.2, 8)]:
        similar_pairs(as_graph(nx.path_graph(length)), threshold, cap)
    assert len(calls) == 4
