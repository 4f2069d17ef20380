"""FSGNN's embedding from its branches: relu(share * unit(branch + bias)), side by side.

In torch this is a dozen passes over the largest tensor of the epoch; the CPU kernels make one.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gnnsna.sparse.kernels import arrays, kernel

SMALLEST_NORM = np.float32(1e-12)  # F.normalize's


def join_branches(
    branches: Sequence[Tensor], biases: Tensor, shares: Tensor, normalize: bool
) -> Tensor:
    """K branches [R, N, D], biases [R, K, D] and shares [R, K] -> [R, N, K * D]."""
    if biases.is_cpu:
        return _FusedJoin.apply(normalize, biases, shares, *branches)
    return join_in_torch(branches, biases, shares, normalize)


def join_in_torch(
    branches: Sequence[Tensor], biases: Tensor, shares: Tensor, normalize: bool
) -> Tensor:
    """`join_branches` on any device."""
    joined = torch.stack(list(branches), 2) + biases[:, None]
    if normalize:
        joined = F.normalize(joined, dim=3)
    return (joined * shares[:, None, :, None]).relu().flatten(2)


class _FusedJoin(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, normalize: bool, biases: Tensor, shares: Tensor, *parts: Tensor
    ) -> Tensor:
        branches = [part.contiguous() for part in parts]
        out = biases.new_empty(*branches[0].shape[:2], *biases.shape[1:])
        shared = arrays(biases, shares, out)
        for k, branch in enumerate(arrays(*branches)):
            _forward(k, normalize, branch, *shared)
        ctx.normalize = normalize
        ctx.save_for_backward(biases, shares, *branches)
        return out.flatten(2)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        biases, shares, *branches = ctx.saved_tensors
        d_out = gradient.contiguous().unflatten(2, biases.shape[1:])
        d_biases, d_shares = torch.zeros_like(biases), torch.zeros_like(shares)
        d_branches = [torch.empty_like(branch) for branch in branches]
        shared = arrays(biases, shares, d_out, d_biases, d_shares)
        for k, pair in enumerate(zip(branches, d_branches, strict=True)):
            _backward(k, ctx.normalize, *arrays(*pair), *shared)
        return None, d_biases, d_shares, *d_branches


@kernel
def _forward(k: int, normalize: bool, branch: Any, biases: Any, shares: Any, out: Any) -> None:
    runs, nodes, width = branch.shape
    for r in range(runs):
        for i in range(nodes):
            squares = np.float32(0)
            for d in range(width):
                z = branch[r, i, d] + biases[r, k, d]
                squares += z * z
            scale = shares[r, k] / _norm(squares, normalize)
            for d in range(width):
                z = scale * (branch[r, i, d] + biases[r, k, d])
                out[r, i, k, d] = np.float32(0) if z < 0 else z


@kernel
def _backward(
    k: int, normalize: bool, branch: Any, d_branch: Any, biases: Any, shares: Any, d_out: Any,
    d_biases: Any, d_shares: Any,
) -> None:  # fmt: skip
    runs, nodes, width = branch.shape
    zero = np.float32(0)
    for r in range(runs):
        d_share = 0.0
        for i in range(nodes):
            squares, along = zero, zero
            for d in range(width):
                z, g = branch[r, i, d] + biases[r, k, d], d_out[r, i, k, d]
                squares += z * z
                along += g * (z if z > 0 else zero)
            norm = _norm(squares, normalize)
            d_share += along / norm
            scale = shares[r, k] / norm
            radial = along / squares if normalize and norm > SMALLEST_NORM else zero
            for d in range(width):
                z, g = branch[r, i, d] + biases[r, k, d], d_out[r, i, k, d]
                d_z = scale * ((g if z > 0 else zero) - radial * z)
                d_branch[r, i, d] = d_z
                d_biases[r, k, d] += d_z
        d_shares[r, k] = d_share


@numba.njit(inline="always")
def _norm(squares: Any, normalize: bool) -> Any:
    return max(np.sqrt(squares), SMALLEST_NORM) if normalize else np.float32(1)
