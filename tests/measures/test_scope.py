import math
import random

import igraph
import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau

from gnnsna.graph import Graph
from gnnsna.measures import clustering, cosines, paths
from gnnsna.measures.ranks import Ranking
from gnnsna.measures.scope import Scope
from gnnsna.settings import CENTRALITIES, DETECTORS, MEASURES, MeasureSettings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CPU = torch.device("cpu")
seeds = st.integers(0, 10**6)


def messy(seed, nodes=None):
    """Self-loops, repeated arcs, isolated nodes, zero weights, zero vectors, negative cosines."""
    rng = np.random.default_rng(seed)
    count = nodes or int(rng.integers(2, 40))
    arcs = rng.integers(count, size=(2, (nodes and 3 * nodes) or rng.integers(4 * count)))
    weights = rng.random(arcs.shape[1]) * (rng.random(arcs.shape[1]) > 0.1)
    vectors = (rng.normal(size=(count, 5)) + 0.5) * (rng.random((count, 1)) > 0.1)
    return Graph(count, arcs, weights if seed % 2 else None), vectors


def networks(graph, vectors, negative="clip"):
    """G and G^e, built from their definitions."""
    seen = {}
    for (u, v), weight in zip(graph.arcs.T.tolist(), graph.weights_or_ones, strict=True):
        if u != v:
            seen.setdefault(frozenset((u, v)), []).append(weight)
    plain, embedded = nx.empty_graph(graph.num_nodes), nx.empty_graph(graph.num_nodes)
    for (u, v), weights in seen.items():
        norms = np.linalg.norm(vectors[u]) * np.linalg.norm(vectors[v])
        cosine = vectors[u] @ vectors[v] / norms if norms else 0
        factor = max(cosine, 0) if negative == "clip" else (1 + cosine) / 2
        plain.add_edge(u, v, weight=np.mean(weights))
        embedded.add_edge(u, v, weight=np.mean(weights) * factor, cosine=cosine)
    return plain, embedded


def groups(communities, nodes):
    return [set(nodes[communities == c].tolist()) for c in np.unique(communities)]


def centralities(network, name):
    paths = nx.empty_graph(network.nodes)
    paths.add_weighted_edges_from((u, v, 1 / w) for u, v, w in network.edges(data="weight") if w)
    if name == "degree":
        values = dict(network.degree(weight="weight"))
    elif name == "closeness":
        values = nx.closeness_centrality(paths, distance="weight")
    elif name == "betweenness":
        values = nx.betweenness_centrality(paths, weight="weight")
    else:
        values = nx.eigenvector_centrality(network, 10**5, 1e-14, weight="weight")
    values = np.array([values[node] for node in sorted(network)], float)
    return values / (values.max() or 1)


def measured(graph, vectors, names=MEASURES, **settings):
    scope = Scope(graph, None, MeasureSettings(**settings))
    return {k: v[0] for k, v in scope(torch.as_tensor(vectors)[None], None, names).items()}


