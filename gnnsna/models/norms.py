"""The end of a layer, on the run axis: a norm, a ReLU and dropout."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gnnsna.models.activation import Moments, activate, column_moments
from gnnsna.models.base import Init
from gnnsna.models.dropout import DropoutRng, Mask

MOMENTUM = 0.1  # nn.BatchNorm1d's


class RunningMoments(nn.Module):
    """Batch norm's statistics for `width` columns, as buffers [R, 1, width].

    `measure` finds an input's own. Only `activate` can differentiate through the default.
    """

    mean: Tensor
    variance: Tensor

    def __init__(
        self,
        init: Init,
        width: int,
        measure: Callable[[Tensor], Moments] = column_moments,
        momentum: float = MOMENTUM,
    ) -> None:
        super().__init__()
        self.measure, self.momentum = measure, momentum
        self.register_buffer("mean", torch.zeros(len(init.seeds), 1, width))
        self.register_buffer("variance", torch.ones(len(init.seeds), 1, width))

    def forward(self, z: Tensor, rng: DropoutRng | None) -> Moments:
        """What to standardise z [R, N, width] by: in training its own moments, else the running.

        Only an epoch's first pass moves the running ones. Evaluation is on G, so the statistics of
        a second graph must not enter them.
        """
        if rng is None:
            return Moments(self.mean, self.variance)
        moments, rows = self.measure(z), z.shape[1]
        if rng.view == 0:
            unbiased = moments.variance.detach() * (rows / max(rows - 1, 1))
            # Not lerp_, whose rounding depends on an element's place among the runs.
            self.mean += self.momentum * (moments.mean.detach() - self.mean)
            self.variance += self.momentum * (unbiased - self.variance)
        return moments


class NoNorm(nn.Module):
    """Adds the layer's bias, which starts at 0. Each norm's arguments are as here."""

    def __init__(self, init: Init, width: int) -> None:
        super().__init__()
        self.shift = init.constant(0.0, 1, width)

    def forward(self, z: Tensor, rng: DropoutRng | None, mask: Mask | None) -> Tensor:
        """z [R, N, width] after the norm, a ReLU and `mask`. `rng` is None in evaluation."""
        return activate(z, None, None, self.shift, mask)


class BatchNorm(NoNorm):
    """nn.BatchNorm1d over the nodes. It would cancel a bias before it, so there is none."""

    def __init__(self, init: Init, width: int) -> None:
        super().__init__(init, width)
        self.gain = init.constant(1.0, 1, width)
        self.moments = RunningMoments(init, width)

    def forward(self, z: Tensor, rng: DropoutRng | None, mask: Mask | None) -> Tensor:
        """As `NoNorm.forward`."""
        return activate(z, self.moments(z, rng), self.gain, self.shift, mask)


class LayerNorm(NoNorm):
    """The layer's bias, then nn.LayerNorm over each node's row."""

    def __init__(self, init: Init, width: int) -> None:
        super().__init__(init, width)
        self.gain = init.constant(1.0, 1, width)
        self.bias = init.constant(0.0, 1, width)

    def forward(self, z: Tensor, rng: DropoutRng | None, mask: Mask | None) -> Tensor:
        """As `NoNorm.forward`."""
        return activate(F.layer_norm(z + self.bias, z.shape[2:]), None, self.gain, self.shift, mask)


NORMS: dict[str, type[NoNorm]] = {"batch": BatchNorm, "layer": LayerNorm, "none": NoNorm}
