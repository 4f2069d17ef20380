"""A run's model, from its settings alone, in training and in prediction alike."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from gnnsna.errors import require
from gnnsna.models.base import Init, Model
from gnnsna.models.build import build_model
from gnnsna.models.own import OwnModel
from gnnsna.models.residual import ResidualGNN
from gnnsna.models.sampled import Sampled, SampledResidual
from gnnsna.models.sampled_own import SampledOwn
from gnnsna.settings import ALL_NEIGHBOURS, TrainSettings
from gnnsna.support.imports import locate

Config = Mapping[str, Any]


def model_for(task: Config, model: Config, train: TrainSettings, init: Init) -> Model:
    """The model that `model` names, as the `task` and the mini-batches of `train` need it.

    `task` and `model` are files of conf/ as plain dicts. `init.num_outputs` is the task's.
    """
    built = locate(task["_target_"]).model_from(partial(build_model, model), init, task)
    if not train.samples_neighbours:
        return built
    check_sampling(built, model["name"])
    fanout = ALL_NEIGHBOURS if train.fanout is None else train.fanout
    return (SampledResidual if isinstance(built, ResidualGNN) else SampledOwn)(built, fanout)


def can_sample(model: Model) -> bool:
    """Whether `model` can train on sampled neighbours."""
    return isinstance(model, ResidualGNN | OwnModel | Sampled)


def check_sampling(model: Model, name: str) -> None:
    """Refuse, by its `name`, a model that cannot."""
    require(
        can_sample(model),
        f"model={name} cannot train on sampled neighbours; use resgcn, ressage, resgat, gin or a "
        "PyG model, or leave out train.fanout and train.batch_nodes.",
    )
