"""Adam and AdamW, by `torch.optim`'s functional form, and the schedules of the learning rate.

The classes of `torch.optim` import torch's compiler when they are made, which adds a second to
every command and worker. Their step is the function that is called here.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

from gnnsna.models.base import Model
from gnnsna.settings import TrainSettings
from gnnsna.sparse.kernels import VECTOR_FLOATS


class Rates(NamedTuple):
    """A parameter's learning rate and weight decay."""

    lr: float
    weight_decay: float


class Adam:
    """Steps `parameters`, each at its `rates`. With `decoupled` decay it is AdamW.

    With several `runs`, that is each parameter's first axis. The step is elementwise, so the runs
    do not affect one another.
    """

    def __init__(
        self,
        parameters: Mapping[str, Tensor],
        rates: Mapping[str, Rates],
        runs: int = 1,
        decoupled: bool = False,
    ) -> None:
        self.parameters = {name: p for name, p in parameters.items() if p.requires_grad}
        self.rates, self.runs, self.decoupled = rates, runs, decoupled
        self.state: dict[str, Tensor] = {}
        self._pieces: dict[str, list[Sequence[Tensor]]] = {}  # views of what a step changes
        for name, parameter in self.parameters.items():
            mean, square = torch.zeros_like(parameter), torch.zeros_like(parameter)
            pieces = [self._split(tensor) for tensor in (parameter.detach(), mean, square)]
            steps = torch.zeros(len(pieces[0]), device=parameter.device)
            self._pieces[name] = [*pieces, steps.unbind()]
            self.state |= {f"mean/{name}": mean, f"square/{name}": square, f"steps/{name}": steps}

    def _split(self, tensor: Tensor) -> Sequence[Tensor]:
        """On a CPU the values past the last whole vector round differently from the others.

        So runs that do not fill whole vectors are stepped one by one, as they would be alone.
        """
        is_ragged = self.runs > 1 and tensor.is_cpu and tensor[0].numel() % VECTOR_FLOATS
        return tensor.split(1) if is_ragged else [tensor]

    def step(self, loss: Tensor, lr_factor: float = 1.0) -> None:
        """Descend the gradient of a scalar `loss`, with every rate times `lr_factor`."""
        found = torch.autograd.grad(loss, list(self.parameters.values()), allow_unused=True)
        groups: dict[Rates, list[tuple[Tensor, ...]]] = {}
        for (name, parameter), gradient in zip(self.parameters.items(), found, strict=True):
            if gradient is not None:  # the fused step reads it in its parameter's layout
                if gradient.stride() != parameter.stride():
                    gradient = torch.empty_like(parameter).copy_(gradient)
                pieces = zip(self._split(gradient), *self._pieces[name], strict=True)
                groups.setdefault(self.rates[name], []).extend(pieces)
        for rates, group in groups.items():
            gradients, parameters, means, squares, steps = map(list, zip(*group, strict=True))
            adam(
                parameters, gradients, means, squares, [], steps,
                lr=rates.lr * lr_factor, weight_decay=rates.weight_decay,
                decoupled_weight_decay=self.decoupled, beta1=0.9, beta2=0.999, eps=1e-8,
                fused=True, amsgrad=False, maximize=False,
            )  # fmt: skip


def optimizer_for(model: Model, train: TrainSettings, runs: int) -> Adam:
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
    return Adam(parameters, rates, runs, decoupled=train.optimizer == "adamw")


def lr_factor(train: TrainSettings, epoch: int) -> float:
    """What `train.schedule` multiplies the rates by in an epoch, counted from 1."""
    done = (epoch - 1) / train.epochs
    factors = {None: 1.0, "linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2}
    return factors[train.schedule]
