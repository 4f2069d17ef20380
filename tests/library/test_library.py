import random
import subprocess
import sys
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

import gnnsna
from gnnsna.library import measure as measuring
from gnnsna.settings import MEASURES

KARATE = nx.karate_club_graph()
ADJACENCY = nx.to_scipy_sparse_array(KARATE, format="coo")
ARCS, WEIGHTS = np.stack(ADJACENCY.coords), ADJACENCY.data
Z = np.random.default_rng(0).normal(0.5, size=(34, 8))


def four(measurement):
    return [getattr(measurement, name) for name in MEASURES]


def test_measure_agrees_with_networkx_on_the_graph_that_it_returns():
    m = gnnsna.measure(ARCS, Z, WEIGHTS, nodes=np.arange(34) != 5)
    network = nx.empty_graph(set(range(34)) - {5})
    network.add_weighted_edges_from(zip(*m.edges.tolist(), m.weights, strict=True))
    parts = [np.flatnonzero(m.communities == c) for c in range(m.communities.max() + 1)]
    assert m.modularity == pytest.approx(nx.community.modularity(network, parts))
    assert m.clustering == pytest.approx(nx.average_clustering(network, weight="weight"))
    cosine = Z[0] @ Z[1] / np.linalg.norm(Z[0]) / np.linalg.norm(Z[1])
    assert network[0][1]["weight"] == pytest.approx(KARATE[0][1]["weight"] * max(cosine, 0))
    assert m.communities[5] == m.reference_communities[5] == -1


@pytest.mark.parametrize(
    "graph",
    [
        KARATE,
        nx.MultiDiGraph(nx.relabel_nodes(KARATE, lambda node: f"n{-node}")),
        ADJACENCY,
        sp.csr_matrix(sp.triu(ADJACENCY)),
        torch.tensor(ADJACENCY.toarray()).to_sparse(),
        Data(edge_index=torch.tensor(ARCS), edge_weight=torch.tensor(WEIGHTS)),
    ],
)
@pytest.mark.parametrize("z", [Z.tolist(), torch.tensor(Z).float().requires_grad_()])
def test_every_form_of_input_gives_the_same(graph, z):
    expected = four(gnnsna.measure(ARCS, Z, WEIGHTS))
    assert four(gnnsna.measure(graph, z)) == pytest.approx(expected, abs=1e-6)


def test_the_cache_follows_content_and_stays_small():
    arcs = ARCS.astype(np.int64)
    first = gnnsna.measure(arcs, Z)
    scope = next(reversed(measuring._scopes.values()))
    first.reference_communities[:] = 0
    assert four(gnnsna.measure(arcs.copy(), Z)) == four(first)
    assert next(reversed(measuring._scopes.values())) is scope
    for node in range(6):
        arcs[:, (arcs == node).any(0)] = 0
        assert gnnsna.measure(arcs, Z).edges.min() > node
    assert len(measuring._scopes) == measuring.CACHED_GRAPHS


def test_numpy_input_loads_no_heavy_library():
    code = (
        "import sys, gnnsna; gnnsna.measure([[0], [1]], [[1.0], [1.0]]); "
        "assert not {'torch', 'mlflow', 'hydra', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"edge_index": ARCS.T}, "transpose"),
        ({"edge_index": ARCS - 1}, "negative id"),
        ({"edge_index": "cora"}, "is a str"),
        ({"edge_index": [[0, 1], [1]]}, "same length"),
        ({"edge_index": sp.eye_array(3, 4)}, "square"),
        ({"edge_index": nx.path_graph(3)}, "3 nodes"),
        ({"embeddings": Z[:5]}, "names node 33"),
        ({"embeddings": Z[None]}, "nodes, dimensions"),
        ({"edge_weight": -WEIGHTS}, "negative"),
        ({"edge_weight": WEIGHTS[1:]}, "one number for each"),
        ({"nodes": [0, 1, 1, 0]}, "make it boolean"),
        ({"nodes": [34]}, "0 to 33"),
        ({"detector": "walktrap"}, "louvain"),
        ({"detecter": "leiden"}, "choose from detector"),
        ({"extra": ["rank"]}, "effective_rank"),
        ({"extra": "class_weights"}, "labels"),
    ],
)
def test_bad_input_names_its_cause(changes, words):
    with pytest.raises(gnnsna.InputError, match=words):
        gnnsna.measure(**{"edge_index": ARCS, "embeddings": Z} | changes)


