"""Measuring beside the next epoch changes no result, and on a device nothing waits for it."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from training.fitting import assert_same_history, finish, specs_of, start

from gnnsna.measures import cosines, scope
from gnnsna.models import dropout
from gnnsna.models.base import Model, Output
from gnnsna.tasks import neighbours
from gnnsna.training import architecture, evaluation, measuring, objective, tally
from gnnsna.training.checkpoint import load_checkpoint, save_checkpoint

ON_A_DEVICE = [
    "loss=full",
    "loss=learnable",
    "model=gcn loss=transgnn loss.sim=1",
    "model=sgc loss=transgnn loss.unsupervised=true",
    "model=gat loss=transgnn",
    "model=gatv2 loss=modularity",
    "model=grand loss=consistency",
    "model=gcn task=link",
]


@pytest.fixture
def overlapping(monkeypatch):
    def start_overlapping(specs, **options):
        with monkeypatch.context() as patch:
            patch.setattr(measuring, "OVERLAP_EDGES", 0)
            patch.setattr(torch, "get_num_threads", lambda: 3)
            training = start(specs, **options)
        assert training.measuring.overlaps
        return training

    return start_overlapping


def assert_same_results(expected, found):
    assert expected.keys() == found.keys()
    for run, result in expected.items():
        assert (result.best_epoch, result.epochs) == (found[run].best_epoch, found[run].epochs)
        assert_same_history(result.history, found[run].history, rtol=0)
        torch.testing.assert_close(
            result.kept.parameters, found[run].kept.parameters, rtol=0, atol=0
        )
        np.testing.assert_array_equal(result.embeddings_by_epoch, found[run].embeddings_by_epoch)


@pytest.mark.parametrize(
    "overrides",
    [
        "loss=full seeds=[0,1,2]",
        "loss=modularity loss.lam=[0.2,0.9] train.patience=2 train.epochs=60 train.lr=0.3",
        "loss=learnable seeds=[0,1]",
        "model=gcn loss=full loss.gradient=true measures.detector=leiden seeds=[0,1]",
        "model=gin loss=jaccard train.patience=1 train.lr=0.5 train.select=last",
        "model=gcn task=link loss=full measures.centrality=betweenness measures.detector=cnm",
    ],
)
def test_overlapping_changes_no_bit(overrides, overlapping):
    specs = specs_of(overrides)
    plain, overlapped = (make(specs, keep_embeddings=True) for make in (start, overlapping))
    assert not plain.measuring.overlaps
    assert_same_results(finish(plain), finish(overlapped))


class Table(Model):
    """Its embeddings are a view of its weights."""

    floats_per_node = 8

    def __init__(self, init):
        super().__init__()
        self.table, self.output = init.glorot("table", 150, 8), init.glorot("output", 8, 4)

    def prepare(self, inputs, nodes):
        return len(nodes)

    def forward(self, count, noise=None, earlier=None):
        return Output(self.table[:, :count] @ self.output, self.table[:, :count])


def test_the_next_step_cannot_change_what_is_being_measured(overlapping, monkeypatch):
    monkeypatch.setattr(architecture, "build_model", lambda _config, init: Table(init))
    specs = specs_of("loss=full train.lr=0.2")
    late = overlapping(specs)
    late.measuring.overlaps = False  # each epoch is then measured only after the next has trained
    assert_same_results(finish(start(specs)), finish(late))


def test_a_checkpoint_includes_the_epoch_being_measured(overlapping, tmp_path):
    specs = specs_of("loss=full seeds=[0,1]")
    stopped, resumed = overlapping(specs), overlapping(specs)
    for _ in range(3):
        stopped.run_epoch()
    assert len(stopped.log.values["val/loss"]) == 2
    save_checkpoint(stopped, tmp_path / "checkpoint")
    load_checkpoint(resumed, tmp_path / "checkpoint")
    assert_same_results(finish(start(specs)), finish(resumed))


class NoCrossing(TorchDispatchMode):
    """Refuses an operation that has tensors on both the CPU and the device."""

    def __torch_dispatch__(self, operation, _types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        tensors = [t for t in tree_leaves([args, kwargs, result]) if isinstance(t, torch.Tensor)]
        assert len({t.device for t in tensors if t.dim()}) <= 1, operation
        return result


@pytest.mark.parametrize("overrides", ON_A_DEVICE)
def test_an_epoch_reaches_a_device_only_by_send_and_fetch(overrides, monkeypatch):
    """torch's meta device holds no values, so whatever would wait for one raises."""
    mode, fetched = NoCrossing(), []

    def send(values, device):
        tensor = torch.as_tensor(values)
        return torch.empty(tensor.shape, dtype=tensor.dtype, device=device)

    def fetch(tensor):
        fetched.append(tensor)
        return lambda: np.full(tensor.shape, 0.5, np.float32)

    for module in (evaluation, objective, scope, dropout, neighbours):
        monkeypatch.setattr(module, "send", send)
    for module in (tally, cosines):
        monkeypatch.setattr(module, "fetch", fetch)
    specs = specs_of(f"{overrides} seeds=[0,1] loss.view=graph")
    training = start(specs, device="meta")
    training.run_epoch()  # which moves the graph to the device
    fetched.clear()
    with mode:
        training.run_epoch()
    scored = [part for part in ("train", "val") if training.task.batch(part).truth is not None]
    assert len(fetched) == 2 + len(scored) + len(set(training.measuring.scopes.values()))
    assert len(training.log.values["val/loss"]) == (2 if "learnable" in overrides else 1)


@pytest.mark.parametrize("overrides", ON_A_DEVICE)
def test_an_epoch_never_waits_for_a_gpu(overrides, cuda):
    training = start(specs_of(f"{overrides} seeds=[0,1]"), device=cuda)
    training.run_epoch()
    torch.cuda.set_sync_debug_mode("error")
    try:
        training.run_epoch()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert training.epoch == 2 and np.isfinite(training.log.values["val/loss"]).all()
