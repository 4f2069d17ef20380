"""Each model's outputs and gradients equal an independent implementation's."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from models.graphs import (
    CLASSES,
    CPU,
    FEATURES,
    NODES,
    call,
    perturbed,
    random_features,
    random_graph,
)
from torch_geometric import nn as pyg
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from gnnsna.models.base import Init
from gnnsna.models.convolution import GCN, MLP, SGC
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.fsgnn import FSGNN
from gnnsna.models.gat import GAT, GATv2
from gnnsna.models.grand import GRAND
from gnnsna.models.inputs import Inputs


def convolution(model, p, x, arcs, weights):
    def layer(h, weight, bias):
        if isinstance(model, MLP):
            return F.linear(h, weight.T, bias[0])
        if isinstance(model, GCN):
            conv, values = pyg.GCNConv(*weight.shape), {"lin.weight": weight.T, "bias": bias[0]}
        else:
            conv = pyg.SGConv(*weight.shape, K=model.hops)
            values = {"lin.weight": weight.T, "lin.bias": bias[0]}
        return call(conv, values, h, arcs, weights)

    hidden = layer(x, p["weight"], p["bias"]).relu()
    return layer(hidden, p["output_weight"], p["output_bias"]), hidden


def attention(model, p, x, arcs, weights):
    def layer(h, name):
        att, values = p[f"{name}.att"], {"bias": p[f"{name}.bias"][0]}
        if isinstance(model, GATv2):
            conv, values["att"] = pyg.GATv2Conv(h.shape[1], att.shape[1], len(att)), att[None]
            for ours, theirs in (("left", "lin_l"), ("right", "lin_r")):
                values[f"{theirs}.weight"] = p[f"{name}.{ours}_weight"].T
                values[f"{theirs}.bias"] = p[f"{name}.{ours}_bias"][0]
        else:
            conv = pyg.GATConv(h.shape[1], att.shape[1], len(att))
            values |= {"att_src": att[None, ..., 0], "att_dst": att[None, ..., 1]}
            values["lin.weight"] = p[f"{name}.weight"].T
        return call(conv, values, h, arcs)

    hidden = F.elu(layer(x, "first"))
    return layer(hidden, "output"), hidden


def dense_fsgnn(model, p, x, arcs, weights):
    """With `arcs` as [row, column] of the adjacency."""
    a = torch.zeros(NODES, NODES)
    a[arcs[0], arcs[1]] = 1.0 if weights is None else weights
    hops = [x]
    for matrix in (a, a + torch.eye(NODES)):
        degree = matrix.sum(1)
        scale = torch.where(degree == 0, 1, degree) ** -0.5
        scaled = scale[:, None] * matrix * scale
        hops += [torch.linalg.matrix_power(scaled, k) @ x for k in (1, 2, 3)]
    parts = [hop @ p[f"weights.{k}"] + p["biases"][k] for k, hop in enumerate(hops)]
    parts = [F.normalize(part) if model.normalize else part for part in parts]
    z = torch.cat([s * part for s, part in zip(p["selection"].softmax(0), parts, strict=True)], 1)
    return z.relu() @ p["output_weight"] + p["output_bias"], z.relu()


def fsgnn_towards_targets(model, p, x, arcs, weights):
    return dense_fsgnn(model, p, x, arcs.flip(0), weights)


def dense_grand(model, p, x, arcs, weights):
    arcs, weights = gcn_norm(arcs, weights, NODES)
    a = torch.zeros(NODES, NODES).index_put((arcs[1], arcs[0]), weights)
    mixed = torch.stack([torch.linalg.matrix_power(a, k) for k in range(model.hops + 1)]).mean(0)
    hidden = (mixed @ x @ p["weight"] + p["bias"]).relu()
    return hidden @ p["output_weight"] + p["output_bias"], hidden


CASES = {
    "grand": (GRAND, {"hops": 3, "input_dropout": 0.3}, dense_grand),
    "gcn": (GCN, {}, convolution),
    "gcn with dropout": (GCN, {"dropout": 0.5, "input_dropout": 0.5}, convolution),
    "sgc": (SGC, {}, convolution),
    "sgc, two hops": (SGC, {"hops": 2}, convolution),
    "mlp": (MLP, {}, convolution),
    "gat": (GAT, {"heads": 3}, attention),
    "gatv2": (GATv2, {"heads": 3}, attention),
    "fsgnn": (FSGNN, {}, fsgnn_towards_targets),
    "fsgnn, published": (FSGNN, {}, dense_fsgnn),
    "fsgnn, not normalised": (FSGNN, {"normalize": False}, fsgnn_towards_targets),
}


def build(case, seeds=(0, 1)):
    kind, arguments, _ = CASES[case]
    return perturbed(kind(Init(FEATURES, CLASSES, seeds), hidden=5, **arguments))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("kind", ["undirected", "directed", "weighted", "empty"])
@pytest.mark.parametrize("case", CASES)
def test_outputs_and_gradients(case, kind, sparse):
    graph, x, model = random_graph(kind, len(case)), random_features(len(kind)), build(case)
    nodes = np.array([29, 4, 1, 17, 8]) if sparse else np.arange(NODES)
    inputs = Inputs(graph, sp.csr_array(x) if sparse else x, CPU, "published" in case)
    output = model(model.prepare(inputs, nodes))
    ours = torch.autograd.grad(output.logits.sin().sum(), list(model.parameters()))

    weights = None if graph.weights is None else torch.tensor(graph.weights).float()
    for run in range(2):
        p = {name: value[run] for name, value in model.named_parameters()}
        logits, hidden = CASES[case][2](
            model, p, torch.tensor(x), torch.tensor(graph.arcs), weights
        )
        torch.testing.assert_close(output.logits[run], logits[nodes], atol=2e-5, rtol=1e-4)
        torch.testing.assert_close(output.embeddings[run], hidden[nodes], atol=2e-5, rtol=1e-4)
        theirs = torch.autograd.grad(logits[nodes].sin().sum(), list(p.values()))
        for mine, expected in zip(ours, theirs, strict=True):
            torch.testing.assert_close(mine[run], expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("case", ["gcn with dropout", "gat", "gatv2", "fsgnn", "grand"])
def test_dropout_is_the_same_on_a_receptive_field_as_on_the_whole_graph(case, sparse):
    x, model, nodes = random_features(0), build(case), np.array([9, 2, 20])
    inputs = Inputs(random_graph("directed", 0), sp.csr_array(x) if sparse else x, CPU)
    whole_field, noise = model.prepare(inputs, np.arange(NODES)), DropoutRng([0, 1], epoch=3)
    whole = model(whole_field, noise).logits[:, nodes]
    part = model(model.prepare(inputs, nodes), noise).logits
    torch.testing.assert_close(part, whole)
    assert not torch.allclose(whole, model(whole_field).logits[:, nodes])
    gradients = (torch.autograd.grad(y.sum(), list(model.parameters())) for y in (part, whole))
    torch.testing.assert_close(*gradients)


def test_fsgnn_gets_the_same_gradient_from_an_earlier_pass():
    model = build("fsgnn")
    inputs = Inputs(random_graph("directed", 0), sp.csr_array(random_features(0)), CPU)
    field, noise = model.prepare(inputs, np.array([7, 3, 11])), DropoutRng([0, 1], epoch=1)
    with torch.no_grad():
        earlier = model(model.prepare(inputs, np.array([7, 3, 11, 0, 1])))
    fresh, reused = (
        torch.autograd.grad(model(field, noise, each).logits.sin().sum(), list(model.parameters()))
        for each in (None, earlier)
    )
    torch.testing.assert_close(fresh, reused)


@pytest.mark.parametrize("case", CASES)
def test_a_gpu_agrees_with_the_cpu(case, cuda):
    results = []
    for device in (CPU, cuda):
        model = build(case).to(device)
        inputs = Inputs(random_graph("weighted", 0), sp.csr_array(random_features(0)), device)
        logits = model(model.prepare(inputs, np.arange(12)), DropoutRng([0, 1], epoch=1)).logits
        results.append([logits, *torch.autograd.grad(logits.sin().sum(), list(model.parameters()))])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3, check_device=False)
