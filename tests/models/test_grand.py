"""The published GRAND and its loss equal a direct transcription of the paper."""

from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from models.graphs import CLASSES, CPU, FEATURES, NODES, perturbed, random_features, random_graph
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from gnnsna.errors import InputError
from gnnsna.losses.augmentation import RandomAugmentation
from gnnsna.models import grand_published
from gnnsna.models.base import Init, Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.grand_published import PublishedGRAND
from gnnsna.models.inputs import Inputs

HOPS, NODE_RATE, RATE = 3, 0.4, 0.3
CLOSE = {"atol": 1e-4, "rtol": 1e-3}
SETTINGS = [(0.0, False), (0.5, False), (0.5, True), (0.0, True)]


def build(input_rate, batch_norm):
    init = Init(FEATURES, CLASSES, [0, 1])
    return perturbed(PublishedGRAND(init, 5, HOPS, NODE_RATE, input_rate, RATE, batch_norm))


def reference(p, x, graph, input_rate, rng):
    def dropped(h, purpose, rate):
        return h * rng.dropout(purpose, torch.arange(NODES), h.shape[1], rate)[0] if rng else h

    def norm(h, name):
        if f"{name}.gain" not in p:
            return h
        parts = ("moments.mean", "moments.variance", "gain", "shift")
        state = (p[f"{name}.{part}"][0] for part in parts)
        return F.batch_norm(h, *state, training=rng is not None, momentum=1 - 0.9**4)

    arcs, weights = gcn_norm(torch.tensor(graph.arcs), torch.tensor(graph.weights).float(), NODES)
    a = torch.zeros(NODES, NODES).index_put((arcs[1], arcs[0]), weights)
    kept = dropped(torch.ones(NODES, 1), "nodes", NODE_RATE) > 0 if rng else 1 - NODE_RATE
    x = sum(a.matrix_power(k) @ (torch.tensor(x) * kept) for k in range(HOPS + 1)) / (HOPS + 1)
    hidden = dropped(norm(x, "input_norm"), "features", input_rate) @ p["weight"] + p["bias"]
    hidden = dropped(norm(hidden.relu(), "hidden_norm"), "hidden", RATE)
    return hidden @ p["output_weight"] + p["output_bias"]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("input_rate", "batch_norm"), SETTINGS)
def test_outputs_and_gradients(input_rate, batch_norm, sparse, monkeypatch):
    monkeypatch.setattr(grand_published, "STRIP", 4)
    graph, x, model = random_graph("weighted", 0), random_features(0), build(input_rate, batch_norm)
    nodes = np.array([29, 4, 1, 17, 8]) if sparse else np.arange(NODES)
    prepared = model.prepare(Inputs(graph, sp.csr_array(x) if sparse else x, CPU), nodes)
    states = [{k: v[run].clone() for k, v in model.state_dict().items()} for run in range(2)]
    for training in (True, False):
        ours = model(prepared, DropoutRng([0, 1], 1) if training else None).logits
        gradients = torch.autograd.grad(ours.sin().sum(), list(model.parameters()))
        for run, state in enumerate(states):
            leaves = [state[name].requires_grad_() for name, _ in model.named_parameters()]
            rng = DropoutRng([run], 1) if training else None
            theirs = reference(state, x, graph, input_rate, rng)[nodes]
            torch.testing.assert_close(ours[run], theirs, **CLOSE)
            expected = torch.autograd.grad(theirs.sin().sum(), leaves)
            torch.testing.assert_close([each[run] for each in gradients], list(expected), **CLOSE)


@pytest.mark.parametrize("samples", [1, 4])
def test_the_loss_is_the_mean_cross_entropy_plus_the_consistency(samples):
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(samples, 1, 12, CLASSES, generator=generator, requires_grad=True)
    labels, views = torch.arange(5) % CLASSES, []

    def one_pass(view):
        views.append(view)
        own = logits[len(views) - 1]
        return SimpleNamespace(
            output=Output(own, own), task_loss=lambda: F.cross_entropy(own[0, :5], labels)[None]
        )

    step = one_pass(0)
    step.run_again = one_pass
    ours = step.task_loss() + RandomAugmentation(samples, 0.7, 0.3)(step)
    assert len(set(views)) == samples

    shares = logits[:, 0].softmax(2)
    sharp = F.normalize(shares.mean(0).detach() ** (1 / 0.3), p=1)
    supervised = sum(F.cross_entropy(each[0, :5], labels) for each in logits) / samples
    expected = supervised + 0.7 * (shares - sharp).square().sum(2).mean()
    torch.testing.assert_close(ours[0], expected)
    torch.testing.assert_close(*(torch.autograd.grad(each, logits) for each in (ours, expected)))


@pytest.mark.parametrize("setting", [{"samples": 0}, {"consistency": -1}, {"temperature": 0}])
def test_bad_settings_are_refused_by_name(setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))}="):
        RandomAugmentation(**setting)


@pytest.mark.parametrize(("input_rate", "batch_norm"), SETTINGS)
def test_a_gpu_agrees_with_the_cpu(input_rate, batch_norm, cuda):
    results = []
    for device in (CPU, cuda):
        model = build(input_rate, batch_norm).to(device)
        inputs = Inputs(random_graph("weighted", 0), random_features(0), device)
        logits = model(model.prepare(inputs, np.arange(12)), DropoutRng([0, 1], 1)).logits
        results.append([logits, *torch.autograd.grad(logits.sin().sum(), list(model.parameters()))])
    torch.testing.assert_close(*results, **CLOSE, check_device=False)