def test_the_tracker_records_what_measure_gives():
    train, labels = np.arange(34) < 20, np.arange(34) % 2
    extra = ["cka", "class_weights"]
    tracker = gnnsna.Tracker(ARCS, train=train, labels=labels, extra=extra)
    reused = torch.tensor(Z)
    tracker.update(reused, loss=torch.tensor(0.5, requires_grad=True))
    tracker.update(reused.pow_(3), epoch=5)
    frame = tracker.to_frame()
    assert frame.index.tolist() == [0, 1, 5] and frame.loc[1, "loss"] == 0.5
    assert frame.loc[0, "graph/clustering"] == pytest.approx(nx.average_clustering(KARATE))
    for scope, nodes in (("graph", None), ("train", train)):
        known = np.where(train, labels, -1)
        m = gnnsna.measure(ARCS, Z**3, nodes=nodes, labels=known, previous=Z, extra=extra)
        row = frame.loc[5, [f"{scope}/{name}" for name in (*MEASURES, *m.extra)]]
        assert row.tolist() == pytest.approx([*four(m), *m.extra.values()])
    with pytest.raises(gnnsna.InputError, match="above 5"):
        tracker.update(Z, epoch=5)
    with pytest.raises(gnnsna.InputError, match="34 nodes"):
        tracker.update(Z[1:])


def test_the_tracker_says_once_what_is_undefined():
    tracker = gnnsna.Tracker(ARCS)
    with pytest.warns(UserWarning, match="weight 0") as caught:
        rows = [tracker.update(np.zeros((34, 2))) for _ in range(3)]
    assert len(caught) == 1 and np.isnan(rows[-1]["graph/modularity"])


def test_the_tracker_logs_each_epoch_to_mlflow(monkeypatch):
    logged = {}
    fake = SimpleNamespace(log_metrics=lambda metrics, step: logged.update({step: metrics}))
    monkeypatch.setitem(sys.modules, "mlflow", fake)
    tracker = gnnsna.Tracker(ARCS, mlflow=True)
    tracker.update(Z, loss=1)
    assert logged == tracker.history and list(logged) == [0, 1]


def test_random_states_are_left_alone():
    def states():
        return random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()

    before = states()
    tracker = gnnsna.Tracker(ARCS, keep_graphs=True, centrality="eigenvector")
    tracker.update(Z)
    assert tracker.flow().communities.shape == (1, 34) and tracker.jaccard_floors["graph"] > 0
    gnnsna.Objective(ARCS, gradient=True)(torch.ones(()), torch.tensor(Z))
    assert states() == before


@pytest.mark.parametrize("gradient", [False, True])
def test_the_objective_is_equation_3_5(gradient):
    nodes = np.arange(3, 30)
    objective = gnnsna.Objective(
        ARCS, ["modularity", "clustering"], weights=[0.5, 0.2, 0.3], nodes=nodes, gradient=gradient
    )
    loss, z = torch.tensor(2.0, requires_grad=True), torch.tensor(Z, requires_grad=True)
    value = objective(loss, z)
    value.backward()
    m = gnnsna.measure(ARCS, Z, nodes=nodes)
    assert value.item() == pytest.approx(1 - 0.2 * m.modularity - 0.3 * m.clustering)
    assert objective.values == {"modularity": m.modularity, "clustering": m.clustering}
    assert loss.grad == 0.5 and (z.grad is not None) == gradient
    assert not list(objective.parameters())


def test_an_undefined_measure_adds_zero():
    assert gnnsna.Objective(ARCS, lam=0.75)(torch.tensor(2.0), torch.zeros(34, 3)) == 0.5


@pytest.mark.parametrize(
    "arguments",
    [{"lam": 2}, {"weights": [0.5] * 5}, {"measures": []}, {"lam": 1, "learnable": True}],
)
def test_a_bad_objective_is_refused(arguments):
    with pytest.raises(gnnsna.InputError):
        gnnsna.Objective(ARCS, **arguments)
