"""GPUs that are old, full or broken, on a machine that may have none."""

import os
from types import SimpleNamespace

import pytest
import torch
from experiment.sweeping import sweep

from gnnsna.errors import InputError
from gnnsna.experiment import children, fitting, machine, plan, pool, worker
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.store import Store
from gnnsna.transitivity import exact

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the fake reaches workers by fork")
SIX = ["seeds=range(0,6)"]


@pytest.fixture
def fake(monkeypatch, tmp_path):
    """Two GPUs that compute on the CPU. `kernel` and `training` may raise, given a device."""
    ones, setup_of, log = torch.ones, worker.setup_of, tmp_path / "uses"
    log.touch()
    fake = SimpleNamespace(
        free={"cuda:0": 8 << 30, "cuda:1": 8 << 30},
        kernel=lambda gpu: None,
        training=lambda device, spec: None,
        uses=lambda: [line.split() for line in log.read_text().splitlines()],
    )

    def use(device, purpose):
        with log.open("a") as file:
            print(os.getpid(), device, purpose, file=file)

    def fake_ones(*shape, device=None, **keywords):
        if device in fake.free:
            use(device, "kernel")
            fake.kernel(device)
        return ones(*shape, **keywords)

    def fake_setup(spec, device):
        use(device, "training")
        fake.training(device, spec)
        return setup_of(spec, "cpu")

    def fake_simrank(blocks, device):
        use(device, "simrank")
        return exact.PanelBlock

    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(fake.free))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (fake.free[gpu], 80 << 30))
    monkeypatch.setattr(torch, "ones", fake_ones)
    monkeypatch.setattr(worker, "setup_of", fake_setup)
    monkeypatch.setattr(exact, "block_maker", fake_simrank)
    for module in (children, pool):
        monkeypatch.setattr(module, "WORKER_METHOD", "fork")
    return fake


def on_gpus(folder, *overrides, **options):
    return sweep(folder / "out", *overrides, **{"device": "auto", "workers": None} | options)


def trained_on(fake):
    return [device for _, device, purpose in fake.uses() if purpose == "training"]


def too_old(gpu):
    raise RuntimeError("CUDA error: no kernel image is available\nCompile with TORCH_USE_CUDA_DSA")


def full():
    raise torch.OutOfMemoryError("CUDA out of memory.")


def broken():
    raise RuntimeError("CUDA error: uncorrectable ECC error encountered")


def test_each_gpu_that_works_is_one_slot(fake, capsys):
    assert machine.devices_for(RunOptions()) == ["cuda:0", "cuda:1"]
    assert machine.devices_for(RunOptions(device="cuda:1")) == ["cuda:1"]
    assert machine.devices_for(RunOptions(device="cpu")) == ["cpu"] * machine.core_count()
    with pytest.raises(InputError, match="no cuda:2"):
        machine.devices_for(RunOptions(device="cuda:2"))
    assert not capsys.readouterr().err
    fake.kernel = lambda gpu: gpu == "cuda:0" and too_old(gpu)
    assert machine.devices_for(RunOptions(), runs=1) == ["cuda:1"]
    fake.kernel = lambda gpu: gpu == "cuda:0" and os._exit(1)
    assert machine.devices_for(RunOptions(device="cuda")) == ["cuda:1"]


@pytest.mark.parametrize("workers", [None, 1])
def test_gpus_that_torch_cannot_use_give_way_to_the_cpu(tmp_path, fake, capsys, workers):
    fake.kernel = too_old
    assert not on_gpus(tmp_path, workers=workers).failures and trained_on(fake) == ["cpu"]
    assert [line for line in capsys.readouterr().err.splitlines() if "cuda" in line.lower()] == [
        "Training on the CPU: torch cannot use cuda:0, cuda:1 "
        "(CUDA error: no kernel image is available)."
    ]
    with pytest.raises(InputError, match="cannot use cuda:1 .*no kernel image.*use device=cpu"):
        on_gpus(tmp_path, device="cuda:1")


@pytest.mark.parametrize("fault", [full, broken, lambda: os._exit(1)])
def test_a_bad_gpus_runs_go_to_the_other(tmp_path, fake, fault):
    fake.training = lambda device, spec: device == "cuda:1" and fault()
    assert not on_gpus(tmp_path, *SIX, batch_size=1).failures
    assert len(Store(tmp_path / "out").ids()) == 6 and 1 <= trained_on(fake).count("cuda:1") <= 2


def test_a_run_that_fails_on_every_gpu_fails_alone(tmp_path, fake):
    fake.training = lambda device, spec: spec.seed < 3 and full()
    outcome = on_gpus(tmp_path, *SIX, batch_size=1)
    assert [run.spec.seed for run in outcome.finished] == [3, 4, 5]
    assert all("out of memory" in reason for reason in outcome.failures.values())


def test_a_fault_that_sticks_to_the_commands_process_does_not_fail_the_rest(tmp_path, fake):
    command = os.getpid()
    fake.training = lambda device, spec: os.getpid() == command and broken()
    assert not on_gpus(tmp_path, *SIX, batch_size=2, device="cuda:0").failures
    assert len(Store(tmp_path / "out").ids()) == 6


@pytest.mark.parametrize(("device", "failures"), [("auto", 0), ("cuda", 2)])
def test_when_the_last_gpu_is_lost_only_auto_goes_on(tmp_path, fake, device, failures):
    def lose(device, spec):
        if device != "cpu":
            (tmp_path / "lost").touch()
            broken()

    fake.training, fake.kernel = lose, lambda gpu: (tmp_path / "lost").exists() and broken()
    outcome = on_gpus(tmp_path, "seeds=[0,1]", device=device)
    assert len(outcome.failures) == failures == 2 - len(Store(tmp_path / "out").ids())


def test_each_gpu_is_sized_by_its_own_memory(tmp_path, fake):
    runs = sweep(tmp_path, "seeds=range(0,8)").runs
    needed = fitting.estimate(fitting.setup_of(runs[0].spec, "cpu"), "none", True)

    def planned(*trajectories):
        for gpu, count in zip(fake.free, trajectories, strict=True):
            fake.free[gpu] = needed.device + 2 * count * needed.each
        options = RunOptions(keep="none")
        groups = plan.make_plan(
            runs, [], Store(tmp_path), options, machine.devices_for(options)
        ).groups
        return {(len(group.runs), *group.avoids) for group in groups}

    assert planned(100, 100) == {(4,)}
    assert planned(100, 2) == planned(2, 100) == {(2,)}
    assert planned(0, 100) == {(4, "cuda:0")}
    with pytest.raises(InputError, match="needs about .* and cuda:0 has"):
        planned(0, 0)


def test_the_command_leaves_the_gpus_to_its_children(tmp_path, fake, monkeypatch):
    monkeypatch.setenv("GNNSNA_CACHE", str(tmp_path / "cache"))
    assert not on_gpus(tmp_path, "loss=transgnn", "seeds=[0,1]").failures
    assert [device for _, device, purpose in fake.uses() if purpose == "simrank"][0] == "cuda:0"
    assert str(os.getpid()) not in {process for process, _, _ in fake.uses()}


def test_simrank_is_cached_for_each_kind_of_device(fake, tmp_path, monkeypatch):
    from gnnsna.datasets.builtin import karate
    from gnnsna.transitivity.simrank import similar_pairs

    monkeypatch.setenv("GNNSNA_CACHE", str(tmp_path / "cache"))
    for device in ("cuda:0", "cuda:1", "cpu", "mps"):
        similar_pairs(karate().graph, 0.3, device=device)
    assert [device for _, device, _ in fake.uses()] == ["cuda:0", "cpu"]
