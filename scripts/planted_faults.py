"""Plant four faults in short runs, beside healthy runs, and count what `gnnsna analyze` finds.

    python scripts/planted_faults.py STORE development   # the rules were fixed on these datasets
    python scripts/planted_faults.py STORE held_out      # and are judged on these

Runs that STORE already has are judged as they are. No test label is read. Whether a run counts
follows from its settings and from its twin: the best healthy run of the same model and dataset,
which the rules never see. docs/analyze.md has the results.
"""

import argparse
import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

import gnnsna
from gnnsna.diagnosis.examination import examine
from gnnsna.diagnosis.findings import findings_of
from gnnsna.diagnosis.losses import late_fall
from gnnsna.experiment.store import read_history, read_record

DATASETS = {
    "development": ["cora", "texas", "sbm"],
    "held_out": ["citeseer", "wisconsin", "airports_usa"],
}
MODELS = ["gcn", "resgcn", "resgat"]
FAULTS = ["over_smoothing", "over_fitting", "under_trained", "constant_prediction"]
HEALTHY = "healthy"
COMMON = (
    "recipe=strong train.epochs=300 train.patience=50 model.hidden=32 train.test=false "
    "measures.scopes=[] keep=best workers=1 mlflow=false"
)
POINTS = 0.05  # of accuracy: what a fault must cost, and a healthy run gain over a constant
LOSS_RATIO = 1.25  # how far above its twin's an over-fitted run's validation loss must end


def plans(model: str) -> dict[str, list[str]]:
    """For each fault, and for health, the settings that differ from `COMMON`."""
    bare = "model.skip=false model.norm=none train.epochs=100"
    deep = [f"model.layers={layers} {bare}" for layers in (12, 20)]
    other = "model.layers=6"
    if model == "gcn":
        deep, other = [f"model.hops={n} train.epochs=100" for n in (10, 30)], "model.dropout=0.5"
    free = "model.dropout=0 train.weight_decay=0 train.patience=null train.epochs=150"
    papers = "train.epochs=100 train.patience=null train.select=val_loss train.weight_decay=0.005"
    return {
        HEALTHY: [f"{each} seeds=[0,1,2,3]" for each in ("", other, papers)],
        "over_smoothing": deep,
        "over_fitting": [f"{free} train.select=last", f"{free} train.lr=0.03"],
        "under_trained": ["train.epochs=4", "train.epochs=30 train.lr=0.0003"],
        "constant_prediction": [f"train.epochs=50 train.select=last {each}" for each in (
            "train.weight_decay=10", "train.weight_decay=1 train.lr=0.1",
        )],
    }  # fmt: skip


@dataclass
class Trial:
    """A kept run, and what was planted in it."""

    dataset: str
    model: str
    planted: str
    folder: Path

    def __post_init__(self) -> None:
        self.record, self.history = read_record(self.folder), read_history(self.folder)
        self.accuracy = self.record.scores["val/accuracy"]

    def counts(self, twin: "Trial") -> bool:
        """Whether the planting took, or the run is healthy. No rule of analyze enters here."""
        if self.planted == HEALTHY:
            constant = self.record.constant_scores["val/accuracy"]
            return self.accuracy >= max(constant + POINTS, twin.accuracy - POINTS)
        if self.planted == "constant_prediction":
            with (self.folder / "nodes.csv").open() as file:
                predicted = Counter(row["predicted"] for row in csv.DictReader(file))
            return max(predicted.values()) >= 0.99 * predicted.total()
        if self.planted == "over_fitting":
            train, val = (self.history[f"{part}/loss"][1][-1] for part in ("train", "val"))
            kept = twin.record.best_epoch - 1
            twins_train, twins_val = (twin.history[f"{p}/loss"][1][kept] for p in ("train", "val"))
            return bool(train < twins_train and val >= LOSS_RATIO * twins_val)
        return self.accuracy <= twin.accuracy - POINTS


