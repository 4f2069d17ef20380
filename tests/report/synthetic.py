"""Runs with chosen scores, made without training."""

import csv
import math
from dataclasses import replace

import numpy as np

from gnnsna.experiment.ledger import Failure
from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import RunRecord, Store, write_run
from gnnsna.report.cells import cells_of
from gnnsna.report.pairing import Pairing
from gnnsna.report.verdicts import judge
from gnnsna.report.versions import by_request, last_asked
from gnnsna.scores.scale import Scale
from gnnsna.settings import MEASURES, LossSettings, MeasureSettings, TrainSettings, loss_name
from gnnsna.support.cache import digest

EPOCHS = 4
BASELINE = LossSettings()
SCALES = {  # by task, with its main score first
    "node": {name: Scale(name) for name in ("accuracy", "precision", "recall", "weighted_f1")},
    "link": {"auc": Scale("AUC"), "average_precision": Scale("average precision")},
    "regression": {"rmse": Scale("RMSE", False, 0, math.inf, percent=False)},
}


def measure_loss(name, lam):
    if name == "rescaled":
        return LossSettings(name, [], [round(1 - lam, 6)])
    return LossSettings(name, [name], [round(1 - lam, 6), lam])


def transgnn_loss(view="transitivity", weight=1.0):
    terms = {"trans_loss": {"_target_": "gnnsna.losses.terms.TransLoss", "weight": weight}}
    threshold = 0.4 if view in ("transitivity", "random") else None
    return LossSettings("transgnn", terms=terms, view=view, threshold=threshold)


def with_term(loss, name="laplacian"):
    terms = loss.terms | {name: {"_target_": f"mine.{name}", "weight": 0.1}}
    return replace(loss, name=loss_name(loss.name, [name]), terms=terms)


def make_spec(
    loss=BASELINE,
    split=0,
    seed=0,
    dataset="toy",
    model="gcn",
    task="node",
    recipe="paper",
    tuned=(),
    **train,
):
    """`dataset` and `model` are each a name, or a whole config."""
    return RunSpec(
        dataset if isinstance(dataset, dict) else {"name": dataset},
        model if isinstance(model, dict) else {"name": model},
        loss,
        TrainSettings(**train),
        MeasureSettings(),
        {"name": task},
        recipe,
        split,
        seed,
        tuned=sorted(tuned),
    )


def make_record(spec, test, val=None, code="code", data="data", finished=0.0, **fields):
    scales = SCALES[spec.task["name"]]
    parts = {"val": test if val is None else val} | ({"test": test} if spec.train.test else {})
    record = RunRecord(
        id=digest(spec.key, data, code),
        key=spec.key,
        data=data,
        code=code,
        settings=spec.to_dict(),
        scores={f"{part}/{name}": value for part, value in parts.items() for name in scales},
        best_epoch=EPOCHS,
        epochs=EPOCHS,
        lambdas=dict(zip(["task", *spec.loss.measures], spec.loss.weights, strict=True)),
        facts={"num_train": 60, "num_val": 20, "num_test": 20, "graph/jaccard_floor": 0.9},
        notes=[],
        versions={},
        seconds=0.0,
        finished=finished,
        score=next(iter(scales)),
        scales=scales,
    )
    return replace(record, **fields)


def failed(record, reason="The loss diverged."):
    fields = (record.id, record.key, record.data, record.code, record.settings)
    return Failure(*fields, reason, record.finished, record.files)


def changed(records, **fields):
    """The same runs with other fields, and the ids that follow from those."""
    records = [replace(record, **fields) for record in records]
    return [replace(r, id=digest(r.key, r.data, r.code)) for r in records]


def save(store, record, **curves):
    steps = np.arange(EPOCHS + 1)
    start = next(iter(record.scores.values()))
    history = {f"graph/{name}": (steps, start + steps / 100) for name in MEASURES}
    history["val/loss"] = (steps[1:], start / steps[1:])
    history |= {name: (steps, np.full(len(steps), value)) for name, value in curves.items()}
    folder = store.folder(record.id)
    folder.mkdir(parents=True, exist_ok=True)
    write_run(folder, record, history)
    return record


def stored(root, *groups):
    return [save(Store(root), record) for group in groups for record in group]


def records_around(mean, loss=BASELINE, seeds=8, splits=1, noise=0.003, **settings):
    """Scores whose mean is `mean`, scattered by about `noise` in a way that is each cell's own."""
    pairs = [(split, seed) for split in range(splits) for seed in range(seeds)]
    specs = [make_spec(loss, *pair, **settings) for pair in pairs]
    luck = np.random.default_rng(int(specs[0].key, 16)).uniform(-noise, noise, len(pairs))
    luck -= luck.mean()  # the key changes with every new setting, and must not decide a verdict
    return [make_record(spec, mean + shift) for spec, shift in zip(specs, luck, strict=True)]


def cells_in(*groups):
    attempts = by_request((attempt for group in groups for attempt in group), {})
    return cells_of(last_asked(attempts).current)


def verdicts_of(*groups):
    cells = cells_in(*groups)
    return judge(Pairing(cells).contrasts(), cells[0].score)


def table(folder, name):
    with (folder / f"table_{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
