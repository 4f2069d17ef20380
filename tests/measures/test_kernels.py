"""The hand-written graph algorithms against networkx, on the shapes that strain them."""

import copy
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gnnsna
from gnnsna.graph import Graph
from gnnsna.measures import clustering, paths
from gnnsna.measures.greedy import greedy_communities
from gnnsna.measures.incidence import Incidence
from gnnsna.measures.scope import Scope
from gnnsna.settings import DETECTORS, MEASURES, MeasureSettings
from gnnsna.support.once import once
from gnnsna.support.prefetch import CACHED_NODES

SHAPES = {
    "grid": nx.convert_node_labels_to_integers(nx.grid_2d_graph(9, 8)),
    "path": nx.path_graph(70),
    "hubs": nx.barabasi_albert_graph(100, 2, seed=0),
    "pieces": nx.gnm_random_graph(90, 70, seed=0),
}


def simple(network):
    return Graph(len(network), np.array(network.edges).reshape(-1, 2).T).simple


def weighted(graph, weights):
    network = nx.empty_graph(graph.num_nodes)
    network.add_weighted_edges_from(zip(*graph.arcs.tolist(), weights.tolist(), strict=True))
    return network


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("spread", ["equal", "tied", "wide"])
def test_paths_equal_networkx(shape, spread):
    graph, rng = simple(SHAPES[shape]), np.random.default_rng(0)
    lengths = {
        "equal": np.ones(graph.num_arcs),
        "tied": rng.integers(1, 4, graph.num_arcs),
        "wide": 10 ** rng.uniform(0, 4, graph.num_arcs),
    }[spread]
    # In tenths, equal paths differ by rounding; networkx is given the whole numbers.
    arcs = Incidence(graph.arcs, graph.num_nodes).weighted(10 / lengths)
    network, sources = weighted(graph, lengths), np.arange(graph.num_nodes)
    close = nx.closeness_centrality(network, distance="weight")
    between = nx.betweenness_centrality(network, weight="weight", normalized=False)
    assert paths.closeness(arcs, sources) / 10 == pytest.approx(list(close.values()))
    assert paths.betweenness(arcs, sources) / 2 == pytest.approx(list(between.values()))


@given(st.integers(3, 30), st.floats(0, 1), st.integers(0, 300))
def test_clustering_and_its_gradient_are_the_same_however_many_triangles_are_listed(n, p, room):
    graph = simple(nx.compose(nx.gnp_random_graph(n, p, seed=room), nx.path_graph(2)))
    weights = np.random.default_rng(room).random(graph.num_arcs)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"BLOCK": 5, "LISTED_PER_EDGE": 0, "LISTED_ANYWAY": room}.items():
            patch.setattr(clustering, name, value)
        triangles = clustering.Triangles(Incidence(graph.arcs, n))
    roots = nx.to_numpy_array(weighted(graph, np.cbrt(weights)))
    degrees = (roots > 0).sum(1)
    shares = 2 / np.maximum(degrees * (degrees - 1), 1) / n
    terms = np.einsum("ab,bc,ca->abc", roots, roots, roots)
    terms *= np.add.outer(np.add.outer(shares, shares), shares)
    assert triangles.clustering(weights) == pytest.approx(terms.sum() / 6)
    assert triangles.clustering_by_edge(weights) == pytest.approx(terms.sum(2)[*graph.arcs] / 3)


def test_a_cliques_triangles_take_memory_for_its_edges_alone():
    clique = Graph(500, np.stack(np.triu_indices(500, 1)))  # 20 million triangles
    triangles = clustering.Triangles(Incidence(clique.arcs, 500))
    assert sum(sides.nbytes + shares.nbytes for sides, shares in triangles.listed) < 60e6
    assert triangles.clustering(np.ones(clique.num_arcs)) == pytest.approx(1)


def test_paths_go_on_past_an_edge_so_long_that_the_others_add_nothing():
    weights = np.array([1, 1, 1e-20, 1, 1, 1])
    arcs = Incidence(simple(nx.path_graph(7)).arcs, 7).weighted(weights)
    assert paths.betweenness(arcs, np.arange(7)).tolist() == [2 * i * (6 - i) for i in range(7)]


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_seed_may_be_negative_or_numpys(detector, monkeypatch):
    monkeypatch.setattr(paths, "EXACT_PATH_WORK", 0)
    network, vectors = nx.cycle_graph(200), np.random.default_rng(0).random((200, 3))
    first, second = (
        gnnsna.measure(network, vectors, detector=detector, centrality="closeness", seed=seed)
        for seed in (np.int64(-3), -3)
    )
    assert (first.modularity, first.kendall_tau) == (second.modularity, second.kendall_tau)
    with pytest.raises(gnnsna.InputError, match="whole number"):
        gnnsna.measure(network, vectors, seed=0.5)


@given(st.integers(0, 10**6), st.integers(2, 150), st.floats(0.5, 4))
def test_cnm_equals_networkx_where_nothing_ties(seed, nodes, density):
    graph = simple(nx.gnm_random_graph(nodes, int(nodes * density), seed=seed))
    weights = np.random.default_rng(seed).random(graph.num_arcs)
    found = greedy_communities(graph, weights, seed)
    expected = nx.community.greedy_modularity_communities(weighted(graph, weights), "weight")
    assert {frozenset(np.flatnonzero(found == c).tolist()) for c in range(found.max() + 1)} == set(
        expected
    )


def test_cnm_breaks_ties_by_its_seed_and_so_has_a_floor():
    scope = Scope(simple(SHAPES["grid"]), None, MeasureSettings(detector="cnm"))
    assert 0.3 < scope.jaccard_floor() < 0.9


def test_a_graph_large_enough_for_prefetching_has_the_measures_of_its_pieces():
    copies, piece = CACHED_NODES // 10 + 1, simple(nx.barbell_graph(5, 0))
    arcs = np.hstack([piece.arcs + 10 * index for index in range(copies)])
    vectors = np.random.default_rng(0).random((10, 3))
    cosines = vectors @ vectors.T / np.outer(*[np.linalg.norm(vectors, axis=1)] * 2)
    scope = Scope(Graph(10 * copies, arcs), None, MeasureSettings())
    values = scope(np.tile(vectors, (1, copies, 1)), None, MEASURES)
    # Among so many, each piece is one community.
    assert values["modularity"] == pytest.approx(1 - 1 / copies) and values["jaccard"] == 1
    network = weighted(piece, cosines[tuple(piece.arcs)])
    assert values["clustering"] == pytest.approx(nx.average_clustering(network, weight="weight"))


def test_once_computes_once_for_each_instance_and_never_makes_one_wait_for_another():
    calls, both = [], threading.Barrier(2, timeout=30)

    class Shared:
        @once
        def value(self):
            calls.append(self)
            both.wait()
            time.sleep(0.01)
            return id(self)

    instances = [Shared(), Shared()] * 4
    with ThreadPoolExecutor(len(instances)) as pool:
        assert list(pool.map(lambda each: each.value, instances)) == [*map(id, instances)]
    assert len(calls) == 2
    assert copy.deepcopy(instances[0]).value == id(instances[0])
