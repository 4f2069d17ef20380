import errno
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
import torch
from experiment.sweeping import TINY, before_each_epoch, files, results, rows, sweep

from gnnsna.cli.main import dispatch
from gnnsna.experiment import estimate, fitting, machine, plan, worker
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.store import Store
from gnnsna.support import memory


def command(folder, *overrides):
    return dispatch([*TINY, "workers=1", "mlflow=false", f"output_dir={folder}", *overrides])


def test_a_diverged_run_is_told_at_once_with_its_settings_and_the_rest_go_on(
    tmp_path, capsys, monkeypatch
):
    told = []
    before_each_epoch(monkeypatch, lambda _: told.append(capsys.readouterr().err))
    assert command(tmp_path, "train.lr=1e30,0.01") == 1
    assert re.search(
        r"Failed: dataset=karate .* seed=0 train.lr=1e\+30: .*not finite", "".join(told)
    )
    assert "1 of 2 runs failed" in capsys.readouterr().err
    assert [row["train.lr"] for row in rows(tmp_path)] == ["0.01"]


def test_an_error_in_one_run_spares_the_others_of_its_batch(tmp_path, monkeypatch):
    def fail(training):
        if any(member.seed == 2 for member in training.members):
            raise ZeroDivisionError("unlucky")

    before_each_epoch(monkeypatch, fail)
    (reason,) = sweep(tmp_path, "seeds=[0,1,2,3]").failures.values()
    assert reason.startswith("ZeroDivisionError: unlucky") and "test_faults.py" in reason
    assert sorted(record.settings["seed"] for record in Store(tmp_path).records()) == [0, 1, 3]


def test_a_batch_is_halved_until_it_fits(tmp_path, monkeypatch):
    sweep(tmp_path / "calm", "seeds=range(0,8)", batch_size=2)
    sizes = []

    def allocate(training):
        sizes.extend([len(training.members)] * (training.epoch == 0))
        torch.empty(1 << 60 if len(training.members) > 2 else 1, dtype=torch.uint8)

    before_each_epoch(monkeypatch, allocate)
    assert not sweep(tmp_path / "out", "seeds=range(0,8)").failures
    assert sizes == [8, 4, 2, 2, 4, 2, 2]
    assert results(tmp_path / "out") == results(tmp_path / "calm")


@pytest.mark.parametrize(
    "overrides",
    [
        [
            "model=fsgnn",
            "model.hidden=65536",
            "dataset=sbm",
            "dataset.features=20000",
            "dataset.nodes=20",
            "dataset.degree=2",
            "model.hops=30",
        ],
        # Not even its weights can be made.
        ["model=own", "model._target_=torch.nn.Linear", f"+model.out_features={10**15}"],
        ["dataset=sbm", "model.hidden=4096", "train.epochs=1000000", "keep=epochs"],
    ],
)
def test_work_that_cannot_fit_is_refused_with_the_estimate(tmp_path, capsys, overrides):
    assert command(tmp_path / "out", *overrides) == 2
    (line,) = capsys.readouterr().err.splitlines()
    needed, free = map(float, re.findall(r"([\d.]+) GB", line))
    assert needed > free and not (tmp_path / "out").exists()


def test_workers_are_fewer_where_memory_is_short(tmp_path, monkeypatch):
    runs = sweep(tmp_path, "seeds=range(0,8)").runs
    for room in (8, 2):
        free = int((room + 0.5) * (fitting.WORKER_BYTES + estimate.LIBRARY_BYTES))
        monkeypatch.setattr(fitting, "free_machine_memory", lambda free=free: free)
        made = plan.make_plan(runs, [], Store(tmp_path), RunOptions(), ["cpu"] * 8)
        assert len(made.devices) == len(made.groups) == room


def test_a_jobs_cgroup_limits_cores_and_memory(tmp_path, monkeypatch):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "own").write_text("0::/job/step\n")
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / "job/memory.max").write_text("12345\n")
    (tmp_path / "job/cpu.max").write_text("50000 100000\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    assert (machine.core_count(), memory.free_memory()) == (1, 12345)


@pytest.mark.parametrize(
    ("module", "name", "error"),
    [
        (worker, "write_run", OSError(errno.ENOSPC, "No space left on device")),
        (worker, "save_checkpoint", OSError(errno.EDQUOT, "Disk quota exceeded")),
        (np, "save", OSError("61056 requested and 0 written")),
    ],
)
def test_a_failed_write_stops_the_command_and_leaves_nothing(
    tmp_path, monkeypatch, capsys, module, name, error
):
    def fail(*_):
        raise error

    monkeypatch.setattr(module, name, fail)
    assert command(tmp_path, "seeds=[0,1]", "keep=best", "checkpoint_seconds=0") == 1
    told = capsys.readouterr().err
    assert f"Error: Cannot write to {tmp_path}" in told and "Failed" not in told
    assert not files(tmp_path / "runs") and not files(tmp_path / ".drafts")


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=40k", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_a_really_full_disk_loses_nothing(tmp_path, small_disk, capsys):
    assert command(small_disk, "seeds=range(0,8)") == 1
    assert "No space left on device" in capsys.readouterr().err
    kept = results(small_disk)
    assert 0 < len(kept) < 8
    subprocess.run(["mount", "-o", "remount,size=1m", small_disk], check=True)
    assert command(small_disk, "seeds=range(0,8)") == 0
    assert kept.items() < results(small_disk).items()
    assert sorted(row["id"] for row in rows(small_disk)) == Store(small_disk).ids()
    assert len(rows(small_disk)) == 8


def test_only_old_drafts_are_removed(tmp_path):
    draft = f".drafts/{'a' * 32}"
    old = [f"{draft}/run.json", f".{'a' * 32}.mlflow.db", f"checkpoints/.{'b' * 32}.c.json"]
    staying = [".drafts/b/run.json", ".notes.txt"]
    for name in old + staying:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for name in [draft, *old, ".notes.txt"]:
        os.utime(tmp_path / name, (1, 1))
    sweep(tmp_path)
    assert [name for name in old + staying if (tmp_path / name).exists()] == staying
