"""The score and the task of docs/architecture.md, from its own words."""

import re
import shlex
from pathlib import Path

import numpy as np

from gnnsna.cli.main import dispatch
from gnnsna.experiment.store import Store

GUIDE = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")


def test_a_score_and_a_task_are_each_one_file_and_one_yaml(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", GUIDE, re.S | re.M):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    x = np.sin(np.arange(200) / 15)
    visits = np.random.default_rng(0).poisson(np.exp(2 + 1.5 * x))
    Path("nodes.csv").write_text(
        "id,x,visits\n" + "".join(f"{i},{x[i]:.3f},{visits[i]}\n" for i in range(200))
    )
    Path("edges.csv").write_text("source,target\n" + "".join(f"{i},{i + 1}\n" for i in range(199)))
    commands = re.search(r"```sh\n(.*?)```", GUIDE, re.S)[1].replace("\\\n", "")
    command, predict = commands.splitlines()
    quick = ["model=gcn", "train.epochs=150", "measures.scopes=[]", "mlflow=false"]
    assert dispatch([*shlex.split(command)[1:], *quick]) == 0

    assert "median_error" in capsys.readouterr().out
    store = Store("outputs")
    (record,) = store.records()
    assert record.scores["test/median_error"] < record.constant_scores["test/median_error"] / 3
    epochs, errors = store.history(record.id)["val/median_error"]
    assert record.best_epoch == epochs[errors.argmin()]

    assert dispatch(shlex.split(predict)[1:]) == 0
    predicted = np.loadtxt("predictions.csv", delimiter=",", skiprows=1)[:, 1]
    assert np.median(np.abs(predicted - visits)) < 3
