"""The runs of a batch, and the trajectories that they share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from gnnsna.settings import MEASURE_OF_LOSS, MEASURES, LossSettings, MeasureSettings


@dataclass(frozen=True)
class Member:
    seed: int
    loss: LossSettings

    @property
    def trajectory(self) -> Hashable:
        """Equal for runs whose weights take the same path.

        Measures without a gradient only choose the epoch to keep, so they do not count.
        """
        loss = self.loss
        steered = loss.learnable or loss.gradient
        return (self.seed, *self.all_weights) if steered else (self.seed, loss.weights[0])

    @property
    def all_weights(self) -> list[float]:
        """The task's weight, then one for each of MEASURES."""
        named = dict(zip(self.loss.measures, self.loss.weights[1:], strict=True))
        return [self.loss.weights[0], *(named.get(name, 0.0) for name in MEASURE_OF_LOSS)]

    @property
    def loss_measures(self) -> list[str]:
        return [MEASURE_OF_LOSS[name] for name in self.loss.measures]


def measures_by_scope(
    members: Sequence[Member], settings: MeasureSettings, signed_embeddings: bool
) -> dict[str, list[str]]:
    """What is measured each epoch: all on the scopes asked for, and what the losses need."""
    needed = [name for name in MEASURES if any(name in m.loss_measures for m in members)]
    clipped = ["clipped"] if signed_embeddings and settings.negative == "clip" else []
    for_losses = dict.fromkeys(("train", "val"), needed) if needed else {}
    return for_losses | dict.fromkeys(settings.scopes, [*MEASURES, *clipped, *settings.extra])
