"""Adam and AdamW, by `torch.optim`'s functional form, and the schedules of the learning rate.

The classes of `torch.optim` import torch's compiler when they are made, which adds a second to
every command and worker. Their step is the function that is called here.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

from gnnsna.models.base import Model
from gnnsna.settings import TrainSettings


class Rates(NamedTuple):
    """A parameter's learning rate and weight decay."""

    lr: float
    weight_decay: float


class Adam:
    """Steps `parameters`, each at its `rates`. With `decoupled` decay it is AdamW.

    It is elementwise, so the runs of a group do not affect one another.
    """

    def __init__(
        self, parameters: Mapping[str, Tensor], rates: Mapping[str, Rates], decoupled: bool = False
    ) -> None:
        self.parameters = {name: p for name, p in parameters.items() if p.requires_grad}
        self.rates, self.decoupled = rates, decoupled
        self.state: dict[str, Tensor] = {}
        for name, parameter in self.parameters.items():
            self.state[f"mean/{name}"] = torch.zeros_like(parameter)
            self.state[f"square/{name}"] = torch.zeros_like(parameter)
            self.state[f"steps/{name}"] = torch.zeros((), device=parameter.device)

    def step(self, loss: Tensor, lr_factor: float = 1.0) -> None:
        """Descend the gradient of a scalar `loss`, with every rate times `lr_factor`."""
        found = torch.autograd.grad(loss, list(self.parameters.values()), allow_unused=True)
        groups: dict[Rates, dict[str, Tensor]] = {}
        for name, gradient in zip(self.parameters, found, strict=True):
            if gradient is not None:  # the fused step reads it in its parameter's layout
                if gradient.stride() != self.parameters[name].stride():
                    gradient = torch.empty_like(self.parameters[name]).copy_(gradient)
                groups.setdefault(self.rates[name], {})[name] = gradient
        with torch.no_grad():
            for rates, gradients in groups.items():
                means, squares, steps = (
                    [self.state[f"{kind}/{name}"] for name in gradients]
                    for kind in ("mean", "square", "steps")
                )
                parameters = [self.parameters[name] for name in gradients]
                adam(
                    parameters, list(gradients.values()), means, squares, [], steps,
                    lr=rates.lr * lr_factor, weight_decay=rates.weight_decay,
                    decoupled_weight_decay=self.decoupled, beta1=0.9, beta2=0.999, eps=1e-8,
                    fused=True, amsgrad=False, maximize=False,
                )  # fmt: skip


def optimizer_for(model: Model, train: TrainSettings) -> Adam:
    """The one that `train` describes. A parameter group's rates fall back on the general ones."""
    own = {
        "output": (None, train.output_weight_decay),
        "selection": (train.selection_lr, train.selection_weight_decay),
    }
    chosen = {p: own[name] for name, group in model.parameter_groups().items() for p in group}
    parameters, rates = dict(model.named_parameters()), {}
    for name, parameter in parameters.items():
        lr, decay = chosen.get(parameter, (None, None))
        rates[name] = Rates(
            train.lr if lr is None else lr, train.weight_decay if decay is None else decay
        )
    return Adam(parameters, rates, decoupled=train.optimizer == "adamw")


def lr_factor(train: TrainSettings, epoch: int) -> float:
    """What `train.schedule` multiplies the rates by in an epoch, counted from 1."""
    done = (epoch - 1) / train.epochs
    factors = {None: 1.0, "linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2}
    return factors[train.schedule]
