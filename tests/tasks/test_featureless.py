"""A graph without features keeps its ids where the labels follow communities, and only there."""

import networkx as nx
import numpy as np
import pytest

import gnnsna
from gnnsna.datasets.builtin import sbm
from gnnsna.experiment.store import Store

QUICK = ["dataset=csv", "train.epochs=80", "measures.scopes=[]", "mlflow=false", "workers=1"]


def communities(seed):
    graph = sbm(nodes=300, classes=3, homophily=0.95, seed=seed)
    return {"edge_index": graph.graph.arcs, "y": graph.labels}


def roles(seed):
    arcs = np.array(nx.barabasi_albert_graph(300, 3, seed).edges).T
    return {"edge_index": arcs, "y": np.digitize(np.bincount(arcs.ravel()), [4, 7])}


def trained(tmp_path, arrays, *overrides):
    np.savez(tmp_path / "graph.npz", **arrays)
    words = [*QUICK, f"dataset.edges={tmp_path}/graph.npz", f"output_dir={tmp_path}", *overrides]
    (run_id,) = gnnsna.run(*words, quiet=True)["id"]
    return Store(tmp_path).record(run_id), gnnsna.load(Store(tmp_path).folder(run_id))


def test_communities_keep_the_ids_so_the_model_stays_on_its_graph(tmp_path):
    record, model = trained(tmp_path, communities(0))
    assert record.structure == "with_ids" and record.scores["test/accuracy"] > 0.9
    assert model.runs[0].predictor.num_features == 300 + 5
    stored = np.load(tmp_path / "runs" / record.id / "outputs.npy")
    np.testing.assert_allclose(model.outputs(communities(0)), stored, atol=1e-5)
    with pytest.raises(gnnsna.InputError, match="dataset.structure=true"):
        model.predict(communities(1))


def test_roles_drop_the_ids_so_the_model_serves_another_graph(tmp_path):
    record, model = trained(tmp_path, roles(0))
    assert record.structure is True
    assert (model.predict(roles(1)) == roles(1)["y"]).mean() > 0.9


@pytest.mark.parametrize(
    ("make", "task", "expected"),
    [
        (roles, "link", "with_ids"),
        (communities, "regression", "with_ids"),
        (roles, "regression", True),
    ],
)
def test_other_tasks(tmp_path, make, task, expected):
    assert trained(tmp_path, make(0), f"task={task}", "train.epochs=2")[0].structure == expected
