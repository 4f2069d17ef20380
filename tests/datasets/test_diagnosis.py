import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gnnsna.cli.inspect import describe, warnings_about
from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.diagnosis import diagnose
from gnnsna.graph import Graph


@given(st.integers(0, 999), st.integers(10, 50))
def test_against_networkx(seed, arcs):
    rng = np.random.default_rng(seed)
    graph = Graph(14, rng.integers(14, size=(2, arcs))).undirected()
    x, labels = rng.integers(2, size=(14, 2)).astype(np.float32), np.arange(14) % 3
    found = diagnose(Dataset("test", graph, x, labels, tuple("abc")))

    reference = nx.empty_graph(14)
    reference.add_edges_from((u, v) for u, v in graph.arcs.T.tolist() if u != v)
    nx.set_node_attributes(reference, dict(enumerate(labels)), "label")
    assert found.edges == reference.number_of_edges()
    assert found.components == nx.number_connected_components(reference)
    assert found.largest_component == max(map(len, nx.connected_components(reference)))
    assert found.isolated == nx.number_of_isolates(reference)
    assert found.edge_homophily == np.mean([labels[u] == labels[v] for u, v in reference.edges])
    assortativity = nx.attribute_assortativity_coefficient(reference, "label")
    assert found.adjusted_homophily == pytest.approx(assortativity)
    assert found.same_features == 14 - len(np.unique(x, axis=0))
    linked = [(tuple(x[u]), frozenset(reference[u])) for u in reference if reference[u]]
    assert found.duplicates == len(linked) - len(set(linked))


def test_giveaways(own):
    rng = np.random.default_rng(0)
    score = rng.random(300)
    label = (3 * score).astype(int)
    columns = {
        "id": range(300),
        "label": label,
        "score": score,
        "grade": np.array(list("xzy"))[label],
        "top": label == 2,
        "noisy": label + rng.normal(size=300),
        "coin": rng.integers(2, size=300),
    }
    rows = [columns, *zip(*columns.values(), strict=True)]
    nodes = "".join(",".join(map(str, row)) + "\n" for row in rows)
    found = diagnose(own("0 1\n", nodes, features=list(columns)[2:]))
    assert found.giveaways == {"score": list("012"), "grade": list("012"), "top": ["2"]}
    assert "top alone gives away class 2" in warnings_about(found)[2]


def test_a_graph_without_labels(own):
    data = own("1 2\n3 4\n")
    text = describe(data, diagnose(data))
    assert "Components  2" in text
    assert "Warning" not in text


def test_chameleons_duplicates_are_found_and_cora_is_clean(load, mirror):
    assert "duplicate" in warnings_about(diagnose(load("chameleon")))[0]
    assert warnings_about(diagnose(load("chameleon_filtered"))) == []
    assert warnings_about(diagnose(load("cora"))) == []
