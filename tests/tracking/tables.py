"""MLflow's tables, read without MLflow."""

import sqlite3
from contextlib import closing


def query(folder, sql):
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        return sorted(database.execute(sql))


def logged(folder):
    """The id and status of each run that has not been deleted."""
    return query(
        folder,
        "SELECT value, status FROM runs JOIN tags USING (run_uuid) "
        "WHERE key = 'gnnsna.id' AND lifecycle_stage = 'active'",
    )


def all_finished(store):
    return [(run_id, "FINISHED") for run_id in store.ids()]
