"""Terms that join the task's loss. Each compares or supervises the model's second view."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from gnnsna.errors import InputError, require
from gnnsna.models.base import Output
from gnnsna.support.imports import arguments_of, locate


@dataclass(frozen=True)
class SecondView:
    output: Output
    task_loss: Callable[[], Tensor]


@dataclass(frozen=True)
class Step:
    """One training pass. The outputs' rows begin with the `num_train` nodes of the task's loss."""

    output: Output  # on G
    num_train: int
    view: SecondView | None = None

    @property
    def second(self) -> SecondView:
        if self.view is None:
            raise InputError("This loss needs a second graph; set loss.view=transitivity.")
        return self.view

    @property
    def both_logits(self) -> tuple[Tensor, Tensor]:
        return self.output.logits, self.second.output.logits


class Term:
    all_nodes = False  # True: it needs the outputs of every node

    def __call__(self, step: Step) -> Tensor:
        """A loss for each run, [R]."""
        raise NotImplementedError


class TransLoss(Term):
    """The task's loss on G' (TransGNN's Eqs. 3 and 7)."""

    def __call__(self, step: Step) -> Tensor:
        return step.second.task_loss()


class SimLoss(Term):
    """The mean of 1 - cosine between the two outputs, on the training nodes."""

    def __call__(self, step: Step) -> Tensor:
        first, second = (logits[:, : step.num_train] for logits in step.both_logits)
        return 1 - F.cosine_similarity(first, second, dim=2).mean(1)


class Consistency(Term):
    """The squared distance of both predictions from their sharpened mean, on all nodes."""

    all_nodes = True

    def __init__(self, temperature: float = 0.5) -> None:
        require(temperature > 0, f"loss.temperature={temperature}: use a number above 0.")
        self.temperature = temperature

    def __call__(self, step: Step) -> Tensor:
        # Classes go on the middle axis: softmax along a short last axis is slow on a CPU.
        first, second = (logits.mT.contiguous().softmax(1) for logits in step.both_logits)
        target = ((first + second).detach().log() / self.temperature).softmax(1)
        return ((first - target).square() + (second - target).square()).sum(1).mean(1) / 2


def build_terms(configs: Mapping[str, Mapping[str, Any]]) -> dict[str, tuple[float, Term]]:
    return {
        name: (config["weight"], locate(config["_target_"])(**arguments_of(config, "weight")))
        for name, config in configs.items()
    }
