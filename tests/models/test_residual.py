"""The residual models equal the same network on PyG's layers."""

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

from gnnsna.errors import InputError
from gnnsna.models.base import Init
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs
from gnnsna.models.residual import ResidualGNN

HIDDEN, RATE = 6, 0.3
CONVS, SOME_NODES = ["gcn", "sage", "gat"], np.array([29, 4, 1, 17, 8])


def build(conv, norm="batch", skip=True, seeds=(0, 1), layers=3, hidden=HIDDEN):
    init = Init(FEATURES, CLASSES, seeds)
    return perturbed(ResidualGNN(init, conv, layers, hidden, RATE, norm, skip))


def pyg_convolution(conv, p, x, arcs, weights):
    sizes = p["weight"].shape
    if conv == "gcn":
        return call(
            pyg.GCNConv(*sizes, bias=False), {"lin.weight": p["weight"].T}, x, arcs, weights
        )
    if conv == "sage":
        values = {"lin_l.weight": p["weight"].T, "lin_r.weight": p["root"].T}
        return call(pyg.SAGEConv(*sizes, bias=False), values, x, arcs)
    values = {"att_src": p["att"][None, None, :, 0], "att_dst": p["att"][None, None, :, 1]}
    layer = pyg.GATConv(*sizes, add_self_loops="skip" not in p, bias=False)
    return call(layer, values | {"lin.weight": p["weight"].T}, x, arcs)


def torch_norm(norm, p, z, training):
    if norm == "batch":
        running = p["moments.mean"][0], p["moments.variance"][0]
        return F.batch_norm(z, *running, p["gain"][0], p["shift"][0], training)
    if norm == "layer":
        return F.layer_norm(z + p["bias"], z.shape[1:], p["gain"][0], p["shift"][0])
    return z + p["shift"]


def reference(conv, norm, state, x, graph, rng):
    """One run's logits and layers. Batch norm moves the running statistics in `state`."""

    def within(prefix):
        return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}

    weights = None if graph.weights is None else torch.tensor(graph.weights).float()
    x, layers = torch.tensor(x), []
    for k, purpose in enumerate(["layer 0", "layer 1", "hidden"]):
        p = within(f"convs.{k}.")
        z = pyg_convolution(conv, p, x, torch.tensor(graph.arcs), weights)
        z = z + x @ p["skip"] if "skip" in p else z
        x = torch_norm(norm, within(f"norms.{k}."), z, rng is not None).relu()
        layers.append(x)
        if rng:
            x = x * rng.dropout(purpose, torch.arange(NODES), x.shape[1], RATE)[0]
    return x @ state["output_weight"] + state["output_bias"], layers


def assert_equals_pyg(conv, norm, skip, kind, sparse, hidden=HIDDEN):
    graph, x = random_graph(kind, len(conv)), random_features(len(kind))
    model = build(conv, norm, skip, hidden=hidden)
    nodes = SOME_NODES if sparse else np.arange(NODES)
    prepared = model.prepare(Inputs(graph, sp.csr_array(x) if sparse else x, CPU), nodes)
    names = [name for name, _ in model.named_parameters()]
    states = [{k: v[run].clone() for k, v in model.state_dict().items()} for run in range(2)]
    close = {"atol": 1e-4, "rtol": 1e-3}
    for training in (True, False):  # the second uses the statistics that the first left
        output = model(prepared, DropoutRng([0, 1], epoch=1) if training else None)
        ours = torch.autograd.grad(output.logits.sin().sum(), list(model.parameters()))
        for run, state in enumerate(states):
            leaves = [state[name].requires_grad_() for name in names]
            rng = DropoutRng([run], epoch=1) if training else None
            logits, layers = reference(conv, norm, state, x, graph, rng)
            torch.testing.assert_close(output.logits[run], logits[nodes], **close)
            torch.testing.assert_close(output.embeddings[run], layers[-1][nodes], **close)
            theirs = torch.autograd.grad(logits[nodes].sin().sum(), leaves)
            torch.testing.assert_close([each[run] for each in ours], list(theirs), **close)
    mine = [layer[1] for layer in model.layers(prepared)]
    torch.testing.assert_close(mine, [layer[nodes] for layer in layers], **close)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("kind", ["undirected", "directed", "weighted", "empty"])
