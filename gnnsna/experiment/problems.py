"""From specs to what the loop needs. A process holds one dataset and one problem at a time."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.load import load_dataset
from gnnsna.experiment.spec import RunSpec
from gnnsna.support.cache import digest

if TYPE_CHECKING:
    from gnnsna.training.problem import Problem

_latest: dict[tuple[str, str], "Problem"] = {}


def dataset_key(spec: RunSpec) -> str:
    return json.dumps(spec.dataset, sort_keys=True)


@lru_cache(maxsize=1)
def _load(key: str) -> Dataset:
    return load_dataset(json.loads(key))


def dataset_of(spec: RunSpec) -> Dataset:
    return _load(dataset_key(spec))


def forget_loaded() -> None:
    _load.cache_clear()
    _latest.clear()


def problem_key(spec: RunSpec) -> str:
    """Equal for runs that can be trained in one batch."""
    own = ("name", "weights") if spec.loss.gradient else ("name", "weights", "measures")
    loss = {key: value for key, value in vars(spec.loss).items() if key not in own}
    return digest(spec.to_dict() | {"seed": None, "recipe": None, "tuned": None, "loss": loss})


def problem_of(spec: RunSpec, device: str) -> "Problem":
    import torch  # a finished sweep never gets here, and is spared the import

    from gnnsna.training.problem import Problem

    key = (problem_key(spec), device)
    if key not in _latest:
        _latest.clear()
        _latest[key] = Problem(
            dataset_of(spec), spec.task["name"], spec.split, spec.model, spec.loss, spec.train,
            spec.measures, torch.device(device),
        )  # fmt: skip
    return _latest[key]
