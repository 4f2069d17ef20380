"""The examples of docs/own-graph.md, run as they are written."""

import json
import re
import shlex
from pathlib import Path

import pytest

from gnnsna.cli.main import dispatch

GUIDE = (Path(__file__).parents[2] / "docs" / "own-graph.md").read_text()
COMMANDS = re.findall(r"^gnnsna (.*)$", GUIDE, re.MULTILINE)
INSPECTIONS = [command for command in COMMANDS if command.startswith("inspect")]


@pytest.fixture(autouse=True)
def example_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", GUIDE, re.DOTALL):
        Path(name).write_text(text)


@pytest.mark.parametrize("command", INSPECTIONS)
def test_inspecting(command, capsys):
    assert not dispatch(shlex.split(command))
    assert "Components" in capsys.readouterr().out


def test_inspecting_as_json(capsys):
    dispatch([*shlex.split(INSPECTIONS[0]), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["nodes"], found["edges"], found["unlabelled"]) == (9, 11, 1)
    assert found["class_sizes"] == {"blue": 4, "red": 4}


@pytest.mark.parametrize("command", [c for c in COMMANDS if c not in INSPECTIONS])
def test_training(command, capsys):
    assert not dispatch([*shlex.split(command), "train.epochs=3"])
    assert "label: team" in "".join(capsys.readouterr())
    assert len(Path("outputs/results.csv").read_text().splitlines()) == 2
