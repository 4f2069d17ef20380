import igraph
import leidenalg
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.measures import temporal

GRAPH = Graph(24, np.stack(np.triu_indices(24, 1)))
EARLY = np.repeat([0, 1, 2], [12, 7, 5])
LATE = np.repeat([0, 1, 2], [9, 10, 5])


def layers(partitions):
    rng, (u, v) = np.random.default_rng(0), GRAPH.arcs
    return [(p[u] == p[v]) + 0.1 * rng.random(len(u)) for p in partitions]


def test_one_window_equals_leidenalgs_own_function():
    weights = layers([EARLY, EARLY, LATE, LATE])
    slices = [
        igraph.Graph(
            GRAPH.arcs.T.tolist(),
            vertex_attrs={"id": range(24)},
            edge_attrs={"weight": (w / w.mean()).tolist()},
        )
        for w in weights
    ]
    expected, _ = leidenalg.find_partition_temporal(
        slices, leidenalg.RBConfigurationVertexPartition, temporal.COUPLING, seed=0
    )
    found = temporal.temporal_communities(GRAPH, weights)
    assert adjusted_rand_score(np.ravel(expected), found.ravel()) == 1


def test_ids_last_across_windows_and_undefined_epochs():
    planted = [EARLY] * 7 + [LATE] * 6
    weights = layers(planted)
    weights[3], weights[4] = weights[3] * 0, weights[4] * np.nan
    assert temporal.temporal_communities(GRAPH, weights).tolist() == np.array(planted).tolist()


def test_the_larger_part_of_a_split_community_keeps_its_id():
    heirs = temporal._heirs(np.array([0, 0, 0, 1, 1, 2]), np.array([0, 5, 5, 3, 3, 3]))
    assert heirs == {0: 5, 1: 3}


def test_too_many_layers_are_refused():
    with pytest.raises(InputError, match="fewer epochs"):
        temporal.check_temporal(GRAPH, 10**6, None)
