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
NAME_COLUMN = "attributes.`Run Name`"
PIXELS_A_CHARACTER, MARGIN = 6, 50
SORT_ARROW, WIDEST = 3, 40  # characters
_KINDS = ("dataset", "model", "loss", "task")
_LEADING = (*_KINDS, "lam", "split", "seed", "recipe")
# These follow from settings that are shown.
_IMPLIED = ("_target_", "loss.weights", "tuned", "dataset.paper")


def save_view(experiment: Experiment, records: Iterable[RunRecord], longest_name: int) -> None:
    """Save a table of the scores, best on validation first, and of the settings that vary."""
    state = json.dumps(view_state(records, longest_name))
    view = {"name": "Best on validation", "createdAt": experiment.created, "state": state}
    experiment.set_tag(f"mlflow.sharedViewState.{VIEW_KEY}", json.dumps(view))


class _Variety:
    """Which settings vary among runs, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self.first: dict[tuple[str, ...], dict[str, str]] = {}  # by the runs' `_KINDS`
        self.lengths: dict[str, int] = {}  # of each setting's longest value
        self.within_a_kind: set[str] = set()

    def add(self, record: RunRecord) -> None:
        own = {key: str(value) for key, value in parameters_of(record).items()}
        first = self.first.setdefault(tuple(own[key] for key in _KINDS), own)
        self.within_a_kind |= {key for key in own | first if own.get(key) != first.get(key)}
        self.lengths |= {key: max(len(own[key]), self.lengths.get(key, 0)) for key in own}

    def settings(self) -> list[str]:
        """Without those that only follow from a choice of model, loss or dataset."""
        varying = {key for key in _LEADING if len({own[key] for own in self.first.values()}) > 1}
        varying |= self.within_a_kind
        return [key for key in self.lengths if key in varying and not key.endswith(_IMPLIED)]


def view_state(records: Iterable[RunRecord], longest_name: int) -> dict[str, Any]:
    """The view's columns and order. `longest_name` is in characters."""
    scores: Counter[tuple[str, bool]] = Counter()  # by name, and whether higher is better
    variety = _Variety()
    for record in records:
        scores[record.score, record.scales[record.score].higher_is_better] += 1
        variety.add(record)
    commonest_first = [score for score, _ in scores.most_common()]
    lengths = {}  # of each column's text
    for name, _ in commonest_first:
        for key in (final_key(f"val/{name}"), final_key(f"test/{name}")):
            lengths[f"metrics.`{key}`"] = len(key) + SORT_ARROW
    for key in variety.settings()[:MOST_SETTINGS]:
        lengths[f"params.`{mlflow_key(key)}`"] = max(len(key), min(variety.lengths[key], WIDEST))
    columns = {NAME_COLUMN: longest_name} | lengths
    state: dict[str, Any] = {
        "searchFilter": f"tags.`{SUPERSEDED_TAG}` = 'false'",
        "selectedColumns": list(lengths),
        "columnOrder": list(columns),
        "columnWidths": {key: MARGIN + PIXELS_A_CHARACTER * n for key, n in columns.items()},
    }
    if commonest_first:
        _, higher_is_better = commonest_first[0]
        state |= {"orderByKey": next(iter(lengths)), "orderByAsc": not higher_is_better}
    return state
