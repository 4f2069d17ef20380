import re
import shlex
from pathlib import Path

import networkx as nx
import torch

from gnnsna.cli.main import dispatch

GUIDE = Path(__file__).parents[2] / "docs" / "own-loop.md"


def test_the_guides_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    names = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", GUIDE.read_text("utf-8"), re.S):
        if language == "python":
            exec(code, names)
        else:
            assert dispatch(shlex.split(code)[1:]) == 0
    assert names["tracker"].to_frame().index.tolist() == list(range(21))
    assert names["objective"].lambdas["task"] < 0.9
    assert (tmp_path / "curves.png").exists() and (tmp_path / "flow.png").exists()
    assert nx.read_graphml("epoch_20.graphml").number_of_edges() == 78
