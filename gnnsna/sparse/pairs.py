"""Dot products of pairs of rows. The CPU kernels never store the rows that they gather."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnsna.sparse.kernels import arrays, kernel


def pair_dots(z: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """z [R, N, D] and node ids, each [P] or [R, P] -> [R, P]."""
    function = _FusedDots.apply if z.is_cpu else dots_in_torch
    return function(z.contiguous(), first.expand(len(z), -1), second.expand(len(z), -1))


def dots_in_torch(z: Tensor, first: Tensor, second: Tensor) -> Tensor:
    run = torch.arange(len(z), device=z.device)[:, None]
    return (z[run, first] * z[run, second]).sum(2)


class _FusedDots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, first: Tensor, second: Tensor) -> Tensor:
        dots = z.new_empty(first.shape)
        _forward(*arrays(z, first, second, dots))
        ctx.save_for_backward(z, first, second)
        return dots

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        d_z = torch.zeros_like(ctx.saved_tensors[0])
        _backward(*arrays(*ctx.saved_tensors, gradient.contiguous(), d_z))
        return d_z, None, None


@kernel
def _forward(z: Any, first: Any, second: Any, dots: Any) -> None:
    for r, p in np.ndindex(dots.shape):
        i, j, dot = first[r, p], second[r, p], np.float32(0)
        for d in range(z.shape[2]):
            dot += z[r, i, d] * z[r, j, d]
        dots[r, p] = dot


@kernel
def _backward(z: Any, first: Any, second: Any, d_dots: Any, d_z: Any) -> None:
    for r, p in np.ndindex(d_dots.shape):
        i, j, d_dot = first[r, p], second[r, p], d_dots[r, p]
        for d in range(z.shape[2]):
            d_z[r, i, d] += d_dot * z[r, j, d]
        for d in range(z.shape[2]):
            d_z[r, j, d] += d_dot * z[r, i, d]
