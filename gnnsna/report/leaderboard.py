"""Models by datasets: each model at its best on validation, and which of them can be told apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from gnnsna.report import entries
from gnnsna.report.cells import Cell
from gnnsna.report.document import Number, Row, Table
from gnnsna.report.grouping import grouped, varying_keys
from gnnsna.report.labels import CellLabels, loss_label
from gnnsna.report.statistics import ALPHA, Estimate, holm
from gnnsna.report.verdicts import (
    BETTER,
    FAILED,
    NONE_DETECTED,
    ONE_OBSERVATION,
    TOO_FEW,
    VALIDATION_ONLY,
    WORSE,
    best_on_validation,
    difference,
)
from gnnsna.report.words import counted, describe_settings

CONSTANT_ROW = "constant prediction"
BEST, TIED, UNTESTED = "best", "not significantly worse", "untested"  # and WORSE


@dataclass(frozen=True)
class Column:
    """The models on one problem. The constant prediction is among them, where it was stored."""

    score: str  # "PART/NAME"; the part is "val" only if no model was tested
    candidates: dict[str, list[Cell]]  # by model
    chosen: dict[str, Cell]
    marks: dict[str, str]

    @property
    def example(self) -> Cell:
        """A cell of the store, for what all of them share."""
        return next(iter(self.candidates.values()))[0]

    @property
    def contenders(self) -> dict[str, Cell]:
        """The models that have a mean: that of a cell with failures would flatter it."""
        chosen = self.chosen.items()
        return {
            name: cell for name, cell in chosen if cell.scores(self.score) and not cell.failures
        }

    @property
    def leader(self) -> str | None:
        """The best mean, among the models with at least half the splits and runs of any other."""
        contenders = self.contenders
        splits = {name: len({split for split, _ in c.runs}) for name, c in contenders.items()}
        runs = {name: len(cell.runs) for name, cell in contenders.items()}
        eligible = [name for name in contenders if 2 * splits[name] >= max(splits.values())]
        eligible = [
            name for name in eligible if 2 * runs[name] >= max(map(runs.__getitem__, eligible))
        ]
        sign = self.example.scale(self.score).sign

        def merit(name: str) -> float:
            found = contenders[name].estimate(self.score)
            return sign * found.mean if found else -math.inf

        return max(eligible, key=merit, default=None)

    def with_mark(self, mark: str) -> list[str]:
        """The models that have that mark."""
        return [name for name, given in self.marks.items() if given == mark]


def columns_of(cells: Sequence[Cell]) -> list[Column]:
    """A column for each problem and score, with its marks.

    The leader is picked on the very scores that are tested, so any pair of models might have
    been compared. Holm's correction therefore runs over all pairs of models in all columns, and
    apart from those, over the tests against the constant prediction.
    """
    scored = (cell for cell in cells if cell.score)
    groups = grouped(scored, lambda cell: (cell.problem, cell.score)).values()
    columns = [_unmarked(group) for group in groups]
    tests = {
        (place, first, second): found
        for place, column in enumerate(columns)
        if column.score.startswith("test/")
        for (first, ours), (second, theirs) in combinations(column.contenders.items(), 2)
        if (found := difference(ours, theirs, column.score))
    }
    corrected: dict[tuple[int, str, str], float] = {}
    for family in grouped(tests, lambda test: CONSTANT_ROW in test).values():
        corrected |= zip(family, holm([tests[test].p for test in family]), strict=True)
    outcomes: list[dict[tuple[str, str], str]] = [{} for _ in columns]
    for (place, first, second), found in tests.items():
        p = corrected[place, first, second]
        if not math.isnan(p):
            ahead = columns[place].example.scale(columns[place].score).sign * found.mean
            outcomes[place][first, second] = WORSE if p < ALPHA and ahead < 0 else TIED
            outcomes[place][second, first] = WORSE if p < ALPHA and ahead > 0 else TIED
    return list(map(_marked, columns, outcomes))


def _unmarked(cells: Sequence[Cell]) -> Column:
    candidates = grouped(cells, lambda cell: cell.model)
    chosen = {model: best_on_validation(group) for model, group in candidates.items()}
    tested = any(cell.settings["train.test"] for cell in chosen.values())
    score = f"{'test' if tested else 'val'}/{cells[0].score}"
    constant = max(map(_constant, chosen.values()), key=lambda cell: len(cell.scores(score)))
    if constant.scores(score):
        chosen[CONSTANT_ROW] = constant
    return Column(score, candidates, chosen, {})


def _constant(cell: Cell) -> Cell:
    """The same splits and seeds, as the best constant prediction scores on them."""
    runs = {
        pair: replace(run, scores=run.constant_scores, facts=run.facts | {"constant_prediction": 0})
        for pair, run in cell.runs.items()
        if run.constant_scores
    }
    return replace(cell, runs=runs, failures={}, missing=[])


def _marked(column: Column, outcomes: dict[tuple[str, str], str]) -> Column:
    """`outcomes` says how the first model of each tested pair stands to the second."""
    leader = column.leader
    if leader is None or len(column.contenders) == 1:
        return column
    marks = {name: outcomes.get((name, leader), UNTESTED) for name in column.contenders}
    if set(marks.values()) != {UNTESTED}:
        marks[leader] = BEST
    return replace(column, marks=marks)


def _headings(columns: Sequence[Column], labels: CellLabels) -> list[str]:
    """Each column's dataset, and its score too where the columns differ in that."""
    if len({column.score for column in columns}) == 1:
        return [labels.dataset(column.example) for column in columns]
    return [f"{labels.dataset(column.example)}: {_score_title(column)}" for column in columns]