def trials_of(store: Path, dataset: str, model: str) -> list[Trial]:
    """Train what is missing, and give every run of this model on this dataset."""
    trials = []
    for planted, variants in plans(model).items():
        for number, variant in enumerate(variants):
            folder = store / dataset / model / f"{planted}_{number}"
            if not (folder / "results.csv").exists():
                words = f"{COMMON} dataset={dataset} model={model} {variant}".split()
                settings = dict(word.split("=") for word in words) | {"output_dir": folder}
                gnnsna.run(*(f"{key}={value}" for key, value in settings.items()), quiet=True)
            trials += [Trial(dataset, model, planted, run) for run in sorted(folder.glob("runs/*"))]
    return trials


def judged(trial: Trial) -> dict[str, object]:
    """A row with each fault that analyze reports, and the numbers that might have shown it."""
    run = examine(trial.folder)
    kinds = {finding.kind for finding in findings_of(run)}
    row = {"dataset": trial.dataset, "model": trial.model, "planted": trial.planted}
    row |= {"plan": trial.folder.parents[1].name, **{fault: fault in kinds for fault in FAULTS}}
    last, itself = run.layers.rows[-1], run.layers.of_graph
    signals = {name: last[name] - itself[name] for name in itself}  # as changes from G
    signals |= {name: value for name, value in last.items() if name not in itself}
    del signals["width"]
    signals |= {"val_loss_rise": run.losses.rise, "val_loss_late_fall": late_fall(run.losses.val)}
    signals |= {"train_loss_left": run.losses.left}
    return row | {f"signal/{name}": value for name, value in signals.items()}


def report(table: pd.DataFrame) -> None:
    """Print what was found, the false alarms, and how well each number tells fault from health."""
    healthy, faulty = table[table.planted == HEALTHY], table[table.planted != HEALTHY]
    found = pd.Series([row[row.planted] for _, row in faulty.iterrows()], faulty.index)
    alarms = healthy[FAULTS].any(axis=1)
    print(f"Found {found.sum()} of {len(found)} ({found.mean():.1%}).")
    print(f"False alarms in {alarms.sum()} of {len(alarms)} healthy runs ({alarms.mean():.1%}).")
    print("\nRuns in which each fault was reported, by what was planted:")
    groups = table.groupby("planted")
    print(groups[FAULTS].sum().assign(runs=groups.size()).to_string())
    print("\nMissed, or falsely alarmed:")
    wrong = pd.concat([faulty[~found], healthy[alarms]])
    print(wrong[["dataset", "model", "plan", *FAULTS]].to_string(index=False))
    print("\nAUC of each number alone against the healthy runs (0.5: none; 0 or 1: perfect):")
    signals, areas = [name for name in table if name.startswith("signal/")], {}
    for fault in FAULTS:
        both = table[table.planted.isin([fault, HEALTHY])]
        defined = {name: both.dropna(subset=name) for name in signals}
        areas[fault] = {
            name: roc_auc_score(rows.planted == fault, rows[name]) for name, rows in defined.items()
        }
    print(pd.DataFrame(areas).round(2).to_string())


def main() -> None:
    """Train, judge and report on one half of the datasets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("half", choices=DATASETS)
    arguments = parser.parse_args()
    counted, tried = [], Counter()
    for dataset in DATASETS[arguments.half]:
        for model in MODELS:
            trials = trials_of(arguments.store, dataset, model)
            twin = max((t for t in trials if t.planted == HEALTHY), key=lambda t: t.accuracy)
            counted += [trial for trial in trials if trial.counts(twin)]
            tried.update(trial.planted for trial in trials)
    counts = Counter(trial.planted for trial in counted)
    print("Runs that count:", *(f"{kind} {counts[kind]} of {n};" for kind, n in tried.items()))
    table = pd.DataFrame(map(judged, counted))
    table.to_csv(arguments.store / f"{arguments.half}.csv", index=False)
    report(table)


if __name__ == "__main__":
    main()
