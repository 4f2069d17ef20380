"""The runs of a group, and the trajectories that they share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from gnnsna.settings import MEASURE_OF_LOSS, LossSettings, measure_of


@dataclass(frozen=True)
class Member:
    """What sets one run apart from the others of its group."""

    seed: int
    loss: LossSettings

    @property
    def trajectory(self) -> Hashable:
        """Equal for runs whose parameters take the same path.

        Measures without a gradient only choose the epoch to keep, so they do not count.
        """
        if self.loss.learnable or self.loss.gradient:
            return (self.seed, *self.lambdas)
        return (self.seed, self.loss.weights[0])

    @property
    def columns(self) -> list[str]:
        """The paper's four measures, then any others of this loss. A group's runs share these."""
        return list(dict.fromkeys([*MEASURE_OF_LOSS, *self.loss.measures]))

    @property
    def lambdas(self) -> list[float]:
        """The task's weight in the objective, then one for each of `columns`."""
        named = dict(zip(self.loss.measures, self.loss.weights[1:], strict=True))
        return [self.loss.weights[0], *(named.get(name, 0.0) for name in self.columns)]

    @property
    def loss_measures(self) -> list[str]:
        """The measures in this run's loss, as a scope knows them."""
        return [measure_of(name) for name in self.loss.measures]


def trajectories_of(members: Sequence[Member]) -> tuple[list[int], list[int]]:
    """Each member's trajectory, numbered from 0, and the first member of each trajectory."""
    keys = [member.trajectory for member in members]
    distinct = list(dict.fromkeys(keys))
    return [distinct.index(key) for key in keys], [keys.index(key) for key in distinct]
