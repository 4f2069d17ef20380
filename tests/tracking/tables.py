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


def tag(folder, key):
    """That tag of each run that has not been deleted, by the run's id."""
    return dict(
        query(
            folder,
            "SELECT a.value, b.value FROM runs JOIN tags a USING (run_uuid) JOIN tags b USING "
            f"(run_uuid) WHERE a.key = 'gnnsna.id' AND b.key = '{key}' AND deleted_time IS NULL",
        )
    )


def names(folder):
    return [name for (name,) in query(folder, "SELECT name FROM runs WHERE deleted_time IS NULL")]


def curve(folder, key):
    """The steps and values of that metric, over all runs that have not been deleted."""
    return query(
        folder,
        "SELECT step, value FROM metrics JOIN runs USING (run_uuid) "
        f"WHERE key = '{key}' AND lifecycle_stage = 'active'",
    )
