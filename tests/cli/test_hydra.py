"""Each habit of Hydra's users works as it does there, or is refused with the true reason."""

import subprocess
import sys
from pathlib import Path

import pytest
from experiment.sweeping import ROOT, TINY, output_of, rows, start
from hydra import compose, initialize_config_dir

from gnnsna.cli.compose import expand, read_command
from gnnsna.cli.main import dispatch
from gnnsna.cli.recipes import choices
from gnnsna.errors import InputError

QUICK = [*TINY, "mlflow=false", "workers=1", "keep=none"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["gnnsna"])
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")  # so that it is put back


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_keys_that_ask_for_what_gnnsna_does_anyway_change_nothing(tmp_path, capsys):
    habits = ["hydra/job_logging=disabled", "hydra/hydra_logging=none", "hydra/launcher=basic"]
    habits += ["hydra.job.chdir=False", "hydra.output_subdir=null", "hydra.mode=MULTIRUN"]
    assert dispatch([*QUICK, *habits, "--config-name=config"]) == 0
    assert "results.csv" in capsys.readouterr().out and len(rows(tmp_path / "outputs")) == 1


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("hydra.run.dir=mine", "use output_dir=DIR"),
        ("hydra.sweep.dir=mine", "use output_dir=DIR"),
        ("-m hydra/launcher=basic2 hydra.run.dir=mine", "use output_dir=DIR"),
        ("hydra.job.chdir=true", "stay in the working folder"),
        ("hydra/sweeper=optuna", "gnnsna tune"),
        ("hydra/job_logging=colorlog", "does not use Python's logging"),
        ("hydra.launcher.partition=main", "no launcher is chosen"),
        ("+hydra.callbacks.mine._target_=a.B", "without a launcher"),
        ("--config-name mine", "experiment=FILE.yaml"),
        ("-cp conf", "--config-dir DIR"),
        ("--resolve", "goes with --cfg job"),
        ("--cfg=jobs", "invalid choice"),
        ("--cfg job model=vgg", "Could not find 'model/vgg'"),
        ("--fast", "Unrecognized arguments: --fast"),
        ("train.lr=glob(*)", "sweep this as train.lr=a,b"),
        ("model=glob(vgg*)", "matches none of"),
        ("output_dir=${hydra:runtime.output_dir}", "runs are not Hydra's jobs"),
    ],
)
def test_the_rest_are_refused_with_the_equivalent(words, reason, tmp_path, capsys):
    assert dispatch([*QUICK, *words.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert reason in line and not list(tmp_path.iterdir())


def test_cfg_prints_the_config_however_it_is_spelled(capsys):
    for words in (["--cfg=job"], ["-c", "job", "-m"], ["--cfg", "job", "--resolve"]):
        assert dispatch(["dataset=texas", *words, "output_dir=é (2)"]) == 0
        assert "name: texas" in capsys.readouterr().out


def test_glob_sweeps_a_groups_files():
    names = [name for name in choices("model") if name.startswith("g") and name != "gin"]
    assert [spec.model["name"] for spec in expand(["model=glob(g*,exclude=gin)"])] == names


def test_hydras_resolvers_have_their_values(tmp_path):
    place = "output_dir=${hydra:runtime.cwd}/${hydra:runtime.choices.dataset}"
    assert read_command(["dataset=texas", place]).options.output_dir == f"{tmp_path}/texas"
    assert len(expand(["model=gcn,mlp,sgc", "output_dir=${now:%S-%f}"])) == 3
    assert dispatch([*QUICK, "train.lr=0.1,0.2", "output_dir=out/${now:%H-%M-%S-%f}"]) == 0
    (folder,) = tmp_path.glob("out/*")
    assert len(rows(folder)) == 2


def test_a_users_own_hydra_program_is_not_disturbed(tmp_path):
    write("config.yaml", "theirs: 1")
    with initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert expand(["train.epochs=77"])[0].train.epochs == 77
        assert compose("config") == {"theirs": 1}


HYDRA_STYLE = """\
# @package _global_
defaults:
  - override /model: fsgnn
  - _self_
recipe: mine
model: {hidden: 5}
train: {weight_decay: 1e-4, epochs: 50}
seeds: [3]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      train.lr: 0.1,0.2
"""


def test_experiments_and_recipes_are_found_under_config_dir(tmp_path):
    write("conf/experiment/hydras.yaml", HYDRA_STYLE)
    write("conf/experiment/ours.yaml", "{include: [hydras], sweeps: [[model=mlp]]}")
    write("conf/recipe/mine.yaml", "{base: paper, cases: [{set: {model.hops: 1}}]}")
    words = [word for word in QUICK if not word.startswith(("model=", "recipe="))]
    assert dispatch([*words, "--config-dir", "conf", "+experiment=ours"]) == 0
    keys = ("seed", "model.hidden", "model.hops", "train.weight_decay", "train.epochs", "train.lr")
    found = {row["model"] + row["train.lr"]: row for row in rows(tmp_path / "outputs")}
    assert len(found) == 3 and "fsgnn0.1" in found
    assert [found["fsgnn0.2"][key] for key in keys] == ["3", "5", "1", "0.0001", "6", "0.2"]


def test_config_dir_serves_every_command_that_takes_settings(capsys):
    write("conf/dataset/club.yaml", "{defaults: [karate, _self_], name: club}")
    write("conf/experiment/ours.yaml", "{description: Ours., sweeps: [[dataset=club]]}")
    words = ["train.epochs=2", "measures.scopes=[]", "mlflow=false", "workers=1", "keep=none"]
    assert dispatch(["inspect", "-cd", "conf", "dataset=club"]) == 0
    assert dispatch(["tune", "--config-dir=conf", "dataset=club", "--trials", "1", *words]) == 0
    assert "dataset: club" in Path("outputs/tuned.yaml").read_text()
    assert dispatch(["paper", "--config-dir", "conf", "ours", *words]) == 0
    assert "On club" in Path("outputs/paper/ours/report.md").read_text()
    assert dispatch(["tune", "--config-dir", "absent"]) == 2
    assert "absent is not a folder" in capsys.readouterr().err


def test_an_unknown_launcher_is_bad_input_and_no_failed_job(capsys):
    assert dispatch(["-m", *QUICK, "hydra/launcher=absent"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "hydra/launcher/absent" in line and "choose from basic" in line


@pytest.mark.parametrize("bases", ["a", "ba", "bcb"])
def test_recipes_that_rest_on_each_other_get_a_message(bases):
    for name, base in zip("abc", bases, strict=False):
        write(f"{name}.yaml", f"{{base: ./{base}.yaml, cases: [{{set: {{}}}}]}}")
    with pytest.raises(InputError, match="rests on itself"):
        expand(["recipe=a.yaml"])


def test_a_key_is_called_unused_by_the_models_class_and_not_by_its_name(tmp_path, monkeypatch):
    write("renamed.py", "from gnnsna.models.fsgnn import FSGNN as Net")
    monkeypatch.syspath_prepend(tmp_path)
    rate = "train.selection_lr=0.1"
    assert not read_command(["model=fsgnn", "model._target_=renamed.Net", rate]).notes
    assert "it is for FSGNN" in read_command(["model=gcn", rate]).notes[0]


def test_help_imports_neither_torch_nor_pandas():
    script = "import sys; from gnnsna.cli.main import dispatch; dispatch(['--help']); "
    script += "sys.exit(bool({'torch', 'pandas', 'mlflow'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, capture_output=True)


def test_a_failed_launcher_job_prints_one_line():
    pytest.importorskip("submitit")
    output = output_of(start("-m", *QUICK, "train.lr=1e30", "hydra/launcher=submitit_local"), 1)
    failure, ending = (line for line in output.splitlines() if "[HYDRA]" not in line)
    assert failure.startswith("A job failed: 1 of its runs") and "not finite" in failure
    assert "gnnsna sync outputs" in ending


def test_a_run_of_the_papers_spares_the_slow_imports(tmp_path):
    words = ["dataset=karate", "model=fsgnn", "loss=full", "train.epochs=1", "mlflow=false"]
    script = f"import sys; from gnnsna.cli.main import dispatch; assert not dispatch({words}); "
    script += "sys.exit(bool({'torch._dynamo', 'torch_geometric', 'sklearn'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
