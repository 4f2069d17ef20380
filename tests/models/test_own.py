"""A user's module: it repeats, is told of its pitfalls, and gives PyG's results when sped up."""

import copy
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from models.graphs import CLASSES, CPU, FEATURES, NODES, random_features, random_graph
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.utils import add_random_edge

from gnnsna.errors import InputError
from gnnsna.models import own_propagation
from gnnsna.models.base import Init
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs
from gnnsna.models.own import OwnModel
from gnnsna.models.residual import ResidualGNN
from gnnsna.sparse.edge_list import EdgeList

INIT = Init(FEATURES, CLASSES, [0])


class Net(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.second = pyg.GCNConv(in_channels, 5), pyg.GCNConv(5, 6)
        self.act, self.head = nn.ReLU(), nn.Linear(6, out_channels)

    def forward(self, x, edge_index, edge_weight=None):
        x = self.first(x, edge_index, edge_weight).tanh()
        return self.head(self.act(self.second(x, edge_index, edge_weight)))


class DrawsFromEverything(Net):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels)
        self.offset = nn.Parameter(torch.tensor(np.random.rand() + random.random()))

    def forward(self, x, edge_index):
        edge_index, _ = add_random_edge(edge_index, 0.5, training=self.training)
        return super().forward(x * np.random.rand() + self.offset, edge_index)


class AlwaysDrops(Net):
    def forward(self, x, edge_index, edge_weight=None):
        return super().forward(F.dropout(x, 0.5), edge_index, edge_weight)


class Unweighted(Net):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index)


class ReturnsTwo(Net):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index), x


class WritesThroughNumpy(Net):
    def forward(self, x, edge_index):
        x.numpy()[:] += 1
        return super().forward(x, edge_index)


def own(target, **arguments):
    return OwnModel(INIT, target, "act", **arguments)


def prepared(model, nodes=None):
    inputs = Inputs(random_graph("weighted", 0), random_features(0), CPU)
    return model.prepare(inputs, np.arange(NODES) if nodes is None else nodes)


def test_a_model_that_draws_from_numpy_and_random_repeats():
    def logits(epoch):
        np.random.seed(None), random.seed(None)
        model = own(DrawsFromEverything)
        return model(prepared(model), DropoutRng([0], epoch)).logits

    assert torch.equal(logits(1), logits(1))
    assert not torch.equal(logits(1), logits(2))


def test_writing_to_the_features_does_not_reach_the_next_pass():
    model = own(WritesThroughNumpy)
    data = prepared(model)
    assert torch.equal(model(data).logits, model(data).logits)


def test_a_tuple_is_named():
    model = own(ReturnsTwo)
    with pytest.raises(InputError, match="returned a tuple of 2"):
        model(prepared(model))


SIZES = {"hidden_channels": 5, "num_layers": 3, "dropout": 0.5}


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: own(Net), None),
        (lambda: own(pyg.GCN, **SIZES), None),
        (lambda: own(AlwaysDrops), "random even in eval"),
        (lambda: own(Unweighted), "edge weights"),
        (lambda: own(pyg.GraphSAGE, **SIZES), "edge weights"),  # takes them, and drops them
        (lambda: own(pyg.GIN, **SIZES), "edge weights"),
        (lambda: ResidualGNN(INIT, "gcn"), None),
        (lambda: ResidualGNN(INIT, "sage"), "edge weights"),
        (lambda: ResidualGNN(INIT, "gat"), "edge weights"),
    ],
)
def test_notes(make, expected):
    notes = make().notes(random_graph("weighted", 0))
    assert [expected in note for note in notes] == ([True] if expected else [])
    assert not any("edge weights" in note for note in make().notes(random_graph("directed", 0)))


def test_layers_end_with_the_embedding():
    nodes = np.array([3, 1, 4])
    for model, widths in ((own(Net), [5, 6]), (own(pyg.GraphSAGE, **SIZES), [5, 5])):
        data = prepared(model, nodes)
        layers = model.layers(data)
        assert [layer.shape for layer in layers] == [(1, 3, width) for width in widths]
        assert torch.equal(layers[-1], model(data).embeddings)
        assert not torch.equal(layers[0], layers[-1])


