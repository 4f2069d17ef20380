"""Keeping some of a store's runs, by the columns of results.csv."""

from collections.abc import Mapping, Sequence
from typing import Any

from gnnsna.errors import require
from gnnsna.experiment.results_csv import flat_parameters, row_of
from gnnsna.experiment.store import RunRecord, Store, flatten
from gnnsna.report.cells import Cell, cells_of
from gnnsna.report.versions import Attempt, Versions, last_asked
from gnnsna.report.words import shown

Filters = Mapping[str, str]  # for each column, its values as typed: "cora,texas"
VERSION_COLUMNS = ("id", "data", "code")


def filtered_cells(
    attempts: Sequence[Attempt], filters: Filters, store: Store
) -> tuple[list[Cell], list[Cell], Versions]:
    """The cells of the runs that pass, the other cells, and the versions that were found.

    `attempts` are those of `store`, and come least recently asked for first. A filter on a
    version asks for that version now.
    """
    passing = {attempt.id for attempt in _passing(attempts, filters, store)}
    on_versions = {key: values for key, values in filters.items() if key in VERSION_COLUMNS}
    asked_now = {attempt.id for attempt in _passing(attempts, on_versions, store)}
    versions = last_asked(sorted(attempts, key=lambda attempt: attempt.id in asked_now))
    kept = [attempt for attempt in versions.current if attempt.id in passing]
    set_aside = [
        [attempt for attempt in others if attempt.id in passing]
        for others in (versions.other_data, versions.other_code)
    ]
    versions_of_kept = Versions(kept, *set_aside)
    require(kept, " ".join(["Every such run is of an earlier version.", *versions_of_kept.notes]))
    others = [attempt for attempt in versions.current if attempt.id not in passing]
    return cells_of(kept), cells_of(others), versions_of_kept


def _passing(attempts: Sequence[Attempt], filters: Filters, store: Store) -> Sequence[Attempt]:
    rows = [(attempt, _columns(attempt, filters, store)) for attempt in attempts] if filters else []
    for key, values in filters.items():
        known = sorted({shown(row[key]) for _, row in rows if key in row})
        require(
            known,
            f"Runs cannot be filtered by {key}; use a column of results.csv, such as dataset, "
            "lam, seed or train.lr.",
        )
        accepted = {*map(_spelling, [values, *values.strip("[]").split(",")])}
        rows = [
            (a, row) for a, row in rows if key in row and _spelling(shown(row[key])) in accepted
        ]
        require(rows, f"No run has {key}={values}; choose from {', '.join(known[:20])}.")
    return [attempt for attempt, _ in rows] if filters else attempts


def _spelling(text: str) -> str | float:
    """One form for a value, whether it comes from a command line or from results.csv."""
    try:
        return float(text)
    except ValueError:
        plain = text.replace(" ", "").replace('"', "").removeprefix("./")
        return {"True": "true", "False": "false", "None": "null", "": "null"}.get(plain, plain)


def _columns(attempt: Attempt, filters: Filters, store: Store) -> dict[str, Any]:
    """The attempt's row of results.csv. A run's history is read only if the filters need it."""
    row = flat_parameters(attempt.settings) | flatten(attempt.settings)
    row |= {name: getattr(attempt, name) for name in VERSION_COLUMNS} | {"loss.lam": row["lam"]}
    if isinstance(attempt, RunRecord) and not filters.keys() <= row.keys():
        row = row_of(attempt, store) | row
    return row
