"""The trials of `gnnsna tune`, in an experiment beside that of the runs."""

import time
from typing import Any

import numpy as np

from gnnsna.experiment.runner import say
from gnnsna.experiment.store import Store
from gnnsna.support.cache import digest
from gnnsna.tracking.connection import BRIEF_PAUSES, connect, writing
from gnnsna.tracking.experiment import ID_TAG, NAME_TAG, Experiment
from gnnsna.tracking.points import without

SUFFIX = "-tune"


def log_trial(
    store: Store, study: str, number: int, parameters: dict[str, Any], score: float
) -> None:
    """Log one trial once, however often its search is resumed. Raises TrackingError.

    Args:
        store: The command's output_dir.
        study: A digest that the trials of one search share.
        number: The trial's place, from 0.
        parameters: What it tried, by setting.
        score: Its mean on validation.
    """
    with writing(store):
        experiment = Experiment(connect(store, say), store, BRIEF_PAUSES, SUFFIX)
        tags = {ID_TAG: digest(study, number, parameters, score), "gnnsna.study": study}
        found = experiment.search(tags)
        if found and found[0].status == "FINISHED":
            return
        name = {NAME_TAG: f"trial {number + 1}"}
        run = found[0] if found else experiment.create(tags, name, time.time())
        experiment.log_settings(run.mlflow_id, {k: str(v) for k, v in parameters.items()}, {})
        point = {"val/mean_score": (np.array([0]), np.array([score]))}
        there = experiment.points(run.mlflow_id) if found else {}
        experiment.log_points(run.mlflow_id, without(point, there), time.time())
        experiment.set_status(run.mlflow_id, "FINISHED")
