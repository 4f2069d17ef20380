"""Everything that a user chooses about one run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gnnsna.settings import LossSettings, MeasureSettings, TrainSettings
from gnnsna.support.cache import digest

PATH_KEYS = ("edges", "nodes", "feature_file", "folder", "folds")  # a dataset's, which may be paths
# The keys of a command that a spec holds under another name.
SPEC_KEYS = {
    "loss.lam": "loss.weights",
    "loss.trans": "loss.terms.trans_loss.weight",
    "loss.sim": "loss.terms.sim_loss.weight",
    "loss.consistency": "loss.terms.consistency_loss.weight",
    "loss.temperature": "loss.terms.consistency_loss.temperature",
}


@dataclass(frozen=True)
class RunSpec:
    """One run's settings. `dataset`, `model` and `task` hold a name, a `_target_` and arguments."""

    dataset: dict[str, Any]
    model: dict[str, Any]
    loss: LossSettings
    train: TrainSettings
    measures: MeasureSettings
    task: dict[str, Any]
    recipe: str
    split: int
    seed: int
    score: dict[str, Any] = field(default_factory=dict)  # what `train.score` names, unless auto
    tuned: list[str] = field(default_factory=list)  # the flat keys whose values a search chose

    def to_dict(self) -> dict[str, Any]:
        """The settings as run.json holds them."""
        groups = {name: vars(getattr(self, name)) for name in ("loss", "train", "measures")}
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | groups

    @cached_property
    def key(self) -> str:
        """A hash of the settings alone; a run's id adds its data and code."""
        return settings_key(self.to_dict())

    @property
    def files(self) -> dict[str, str]:
        """Where the dataset's files lie, as absolute paths, by setting."""
        return {key: str(path) for key, path in dataset_paths(self.dataset).items()}

    def __str__(self) -> str:
        lam = f" lam={self.loss.lam:g}" if self.loss.lam else ""
        return (
            f"dataset={self.dataset['name']} model={self.model['name']} "
            f"loss={self.loss.name}{lam} split={self.split} seed={self.seed}"
        )


def settings_key(settings: Mapping[str, Any]) -> str:
    """A hash of `RunSpec.to_dict()`. Who chose a value does not change the run."""
    return digest({name: value for name, value in settings.items() if name != "tuned"})


def spec_keys(command_keys: Iterable[str]) -> list[str]:
    """The flat keys of a spec that these keys of a command set, sorted."""
    return sorted({SPEC_KEYS.get(key, key) for key in command_keys})


def dataset_paths(dataset: Mapping[str, Any]) -> dict[str, Path]:
    """The absolute path of each of a dataset's settings that names a file or folder."""
    texts = {key: dataset[key] for key in PATH_KEYS if isinstance(dataset.get(key), str)}
    paths = {key: Path(text).expanduser() for key, text in texts.items()}
    # A link's own name is kept, since its suffix gives the format.
    return {key: path.parent.resolve() / path.name for key, path in paths.items() if path.exists()}
