"""What a group's runs minimise: L^e = λ1 (L + terms) - λ . measures (Eq. 3.5)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gnnsna.errors import require
from gnnsna.losses.build import build_terms
from gnnsna.losses.step import Step
from gnnsna.losses.weights import LEARNING_RATE, SimplexWeights, combine
from gnnsna.settings import logged_name, measure_of
from gnnsna.support.transfer import send
from gnnsna.training.history import Row
from gnnsna.training.members import Member, trajectories_of
from gnnsna.training.optimizer import Adam, Rates
from gnnsna.training.setup import Setup


class GroupObjective:
    """The objectives of M runs on T trajectories.

    Its first half, `for_step`, is what a step descends. As published the measures have no gradient,
    so they come in only in the second half, `conclude`, once the epoch has been measured.
    """

    def __init__(self, setup: Setup, members: Sequence[Member]) -> None:
        self.setup, self.loss = setup, setup.loss
        self.leaders = torch.tensor(trajectories_of(members)[1])
        self.columns, self.loss_measures = members[0].columns, members[0].loss_measures
        (seed,) = setup.run_seeds([members[0].seed])
        self.terms = build_terms(self.loss.terms, seed, setup.device)
        start = torch.tensor([member.lambdas for member in members], dtype=torch.float64)
        self.lambdas = SimplexWeights(start, self.loss.learnable)
        learned = dict(self.lambdas.named_parameters())
        rates = dict.fromkeys(learned, Rates(LEARNING_RATE, 0.0))
        self.optimizer = Adam(learned, rates, len(members))

    @property
    def waits_for_measures(self) -> bool:
        """Learned weights take their step on one epoch's measures before the next can begin."""
        return self.loss.learnable

    def for_step(self, step: Step, task_loss: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Each trajectory's objective [T], and the parts of it that are logged, each [T]."""
        ramp = min(1.0, step.rng.epoch / max(self.loss.warmup, 1))
        metrics, total = {"loss": task_loss}, task_loss
        for term in self.terms:
            metrics[term.name] = term(step)
            total = total + ramp * term.weight * metrics[term.name]
        lambdas = send(self.lambdas().detach()[self.leaders].float(), total.device)
        if self.loss.gradient:
            objective = combine(lambdas, total, ramp * self._differentiable_measures(step))
        else:
            objective = lambdas[:, 0] * total
        return objective, metrics | {"total": total}

    def _differentiable_measures(self, step: Step) -> Tensor:
        """[T, columns], on the training scope, with 0 for a measure that is not in the loss."""
        output = step.output
        values = self.setup.scopes.differentiable(step.batch, output, self.loss_measures)
        zero = output.logits.new_zeros(len(output.logits))
        return torch.stack([values.get(measure_of(name), zero) for name in self.columns], 1)

    def conclude(self, row: Row) -> Row:
        """From an epoch's losses and measures, each [M]: L^e on both scopes, and any learned λ."""
        lambdas, zero = self.lambdas(), np.zeros_like(row["val/loss"])
        names = [logged_name(measure_of(name)) for name in self.columns]
        for name in self.loss_measures:
            require(
                f"val/{logged_name(name)}" in row,
                f"The measure {name} is in the loss, so it must return one number and not a dict.",
            )
        objectives = {}
        for scope, loss in (("train", row["train/total"]), ("val", row["val/loss"])):
            measures = np.stack([row.get(f"{scope}/{name}", zero) for name in names], 1)
            objectives[scope] = combine(lambdas, torch.from_numpy(loss), torch.from_numpy(measures))
        added = {f"{scope}/objective": each.detach().numpy() for scope, each in objectives.items()}
        if self.loss.learnable:
            self.optimizer.step(objectives["train"].sum())
            keys = [f"lambda/{logged_name(name)}" for name in ("task", *self.columns)]
            added |= zip(keys, self.lambdas().detach().numpy().T, strict=True)
        return added

    def state(self) -> dict[str, Tensor]:
        """The tensors that change in training, for a checkpoint to copy from and into."""
        modules = {"lambdas": self.lambdas} | {
            f"term {each.name}": each.term
            for each in self.terms
            if isinstance(each.term, torch.nn.Module)
        }
        return self.optimizer.state | {
            f"{name}/{key}": value
            for name, module in modules.items()
            for key, value in module.state_dict().items()
        }