@pytest.mark.parametrize("detector", DETECTORS)
@given(seeds, st.sampled_from(["clip", "shift"]), st.sampled_from([1, 3]), st.booleans())
def test_measures_equal_networkx(detector, seed, negative, min_size, induced):
    graph, vectors = messy(seed)
    nodes = np.arange(graph.num_nodes)
    nodes = nodes[nodes % 4 > 0] if induced else nodes
    settings = MeasureSettings(detector=detector, negative=negative, min_size=min_size)
    scope = Scope(graph, nodes if induced else None, settings)
    batch, rows = torch.tensor(vectors)[None], torch.tensor(nodes)
    values = {k: v[0] for k, v in scope(batch, rows, [*MEASURES, "clipped"]).items()}
    plain, embedded = (g.subgraph(nodes.tolist()) for g in networks(graph, vectors, negative))
    assert scope.num_edges == plain.number_of_edges()
    if not embedded.size("weight"):
        assert np.isnan([values[name] for name in MEASURES]).all()
        return
    found = groups(next(scope.snapshots(batch, rows)).communities, nodes)
    reference = groups(scope.structure.itself.communities, nodes)
    overlaps = [
        max(len(a & b) / len(a | b) for b in found) for a in reference if len(a) >= min_size
    ]
    negatives = np.mean([cosine < 0 for *_, cosine in embedded.edges(data="cosine")])
    before, after = (centralities(g, "degree").round(10) for g in (plain, embedded))
    top = np.argsort(-before, kind="stable")[: max(2, len(nodes) // 5)]
    expected = {
        "modularity": nx.community.modularity(embedded, found),
        "jaccard": np.mean(overlaps) if overlaps else math.nan,
        "clustering": nx.average_clustering(embedded, weight="weight"),
        "kendall_tau": kendalltau(before[top], after[top]).statistic,
        "clipped": negatives if negative == "clip" else 0,
    }
    assert values == pytest.approx(expected, abs=1e-9, nan_ok=True)
    assert scope.reference(["modularity", "clustering"]) == pytest.approx(
        {
            "modularity": nx.community.modularity(plain, reference),
            "clustering": nx.average_clustering(plain, weight="weight"),
        }
    )


@pytest.mark.parametrize("name", CENTRALITIES)
@pytest.mark.parametrize(("seed", "nodes"), [(0, 30), (1, 25), (2, 12), (3, 40), (4, 140)])
def test_centralities_and_tau_equal_networkx(name, seed, nodes):
    graph, vectors = messy(seed, nodes)
    scope = Scope(graph, None, MeasureSettings(centrality=name))
    before, after = (centralities(g, name) for g in networks(graph, vectors))
    ours = next(scope.snapshots(vectors[None], None)).embedding_graph.centralities
    assert ours / ours.max() == pytest.approx(after, abs=1e-7)
    top = np.argsort(-before.round(9), kind="stable")[: max(2, nodes // 5)]
    tau = kendalltau(before[top].round(9), after[top].round(9)).statistic
    assert scope(vectors[None], None, ["kendall_tau"])["kendall_tau"][0] == pytest.approx(tau)
    assert not scope.notes


@given(seeds, st.integers(2, 2000), st.integers(1, 50))
def test_tau_equals_scipy_with_ties(seed, count, levels):
    x, y = np.random.default_rng(seed).integers(levels, size=(2, count)).astype(float)
    top = np.argsort(-x, kind="stable")[: max(2, count // 5)]
    assert Ranking(x).tau(y) == pytest.approx(kendalltau(x[top], y[top]).statistic, nan_ok=True)


@pytest.mark.parametrize("seed", range(4))
def test_louvain_is_as_good_as_igraphs_and_no_merger_improves_it(seed):
    graph, vectors = messy(seed, 600)
    snapshot = next(Scope(graph, None, MeasureSettings()).snapshots(vectors[None], None))
    network, weights = igraph.Graph(600, snapshot.edges.T.tolist()), snapshot.weights.tolist()
    random.seed(0)
    theirs = [network.community_multilevel(weights).modularity for _ in range(20)]
    ours = [network.modularity(snapshot.embedding_graph.detect(s), weights) for s in range(20)]
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.005)
    found = snapshot.communities
    for a, b in np.unique(found[snapshot.edges], axis=1).T:
        assert network.modularity(np.where(found == a, b, found), weights) <= ours[0] + 1e-12


@pytest.mark.parametrize("detector", ["leiden", "label_propagation"])
def test_communities_are_those_of_igraphs_public_methods(detector):
    edges = np.array(nx.connected_caveman_graph(8, 5).edges).T
    graph = Graph(40, edges).simple
    vectors = np.random.default_rng(0).random((1, 40, 3))
    scope = Scope(graph, None, MeasureSettings(detector=detector, seed=5))
    snapshot = next(scope.snapshots(vectors, None))
    network, weights = igraph.Graph(40, graph.arcs.T.tolist()), snapshot.weights.tolist()
    random.seed(5)
    expected = {
        "leiden": lambda: network.community_leiden("modularity", weights),
        "label_propagation": lambda: network.community_label_propagation(weights),
    }[detector]()
    assert snapshot.communities.tolist() == expected.membership


@pytest.mark.parametrize("detector", DETECTORS)
def test_an_edge_of_weight_zero_joins_no_community(detector):
    graph = Graph(7, np.array([[0, 0, 1, 3, 3, 4, 2, 5], [1, 2, 2, 4, 5, 5, 3, 6]]))
    vectors = np.eye(3)[[0, 0, 0, 1, 1, 1, 2]]
    scope = Scope(graph, None, MeasureSettings(detector=detector))
    found = groups(next(scope.snapshots(vectors[None], None)).communities, np.arange(7))
    assert sorted(found, key=min) == [{0, 1, 2}, {3, 4, 5}, {6}]


@pytest.mark.parametrize(("detector", "name"), list(zip(DETECTORS, CENTRALITIES, strict=True)))
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("cosine_is_one", [True, False])
def test_equal_cosines_give_g_despite_rounding(detector, name, seed, cosine_is_one):
    graph, _ = messy(seed, 150)
    rng = np.random.default_rng(seed)
    if cosine_is_one:
        vectors = np.tile(rng.random(448), (150, 1))
    else:
        vectors = (np.eye(150) + 0.3) @ np.linalg.qr(rng.normal(size=(150, 150)))[0]
    vectors = (vectors * rng.uniform(0.1, 9, (150, 1))).astype(np.float32)
    values = measured(graph, vectors, detector=detector, centrality=name)
    assert (values["jaccard"], values["kendall_tau"]) == (1, 1)


@pytest.mark.parametrize(("detector", "name"), list(zip(DETECTORS, CENTRALITIES, strict=True)))
@pytest.mark.parametrize("nodes", [[], [0], [0, 2], [0, 1, 2]])
def test_undefined_is_nan(detector, name, nodes):
    graph = Graph(3, np.array([[0, 1], [1, 2]]))
    scope = Scope(graph, np.array(nodes, int), MeasureSettings(detector=detector, centrality=name))
    values = scope(torch.zeros(2, 3, 4), torch.tensor(nodes, dtype=torch.long), MEASURES)
    assert np.isnan(list(values.values())).all() and not scope.notes
    assert math.isnan(scope.jaccard_floor()) == (len(nodes) < 3)
    assert math.isnan(scope.reference(MEASURES)["modularity"]) == (len(nodes) < 3)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_run_does_not_depend_on_its_batch(bad):
    graph, _ = messy(1, 40)
    scope = Scope(graph, None, MeasureSettings())
    batch = torch.randn(3, 40, 9, generator=torch.Generator().manual_seed(0))
    batch[1, 7, 2] = bad
    names = [*MEASURES, "clipped"]
    together, alone = scope(batch, None, names), scope(batch[2:], None, names)
    for name in names:
        assert np.isnan(together[name]).tolist() == [False, True, False]
        assert together[name][2] == alone[name][0]


@pytest.mark.parametrize(
    "layout",
    [
        lambda z: z.transpose(0, 1).contiguous().transpose(0, 1),
        lambda z: z.transpose(1, 2).contiguous().transpose(1, 2),
        lambda z: torch.cat([z, z + 1], 2)[..., :6],
        lambda z: z.clone().requires_grad_() * 1,
        lambda z: z * 2.0**100,
        lambda z: z * 2.0**-100,
        lambda z: z.bfloat16(),
        lambda z: z.numpy()[:, ::-1].copy()[:, ::-1],
    ],
)
def test_layout_scale_and_type_do_not_matter(layout):
    graph, _ = messy(1, 40)
    scope = Scope(graph, None, MeasureSettings())
    batch = torch.randn(2, 40, 6, generator=torch.Generator().manual_seed(0)).bfloat16().float()
    expected = scope(batch, None, MEASURES)
    for name, values in scope(layout(batch), None, MEASURES).items():
        assert values == pytest.approx(expected[name], abs=1e-6)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_device_cosines_equal_the_kernel(device, request, monkeypatch):
    device = request.getfixturevalue("cuda") if device == "cuda" else CPU
    monkeypatch.setattr(cosines, "CHUNK_ELEMENTS", 100)
    graph, vectors = messy(1, 40)
    batch = torch.tensor(np.stack([vectors, vectors**3, vectors]), dtype=torch.float32)
    batch[2, 5] = math.nan
    scope, rows = Scope(graph, None, MeasureSettings()), torch.arange(40).flip(0)
    edges = torch.tensor(scope.structure.edges, device=device)
    of_run = cosines.device_cosines(batch.to(device), rows.to(device), edges)
    for run, snapshot in enumerate(scope.snapshots(batch, rows)):
        assert of_run(run) == pytest.approx(snapshot.cosines, abs=1e-6, nan_ok=True)


def test_triangles_past_the_memory_budget_still_count(monkeypatch):
    monkeypatch.setattr(clustering, "BLOCK", 3)
    monkeypatch.setattr(clustering, "LISTED_PER_EDGE", 1)
    monkeypatch.setattr(clustering, "LISTED_ANYWAY", 0)
    network = nx.gnp_random_graph(30, 0.5, seed=0)
    graph, vectors = Graph(30, np.array(network.edges).T), messy(0, 30)[1]
    expected = nx.average_clustering(networks(graph, vectors)[1], weight="weight")
    assert measured(graph, vectors)["clustering"] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["closeness", "betweenness"])
def test_sampled_paths_are_close_and_say_so(name, monkeypatch):
    graph = Graph(400, np.array(nx.barabasi_albert_graph(400, 3, seed=0).edges).T)
    exact = Scope(graph, None, MeasureSettings(centrality=name)).structure.itself.centralities
    monkeypatch.setattr(paths, "EXACT_PATH_WORK", 0)
    scope = Scope(graph, None, MeasureSettings(centrality=name))
    assert "sampled" in scope.notes[0]
    assert 0.95 < np.corrcoef(exact, scope.structure.itself.centralities)[0, 1] < 1 - 1e-6


def test_the_floor_is_one_only_where_seeds_agree():
    clear = Graph(40, np.array(nx.caveman_graph(8, 5).edges).T)
    assert Scope(clear, None, MeasureSettings()).jaccard_floor() == 1
    assert 0 < Scope(messy(0, 300)[0], None, MeasureSettings()).jaccard_floor() < 0.8


def test_the_callers_random_state_is_left_alone():
    random.seed(1)
    expected = igraph.Graph.Erdos_Renyi(20, 0.3).get_edgelist()
    random.seed(1)
    measured(*messy(0, 40), detector="leiden")
    assert igraph.Graph.Erdos_Renyi(20, 0.3).get_edgelist() == expected
