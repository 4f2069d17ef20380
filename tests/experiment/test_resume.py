import importlib
import os
import sys

import pytest
from experiment.sweeping import before_each_epoch, files, results, rows, sweep

from gnnsna.cli.compose import expand
from gnnsna.experiment import identity, worker
from gnnsna.experiment.results_csv import update_results_csv
from gnnsna.experiment.store import Store

MODEL = """
import torch

class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        from resume_parts.sizes import WIDTH
        self.first = torch.nn.Sequential(
            torch.nn.Linear(in_channels, WIDTH), torch.nn.BatchNorm1d(WIDTH), torch.nn.Dropout()
        )
        self.last = torch.nn.Linear(WIDTH, out_channels)

    def forward(self, x, edge_index):
        return self.last(self.first(x))
"""
OWN = ["model=own", "model._target_=resume_model.Net", "model.embedding=first"]


@pytest.fixture
def own_model(tmp_path, monkeypatch):
    (tmp_path / "resume_model.py").write_text(MODEL)
    (tmp_path / "resume_parts").mkdir()
    (tmp_path / "resume_parts/sizes.py").write_text("WIDTH = 4\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    forget_own_modules()


def forget_own_modules():
    for name in ("resume_model", "resume_parts", "resume_parts.sizes"):
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


def interrupt(monkeypatch, folder, *overrides, **options):
    def stop(training):
        if training.epoch == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        before_each_epoch(patch, stop)
        sweep(folder, *overrides, checkpoint_seconds=0, **options)


def test_finished_runs_are_skipped_counted_and_untouched(tmp_path, capsys):
    sweep(tmp_path, "seeds=[0,1]")
    before = files(tmp_path)
    assert sweep(tmp_path, "seeds=[0,1,2]").skipped == 2
    assert "Skipping 2 of 3 runs" in capsys.readouterr().err
    assert before.items() < files(tmp_path).items()


def test_force_reruns_and_the_table_follows_even_if_the_command_was_killed(tmp_path):
    store = Store(tmp_path)
    sweep(tmp_path, "seeds=[0,1]")
    update_results_csv(store, print)
    first = {row["finished"] for row in rows(tmp_path)}
    assert sweep(tmp_path, "seeds=[0,1]", force=True).skipped == 0
    update_results_csv(store, print)
    now = sorted(float(row["finished"]) for row in rows(tmp_path))
    assert now == sorted(record.finished for record in store.records())
    assert now[0] > max(map(float, first))


def test_changed_data_is_trained_again_and_the_old_run_stays(tmp_path):
    edges, nodes = tmp_path / "edges.csv", tmp_path / "nodes.csv"
    edges.write_text("source,target\n" + "".join(f"{i},{(i + 1) % 20}\n" for i in range(20)))
    nodes.write_text("id,label,x\n" + "".join(f"{i},{i % 2},{i / 7}\n" for i in range(20)))
    own = ["dataset=csv", f"dataset.edges={edges}", f"dataset.nodes={nodes}", "dataset.label=label"]
    sweep(tmp_path, *own)
    os.utime(edges, (1, 1))
    assert sweep(tmp_path, *own).skipped == 1
    edges.write_text(edges.read_text() + "0,10\n")
    assert sweep(tmp_path, *own).skipped == 0
    first, second = Store(tmp_path).records()
    assert first.key == second.key and first.data != second.data


@pytest.mark.parametrize("file", ["resume_model.py", "resume_parts/sizes.py"])
def test_a_changed_model_file_is_trained_again(tmp_path, own_model, file):
    assert not sweep(tmp_path, *OWN).failures
    forget_own_modules()
    assert sweep(tmp_path, *OWN).skipped == 1
    (tmp_path / file).write_text((tmp_path / file).read_text() + "CHANGED = True\n")
    forget_own_modules()
    assert sweep(tmp_path, *OWN).skipped == 0
    assert len({record.code for record in Store(tmp_path).records()}) == 2


def test_the_digest_is_the_same_before_and_after_a_models_late_import(tmp_path, own_model):
    before = identity.code_digest(expand(OWN)[0])
    importlib.import_module("resume_parts.sizes")
    identity._code_digest.cache_clear()
    assert identity.code_digest(expand(OWN)[0]) == before


@pytest.mark.parametrize(
    "overrides",
    [
        ["model=fsgnn", "loss=learnable", "loss.measures=[modularity]", "seeds=[0,1]"],
        ["loss=transgnn", "model.dropout=0.5", "loss.warmup=5"],
        ["task=link"],
        OWN,
    ],
)
def test_a_run_continues_from_its_checkpoint_to_the_same_bits(
    tmp_path, monkeypatch, capsys, own_model, overrides
):
    sweep(tmp_path / "calm", *overrides)
    interrupt(monkeypatch, tmp_path / "out", *overrides)
    epochs = []
    before_each_epoch(monkeypatch, lambda training: epochs.append(training.epoch))
    sweep(tmp_path / "out", *overrides)
    assert epochs == [4, 5] and "from epoch 4" in capsys.readouterr().err
    assert results(tmp_path / "out") == results(tmp_path / "calm") != {}
    assert not files(tmp_path / "out/checkpoints")


def test_kept_embeddings_survive_a_checkpoint(tmp_path, monkeypatch):
    interrupt(monkeypatch, tmp_path / "out", keep="epochs")
    for name in ("out", "calm"):
        sweep(tmp_path / name, keep="epochs")
    first, second = tmp_path.glob("*/runs/*/embeddings_by_epoch.npy")
    assert first.read_bytes() == second.read_bytes()


def test_a_batch_stopped_between_two_saves_keeps_its_checkpoint(tmp_path, monkeypatch):
    write_run, epochs = worker.write_run, []

    def write_one(*arguments):
        if Store(tmp_path).ids():
            raise KeyboardInterrupt
        write_run(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(worker, "write_run", write_one)
        sweep(tmp_path, "seeds=[0,1]", checkpoint_seconds=0)
    before_each_epoch(monkeypatch, lambda training: epochs.append(training.epoch))
    assert sweep(tmp_path, "seeds=[0,1]").skipped == 1
    assert epochs == [5] and len(Store(tmp_path).ids()) == 2


@pytest.mark.parametrize("pattern", ["*.safetensors", "*.json"])
def test_a_checkpoint_copied_in_part_starts_again(tmp_path, monkeypatch, pattern):
    interrupt(monkeypatch, tmp_path / "out")
    (file,) = (tmp_path / "out/checkpoints").glob(pattern)
    file.write_bytes(file.read_bytes()[:-9])
    for name in ("out", "calm"):
        sweep(tmp_path / name)
    assert results(tmp_path / "out") == results(tmp_path / "calm")


@pytest.mark.parametrize("zeroed", [8, 400, 4000])
def test_a_checkpoint_whose_end_is_zeroed_starts_again(tmp_path, monkeypatch, capsys, zeroed):
    interrupt(monkeypatch, tmp_path / "out")
    (file,) = (tmp_path / "out/checkpoints").glob("*.safetensors")
    file.write_bytes(file.read_bytes()[:-zeroed] + bytes(zeroed))
    for name in ("out", "calm"):
        sweep(tmp_path / name)
    assert "checkpoint cannot be read" in capsys.readouterr().err
    assert results(tmp_path / "out") == results(tmp_path / "calm")


@pytest.mark.parametrize("name", ["run.json", "history.csv"])
def test_a_run_copied_in_part_is_trained_again(tmp_path, name):
    sweep(tmp_path)
    whole = results(tmp_path)
    (file,) = tmp_path.glob(f"runs/*/{name}")
    file.write_bytes(file.read_bytes()[:-9])
    assert sweep(tmp_path).skipped == 0
    assert results(tmp_path) == whole


def test_a_stored_run_gains_its_artifacts_on_request(tmp_path):
    sweep(tmp_path)
    before = files(tmp_path / "runs")
    assert sweep(tmp_path, keep="best").skipped == 0
    assert before.items() < files(tmp_path / "runs").items()
    assert sweep(tmp_path, keep="best").skipped == 1
