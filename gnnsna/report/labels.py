"""Names that tell a report's cells apart, and say no more than that needs."""

from collections.abc import Sequence
from pathlib import PurePath

from gnnsna.experiment.store import flatten
from gnnsna.report.cells import BOOKKEEPING, FILE_SETTINGS, STRUCTURE, WAYS_TO_SOLVE, Cell
from gnnsna.report.document import Entry
from gnnsna.report.grouping import Settings, grouped, varying_keys, without
from gnnsna.report.pairing import terms_of
from gnnsna.report.words import describe_settings, shown
from gnnsna.settings import MEASURE_OF_LOSS, MeasureSettings

USUAL_MEASURES = flatten({"measures": vars(MeasureSettings())})  # left unsaid
UNSAID = (*BOOKKEEPING, "loss.weights")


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


class CellLabels:
    """Names each of `cells` by dataset, model and loss, and by the other settings that vary."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._datasets: dict[str, str] = {}  # by problem
        for namesakes in grouped(cells, lambda cell: cell.dataset).values():
            self._datasets |= _dataset_labels(namesakes)
        self._keys: dict[Cell, list[str]] = {}
        for group in grouped(cells, lambda cell: (cell.problem, cell.score, cell.model)).values():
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
    """For cells of one problem, score and model, the keys to show beside each one's loss."""
    keys = varying_keys(cell.settings | {STRUCTURE: cell.structure} for cell in cells)
    shared = [key for key in keys if not key.startswith("loss.")]
    found: dict[Cell, list[str]] = {}
    for variants in grouped(cells, lambda cell: loss_label(cell, with_lam=False)).values():
        keys = [*shared, *varying_keys(cell.settings for cell in variants)]
        keys = [key for key in dict.fromkeys(keys) if key not in UNSAID]
        found |= dict.fromkeys(variants, [key for key in keys if not key.startswith("score.")])
    return found


def _dataset_labels(namesakes: Sequence[Cell]) -> dict[str, str]:
    """For each problem on datasets of one name, that name and as much as sets the problem apart."""
    cells = list({cell.problem: cell for cell in namesakes}.values())
    remarks: dict[Cell, tuple[str, ...]] = dict.fromkeys(cells, ())
    for describe in (_by_dataset_settings, _by_task, _by_task_settings, _by_files, _by_digest):
        for alike in grouped(cells, remarks.__getitem__).values():
            words = describe(alike)
            if len(set(words)) > 1:
                for cell, word in zip(alike, words, strict=True):
                    remarks[cell] += (word,) if word else ()
    return {
        cell.problem: f"{cell.dataset} ({', '.join(words)})" if words else cell.dataset
        for cell, words in remarks.items()
    }


def _in_words(settings: Sequence[Settings]) -> list[str]:
    """For each of `settings`, those that vary, such as "split geom, add edges 0.1"."""
    keys = [key for key in varying_keys(settings) if key not in (*WAYS_TO_SOLVE, *FILE_SETTINGS)]
    names = {key: key.partition(".")[2].replace("_", " ").strip() for key in keys}
    return [
        ", ".join(f"{names[key]} {shown(each[key])}" for key in keys if each.get(key) is not None)
        for each in settings
    ]


def _by_dataset_settings(cells: Sequence[Cell]) -> list[str]:
    return _in_words([cell.under("dataset.") for cell in cells])


def _by_task(cells: Sequence[Cell]) -> list[str]:
    return [cell.settings["task.name"] for cell in cells]


def _by_task_settings(cells: Sequence[Cell]) -> list[str]:
    return _in_words([cell.under("task.") for cell in cells])


def _by_files(cells: Sequence[Cell]) -> list[str]:
    """The innermost name of a folder or file that a cell's paths do not share with all others."""
    parts = [
        [
            part
            for key in reversed(FILE_SETTINGS)
            if isinstance(path := cell.settings.get(key), str)
            for part in PurePath(path).parts
        ]
        for cell in cells
    ]
    shared = set.intersection(*map(set, parts))
    own = [[part for part in each if part not in shared] for each in parts]
    return [PurePath(each[-1]).stem if each else "" for each in own]


def _by_digest(cells: Sequence[Cell]) -> list[str]:
    return [f"data {cell.data[:6]}" for cell in cells]
