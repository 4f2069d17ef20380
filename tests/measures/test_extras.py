import networkx as nx
import numpy as np
import pytest
import scipy.stats
from scipy.spatial.distance import cosine

from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.measures import extras
from gnnsna.measures.scope import Scope, check_extras
from gnnsna.settings import MeasureSettings

KARATE = nx.karate_club_graph()
WEIGHTS = np.array([weight for *_, weight in KARATE.edges(data="weight")], float)
GRAPH = Graph(34, np.array(KARATE.edges).T, WEIGHTS)
LABELS = np.arange(34) % 3 - 1
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("width", [5, 50])
def test_extras_equal_their_definitions(width, monkeypatch):
    monkeypatch.setattr(extras, "CHUNK_ELEMENTS", 60)
    z, before = np.random.default_rng(0).normal(0.4, size=(2, 34, width))
    scope = Scope(GRAPH, None, MeasureSettings(), train_labels=LABELS)
    values = scope(z[None], None, list(extras.BUILT_IN), before[None])
    centre = np.eye(34) - 1 / 34
    k, m = (centre @ v @ v.T @ centre for v in (z, before))
    by_kind = {True: [], False: []}
    for u, v, weight in KARATE.edges(data="weight"):
        if LABELS[u] >= 0 and LABELS[v] >= 0:
            by_kind[LABELS[u] == LABELS[v]].append(weight * max(0, 1 - cosine(z[u], z[v])))
    distances = [np.mean([cosine(z[u], z[v]) for v in KARATE[u]]) for u in KARATE]
    assert {name: value[0] for name, value in values.items()} == pytest.approx(
        {
            "dirichlet_energy": np.trace(z.T @ nx.laplacian_matrix(KARATE) @ z) / 34,
            "mean_average_distance": np.mean(distances),
            "effective_rank": np.exp(scipy.stats.entropy(np.linalg.svd(z, compute_uv=False))),
            "cka": np.trace(k @ m) / np.sqrt(np.trace(k @ k) * np.trace(m @ m)),
            "weight_within": np.mean(by_kind[True]),
            "weight_between": np.mean(by_kind[False]),
        }
    )


@pytest.mark.parametrize(("nodes", "fill"), [(np.arange(34), np.nan), (np.arange(0), 1.0)])
def test_undefined_extras_are_nan(nodes, fill):
    z = np.full((1, 34, 3), fill)
    scope = Scope(GRAPH, nodes, MeasureSettings(), train_labels=LABELS)
    assert np.isnan(list(scope(z, nodes, list(extras.BUILT_IN), z).values())).all()


def test_a_users_function_is_found_by_its_path(tmp_path, monkeypatch):
    (tmp_path / "own_measure.py").write_text("def heaviest(s):\n    return s.weights.max()\n")
    monkeypatch.syspath_prepend(tmp_path)
    values = Scope(GRAPH, None, MeasureSettings())(
        np.ones((2, 34, 3)), None, ["own_measure.heaviest"]
    )
    assert values["heaviest"].tolist() == [7, 7]
    for name in ("energy", "own_measure.absent", "math.pi"):
        with pytest.raises(InputError, match=name):
            check_extras([name])
