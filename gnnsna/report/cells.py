"""A cell is the runs that differ only in split and seed."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gnnsna.experiment.ledger import Failure
from gnnsna.experiment.spec import PATH_KEYS, RunSpec
from gnnsna.experiment.store import RunRecord, flatten
from gnnsna.report.grouping import Settings, fingerprint, grouped, under, without
from gnnsna.report.statistics import Estimate, Pair, estimate, is_one_observation
from gnnsna.report.versions import Attempt, Versions, last_asked
from gnnsna.scores.scale import Scale
from gnnsna.settings import lam_of

# These say where the data lay and who chose a value, and change nothing that is computed.
FILE_SETTINGS = tuple(f"dataset.{key}" for key in PATH_KEYS)
BOOKKEEPING = ("recipe", "tuned", *FILE_SETTINGS)
STRUCTURE = "dataset.structure"
WAYS_TO_SOLVE = (STRUCTURE, "task.class_weights")  # these leave the problem as it is


@dataclass(frozen=True, eq=False)
class Cell:
    """Runs on the same data with the same settings, by (split, seed)."""

    settings: Settings  # without split and seed; a file's path is absolute where that is known
    data: str = ""  # the digest of the dataset's content
    score: str = ""  # whose validation value makes every choice; empty if no run tells
    scales: dict[str, Scale] = field(default_factory=dict)
    runs: dict[Pair, RunRecord] = field(default_factory=dict)
    failures: dict[Pair, Failure] = field(default_factory=dict)
    missing: list[Pair] = field(default_factory=list)  # asked for, and never tried

    @property
    def dataset(self) -> str:
        """The dataset's name, which several datasets may share."""
        return self.settings["dataset.name"]

    @property
    def model(self) -> str:
        """The model's name."""
        return self.settings["model.name"]

    @property
    def loss(self) -> str:
        """The loss's name."""
        return self.settings["loss.name"]

    @property
    def lam(self) -> float:
        """The share of the objective that is not the task's, at the start."""
        return lam_of(self.settings["loss.weights"])

    @property
    def tuned(self) -> frozenset[str]:
        """The keys whose values a search chose."""
        return frozenset(self.settings["tuned"])

    @property
    def structure(self) -> bool | str:
        """`dataset.structure`, with `auto` as it turned out."""
        if self.settings.get(STRUCTURE, "auto") != "auto":
            return self.settings[STRUCTURE]
        found = {run.structure for run in self.runs.values()}
        return "with_ids" if "with_ids" in found else any(found)

    @cached_property
    def problem(self) -> str:
        """Equal for cells whose scores answer the same question: the same task on the same data."""
        posed = without(self.under("dataset.", "task."), (*FILE_SETTINGS, *WAYS_TO_SOLVE))
        return fingerprint(self.data, posed)

    @property
    def pairs(self) -> set[Pair]:
        """Every (split, seed) that was asked for."""
        return {*self.runs, *self.failures, *self.missing}

    @property
    def test_to_train(self) -> float:
        """The size of the test set over that of the training set."""
        facts = [run.facts for run in self.runs.values()]
        return sum(f["num_test"] for f in facts) / max(sum(f["num_train"] for f in facts), 1)

    @property
    def is_constant(self) -> bool:
        """Whether most of the runs predict the same for every node."""
        constant = sum(bool(run.facts.get("constant_prediction")) for run in self.runs.values())
        return 2 * constant > len(self.runs)

    def under(self, *prefixes: str) -> Settings:
        """The settings whose keys begin with one of `prefixes`."""
        return under(self.settings, *prefixes)

    def scale(self, name: str) -> Scale:
        """How to read a score, named as "NAME" or "PART/NAME"."""
        name = name.rpartition("/")[2]
        return self.scales.get(name, Scale(name))

    def scores(self, name: str) -> dict[Pair, float]:
        """Each run's value of "PART/NAME", where it has one."""
        scores = {pair: run.scores.get(name, math.nan) for pair, run in self.runs.items()}
        return {pair: score for pair, score in scores.items() if math.isfinite(score)}

    def estimate(self, name: str) -> Estimate | None:
        """The mean of "PART/NAME", with an interval that stops at the score's bounds."""
        scores, scale = self.scores(name), self.scale(name)
        if not scores:
            return None
        found = estimate(scores, self.test_to_train)
        if is_one_observation(scores):
            return Estimate(found.mean, math.nan, math.nan, math.nan)
        low, high = np.clip([found.low, found.high], scale.low, scale.high).tolist()
        return replace(found, low=low, high=high)

    def with_runs(self, pairs: Container[Pair]) -> "Cell":
        """This cell with only those of its runs."""
        return replace(self, runs={pair: run for pair, run in self.runs.items() if pair in pairs})


