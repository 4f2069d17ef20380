"""A run's id has one result, and a run's folder describes one training."""

import sys

import numpy as np
import pytest
from experiment.sweeping import before_each_epoch, output_of, results, start, sweep

from gnnsna.cli.compose import expand
from gnnsna.experiment import threads
from gnnsna.experiment.ledger import Ledger
from gnnsna.experiment.store import Store

RANDOM_PARTS = """
import random, numpy, torch
from gnnsna.losses.terms import Term

def draw():
    return random.random() + numpy.random.rand() + torch.rand(()).item()

class Jitter(Term):
    def __init__(self):
        self.scale = draw()

    def __call__(self, step):
        return self.scale * draw() * step.output.logits.square().mean((1, 2))

def measure(snapshot):
    return draw()
"""


def test_neither_the_workers_nor_the_group_changes_a_papers_run(tmp_path, mirror):
    command = ["dataset=texas", "loss=full", "train.epochs=20", "mlflow=false", "keep=none"]
    found = []
    for place, more in enumerate([[], ["workers=1", "seeds=[1,2,0]"]]):
        output_of(start(*command, *more, f"output_dir={tmp_path / str(place)}"))
        found.append(results(tmp_path / str(place)))
    assert len(found[0]) == 1 and found[0].items() < found[1].items()
    assert {record.threads for record in Store(tmp_path / "0").records()} == {1}


def test_a_large_graph_takes_every_thread_and_records_it(tmp_path, monkeypatch):
    monkeypatch.setattr(threads, "FEW_FLOATS", 10)
    monkeypatch.setattr("gnnsna.experiment.pool.core_count", lambda: 2)
    for name, options in {"all": {"workers": None}, "named": {"threads": 3}}.items():
        sweep(tmp_path / name, **options)
    assert [next(Store(tmp_path / name).records()).threads for name in ("all", "named")] == [2, 3]


@pytest.mark.parametrize(
    "own",
    [
        ["loss.terms={jitter: {_target_: random_parts.Jitter, weight: 0.1}}"],
        ["loss.measures=[random_parts.measure]"],
    ],
)
def test_own_terms_and_measures_that_draw_at_random_repeat(own, tmp_path, monkeypatch):
    (tmp_path / "random_parts.py").write_text(RANDOM_PARTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "random_parts", raising=False)
    for name, seeds in (("alone", "1"), ("together", "[0,1]")):
        assert not sweep(tmp_path / name, *own, f"seeds={seeds}").failures
    assert results(tmp_path / "alone").items() < results(tmp_path / "together").items()


def with_another_ending(monkeypatch):
    """As on another device."""
    before_each_epoch(monkeypatch, lambda training: training.model.output_bias.data[..., 0].add_(1))


@pytest.mark.parametrize(
    ("first", "again"), [("epochs", {"force": True}), ("none", {"keep": "epochs"})]
)
def test_a_run_that_is_trained_again_holds_one_training(first, again, tmp_path, monkeypatch):
    (run,) = sweep(tmp_path / "twice", keep=first).runs
    with_another_ending(monkeypatch)
    sweep(tmp_path / "twice", **again)
    sweep(tmp_path / "once", keep="epochs")
    assert results(tmp_path / "twice") == results(tmp_path / "once")
    twice, once = (Store(tmp_path / name).folder(run.id) for name in ("twice", "once"))
    for name in ("nodes.csv", "outputs.npy", "embeddings_by_epoch.npy", "weights.safetensors"):
        assert (twice / name).read_bytes() == (once / name).read_bytes()


def test_a_failure_is_stored_until_the_run_succeeds(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        before_each_epoch(patch, lambda training: training.model.weight.data.fill_(np.nan))
        (run,) = sweep(tmp_path).runs
    ledger = Ledger(Store(tmp_path))
    (failure,) = ledger.failures()
    assert failure.id == run.id and "not finite" in failure.reason
    first_asked = ledger.asked()[run.id]
    sweep(tmp_path)
    assert not ledger.failures() and ledger.asked()[run.id] > first_asked


def test_a_path_has_one_spelling(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/e.csv").touch()
    monkeypatch.chdir(tmp_path)
    spellings = ["data/e.csv", "./data/e.csv", "data/../data//e.csv", tmp_path / "data/e.csv"]
    specs = [expand(["dataset=csv", f"dataset.edges={path}"])[0] for path in spellings]
    assert {spec.dataset["edges"] for spec in specs} == {"data/e.csv"}
    assert specs[0].files == {"edges": str(tmp_path / "data/e.csv")}


def test_only_what_a_search_chose_counts_as_tuned():
    tuned = ["dataset=cora", "model=grand", "loss=consistency", "recipe=tuned"]
    (free,), (typed,) = expand(tuned), expand([*tuned, "train.lr=0.5"])
    assert {"train.lr", "loss.terms.consistency_loss.weight"} < set(free.tuned)
    assert "train.epochs" not in free.tuned and "train.lr" not in typed.tuned