@pytest.mark.parametrize("conv", CONVS)
def test_every_kind_of_graph(conv, kind, sparse):
    assert_equals_pyg(conv, "batch", True, kind, sparse)


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("norm", ["batch", "layer", "none"])
@pytest.mark.parametrize("conv", CONVS)
def test_every_norm_with_and_without_skips(conv, norm, skip):
    assert_equals_pyg(conv, norm, skip, "weighted", sparse=True)


@pytest.mark.parametrize("conv", CONVS)
def test_sparse_features_that_are_narrower_than_the_layers(conv):
    assert_equals_pyg(conv, "none", True, "undirected", sparse=True, hidden=FEATURES + 1)


def prepared_for(model, device=CPU):
    inputs = Inputs(random_graph("weighted", 0), sp.csr_array(random_features(0)), device)
    return model.prepare(inputs, SOME_NODES)


def test_only_the_pass_on_g_moves_the_running_statistics():
    model = build("gcn")
    prepared = prepared_for(model)
    before = model(prepared).logits
    model(prepared, DropoutRng([0, 1], epoch=1, view=1))
    assert torch.equal(model(prepared).logits, before)
    model(prepared, DropoutRng([0, 1], epoch=1))
    assert not torch.allclose(model(prepared).logits, before)


@pytest.mark.parametrize("conv", CONVS)
def test_a_snapshot_restores_one_run(conv):
    group, single = build(conv), build(conv, seeds=[7])
    prepared = prepared_for(group)
    group(prepared, DropoutRng([0, 1], epoch=1))
    single.load_state_dict(group.snapshot(1))
    torch.testing.assert_close(single(prepared).logits[0], group(prepared).logits[1])


def test_layers_that_need_the_whole_graph_share_it():
    model = build("gcn", layers=40)
    inputs = Inputs(random_graph("undirected", 0), random_features(0), CPU)
    blocks = model.prepare(inputs, SOME_NODES).receptive
    assert len(set(blocks)) < 6
    assert np.array_equal(blocks[-1].block.targets, SOME_NODES)


@pytest.mark.parametrize(
    "setting",
    [{"norm": "group"}, {"norm": ["batch"]}, {"layers": 0}, {"layers": 5000}, {"skip": 1}],
)
def test_bad_settings_are_refused_by_name(setting):
    with pytest.raises(InputError, match=f"model.{next(iter(setting))}="):
        ResidualGNN(Init(FEATURES, CLASSES, [0]), **setting)


@pytest.mark.parametrize("norm", ["batch", "layer", "none"])
@pytest.mark.parametrize("conv", CONVS)
def test_a_gpu_agrees_with_the_cpu(conv, norm, cuda):
    results = []
    for device in (CPU, cuda):
        model = build(conv, norm).to(device)
        prepared = prepared_for(model, device)
        logits = model(prepared, DropoutRng([0, 1], epoch=1)).logits
        gradients = torch.autograd.grad(logits.sin().sum(), list(model.parameters()))
        results.append([logits, model(prepared).logits, *gradients])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3, check_device=False)


@pytest.mark.parametrize("norm", ["batch", "layer", "none"])
@pytest.mark.parametrize("conv", CONVS)
def test_the_estimate_of_memory_covers_what_a_pass_keeps_within_twice(conv, norm):
    model, kept = build(conv, norm, seeds=[0], layers=8, hidden=64), {}
    graph = random_graph("undirected", 0)
    prepared = model.prepare(Inputs(graph, random_features(0), CPU), np.arange(NODES))

    def note(tensor):
        if tensor.is_floating_point() and tensor.shape[1:] != (64, 64):  # not a weight
            kept[tensor.data_ptr()] = tensor.numel()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        model(prepared, DropoutRng([0], epoch=1))
    estimate = NODES * model.floats_per_node + graph.num_arcs * model.floats_per_arc
    assert 1 <= estimate / sum(kept.values()) <= 2
