import os
import signal
import subprocess
import sys

import pytest
import torch
from experiment.sweeping import TINY, output_of, results, rows, start, sweep, wait_for

from gnnsna.experiment.machine import core_count
from gnnsna.experiment.store import Store

MORTAL = """
import os, pathlib, signal, torch

class Net(torch.nn.Linear):
    def __init__(self, in_channels, out_channels, lives):
        super().__init__(in_channels, out_channels)
        self.first, self.lives, self.steps = torch.nn.Identity(), lives, 0

    def forward(self, x, edge_index):
        self.steps += self.training
        died = pathlib.Path(__file__).with_name("died")
        if self.training and self.lives == "none":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.steps == 4 and self.lives == "two" and not died.exists():
            died.write_text(str(torch.get_num_threads()))
            os.kill(os.getpid(), signal.SIGKILL)
        return super().forward(self.first(x))
"""


def test_a_dead_worker_is_replaced_and_only_a_deadly_run_fails(tmp_path, monkeypatch, capsys):
    (tmp_path / "mortal.py").write_text(MORTAL)
    monkeypatch.syspath_prepend(tmp_path)
    own = ["model=own", "model._target_=mortal.Net", "model.embedding=first"]
    outcome = sweep(
        tmp_path / "out", *own, "+model.lives=two,none", workers=2, checkpoint_seconds=0
    )
    told = capsys.readouterr().err
    assert [run.spec.model["lives"] for run in outcome.finished] == ["two"]
    assert "from epoch 3" in told and "model.lives=none: its process died" in told
    assert int((tmp_path / "died").read_text()) == max(1, core_count() // 2)
    sweep(tmp_path / "calm", *own, "+model.lives=two")
    assert results(tmp_path / "out") == results(tmp_path / "calm")


def test_ctrl_c_stops_every_process_without_a_traceback(tmp_path):
    words = [*TINY, "train.epochs=6,1000000", "workers=2", f"output_dir={tmp_path}"]
    process = start(*words, "mlflow=false", start_new_session=True, preexec_fn=heed_ctrl_c)
    try:
        wait_for(Store(tmp_path).ids, process)
    finally:
        os.killpg(process.pid, signal.SIGINT)
    output = output_of(process, 130)  # it returns once no child holds the pipe
    assert "Finished runs are kept" in output and "Traceback" not in output
    assert [row["epochs"] for row in rows(tmp_path)] == ["6"]


def heed_ctrl_c():
    """A shell's background job, as this test may be, ignores it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_a_launchers_jobs_write_run_folders_only(tmp_path):
    pytest.importorskip("submitit")
    (tmp_path / "conf/model").mkdir(parents=True)
    (tmp_path / "conf/model/mine.yaml").write_text(
        "name: mine\n_target_: gnnsna.models.convolution.GCN\nhidden: 5\n"
    )
    environment = os.environ | {"GNNSNA_CACHE": str(tmp_path / "cache")}
    words = ["-m", *(word for word in TINY if "model" not in word), "model=mine", "seeds=0,1"]
    words += ["hydra/launcher=submitit_local", "--config-dir", "conf"]
    assert "gnnsna sync outputs" in output_of(start(*words, cwd=tmp_path, env=environment))
    settings = [record.settings for record in Store(tmp_path / "outputs").records()]
    assert sorted((s["seed"], s["model"]["hidden"]) for s in settings) == [(0, 5), (1, 5)]
    assert not list(tmp_path.rglob("*.db")) and not (tmp_path / "outputs/results.csv").exists()
    assert not list(tmp_path.glob("cache/configs/*")), "an edit to mine.yaml would be ignored"


def test_children_do_not_run_a_script_that_has_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "from gnnsna.experiment.children import call_in_children\n"
        "print(call_in_children(divmod, [(7, 2), (1, 0)]))\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[(3, 1), None]\n", "")


def test_training_in_the_callers_process_gives_its_threads_back(tmp_path):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        sweep(tmp_path)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
