import networkx as nx
import numpy as np
import pytest
import torch

from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.measures import differentiable
from gnnsna.measures.scope import Scope
from gnnsna.settings import MEASURES, MeasureSettings

KARATE = nx.karate_club_graph()
GRAPH = Graph(
    34, np.array(KARATE.edges).T, np.array([w for *_, w in KARATE.edges(data="weight")], float)
)
NODES = np.arange(2, 34)
ROWS = torch.tensor(NODES)


def scope(**settings):
    return Scope(GRAPH, NODES, MeasureSettings(**settings))


def embeddings(runs=2, width=3):
    generator = torch.Generator().manual_seed(0)
    values = torch.randn(runs, 34, width, dtype=torch.float64, generator=generator) + 0.7
    return values.requires_grad_()


@pytest.mark.parametrize("negative", ["clip", "shift"])
@pytest.mark.parametrize("name", MEASURES)
def test_gradients_equal_finite_differences(name, negative):
    measures = scope(negative=negative)
    assert torch.autograd.gradcheck(
        lambda z: measures.differentiable(z, ROWS, [name])[name], embeddings(1)
    )


@pytest.mark.parametrize("min_size", [1, 5])
def test_the_forms_tend_to_the_exact_values(min_size):
    z = embeddings()
    exact = scope(min_size=min_size)(z, ROWS, MEASURES)
    for temperature, names in [(1e-8, MEASURES), (1, ["modularity", "clustering"])]:
        values = scope(temperature=temperature, min_size=min_size).differentiable(z, ROWS, names)
        for name in names:
            assert values[name].detach().numpy() == pytest.approx(exact[name], abs=1e-6)


def test_sampled_rank_pairs_estimate_tau(monkeypatch):
    graph = Graph(1500, np.array(nx.barabasi_albert_graph(1500, 2, seed=0).edges).T)
    monkeypatch.setattr(differentiable, "MAX_RANK_PAIRS", 20_000)
    measures = Scope(graph, None, MeasureSettings(temperature=1e-6))
    z = torch.rand(1, 1500, 3, generator=torch.Generator().manual_seed(0))
    value = measures.differentiable(z, None, ["kendall_tau"])["kendall_tau"].item()
    assert value == pytest.approx(measures(z, None, ["kendall_tau"])["kendall_tau"][0], abs=0.02)


def test_modularity_of_confident_predictions_is_that_of_their_classes():
    classes = torch.arange(34) % 3
    logits = 50 * torch.eye(3, dtype=torch.float64)[classes][None]
    parts = [{n for n in NODES.tolist() if n % 3 == c} for c in range(3)]
    expected = nx.community.modularity(KARATE.subgraph(NODES.tolist()), parts)

    def modularity(logits):
        return scope().differentiable(embeddings(1), ROWS, ["modularity"], logits)["modularity"]

    assert modularity(logits).item() == pytest.approx(expected)
    assert torch.autograd.gradcheck(modularity, embeddings(1))


def test_zero_weights_and_broken_runs_give_finite_gradients():
    z = embeddings(4).detach().float().relu()
    z[0, ::3], z[1], z[2, 5] = 0, 0, torch.nan
    z.requires_grad_()
    values = scope().differentiable(z, ROWS, MEASURES)
    sum(values.values()).sum().backward()
    assert z.grad.isfinite().all() and z.grad[0].any() and not z.grad[1:3].any()
    assert all(value[1:3].tolist() == [0, 0] for value in values.values())
    alone = z[3:].detach().requires_grad_()
    sum(scope().differentiable(alone, ROWS, MEASURES).values()).sum().backward()
    assert torch.equal(alone.grad[0], z.grad[3])


@pytest.mark.parametrize("nodes", [[], [9, 11]])
def test_a_scope_with_no_edges_gives_zero(nodes):
    empty = Scope(GRAPH, np.array(nodes, int), MeasureSettings())
    z = embeddings()
    values = empty.differentiable(z, torch.tensor(nodes, dtype=torch.long), MEASURES, z)
    total = sum(values.values()).sum()
    total.backward()
    assert total == 0 and not z.grad.any()


def test_tau_of_another_centrality_is_refused():
    with pytest.raises(InputError, match="use degree"):
        scope(centrality="closeness").differentiable(embeddings(), ROWS, ["kendall_tau"])


def test_a_gpu_gives_the_same_gradients(cuda):
    gradients = []
    for device in ("cpu", cuda):
        z = embeddings().detach().to(device).requires_grad_()
        sum(scope().differentiable(z, ROWS.to(device), MEASURES, z).values()).sum().backward()
        gradients.append(z.grad.cpu())
    torch.testing.assert_close(*gradients)
