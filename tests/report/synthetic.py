"""Runs with chosen scores, made without training."""

import numpy as np

from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import RunRecord, write_run
from gnnsna.scores.scale import Scale
from gnnsna.settings import MEASURES, LossSettings, MeasureSettings, TrainSettings
from gnnsna.support.cache import digest

EPOCHS = 4
BASELINE = LossSettings()


def measure_loss(name, lam):
    if name == "rescaled":
        return LossSettings(name, [], [round(1 - lam, 6)])
    return LossSettings(name, [name], [round(1 - lam, 6), lam])


def transgnn_loss(view="transitivity", weight=1.0):
    terms = {"trans_loss": {"_target_": "gnnsna.losses.terms.TransLoss", "weight": weight}}
    return LossSettings("transgnn", terms=terms, view=view, threshold=0.4)


def make_spec(loss=BASELINE, split=0, seed=0, dataset="toy", task="node", recipe="paper", **train):
    return RunSpec(
        {"name": dataset},
        {"name": "gcn"},
        loss,
        TrainSettings(**train),
        MeasureSettings(),
        {"name": task},
        recipe,
        split,
        seed,
    )


def make_record(spec, test, val=None, code="code", data="data", finished=0.0):
    metrics = ["accuracy", "precision", "recall", "weighted_f1"]
    if spec.task["name"] == "link":
        metrics = ["auc", "average_precision"]
    parts = {"test": test, "val": test if val is None else val}
    return RunRecord(
        id=digest(spec.key, code, data),
        key=spec.key,
        data=data,
        code=code,
        settings=spec.to_dict(),
        scores={f"{part}/{metric}": value for part, value in parts.items() for metric in metrics},
        best_epoch=EPOCHS,
        epochs=EPOCHS,
        lambdas=dict(zip(["task", *spec.loss.measures], spec.loss.weights, strict=True)),
        facts={"num_train": 60, "num_val": 20, "num_test": 20, "graph/jaccard_floor": 0.9},
        notes=[],
        versions={},
        seconds=0.0,
        finished=finished,
        score=metrics[0],
        scales={name: Scale(name) for name in metrics},
    )


def save(store, record):
    steps = np.arange(EPOCHS + 1)
    start = next(iter(record.scores.values()))
    history = {f"graph/{name}": (steps, start + steps / 100) for name in MEASURES}
    history["val/loss"] = (steps[1:], start / steps[1:])
    folder = store.folder(record.id)
    folder.mkdir(parents=True, exist_ok=True)
    write_run(folder, record, history)
    return record


def records_around(mean, loss, seeds=8, **settings):
    """Scores within 0.3 points of `mean`, with noise that is each loss's own."""
    specs = [make_spec(loss, seed=seed, **settings) for seed in range(seeds)]
    noise = np.random.default_rng(int(specs[0].key, 16)).uniform(-0.003, 0.003, seeds)
    return [make_record(spec, mean + shift) for spec, shift in zip(specs, noise, strict=True)]
