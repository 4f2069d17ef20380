"""Loss terms from their configs, and calling them."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gnnsna.errors import InputError, describe, require
from gnnsna.losses.step import Step
from gnnsna.losses.terms import Term
from gnnsna.support.imports import arguments_of, locate
from gnnsna.support.randomness import derive_seed
from gnnsna.support.seeding import seeded
from gnnsna.tasks.base import Task

Configs = Mapping[str, Mapping[str, Any]]  # by the term's name: _target_, weight and arguments


@dataclass(frozen=True)
class WeightedTerm:
    """One of `loss.terms`. Its value is logged as `train/NAME`."""

    name: str
    weight: float
    term: Term

    def __call__(self, step: Step) -> Tensor:
        """The term's value [R], without its weight."""
        device, runs = step.output.logits.device, len(step.rng.seeds)
        own_draws = not self.term.batched
        with seeded(step.rng.keys(f"term {self.name}")[0], device) if own_draws else nullcontext():
            value = self.term(step)
        require(
            isinstance(value, Tensor) and value.numel() == runs,
            f"The loss term {self.name} must return a tensor with one value for each run; take "
            "the mean over every axis but the first.",
        )
        return value.reshape(runs)


def build_terms(configs: Configs, seed: int, device: torch.device) -> list[WeightedTerm]:
    """New terms for one training, so that none carries its state from run to run."""
    terms = []
    for name, config in configs.items():
        target = locate(config["_target_"])
        try:
            with seeded(derive_seed(seed, "term", name), device):
                term = target(**arguments_of(config, "weight"))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"Cannot build the loss term {name}: {describe(error)}.") from error
        require(
            isinstance(term, Term),
            f"The loss term {name} must be a subclass of gnnsna.losses.terms.Term.",
        )
        terms.append(WeightedTerm(name, config["weight"], term))
    return terms


def check_terms(terms: list[WeightedTerm], task: Task) -> None:
    """Refuse, by name, a term that makes no sense for this task."""
    for each in terms:
        needed = each.term.needs_logits_of
        require(
            not needed or (task.outputs_are_predictions and task.predicts in needed),
            f"The loss term {each.name} compares predicted "
            f"{' or '.join(kind.value for kind in needed)}; use it with a supervised node task "
            "that has them.",
        )
        require(
            not each.term.needs_vectors or task.num_outputs > 1,
            f"The loss term {each.name} needs several outputs for each node, and this task has "
            "one; leave the term out.",
        )
