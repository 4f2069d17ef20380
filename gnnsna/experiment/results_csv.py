"""results.csv: a row for each stored run."""

import csv
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock

from gnnsna.errors import InputError
from gnnsna.experiment.store import ANOTHER_OUTPUT_DIR, RunRecord, Store, flatten
from gnnsna.settings import SCOPES, lam_of
from gnnsna.support.cache import replacing
from gnnsna.support.owned import not_ours
from gnnsna.support.spreadsheet import as_text

LEADING_COLUMNS = ("dataset", "model", "loss", "lam", "split", "seed")
# A table with all of these is gnnsna's, whatever the user has sorted or added in a spreadsheet.
OWN_COLUMNS = {*LEADING_COLUMNS, "id", "best_epoch", "finished", "data", "code"}


def parameters_of(record: RunRecord) -> dict[str, Any]:
    """A run's settings, flat, with the usual ones first."""
    return flat_parameters(record.settings)


def flat_parameters(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`RunSpec.to_dict()` under the names of results.csv's columns, with lists as JSON."""
    flat = flatten(settings)
    names = {group: flat.pop(f"{group}.name") for group in ("dataset", "model", "loss", "task")}
    flat = {k: json.dumps(v) if isinstance(v, list) else v for k, v in flat.items()}
    return names | {"lam": lam_of(settings["loss"]["weights"]), "split": settings["split"]} | flat


def _kept_measures(record: RunRecord, store: Store) -> dict[str, float]:
    if record.format > 1:
        return record.measures
    not_measures = {"loss", "objective", *record.scales, *record.settings["loss"]["terms"]}
    measures = {}
    for key, (epochs, values) in store.history(record.id).items():
        scope, _, name = key.partition("/")
        if scope in SCOPES and name not in not_measures and record.best_epoch in epochs:
            measures[key] = values[epochs == record.best_epoch][0].item()
    return measures


def row_of(record: RunRecord, store: Store) -> dict[str, Any]:
    """A run's row, by column, before its text is escaped for spreadsheets."""
    parameters = parameters_of(record)
    scores = sorted(record.scores.items(), key=lambda score: not score[0].startswith("test/"))
    row = {name: parameters[name] for name in LEADING_COLUMNS}
    row |= {name.replace("/", "_"): value for name, value in scores}
    row |= {"score": record.score}
    row |= {"best_epoch": record.best_epoch, "epochs": record.epochs, "id": record.id}
    for name, value in _kept_measures(record, store).items():
        row.setdefault(name.replace("/", "_"), value)  # an own measure never hides a score
    row |= {f"lambda_{name}": value for name, value in record.lambdas.items()}
    row |= {"seconds": record.seconds, "finished": record.finished}
    return row | {"data": record.data, "code": record.code} | parameters


def _lines(path: Path) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)  # a list of feature names can be long
    if path.exists():
        with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
            yield from csv.reader(file)


def check_results_csv(store: Store) -> None:
    """Refuse an output_dir whose results.csv is the user's own. An empty file is nobody's."""
    path = store.root / "results.csv"
    is_other = path.is_dir() or path.is_symlink()
    if is_other or not OWN_COLUMNS.issubset(next(_lines(path), OWN_COLUMNS)):
        raise not_ours(path, ANOTHER_OUTPUT_DIR)


def update_results_csv(
    store: Store, say: Callable[[str], None], rewritten: Collection[str] = ()
) -> None:
    """Bring results.csv up to date. Bad run folders are named to `say`, and left out.

    It reads only the runs that the file lacks, those written since, and the ids `rewritten`. The
    old rows stream through, so memory does not grow with the store. A user's column stays, and so
    does a user's row, which has no id.
    """
    path = store.root / "results.csv"
    check_results_csv(store)
    with FileLock(store.root / ".results.lock"):
        stamps, lines = store.stamps(), _lines(path)
        header = next(lines, [])
        found = [(_id_of(row, header), len(row) >= len(header)) for row in lines]
        whole = {run_id for run_id, is_whole in found if is_whole}
        # A table from before the column `score` lacks other columns too.
        written = path.stat().st_mtime_ns if "score" in header else 0
        current = {i for i in stamps.keys() & whole if stamps[i] <= written and i not in rewritten}
        rows = {}
        for run_id in sorted(stamps.keys() - current, key=lambda name: (stamps[name], name)):
            try:
                row = row_of(store.whole(run_id), store)
                rows[run_id] = {as_text(name): as_text(value) for name, value in row.items()}
            except InputError as error:
                say(str(error))
        if rows or len(current) != sum(1 for run_id, _ in found if run_id):
            _rewrite(path, header, current, rows)


def _id_of(row: list[str], header: list[str]) -> str:
    place = header.index("id")
    return row[place] if place < len(row) else ""


def _rewrite(
    path: Path, header: list[str], current: set[str], rows: dict[str, dict[str, Any]]
) -> None:
    """Keep the old rows of the ids `current`, and update or add `rows`, which are by id."""
    new = dict.fromkeys(name for row in rows.values() for name in row if name not in header)
    columns = [*header, *new]
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for old in islice(_lines(path), 1, None):
            run_id = _id_of(old, header)
            cells, beyond = old[: len(header)], old[len(header) :]
            cells += [""] * (len(columns) - len(cells))
            if run_id in current or (any(old) and not run_id):
                current.discard(run_id)
                writer.writerow(cells + beyond)
            elif run_id in rows:
                writer.writerow([*map(rows.pop(run_id).get, columns, cells), *beyond])
        writer.writerows([row.get(name) for name in columns] for row in rows.values())
