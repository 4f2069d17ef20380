"""Names that tell a report's cells apart, and say no more than that needs."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from gnnsna.experiment.store import flatten
from gnnsna.report.cells import BOOKKEEPING, FILE_SETTINGS, STRUCTURE, Cell
from gnnsna.report.document import Entry
from gnnsna.report.grouping import Settings, grouped, under, varying_keys, without
from gnnsna.report.pairing import terms_of
from gnnsna.report.words import describe_settings, shown
from gnnsna.settings import MEASURE_OF_LOSS, MeasureSettings

USUAL_MEASURES = flatten({"measures": vars(MeasureSettings())})  # left unsaid


def loss_label(cell: Cell, *, with_lam: bool = True) -> str:
    """The loss's name, then whatever sets it apart from the usual loss of that name."""
    settings, base = cell.settings, cell.loss.partition("+")[0]
    usual = list(MEASURE_OF_LOSS) if base in ("full", "learnable") else [base]
    details = {}
    if settings["loss.measures"] not in ([], usual):
        details["measures"] = "+".join(settings["loss.measures"])
    if with_lam and (cell.lam or settings["loss.measures"]):
        details["λ"] = f"{cell.lam:g}"
    if with_lam and len(set(settings["loss.weights"][1:])) > 1:
        details["weights"] = settings["loss.weights"]
    weights = {name: settings[f"loss.terms.{name}.weight"] for name in terms_of(settings)}
    if len(weights) > 1 or "sim_loss" in weights:
        details |= weights
    elif weights and set(weights.values()) != {1}:
        (details["weight"],) = weights.values()
    if settings["loss.view"] not in (None, "transitivity"):
        details["view"] = settings["loss.view"]
    flags = [flag for flag in ("gradient", "unsupervised") if settings[f"loss.{flag}"]]
    return " ".join([cell.loss, *flags, describe_settings(details)]).strip()


class Labels:
    """Names each of `cells` by dataset, model and loss, and by the other settings that vary."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._datasets: dict[str, str] = {}  # by problem
        for namesakes in grouped(cells, lambda cell: cell.dataset).values():
            self._datasets |= _dataset_labels(namesakes)
        self._keys: dict[Cell, list[str]] = {}
        for group in grouped(cells, lambda cell: (cell.problem, cell.model)).values():
            self._keys |= _telling_keys(group)
        self._many_models = len({cell.model for cell in cells}) > 1
        self._many_losses = len({loss_label(cell) for cell in cells}) > 1

    def dataset(self, cell: Cell) -> str:
        """Such as "cora", or "cora (split geom)" beside another cora. It holds no path."""
        return self._datasets[cell.problem]

    def details(self, cell: Cell) -> Settings:
        """The settings that tell a cell from the others of its dataset, model and loss."""
        return {
            key: cell.settings[key]
            for key in self._keys[cell]
            if key in cell.settings and (key, cell.settings[key]) not in USUAL_MEASURES.items()
        }

    def columns(self, cell: Cell) -> dict[str, Entry]:
        """The entries that begin a cell's row."""
        return {
            "Dataset": self.dataset(cell),
            "Model": cell.model,
            "Loss": loss_label(cell),
            "Settings": describe_settings(self.details(cell)),
        }

    def method(self, cell: Cell) -> str:
        """The loss, and the settings that vary."""
        return f"{loss_label(cell)} {describe_settings(self.details(cell))}".strip()

    def name(self, cell: Cell) -> str:
        """A cell's whole name, for a sentence."""
        return f"{self.dataset(cell)} {cell.model} {self.method(cell)}"

    def series(self, cell: Cell, along: str = "") -> str:
        """The name of a cell's line in a chart whose x axis is the setting `along`."""
        words = [
            cell.model if self._many_models else "",
            loss_label(cell, with_lam=along != "loss.weights") if self._many_losses else "",
            describe_settings(without(self.details(cell), [along])),
        ]
        return " ".join(filter(None, words)) or cell.model


def _telling_keys(cells: Sequence[Cell]) -> dict[Cell, list[str]]:
    """For cells of one problem and model, the keys to show beside each one's loss."""

    def varying(group: Sequence[Cell]) -> list[str]:
        keys = varying_keys(without(cell.settings, BOOKKEEPING) for cell in group)
        return [key for key in keys if not key.startswith("score.")]

    shared = [key for key in varying(cells) if not key.startswith("loss.")]
    found: dict[Cell, list[str]] = {}
    for variants in grouped(cells, lambda cell: loss_label(cell, with_lam=False)).values():
        own = [
            key for key in varying(variants) if key.startswith("loss.") and key != "loss.weights"
        ]
        found |= dict.fromkeys(variants, shared + own)
    return found


def _dataset_labels(namesakes: Sequence[Cell]) -> dict[str, str]:
    """For each problem on datasets of one name, that name and what sets the problem apart."""
    problems = {cell.problem: cell for cell in namesakes}
    settings = {
        problem: without(under(cell.settings, "dataset.", "task."), [STRUCTURE])
        for problem, cell in problems.items()
    }
    keys = [key for key in varying_keys(settings.values()) if not key.endswith("._target_")]
    # A task's own arguments follow from its name, unless they vary within that task.
    by_task = grouped(settings.values(), lambda each: each["task.name"]).values()
    within_task = {key for group in by_task for key in varying_keys(group)} - {"task.class_weights"}
    keys = [key for key in keys if key in ("task.name", *within_task) or key.startswith("dataset.")]

    def words(problem: str, key: str) -> str:
        value = settings[problem].get(key)
        if value is None:
            return ""
        if key in FILE_SETTINGS and isinstance(value, str):
            return _unshared_parts(value, [str(each.get(key)) for each in settings.values()])
        if key == "task.name":
            return value
        return f"{key.partition('.')[2].replace('_', ' ')} {shown(value)}"

    def remarks(problem: str) -> list[str]:
        found = [words(problem, key) for key in keys]
        files = [text for key, text in zip(keys, found, strict=True) if key in FILE_SETTINGS]
        others = [text for key, text in zip(keys, found, strict=True) if key not in FILE_SETTINGS]
        return list(filter(None, [next(filter(None, files), ""), *others]))

    found = {problem: remarks(problem) for problem in problems}
    uses = Counter(map(tuple, found.values()))
    labels = {}
    for problem, cell in problems.items():
        digest = [f"data {cell.data[:6]}"] if uses[tuple(found[problem])] > 1 else []
        remark = ", ".join(found[problem] + digest)
        labels[problem] = f"{cell.dataset} ({remark})" if remark else cell.dataset
    return labels


def _unshared_parts(path: str, paths: Sequence[str]) -> str:
    """The innermost folder or file name in `path` that is not in all `paths`."""
    shared = set.intersection(*(set(PurePath(each).parts) for each in paths))
    own = [part for part in PurePath(path).parts if part not in shared]
    return PurePath(own[-1]).stem if own else ""
