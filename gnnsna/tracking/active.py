"""Logging from a user's own loop, to the run that the user has started."""

from gnnsna.tracking.points import mlflow_key


def log_to_active_run(metrics: dict[str, float], step: int) -> None:
    """Log one epoch's `metrics`, by name, to MLflow's active run."""
    import mlflow

    mlflow.log_metrics({mlflow_key(name): value for name, value in metrics.items()}, step=step)
