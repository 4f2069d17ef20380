"""The manual's Laplacian term, and users' measures in a loss."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from training import easy
from training.fitting import finish, specs_of, start

from gnnsna.errors import InputError
from gnnsna.graph import Graph

GUIDE = (Path(__file__).parents[2] / "docs/own-model.md").read_text("utf-8")
(EXAMPLE,) = (code for code in re.findall(r"```python\n(.*?)```", GUIDE, re.S) if "Term" in code)
MORE = """

class Unreduced(Term):
    def __call__(self, step):
        return step.output.logits

def silenced(snapshot):
    return (snapshot.weights < 0.9).mean()
"""


@pytest.fixture(autouse=True)
def users_file(tmp_path, monkeypatch):
    (tmp_path / "my_loss.py").write_text(EXAMPLE + MORE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "my_loss", raising=False)


def term(name):
    return f"loss.terms={{{name.lower()}:{{_target_:my_loss.{name},weight:0.1}}}}"


@pytest.mark.parametrize("model", ["gcn", "fsgnn"])
def test_the_manuals_laplacian_is_the_sum_over_the_graphs_edges(model):
    assert len(EXAMPLE.splitlines()) < 15
    dataset = easy.communities()
    arcs = dataset.graph.arcs
    weights = np.random.default_rng(0).uniform(0.5, 2, arcs.shape[1])
    dataset = replace(dataset, graph=Graph(dataset.num_nodes, arcs, weights))
    training = start(specs_of(f"model={model} {term('Laplacian')}"), dataset)
    with torch.no_grad():  # before the first step, in the dataset's order
        z = training.model(training.task.everyone.prepared(training.model)).embeddings[0].numpy()
    expected = sum(w * ((z[u] - z[v]) ** 2).sum() for u, v, w in zip(*arcs, weights, strict=True))
    logged = finish(training)[0].history["train/laplacian"][1][0]
    assert logged == pytest.approx(expected / arcs.shape[1], rel=1e-5)


@pytest.mark.parametrize(
    ("overrides", "name"),
    [
        (term("Laplacian"), "laplacian"),
        (f"loss=full {term('Laplacian')}", "full+laplacian"),
        ("loss.measures=[my_loss.silenced]", "silenced"),
        ("loss=transgnn loss.sim=1", "transgnn"),
    ],
)
def test_a_run_is_labelled_by_its_own_term(overrides, name):
    assert specs_of(overrides)[0].loss.name == name


def test_a_term_of_the_wrong_shape_is_named():
    with pytest.raises(InputError, match="unreduced must return .* one value for each run"):
        start(specs_of(f"model=gcn {term('Unreduced')}")).run_epoch()


def test_an_own_measure_enters_the_objective_and_chooses_the_epoch():
    own = "loss.measures=[my_loss.silenced] loss.lam=0.9 train.epochs=20 measures.scopes=[]"
    result = finish(start(specs_of(f"model=gcn {own}")))[0]
    loss, silenced = (result.history[f"val/{name}"][1] for name in ("loss", "silenced"))
    assert np.ptp(silenced) > 0
    np.testing.assert_allclose(result.history["val/objective"][1], 0.1 * loss - 0.9 * silenced)
    assert result.best_epoch == 1 + np.argmin(0.1 * loss - 0.9 * silenced) != 1 + np.argmin(loss)


def test_measures_every_k_epochs_are_those_of_every_epoch():
    each, some = (finish(start(specs_of(f"measures.every={k} train.epochs=7")))[0] for k in (1, 3))
    epochs, values = some.history["graph/modularity"]
    assert epochs.tolist() == [0, 3, 6] and some.best_epoch == 7
    np.testing.assert_array_equal(values, each.history["graph/modularity"][1][epochs])
    assert some.measures == pytest.approx(each.measures, nan_ok=True, abs=1e-6)
