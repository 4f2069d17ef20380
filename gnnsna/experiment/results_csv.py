"""results.csv: a row for each stored run."""

import csv
import json
import re
from collections.abc import Callable, Collection
from typing import Any

from filelock import FileLock

from gnnsna.cache import replacing
from gnnsna.errors import InputError
from gnnsna.experiment.store import RunRecord, Store

LEADING_COLUMNS = ("dataset", "model", "loss", "lam", "split", "seed")
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+$)")


def as_text(value: Any) -> Any:
    """A cell that a spreadsheet will not run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def parameters_of(record: RunRecord) -> dict[str, Any]:
    """A run's settings, flat, with the usual ones first."""
    flat = record.flat_settings
    names = {group: flat.pop(f"{group}.name") for group in ("dataset", "model", "loss")}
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


def update_results_csv(
    store: Store, say: Callable[[str], None], rewritten: Collection[str] = ()
) -> None:
    """Reads only the runs that the file lacks, and those `rewritten`."""
    path = store.root / "results.csv"
    with FileLock(store.root / ".results.lock"):
        ids = store.stamps()
        old: list[dict[str, Any]] = []
        if path.exists():
            with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
                old = list(csv.DictReader(file, restkey="unnamed"))
        rows = {r["id"]: r for r in old if r.get("id") in ids and r["id"] not in rewritten}
        kept = len(rows)
        for run_id in sorted(ids.keys() - rows.keys(), key=ids.__getitem__):
            try:
                rows[run_id] = _row(store.record(run_id))
            except InputError as error:
                say(str(error))
        if len(rows) == kept == len(old):
            return
        columns = dict.fromkeys([*LEADING_COLUMNS, *(key for r in rows.values() for key in r)])
        with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(rows.values())
