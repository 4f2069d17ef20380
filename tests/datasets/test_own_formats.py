import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

CLUB = nx.karate_club_graph()
ADJACENCY = nx.to_numpy_array(CLUB)
CLUBS = [club for _, club in CLUB.nodes(data="club")]
ARRAYS = {
    "edge_index": np.array([[0, 1, 2, 3, 4], [1, 2, 3, 4, 5]]),
    "x": np.arange(12.0).reshape(6, 2),
    "y": np.array([3, 7, 3, 7, 3, -1]),
    "train_mask": np.arange(6) < 2,
    "val_mask": np.arange(6) == 2,
    "test_mask": np.arange(6) > 2,
}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("club.graphml", nx.write_graphml),
        ("club.edgelist", nx.write_edgelist),
        ("club.txt.gz", nx.write_weighted_edgelist),
        ("club.parquet", lambda graph, path: nx.to_pandas_edgelist(graph).to_parquet(path)),
        ("club.csv", lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path)),
        ("club.npz", lambda graph, path: sp.save_npz(path, nx.to_scipy_sparse_array(graph))),
    ],
)
def test_what_other_libraries_write(name, write, load, refusal, tmp_path):
    path = tmp_path / name
    write(CLUB, path)
    assert np.array_equal(load("csv", edges=str(path)).graph.adjacency().toarray(), ADJACENCY)
    if path.suffix not in (".edgelist", ".csv"):
        path.write_bytes(path.read_bytes()[:-40])
        assert name in refusal(load, "csv", edges=str(path))


def test_graphml_attributes_are_columns(load, refusal, tmp_path):
    path = tmp_path / "club.graphml"
    nx.write_graphml(CLUB, path)
    data = load("csv", edges=str(path), label="club")
    assert [data.class_names[label] for label in data.labels] == CLUBS
    path.write_text(path.read_text().replace('target="2"', 'target="two"', 1))
    assert "edge 2: 'two'" in refusal(load, "csv", edges=str(path))


def test_parquet_nodes_equal_the_same_csv(load, tmp_path):
    x = np.random.default_rng(0).random((34, 2))
    nodes = pd.DataFrame(
        {"id": range(34), "label": pd.Categorical(CLUBS), "odd": [True, False] * 17}
    )
    nodes.assign(x=list(x)).to_parquet(tmp_path / "nodes.parquet")
    nodes.assign(x0=x[:, 0], x1=x[:, 1]).to_csv(tmp_path / "nodes.csv")
    edges = tmp_path / "edges.csv.gz"
    edges.write_bytes(gzip.compress(nx.to_pandas_edgelist(CLUB).to_csv().encode()))
    one, other = (load("csv", edges=str(edges), nodes=str(n)) for n in tmp_path.glob("nodes.*"))
    assert one.digest == other.digest
    assert one.features.shape == (34, 4)


@pytest.fixture
def npz(load, tmp_path):
    def npz(**changes):
        np.savez(tmp_path / "graph.npz", **ARRAYS | changes)
        return load("csv", edges=str(tmp_path / "graph.npz"))

    return npz


def test_npz(npz):
    data = npz(node_ids=np.array(list("abcdef")))
    assert data.graph.num_arcs == 10
    assert (data.class_names, data.labels.tolist()) == (("3", "7"), [0, 1, 0, 1, 0, -1])
    assert data.split(0).test.tolist() == [3, 4]
    assert np.allclose(data.features, (ARRAYS["x"] - [5, 6]) / ARRAYS["x"].std(0))
    assert data.node_ids[1] == "b"
    assert npz(x=np.eye(6)).bag_of_words
    assert npz(y=np.array([-1, 1] * 3)).class_names == ("-1", "1")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"edge_index": np.array([[0, 1], [1, 6]])}, "edge_index[1, 1] = 6"),
        ({"edge_index": np.ones((2, 3))}, "give integers"),
        ({"edge_weight": np.array([1, 1, -1, 1, 1])}, "edge_weight[2] = -1"),
        ({"x": np.full((6, 1), np.inf)}, "x[0, 0] = inf"),
        ({"x": np.ones((5, 2))}, "disagree"),
        ({"y": np.array([{}] * 6)}, "numbers and text only"),
        ({"test_mask": np.ones(6, bool)}, "more than one"),
        ({"val_mask": np.array([2])}, "val_mask"),
    ],
)
def test_bad_arrays(changes, words, npz, refusal):
    assert words in refusal(npz, **changes)


def test_a_pyg_dataset(load):
    from torch_geometric.datasets import KarateClub

    data, theirs = load("pyg"), KarateClub()[0]
    assert np.array_equal(data.graph.arcs, theirs.edge_index)
    assert np.array_equal(data.labels, theirs.y)
    assert len(data.splits) == 10


def test_a_generated_pyg_dataset_is_seeded_and_leaves_the_random_state(load, refusal):
    import torch

    def fake(kind="FakeDataset", **arguments):
        arguments["avg_num_nodes"] = 60
        return load("pyg", _target_=f"torch_geometric.datasets.{kind}", arguments=arguments)

    state = torch.get_rng_state()
    first = fake().digest
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    assert fake().digest == first
    assert fake(num_graphs=2).per_graph.num_nodes == 2
    assert "HeteroData" in refusal(fake, "FakeHeteroDataset")
