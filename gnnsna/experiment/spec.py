"""Everything that a user chooses about one run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gnnsna.settings import LossSettings, MeasureSettings, TrainSettings
from gnnsna.support.cache import digest


@dataclass(frozen=True)
class RunSpec:
    dataset: dict[str, Any]  # name, _target_ and its arguments
    model: dict[str, Any]
    loss: LossSettings
    train: TrainSettings
    measures: MeasureSettings
    task: str
    recipe: str
    split: int
    seed: int

    def to_dict(self) -> dict[str, Any]:
        groups = {name: vars(getattr(self, name)) for name in ("loss", "train", "measures")}
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | groups

    @cached_property
    def key(self) -> str:
        """A hash of the settings alone; a run's id adds its data and code."""
        return digest(self.to_dict())

    def __str__(self) -> str:
        lam = f" lam={self.loss.lam:g}" if self.loss.lam else ""
        return (
            f"dataset={self.dataset['name']} model={self.model['name']} "
            f"loss={self.loss.name}{lam} split={self.split} seed={self.seed}"
        )
