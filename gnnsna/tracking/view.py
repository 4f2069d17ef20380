"""The table on which `gnnsna ui` opens, as one of MLflow's saved views.

MLflow's pages read a view from the experiment's tag `mlflow.sharedViewState.KEY`: JSON with a
`name`, a `createdAt` and a `state`, which is JSON again.
"""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from gnnsna.experiment.results_csv import parameters_of
from gnnsna.experiment.store import RunRecord
from gnnsna.tracking.experiment import SUPERSEDED_TAG, Experiment
from gnnsna.tracking.points import final_key, mlflow_key

VIEW_KEY = "gnnsna"
MOST_SETTINGS = 30  # a tag holds 20,000 characters
NAME_COLUMN = "tags.`mlflow.runName`"
PIXELS_A_CHARACTER, NAME_MARGIN, COLUMN_MARGIN = 7, 70, 55
# These follow from settings that are shown.
_IMPLIED = ("_target_", "loss.weights", "tuned", "dataset.paper")


def save_view(experiment: Experiment, records: Iterable[RunRecord], longest_name: int) -> None:
    """Save a table of the scores, best on validation first, and of the settings that vary."""
    state = json.dumps(view_state(records, longest_name))
    view = {"name": "Best on validation", "createdAt": experiment.created, "state": state}
    experiment.set_tag(f"mlflow.sharedViewState.{VIEW_KEY}", json.dumps(view))


def view_state(records: Iterable[RunRecord], longest_name: int) -> dict[str, Any]:
    """The view's columns and order. `longest_name` is in characters."""
    scores: Counter[tuple[str, bool]] = Counter()
    values: dict[str, set[str]] = {}
    for record in records:
        scores[record.score, record.scales[record.score].higher_is_better] += 1
        for key, value in parameters_of(record).items():
            seen = values.setdefault(key, set())
            if len(seen) < 2:
                seen.add(str(value))
    varying = [key for key, seen in values.items() if len(seen) > 1 and not key.endswith(_IMPLIED)]
    names = dict.fromkeys(name for (name, _), _ in scores.most_common())
    metrics = [final_key(f"{part}/{name}") for name in names for part in ("val", "test")]
    columns = {f"metrics.`{key}`": key for key in metrics}
    columns |= {f"params.`{mlflow_key(key)}`": key for key in varying[:MOST_SETTINGS]}
    widths = {NAME_COLUMN: NAME_MARGIN + PIXELS_A_CHARACTER * longest_name}
    widths |= {
        column: COLUMN_MARGIN + PIXELS_A_CHARACTER * max(map(len, [key, *values.get(key, ())]))
        for column, key in columns.items()
    }
    state: dict[str, Any] = {
        "searchFilter": f"tags.`{SUPERSEDED_TAG}` = 'false'",
        "selectedColumns": list(columns),
        "columnOrder": list(widths),
        "columnWidths": widths,
    }
    for (name, higher_is_better), _ in scores.most_common(1):
        order = f"metrics.`{final_key(f'val/{name}')}`"
        state |= {"orderByKey": order, "orderByAsc": not higher_is_better}
    return state