class Doubled(pyg.GCNConv):
    def message(self, x_j, edge_weight):
        return 2 * super().message(x_j, edge_weight)


def hooked():
    layer = pyg.SAGEConv(FEATURES, 4)
    layer.register_message_forward_hook(lambda _layer, _inputs, output: 2 * output)
    return layer


STOCK = {
    "APPNP": lambda: pyg.APPNP(2, 0.1),
    "GATConv": lambda: pyg.GATConv(FEATURES, 4, heads=3),
    "GATv2Conv": lambda: pyg.GATv2Conv(FEATURES, 4, heads=2),
    "GCN2Conv": lambda: pyg.GCN2Conv(FEATURES, 0.1),
    "GINConv": lambda: pyg.GINConv(nn.Linear(FEATURES, 4)),
    "LGConv": pyg.LGConv,
    "ChebConv": lambda: pyg.ChebConv(FEATURES, 4, 3),
    "SSGConv": lambda: pyg.SSGConv(FEATURES, 4, 0.1),
}
UNUSUAL = {
    "subclass": lambda: Doubled(FEATURES, 4),
    "max": lambda: pyg.SAGEConv(FEATURES, 4, aggr="max"),
    "reversed": lambda: pyg.GCNConv(FEATURES, 4, flow="target_to_source"),
    "hook": hooked,
}


@pytest.mark.parametrize("name", [*own_propagation.EDGE_FACTORS, *UNUSUAL])
def test_a_sped_up_layer_gives_pygs_outputs_and_two_gradients(name, monkeypatch):
    monkeypatch.setattr(own_propagation, "SMALLEST", 1)
    sums, products = EdgeList.sums, []
    monkeypatch.setattr(EdgeList, "sums", lambda *given: products.append(1) or sums(*given))
    torch.manual_seed(0)
    theirs = (STOCK | UNUSUAL).get(name, lambda: getattr(pyg, name)(FEATURES, 4))()
    ours = copy.deepcopy(theirs)
    own_propagation.speed_up(ours)
    x = torch.tensor(random_features(0), requires_grad=True)
    for _ in range(2):  # other edges of the same shape; they are unsorted, and some are repeated
        arcs = torch.randint(NODES - 3, (2, 150))
        weights = (torch.rand(150) + 0.1).requires_grad_()
        inputs = [x, x, arcs] if name == "GCN2Conv" else [x, arcs]
        inputs += [weights] if own_propagation.EDGE_FACTORS.get(name) == "edge_weight" else []
        results = []
        for layer in (ours, theirs):
            leaves = [*(each for each in inputs if each.requires_grad), *layer.parameters()]
            out = layer(*inputs).mul_(2)
            first = torch.autograd.grad(out.sin().sum(), leaves, retain_graph=True)
            again = torch.autograd.grad(out.sin().sum(), leaves, create_graph=True)
            second = torch.autograd.grad(sum(each.sin().sum() for each in again), leaves)
            results.append([out, first, second])
        torch.testing.assert_close(results[0][:2], results[1][:2], atol=1e-4, rtol=1e-3)
        torch.testing.assert_close(results[0][2], results[1][2], atol=2e-2, rtol=1e-2)
    assert bool(products) == (name not in UNUSUAL)


@pytest.mark.parametrize("edge", [[0, 5], [5, 0], [-1, 0]])
def test_an_edge_to_no_node_is_an_error(edge):
    with pytest.raises(ValueError, match="ind"):
        EdgeList(torch.tensor(edge)[:, None], num_nodes=5)


def test_a_module_that_pools_gives_a_row_for_each_graph():
    class Pools(Net):
        def forward(self, x, edge_index, batch):
            return pyg.global_add_pool(super().forward(x, edge_index), batch)

    model = own(Pools)
    data = replace(prepared(model), keywords={"batch": torch.arange(NODES) // 10}, num_graphs=3)
    output = model(data)
    assert (output.logits.shape, output.embeddings.shape) == ((1, 3, CLASSES), (1, NODES, 6))
