"""The examples of docs/predict.md, run as they are written, with fewer epochs."""

import re
import shlex
from pathlib import Path

from predict.applying import FAST, graph, read, write, write_rows

from gnnsna.cli.main import dispatch

GUIDE = (Path(__file__).parents[2] / "docs" / "predict.md").read_text("utf-8")
QUICK = [*FAST[1:], "train.epochs=2", "workers=1", "mlflow=false"]


def test_the_guides_examples_run():
    for prefix, seed in (("", 0), ("new_", 1)):
        nodes, edges = graph(60, seed)
        write(prefix, {name: nodes[name] for name in ("id", "age", "city", "team")}, edges)
    write_rows("pairs.csv", [["source", "target"], ["u0_1", "u0_2"]])
    names = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", GUIDE, re.DOTALL):
        if language == "python":
            exec(code, names)
            continue
        for command in code.replace("\\\n", " ").splitlines():
            _, *words = shlex.split(command, comments=True)
            assert dispatch(words if words[0] == "predict" else [*words, *QUICK]) == 0
    assert read("new.csv")["id"][1] == "u1_1" and len(read("links.csv")["score"]) == 1
    assert list(names["frame"]) == list(read("new.csv"))
    assert names["classes"].shape == (3,) and len(names["embeddings"]) == 60
