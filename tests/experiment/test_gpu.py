import numpy as np
import pytest
import torch
from experiment.sweeping import TINY, before_each_epoch, output_of, results, start, sweep

from gnnsna.experiment.store import Store


def test_a_sweep_on_the_gpu_agrees_with_the_cpu(tmp_path, cuda):
    losses = []
    for device in ("cpu", "cuda:0"):
        (run,) = sweep(tmp_path / device, device=device).runs
        losses.append(Store(tmp_path / device).history(run.id)["val/loss"][1])
    assert Store(tmp_path / "cuda:0").record(run.id).versions["device"] == "cuda"
    np.testing.assert_allclose(*losses, rtol=1e-3)


def test_a_batch_that_overflows_the_gpu_is_halved(tmp_path, cuda, monkeypatch, capsys):
    total = torch.cuda.mem_get_info()[1]

    def allocate(training):
        torch.empty(2 * total if len(training.members) > 2 else 1, dtype=torch.uint8, device=cuda)

    before_each_epoch(monkeypatch, allocate)
    assert not sweep(tmp_path, "seeds=range(0,8)", device="cuda:0").failures
    assert "Out of memory" in capsys.readouterr().err and len(results(tmp_path)) == 8


@pytest.mark.parametrize("model", ["fsgnn", "gat"])
def test_deterministic_mode_repeats_to_the_bit(tmp_path, cuda, model):
    words = [*TINY, "dataset=sbm", f"model={model}", "loss=transgnn", "seeds=[0,1]", "mlflow=false"]
    for name in "ab":  # in fresh processes, because cuBLAS reads its setting once
        output_of(
            start(*words, "device=cuda:0", "deterministic=true", f"output_dir={tmp_path / name}")
        )
    assert results(tmp_path / "a") == results(tmp_path / "b") != {}
