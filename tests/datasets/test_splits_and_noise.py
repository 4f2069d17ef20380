import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gnnsna.datasets.noise import with_edge_noise
from gnnsna.datasets.splits import ordered_splits, random_splits
from gnnsna.graph import Graph


def pairs(graph):
    return set(map(tuple, graph.arcs.T.tolist()))


@given(st.lists(st.integers(-1, 5), min_size=1, max_size=200))
def test_random_splits_are_stratified_partitions_of_the_labelled_nodes(labels):
    labels = np.array([0, *labels])
    sizes = np.bincount(labels[labels >= 0])
    for split in random_splits(labels):
        parts = [split.train, split.val, split.test]
        assert sorted(np.concatenate(parts)) == np.flatnonzero(labels >= 0).tolist()
        assert set(labels[split.train]) == set(labels) - {-1}
        for part, share in zip(parts, (0.6, 0.2, 0.2), strict=True):
            assert (abs(np.bincount(labels[part], minlength=len(sizes)) - share * sizes) < 1).all()


def test_the_ten_random_splits_differ(load):
    assert len({split.test.tobytes() for split in load("sbm").splits}) == 10


def test_the_ordered_split():
    (split,) = ordered_splits(np.zeros(1190, int))
    assert split.train.tolist() == list(range(119))
    assert split.val.tolist() == list(range(119, 238))
    assert split.test.tolist() == list(range(595, 1190))


@given(st.integers(0, 999), st.booleans(), st.floats(0, 1), st.floats(0, 1))
def test_noise_adds_and_removes_the_shares_asked(seed, directed, add, remove):
    rng = np.random.default_rng(seed)
    graph = Graph(12, rng.integers(12, size=(2, 30)), rng.random(30))
    graph = graph.merged() if directed else graph.undirected()
    noisy = with_edge_noise(graph, add, remove, seed)
    before, after = pairs(graph), pairs(noisy)
    arcs_an_edge = 1 if directed else 2
    edges = sum(u != v for u, v in before) // arcs_an_edge
    assert len(after) == noisy.num_arcs
    assert len(after - before) == round(add * edges) * arcs_an_edge
    assert len(before - after) == round(remove * edges) * arcs_an_edge
    assert all(u != v for u, v in before ^ after)
    assert directed or after == {(v, u) for u, v in after}
    old, new = graph.adjacency(), noisy.adjacency()
    assert all(old[arc] == new[arc] for arc in before & after)


@pytest.mark.parametrize("directed", [False, True])
def test_noise_can_fill_a_graph_and_no_more(directed, refusal):
    path = Graph(5, np.array([[0, 1, 2, 3], [1, 2, 3, 4]]))
    graph, share = (path, 4) if directed else (path.undirected(), 1.5)
    assert len(pairs(with_edge_noise(graph, share, 0, 0))) == 20
    assert "room for" in refusal(with_edge_noise, graph, share + 0.25, 0, 0)


def test_a_noisy_dataset_keeps_the_original(load):
    clean, noisy = load("sbm"), load("sbm", add_edges=0.1)
    assert clean.clean_graph is None
    assert noisy.clean_graph.digest == clean.graph.digest != noisy.graph.digest
    assert noisy.digest == load("sbm", add_edges=0.1).digest
    assert noisy.digest != load("sbm", add_edges=0.1, noise_seed=1).digest


def test_sbm_has_the_degree_and_homophily_asked(load):
    data = load("sbm", nodes=20_001, degree=6, homophily=0.3, classes=5)
    assert data.graph.num_arcs / data.num_nodes == pytest.approx(6, abs=0.02)
    assert np.equal(*data.labels[data.graph.arcs]).mean() == pytest.approx(0.3, abs=0.01)
    assert load("sbm", seed=1).digest != load("sbm").digest


def test_the_default_sbm_rewards_using_the_graph(load):
    data = load("sbm")
    split = data.split(0)

    def nearest_centre_accuracy(x):
        centres = [x[split.train][data.labels[split.train] == c].mean(0) for c in range(4)]
        guess = np.linalg.norm(x[split.val, None] - centres, axis=2).argmin(1)
        return np.mean(guess == data.labels[split.val])

    alone = nearest_centre_accuracy(data.features)
    together = nearest_centre_accuracy(data.features + data.graph.adjacency() @ data.features)
    assert 0.35 < alone < together - 0.1


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"nodes": 10**10}, "limit"),
        ({"nodes": 10**6, "degree": 10**5}, "limit"),
        ({"nodes": 2.5}, "dataset.nodes"),
        ({"classes": 1}, "dataset.classes"),
        ({"homophily": 2}, "dataset.homophily"),
        ({"degree": float("nan")}, "dataset.degree"),
        ({"split": "geom"}, "choose from random"),
        ({"remove_edges": 1.5}, "dataset.remove_edges"),
        ({"add_edges": -1}, "dataset.add_edges"),
        ({"colour": 1}, "colour"),
        ({"_target_": "no.such"}, "Cannot import"),
    ],
)
def test_bad_settings(settings, words, load, refusal):
    assert words in refusal(load, "sbm", **settings)