def cells_of(attempts: Iterable[Attempt]) -> list[Cell]:
    """The cells of `Versions.current`, sorted by dataset, model, loss and settings."""
    cells = _gather((attempt.settings, attempt.files, attempt) for attempt in attempts)
    return sorted(cells, key=_order)


def cells_of_specs(
    specs: Sequence[RunSpec], attempts: Iterable[Attempt]
) -> tuple[list[Cell], Versions]:
    """The cells that `specs` name, in their order, and the versions that were found of them.

    `attempts` come least recently asked for first.
    """
    files = {spec.key: spec.files for spec in specs}
    versions = last_asked(
        [
            replace(attempt, files=files[attempt.key])
            for attempt in attempts
            if attempt.key in files and attempt.files in ({}, files[attempt.key])
        ]
    )
    found = {attempt.key: attempt for attempt in versions.current}
    data = {fingerprint(a.settings["dataset"], a.settings["task"]): a.data for a in found.values()}
    slots = (
        (spec.to_dict(), spec.files, found.get(spec.key) or data.get(source, ""))
        for spec in specs
        for source in [fingerprint(spec.dataset, spec.task)]
    )
    return _gather(slots), versions


def _gather(slots: Iterable[tuple[Settings, dict[str, str], Attempt | str]]) -> list[Cell]:
    """A slot has nested settings, files, and its attempt, or without one its data's digest."""
    cells: dict[str, Cell] = {}
    for tree, files, attempt in slots:
        settings = flatten(tree) | flatten(files, "dataset.")
        pair = settings.pop("split"), settings.pop("seed")
        data = attempt if isinstance(attempt, str) else attempt.data
        cell = cells.setdefault(fingerprint(data, without(settings, BOOKKEEPING)), Cell({}, data))
        tuned = sorted({*settings["tuned"], *cell.settings.get("tuned", ())})
        cell.settings.update(settings, tuned=tuned)
        if isinstance(attempt, str):
            cell.missing.append(pair)
        elif isinstance(attempt, Failure):
            cell.runs.pop(pair, None)
            cell.failures[pair] = attempt
        else:
            cell.failures.pop(pair, None)
            cell.runs[pair] = attempt
    return _with_scores(list(cells.values()))


def _with_scores(cells: list[Cell]) -> list[Cell]:
    """A cell with no finished run learns its score from the others on its problem."""

    def question(cell: Cell) -> tuple[str, str]:
        return cell.problem, cell.settings["train.score"]

    examples = {
        asked: next((run for cell in group for run in cell.runs.values()), None)
        for asked, group in grouped(cells, question).items()
    }
    finished = []
    for cell in cells:
        runs = dict(sorted(cell.runs.items()))
        run = next(iter(runs.values()), examples[question(cell)])
        finished.append(
            replace(cell, runs=runs, score=run.score, scales=run.scales) if run else cell
        )
    return finished


def _order(cell: Cell) -> tuple:
    # Numbers sort as numbers, so that 16 layers come after 2.
    values = [
        (key, value, "") if isinstance(value, int | float) else (key, 0, str(value))
        for key, value in sorted(without(cell.settings, BOOKKEEPING).items())
    ]
    dataset = [value for value in values if value[0].startswith(("dataset.", "task."))]
    problem = [value for value in dataset if value[0] != STRUCTURE]
    files = [str(cell.settings.get(key)) for key in FILE_SETTINGS]
    return cell.dataset, files, problem, cell.data, cell.model, cell.loss, cell.lam, values
