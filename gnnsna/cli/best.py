"""The runs of an output_dir to predict with: those of the cell that is best on validation."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from gnnsna.datasets.loader import Loader
from gnnsna.errors import require
from gnnsna.experiment.identity import named_targets
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import RunRecord, Store
from gnnsna.library.saved import own_settings, training_data
from gnnsna.library.trained_run import is_kept
from gnnsna.library.trust import require_trusted
from gnnsna.losses.terms import Term
from gnnsna.models.base import Model
from gnnsna.report.cells import Cell
from gnnsna.report.filters import filtered_cells
from gnnsna.report.grouping import grouped
from gnnsna.report.labels import CellLabels
from gnnsna.report.verdicts import best_on_validation
from gnnsna.report.versions import attempts_in
from gnnsna.report.words import counted
from gnnsna.scores.base import Score
from gnnsna.settings import LossSettings, MeasureSettings, TrainSettings
from gnnsna.tasks.base import Task


def best_runs(
    root: Path,
    filters: Mapping[str, str],
    overrides: Sequence[str],
    allowed: Collection[str],
    device: str,
    say: Callable[[str], None],
) -> list[Path]:
    """The folders of the best cell's runs, each with its weights.

    Args:
        root: The output_dir.
        filters: Which runs to choose among, as for `gnnsna report`.
        overrides: Dataset settings. If the store holds several datasets, they may name one.
        allowed: The import paths of the user's code that training again may call.
        device: Where to train again.
        say: Is told the choice.
    """
    store = Store(root)
    attempts = attempts_in(store) if store.runs.is_dir() else []
    require(attempts, f"{root} is neither a run's folder nor an output_dir with runs; name one.")
    cells, _, _ = filtered_cells(attempts, filters, store)
    cells = [cell for cell in cells if cell.runs]
    require(cells, f"Every such run in {root} has failed; train again.")
    labels, cells = CellLabels(cells), _on_named_dataset(cells, overrides)
    questions = grouped(cells, lambda cell: (cell.problem, cell.score)).values()
    names = [f"{labels.dataset(first)} by {first.score}" for first, *_ in questions]
    require(
        len(names) == 1,
        f"{root} holds runs that cannot be compared ({'; '.join(names[:10])}); choose some with "
        "--where KEY=VALUE (in Python, where=), such as dataset=, task= or dataset.label=.",
    )
    best = best_on_validation(cells)
    records = list(best.runs.values())
    say(f"Chose {labels.name(best)}, {_merit(best, len(cells))}.")
    folders = [store.folder(record.id) for record in records if is_kept(store.folder(record.id))]
    if lacking := [record for record in records if store.folder(record.id) not in folders]:
        specs = _specs_of(lacking, allowed)
        say(f"Training {counted(len(specs), 'run')} again, since the weights were not kept.")
        folders += _train(specs, RunOptions(str(store.root), device, keep="best"))
    if len(folders) > 1:
        say(f"Averaging its {len(folders)} runs.")
    return sorted(folders)


def _on_named_dataset(cells: list[Cell], overrides: Sequence[str]) -> list[Cell]:
    """The cells on the dataset that `overrides` name, if there are any, and otherwise all."""
    named = dict(text.partition("=")[::2] for text in overrides)
    name, edges = named.get("dataset"), named.get("dataset.edges")

    def is_named(cell: Cell) -> bool:
        own = cell.settings.get("dataset.edges")
        if edges and own:
            return Path(own).resolve() == Path(edges).expanduser().resolve()
        return cell.dataset == name

    cells = list(filter(is_named, cells)) or cells
    if label := named.get("dataset.label"):
        return [cell for cell in cells if cell.settings.get("dataset.label") == label] or cells
    return cells


def _merit(cell: Cell, candidates: int) -> str:
    rank = (
        f"the best of {candidates} settings on validation" if candidates > 1 else "the only choice"
    )
    scale, scores = cell.scale(cell.score), cell.scores(f"val/{cell.score}")
    if not scores:
        return rank
    return f"{rank} (validation {scale.title} {scale.show(fmean(scores.values()))})"


def _specs_of(records: Sequence[RunRecord], allowed: Collection[str]) -> list[RunSpec]:
    """What trains a cell's runs again, once its code is trusted and its data found unchanged."""
    first = records[0]
    require_trusted(first.settings["dataset"]["_target_"], Loader, allowed)
    remedy = "restore its files, or repeat the training with keep=best"
    dataset, _ = training_data(first, own_settings(first), remedy)
    specs = []
    for record in records:
        settings = record.settings
        groups = {"loss": LossSettings, "train": TrainSettings, "measures": MeasureSettings}
        typed = {name: kind(**settings[name]) for name, kind in groups.items()}
        fields: dict[str, Any] = settings | typed | {"dataset": dict(dataset)}
        specs.append(RunSpec(**fields))
        for target in named_targets(specs[-1]):
            require_trusted(target, (Model, Task, Score, Term), allowed)
    return specs


def _train(specs: list[RunSpec], options: RunOptions) -> list[Path]:
    from gnnsna.cli.compose import Command  # Hydra is slow to import
    from gnnsna.cli.train import train_and_publish

    outcome = train_and_publish(Command(specs, options, mlflow=False, notes=[]))
    require(
        not outcome.failures, "The best runs could not be trained again; the reasons are above."
    )
    return [Store(options.output_dir).folder(run.id) for run in outcome.finished]
