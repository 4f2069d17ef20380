import subprocess
import sys

import pandas as pd
import pytest
from jupyter_client.manager import run_kernel

import gnnsna

TINY = ["dataset=karate", "model=gcn", "train.epochs=4", "measures.scopes=[]", "mlflow=false"]
TERM = """
from gnnsna.losses.terms import Term

class Mine(Term):
    def __call__(self, step):
        return {} * step.output.logits.square().mean((1, 2))
"""


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_run_gives_its_own_rows_of_the_table_and_results_gives_all():
    gnnsna.run(*TINY, "workers=1", "seeds=7", quiet=True)
    frame = gnnsna.run(*TINY, "workers=1", "loss=baseline,rescaled", "splits=[0,1]", quiet=True)
    assert sorted(zip(frame["loss"], frame["split"], strict=True)) == [
        (loss, split) for loss in ("baseline", "rescaled") for split in (0, 1)
    ]
    table = pd.read_csv("outputs/results.csv", dtype={"id": str}).set_index("id")
    everything = gnnsna.results("outputs").set_index("id")
    assert set(everything.columns) == set(table.columns) and len(everything) == 5
    assert everything["test_auc"].to_dict() == pytest.approx(table["test_auc"].to_dict())


def test_it_raises_and_never_exits():
    with pytest.raises(gnnsna.InputError, match="did you mean train.epochs"):
        gnnsna.run("train.epoch=3")
    with pytest.raises(gnnsna.InputError, match="string of its own"):
        gnnsna.run(TINY)
    with pytest.raises(gnnsna.InputError, match="no runs"):
        gnnsna.results("nowhere")
    with pytest.raises(gnnsna.RunsFailed, match="1 of 2 runs failed.*not finite") as raised:
        gnnsna.run(*TINY, "workers=1", "train.lr=0.01,1e30", quiet=True)
    assert raised.value.results["train.lr"].tolist() == [0.01]


def test_an_edited_file_trains_its_new_code(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    term = "loss.terms={mine: {_target_: edited_term.Mine, weight: 1}}"
    losses = []
    for factor in (0, 9):  # of one length, and within one second: Python's own cache is fooled
        (tmp_path / "edited_term.py").write_text(TERM.format(factor))
        (run_id,) = gnnsna.run(*TINY, term, quiet=True)["id"]
        losses.append(pd.read_csv(f"outputs/runs/{run_id}/history.csv")["train/mine"].max())
    assert losses[0] == 0 < losses[1]


def test_a_script_needs_no_main_guard(tmp_path):
    words = [*TINY, "seeds=[0,1]", "workers=2", "mlflow=true"]
    script = f"import gnnsna\nprint('started')\nprint(len(gnnsna.run(*{words})))"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "started\n2\n"), done.stderr
    assert (tmp_path / "outputs/mlflow.db").exists()


def test_a_jupyter_kernel_trains_in_workers_and_with_a_cells_own_term():
    own = [*TINY, "seeds=[0,1]", "loss.terms={mine: {_target_: __main__.Mine, weight: 1}}"]
    cells = [
        f"import gnnsna; assert len(gnnsna.run(*{TINY}, 'seeds=[0,1]', 'workers=2')) == 2",
        TERM.format(1),
        f"assert set(gnnsna.run(*{own})['loss']) == {{'mine'}}",
        TERM.format(2),
        f"gnnsna.run(*{own}); assert len(gnnsna.results()) == 6",
    ]
    with run_kernel(kernel_name="python3") as kernel:
        for cell in cells:
            reply = kernel.execute_interactive(cell, timeout=600)["content"]
            assert reply["status"] == "ok", "\n".join(reply["traceback"])
