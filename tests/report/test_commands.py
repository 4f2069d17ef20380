"""The commands that a report prints supply what it lacks."""

import shlex

import pytest
from report.synthetic import cells_in, make_record, stored

from gnnsna.cli.command_line import NO_COMMAND, command_for
from gnnsna.cli.compose import expand, read_command
from gnnsna.cli.hydra_keys import search_path_of
from gnnsna.cli.report import main
from gnnsna.experiment.store import Store, flatten
from gnnsna.report.pairing import Pairing
from gnnsna.report.wanted import Wanted

pytestmark = pytest.mark.usefixtures("no_figures")
TERM = "loss.terms={smooth: {_target_: mine.Smooth, weight: 0.1, how: 'a b'}}"


def runs_of(words):
    return [
        make_record(spec, 0.7 + int(spec.key, 16) % 100 / 1e4, files=spec.files)
        for spec in expand(words)
    ]


@pytest.mark.parametrize(
    ("words", "commands"),
    [
        (["dataset=texas", "loss=full", "loss.lam=0.3", "splits=[0,1,2]", "train.lr=0.02"], 2),
        (["dataset=cora", "model=gat", "loss=transgnn", "loss.trans=0", "loss.sim=2"], 3),
        (["dataset=karate", "model=gcn", "loss=transgnn", "seeds=[3,4]", TERM], 1),
        (["dataset=karate", "dataset.structure=true", "seeds=range(0,9)"], 2),
        (["dataset=cora", "model=grand", "loss=consistency", "recipe=tuned", "seeds=[1,2]"], 2),
        (["dataset=texas", "loss=jaccard", "seeds=[1,2]", "train.test=false"], 3),
    ],
)
def test_the_printed_commands_give_a_baseline_and_a_control(tmp_path, capsys, words, commands):
    root = tmp_path / "my runs"
    records = stored(root, runs_of(words))
    main([str(root)])
    printed = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert len(printed) == commands
    for line in printed:
        program, *overrides = shlex.split(line)
        assert program == "gnnsna" and read_command(overrides).options.output_dir == str(root)
        assert line.strip() in (root / "report/report.md").read_text("utf-8")
        records += runs_of(overrides)
    contrast = Pairing(cells_in(records)).contrasts()[-1]
    others = [contrast.baseline] if TERM in words else [contrast.baseline, contrast.control]
    for cell in (contrast.method, *others):
        assert len(cell.scores("test/accuracy")) > 1
        assert cell.runs.keys() == contrast.method.runs.keys()


@pytest.mark.parametrize(
    "words",
    [
        ["dataset=csv", 'dataset.edges="it\'s $(a), e.csv"', "dataset.name=mine", TERM],
        ["dataset=csv", r"dataset.label='\${x} 1'", "dataset.features=[a,'1','true']"],
        ["model=own", "model._target_=mine.Net", "+model.width=3", "+model.kind='1e3'"],
        ["loss=full", "loss.weights=[0.4,0.3,0.1,0.1,0.1]", "measures.extra=[cka]"],
        ["loss=learnable", "loss.measures=[jaccard,modularity]", "task=link", "splits=2"],
    ],
)
def test_a_command_gives_back_the_same_runs(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "it's $(a), e.csv").touch()
    (cell,) = cells_in(runs_of(words))
    command = command_for(Store("outputs"), Wanted("", cell.settings, frozenset(cell.runs)))
    assert expand(shlex.split(command)[1:]) == expand(words)


def test_an_own_task_gets_no_command_that_would_fail(tmp_path):
    (tmp_path / "task").mkdir()
    (tmp_path / "task/counts.yaml").write_text("{name: counts, _target_: mine.Counts}")
    (spec,) = expand(["task=counts", search_path_of([tmp_path])])
    wanted = Wanted("", flatten(spec.to_dict()), frozenset([(0, 0)]))
    assert command_for(Store("outputs"), wanted) == NO_COMMAND


def test_a_command_finds_the_files_of_a_project_that_has_moved(tmp_path, monkeypatch, capsys):
    (tmp_path / "before").mkdir()
    (tmp_path / "before/e.csv").touch()
    monkeypatch.chdir(tmp_path / "before")
    words = ["dataset=csv", "dataset.edges=e.csv", "loss=jaccard", "seeds=[0,1]"]
    stored(tmp_path / "before/outputs", runs_of(words))
    monkeypatch.chdir((tmp_path / "before").rename(tmp_path / "after"))
    main([])
    printed = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert printed and all("dataset.edges=e.csv" in line for line in printed)


def test_the_tuned_recipe_pairs_every_method_with_its_baseline_and_control():
    words = ["experiment=tuned", "runs=1", "datasets=[cora,texas]"]
    contrasts = Pairing(cells_in(runs_of(words))).contrasts()
    assert len(contrasts) == 2 and all(c.baseline and c.control for c in contrasts)
