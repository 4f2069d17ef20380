"""The typed config. Hydra checks every override against it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore

from gnnsna.experiment.options import RunOptions
from gnnsna.settings import MeasureSettings, TrainSettings

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ inside the package; a clone has it beside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@dataclass
class LossConfig:
    """The keys under `loss` as they are typed; `gnnsna.cli.specs` makes settings of them."""

    name: str = "baseline"
    measures: list[str] = field(default_factory=list)
    lam: Any = None  # a value or a list; None gives L and each measure equal weights
    weights: list[float] | None = None  # in place of lam: L's weight, then each measure's
    rescale: bool = False  # lam applies although there is no measure
    learnable: bool = False
    gradient: bool = False
    warmup: int = 0
    trans: float = 0.0
    sim: float = 0.0
    consistency: float = 0.0
    temperature: float = 0.5
    samples: int = 2  # passes in a step, for loss=grand
    terms: Any = None  # a user's own: {name: {_target_, weight, ...}}
    unsupervised: bool = False
    view: str | None = None
    threshold: Any = None  # None: the dataset's


@dataclass
class Config(RunOptions):
    """Every key of a command."""

    dataset: Any = None
    model: Any = None
    loss: LossConfig = field(default_factory=LossConfig)
    train: TrainSettings = field(default_factory=TrainSettings)
    measures: MeasureSettings = field(default_factory=MeasureSettings)
    task: Any = None
    recipe: str = "auto"
    seeds: Any = 0
    splits: Any = 0
    experiment: str | None = None
    runs: int | None = None  # only the first so many (split, seed) pairs
    datasets: Any = None  # only these datasets
    mlflow: bool = True


def as_list(value: Any) -> list[Any]:
    """A setting that takes one value or a list, as a list."""
    return value if isinstance(value, list) else [value]


ConfigStore.instance().store("schema", Config)
