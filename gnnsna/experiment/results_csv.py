"""results.csv: a row for each stored run."""

import csv
import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from gnnsna.errors import InputError
from gnnsna.experiment.store import RunRecord, Store
from gnnsna.support.cache import replacing
from gnnsna.support.spreadsheet import as_text

LEADING_COLUMNS = ("dataset", "model", "loss", "lam", "split", "seed")


def parameters_of(record: RunRecord) -> dict[str, Any]:
    """A run's settings, flat, with the usual ones first."""
    flat = record.flat_settings
    names = {group: flat.pop(f"{group}.name") for group in ("dataset", "model", "loss", "task")}
    flat = {k: json.dumps(v) if isinstance(v, list) else v for k, v in flat.items()}
    return names | {"lam": record.lam, "split": record.settings["split"]} | flat


def _row(record: RunRecord) -> dict[str, Any]:
    parameters = parameters_of(record)
    scores = sorted(record.scores.items(), key=lambda score: not score[0].startswith("test/"))
    row = {name: parameters[name] for name in LEADING_COLUMNS}
    row |= {name.replace("/", "_"): value for name, value in scores}
    row |= {"best_epoch": record.best_epoch, "epochs": record.epochs, "id": record.id}
    row |= {f"lambda_{name}": value for name, value in record.lambdas.items()}
    row |= {"seconds": record.seconds, "finished": record.finished}
    row |= {"data": record.data, "code": record.code} | parameters
    return {name: as_text(value) for name, value in row.items()}


def _lines(path: Path) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)  # a list of feature names can be long
    if path.exists():
        with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
            yield from csv.reader(file)


def update_results_csv(
    store: Store, say: Callable[[str], None], rewritten: Collection[str] = ()
) -> None:
    """Reads only the runs that the file lacks, those written since, and those `rewritten`.

    The old rows stream through, so that memory does not grow with the store.
    """
    path = store.root / "results.csv"
    with FileLock(store.root / ".results.lock"):
        stamps = store.stamps()
        written = path.stat().st_mtime_ns if path.exists() else 0
        lines = _lines(path)
        header = next(lines, [])
        header = header if "id" in header else []  # not ours any more: made anew
        ids = [
            row[header.index("id")] if header and len(row) == len(header) else "" for row in lines
        ]
        kept = {
            run_id: place
            for place, run_id in enumerate(ids)
            if run_id in stamps and stamps[run_id] <= written and run_id not in rewritten
        }
        rows = []
        for run_id in sorted(stamps.keys() - kept.keys(), key=lambda name: (stamps[name], name)):
            try:
                rows.append(_row(store.record(run_id)))
            except InputError as error:
                say(str(error))
        if not rows and len(kept) == len(ids):
            return
        new = dict.fromkeys(key for row in rows for key in row if key not in header)
        columns, places = [*header, *new], set(kept.values())
        with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            old = (row for place, row in enumerate(_lines(path), -1) if place in places)
            writer.writerows(row + [""] * len(new) for row in old)
            writer.writerows([row.get(name) for name in columns] for row in rows)