def _score_title(column: Column) -> str:
    part = "test" if column.score.startswith("test/") else "validation"
    return f"{part} {entries.titled(column.example.scale(column.score))}"


def _entry(column: Column, model: str) -> Number:
    cell = column.chosen.get(model)
    if cell is None:
        return Number(entries.ABSENT)
    if cell.failures:
        return Number(entries.gaps_in(cell))
    if model not in column.contenders and not cell.settings["train.test"]:
        return Number(VALIDATION_ONLY)
    number, mark = entries.score(cell, column.score, "interval"), column.marks.get(model, "")
    if model == CONSTANT_ROW and not number.low < number.high:
        number = replace(number, spread="")
    if cell.runs and len(cell.runs) < max(len(other.runs) for other in column.chosen.values()):
        remarks = [number.remark, counted(len(cell.runs), "run")]
        number = replace(number, remark=", ".join(filter(None, remarks)))
    return replace(number, bold=mark in (BEST, TIED), mark=mark)


def leaderboard_table(columns: Sequence[Column], labels: CellLabels) -> Table:
    """The table for a paper: it names models and datasets, and no path or setting."""
    models = sorted({model for column in columns for model in column.candidates}, key=str.lower)
    if any(CONSTANT_ROW in column.chosen for column in columns):
        models.append(CONSTANT_ROW)
    headings = _headings(columns, labels)
    rows: list[Row] = [
        {"Model": model}
        | {heading: _entry(c, model) for heading, c in zip(headings, columns, strict=True)}
        for model in models
    ]
    titles = {_score_title(column) for column in columns}
    caption = (
        f"Mean {titles.pop() if len(titles) == 1 else 'scores'}, with 95% intervals. "
        "Each model's settings are chosen on validation."
    )
    if any(column.with_mark(BEST) for column in columns):
        caption += (
            " Bold marks the best in each column, and whatever is not significantly worse (paired "
            "tests at the 5% level, with Holm's correction over all pairs of models in the table)."
        )
    if any(column.with_mark(UNTESTED) for column in columns):
        caption += " † marks a mean that could not be tested against the best."
    return Table("leaderboard", caption, rows, "Leaderboard", is_grid=True)


def choices_table(columns: Sequence[Column], labels: CellLabels) -> Table:
    """The cell behind each entry of the leaderboard; empty if there was nothing to choose."""
    rows: list[Row] = []
    informative = False
    for column in columns:
        chosen = {model: column.chosen[model] for model in column.candidates}
        # Models that trained for different times or at different rates are not like for like.
        uneven = varying_keys(cell.under("train.") for cell in chosen.values())
        for model, cell in chosen.items():
            settings = labels.details(cell) | {key: cell.settings.get(key) for key in uneven}
            settings = {key: value for key, value in settings.items() if value is not None}
            informative |= bool(settings) or len(column.candidates[model]) > 1
            rows.append(
                labels.columns(cell)
                | {
                    "Loss": loss_label(cell),
                    "Settings": describe_settings(settings),
                    "Validation": entries.score(cell, f"val/{cell.score}"),
                    "Cells tried": entries.count(len(column.candidates[model])),
                    "Runs": entries.count(len(cell.runs)),
                }
            )
    caption = "What stands behind each entry of the leaderboard."
    return Table("choices", caption, rows if informative else [], "What validation chose")


def against_table(columns: Sequence[Column], reference: str, labels: CellLabels) -> Table:
    """Every other model against `reference`, on each problem that has both."""
    matches = [
        (column, heading, column.chosen[model], column.chosen[reference])
        for heading, column in zip(_headings(columns, labels), columns, strict=True)
        if reference in column.candidates
        for model in column.candidates
        if model != reference
    ]
    found = [_match(ours, theirs, column.score) for column, _, ours, theirs in matches]
    corrected = holm([gap.p if gap and not obstacle else math.nan for gap, obstacle in found])
    rows: list[Row] = []
    for (column, heading, ours, theirs), (gap, outcome), p in zip(
        matches, found, corrected, strict=True
    ):
        shared = ours.scores(column.score).keys() & theirs.scores(column.score).keys()
        if gap and not outcome:
            ahead = ours.scale(column.score).sign * gap.mean > 0
            outcome = NONE_DETECTED if p >= ALPHA else BETTER if ahead else WORSE
        rows.append(
            {
                "Dataset": heading,
                "Model": ours.model,
                "Ours": _shared_mean(ours, shared, column.score),
                "Reference": _shared_mean(theirs, shared, column.score),
                "Difference": entries.difference(gap, ours, theirs, column.score),
                "p": entries.p_value(p),
                "Outcome": outcome,
                "Runs": entries.count(len(shared)),
            }
        )
    caption = f"Each model of the leaderboard against {reference}. {entries.HOW_TO_READ}"
    return Table("against", caption, rows, f"Against {reference}")


def _shared_mean(cell: Cell, shared: set, score: str) -> Number:
    number = entries.score(cell.with_runs(shared), score) if shared else Number(entries.ABSENT)
    return replace(number, remark=entries.gaps_in(cell))


def _match(ours: Cell, theirs: Cell, score: str) -> tuple[Estimate | None, str]:
    """Two models' difference, and what prevents a test of it, if anything."""
    if ours.failures or theirs.failures:
        return None, FAILED
    gap = difference(ours, theirs, score)
    if not (ours.settings["train.test"] and theirs.settings["train.test"]):
        return gap, VALIDATION_ONLY
    if gap is None or math.isnan(gap.p):
        return gap, ONE_OBSERVATION if len(ours.runs.keys() & theirs.runs) > 1 else TOO_FEW
    return gap, ""
