"""torch's fused Adam, without `torch.optim.Adam`, whose constructor imports the compiler (1 s)."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.adam import adam

from gnnsna.models.base import Model
from gnnsna.settings import TrainSettings

Rates = tuple[float, float]  # learning rate, weight decay


def rates_of(model: Model, train: TrainSettings) -> dict[str, Rates]:
    """Each parameter's rates, by its name. A group's own fall back on the general ones."""
    own = {
        "output": (None, train.output_weight_decay),
        "selection": (train.selection_lr, train.selection_weight_decay),
    }
    chosen = {p: own[name] for name, group in model.parameter_groups().items() for p in group}
    rates = {}
    for name, parameter in model.named_parameters():
        lr, decay = chosen.get(parameter, (None, None))
        rates[name] = (
            train.lr if lr is None else lr,
            train.weight_decay if decay is None else decay,
        )
    return rates


class Adam:
    """Elementwise, so the runs of a batch do not affect one another."""

    def __init__(self, parameters: Mapping[str, Tensor], rates: Mapping[str, Rates]) -> None:
        self.parameters = {name: p for name, p in parameters.items() if p.requires_grad}
        self.rates = rates
        self.state: dict[str, Tensor] = {}
        for name, parameter in self.parameters.items():
            self.state[f"mean/{name}"] = torch.zeros_like(parameter)
            self.state[f"square/{name}"] = torch.zeros_like(parameter)
            self.state[f"steps/{name}"] = torch.zeros((), device=parameter.device)

    def step(self, loss: Tensor) -> None:
        found = torch.autograd.grad(loss, list(self.parameters.values()), allow_unused=True)
        groups: dict[Rates, dict[str, Tensor]] = {}
        for name, gradient in zip(self.parameters, found, strict=True):
            if gradient is not None:  # the fused step reads it in its parameter's layout
                if gradient.stride() != self.parameters[name].stride():
                    gradient = torch.empty_like(self.parameters[name]).copy_(gradient)
                groups.setdefault(self.rates[name], {})[name] = gradient
        with torch.no_grad():
            for (lr, decay), gradients in groups.items():
                means, squares, steps = (
                    [self.state[f"{kind}/{name}"] for name in gradients]
                    for kind in ("mean", "square", "steps")
                )
                parameters = [self.parameters[name] for name in gradients]
                adam(
                    parameters, list(gradients.values()), means, squares, [], steps,
                    fused=True, amsgrad=False, maximize=False,
                    lr=lr, weight_decay=decay, beta1=0.9, beta2=0.999, eps=1e-8,
                )  # fmt: skip
