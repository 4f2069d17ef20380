"""A cell is the runs that differ only in split and seed."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import RunRecord, flatten
from gnnsna.report.statistics import Estimate, Pair, estimate

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

MOST_NAMED = 40


@dataclass(frozen=True, eq=False)
class Cell:
    settings: dict[str, Any]  # under dotted keys, without split and seed
    runs: dict[Pair, RunRecord] = field(default_factory=dict)
    missing: list[Pair] = field(default_factory=list)  # asked for, and not in the store

    @property
    def dataset(self) -> str:
        return self.settings["dataset.name"]

    @property
    def model(self) -> str:
        return self.settings["model.name"]

    @property
    def loss(self) -> str:
        return self.settings["loss.name"]

    @property
    def lam(self) -> float:
        return round(1 - self.settings["loss.weights"][0], 6)

    @property
    def metric(self) -> str:
        """The score whose validation value makes every choice."""
        return "auc" if self.settings["task.name"] == "link" else "accuracy"

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(run.id for run in self.runs.values())

    @property
    def test_to_train(self) -> float:
        facts = [run.facts for run in self.runs.values()]
        return sum(f["num_test"] for f in facts) / max(sum(f["num_train"] for f in facts), 1)

    def under(self, prefix: str) -> dict[str, Any]:
        return {key: value for key, value in self.settings.items() if key.startswith(prefix)}

    def scores(self, name: str) -> dict[Pair, float]:
        scores = {pair: run.scores.get(name, math.nan) for pair, run in self.runs.items()}
        return {pair: score for pair, score in scores.items() if math.isfinite(score)}

    def estimate(self, name: str) -> Estimate | None:
        scores = self.scores(name)
        if not scores:
            return None
        found = estimate(scores, self.test_to_train)
        low, high = np.clip([found.low, found.high], 0, 1).tolist()
        return replace(found, low=low, high=high)


def fingerprint(*values: Any) -> str:
    return json.dumps(values, sort_keys=True)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Groups in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def newest_by_key(records: Iterable[RunRecord]) -> dict[str, RunRecord]:
    return {record.key: record for record in sorted(records, key=lambda r: (r.finished, r.id))}


def cells_of_specs(specs: Iterable[RunSpec], records: Mapping[str, RunRecord]) -> list[Cell]:
    return _gather((spec.to_dict(), records.get(spec.key)) for spec in specs)


def cells_of_records(records: Iterable[RunRecord]) -> list[Cell]:
    cells = _gather((record.settings, record) for record in newest_by_key(records).values())
    return sorted(cells, key=lambda c: (c.dataset, c.model, c.loss, c.lam, fingerprint(c.settings)))


def _gather(runs: Iterable[tuple[dict[str, Any], RunRecord | None]]) -> list[Cell]:
    cells: dict[str, Cell] = {}
    for tree, record in sorted(runs, key=lambda run: (run[0]["split"], run[0]["seed"])):
        settings = flatten(tree)
        pair = settings.pop("split"), settings.pop("seed")
        cell = cells.setdefault(fingerprint(settings), Cell(settings))
        if record:
            cell.runs[pair] = record
        else:
            cell.missing.append(pair)
    return list(cells.values())


def shown(value: Any) -> str:
    """A setting's value as it is written on the command line."""
    if isinstance(value, list):
        return f"[{','.join(map(shown, value))}]"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def describe_settings(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={shown(value)}" for key, value in settings.items())


def varying_keys(groups: Iterable[Sequence[Mapping[str, Any]]]) -> list[str]:
    """The keys that have more than one value within any one group."""
    keys: set[str] = set()
    for first, *others in groups:
        for other in others:
            keys.update(k for k in first.keys() | other.keys() if first.get(k) != other.get(k))
    return sorted(keys)


def loss_label(cell: Cell, *, with_lam: bool = True) -> str:
    """The loss's name, then whatever sets it apart from the usual loss of that name."""
    settings = cell.settings
    details = {}
    if settings["loss.measures"] not in ([], [cell.loss]) and cell.loss != "full":
        details["measures"] = "+".join(settings["loss.measures"])
    if with_lam and cell.lam and not settings["loss.learnable"]:
        details["λ"] = f"{cell.lam:g}"
    if with_lam and len(set(settings["loss.weights"][1:])) > 1:
        details["weights"] = settings["loss.weights"]
    weights = {
        key.split(".")[2]: f"{value:g}"
        for key, value in cell.under("loss.terms.").items()
        if key.endswith(".weight")
    }
    if list(weights.values()) != ["1"] or "sim_loss" in weights:
        details |= weights
    if settings["loss.view"] not in (None, "transitivity"):
        details["view"] = settings["loss.view"]
    flags = [flag for flag in ("gradient", "unsupervised") if settings[f"loss.{flag}"]]
    return " ".join([cell.loss, *flags, describe_settings(details)]).strip()


def caveats(cells: Sequence[Cell]) -> list[str]:
    """What a reader must know of the runs behind a report: gaps, mixtures and single splits."""
    notes = []
    by_dataset = grouped(cells, lambda cell: cell.dataset)
    incomplete = [cell for cell in cells if cell.missing]
    keys = varying_keys(
        [c.under("dataset.") | c.under("measures.") for c in group] for group in by_dataset.values()
    )
    for cell in incomplete[:MOST_NAMED]:
        details = describe_settings({key: cell.settings.get(key) for key in keys})
        name = f"{cell.dataset} {cell.model} {loss_label(cell)} {details}".strip()
        total = len(cell.missing) + len(cell.runs)
        notes.append(f"Missing: {len(cell.missing)} of {total} runs of {name}.")
    if len(incomplete) > MOST_NAMED:
        notes.append(f"Missing: runs of {len(incomplete) - MOST_NAMED} more cells, marked below.")

    # A user's own model has a code of its own, so models are compared only with themselves.
    by_model = grouped(cells, lambda cell: cell.model).values()
    each = [{run.code for cell in group for run in cell.runs.values()} for group in by_model]
    codes = sorted({code for found in each if len(found) > 1 for code in found})
    if codes:
        notes.append(f"These runs mix {len(codes)} versions of the code: {', '.join(codes)}.")
    for group in grouped(cells, lambda cell: fingerprint(cell.under("dataset."))).values():
        versions = sorted({run.data for cell in group for run in cell.runs.values()})
        if len(versions) > 1:
            notes.append(
                f"The runs on {group[0].dataset} mix {len(versions)} versions of its data "
                f"({', '.join(versions)}); run the older ones again before comparing them."
            )
    one_split = [
        name
        for name, group in by_dataset.items()
        if any(len({split for split, _ in cell.runs}) == 1 for cell in group)
    ]
    if one_split:
        notes.append(
            f"Cells on {', '.join(one_split)} have one split: the seed is the unit, "
            "and a conclusion holds for that split alone."
        )
    return notes
