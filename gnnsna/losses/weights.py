"""The weights of Eq. 3.5: a point on the simplex for each run, fixed or learned."""

import torch
from torch import Tensor, nn

from gnnsna.settings import TASK_WEIGHT_FLOOR

LEARNING_RATE = 0.001


class SimplexWeights(nn.Module):
    """`start` is [..., K], with the task's weight first. A weight that starts at 0 stays there."""

    start: Tensor

    def __init__(self, start: Tensor, learnable: bool) -> None:
        super().__init__()
        self.register_buffer("start", start)
        self.shift = nn.Parameter(torch.zeros_like(start)) if learnable else None

    def forward(self) -> Tensor:
        """The present weights, in the shape of `start`."""
        if self.shift is None:
            return self.start
        logits = self.start.log() + self.shift
        task = logits.softmax(-1)[..., :1].clamp(min=TASK_WEIGHT_FLOOR)
        return torch.cat([task, (1 - task) * logits[..., 1:].softmax(-1)], -1)


def combine(weights: Tensor, task_loss: Tensor, measures: Tensor) -> Tensor:
    """L^e from weights [..., K], the task's loss [...] and measures [..., K - 1]. NaN adds 0."""
    return weights[..., 0] * task_loss - (weights[..., 1:] * measures.nan_to_num(0.0)).sum(-1)
