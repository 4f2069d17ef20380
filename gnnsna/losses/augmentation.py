"""GRAND's loss (Feng et al., 2020): several noisy passes over the same graph, which must agree."""

from torch import Tensor

from gnnsna.errors import require
from gnnsna.losses.step import Step
from gnnsna.losses.terms import Term, disagreement
from gnnsna.scores.base import Predicts
from gnnsna.settings import is_number

MAX_SAMPLES = 64


class RandomAugmentation(Term):
    """With a weight of 1, turns the task's loss on one pass into GRAND's on `samples` passes:

    their mean task loss + `consistency` * their disagreement at `temperature`
    """

    batched = True
    needs_logits_of = (Predicts.CLASSES,)

    def __init__(
        self, samples: int = 4, consistency: float = 1.0, temperature: float = 0.5
    ) -> None:
        require(
            type(samples) is int and 1 <= samples <= MAX_SAMPLES,
            f"loss.samples={samples}: use a whole number from 1 to {MAX_SAMPLES}.",
        )
        require(
            is_number(consistency) and consistency >= 0,
            f"loss.terms.grand.consistency={consistency}: use a number from 0.",
        )
        require(temperature > 0, f"loss.temperature={temperature}: use a number above 0.")
        self.samples, self.consistency, self.temperature = samples, consistency, temperature

    def __call__(self, step: Step) -> Tensor:
        """GRAND's loss less the first pass's task loss, which the loop adds itself: [R]."""
        # View 1 is that of a second graph, should another term use one.
        others = [step.run_again(view=view) for view in range(2, self.samples + 1)]
        first_loss = step.task_loss()
        mean_loss = sum((each.task_loss() for each in others), first_loss) / self.samples
        logits = [step.output.logits, *(each.output.logits for each in others)]
        return mean_loss - first_loss + self.consistency * disagreement(logits, self.temperature)
