"""What follows a convolution: dropout(relu((z - mean) * scale + shift)), column by column.

In torch that is about ten passes over the largest tensors of an epoch, and a stored mask. The CPU
kernels make one pass forward and two backward. They sum over fixed chunks of rows, so their results
do not depend on the other runs.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from gnnsna.models.dropout import Mask, is_kept, row_hash
from gnnsna.sparse.kernels import ParallelKernel, arrays

EPSILON = 1e-5  # nn.BatchNorm1d's
CHUNK = 128  # rows


class Moments(NamedTuple):
    """Each column's mean and biased variance, [R, 1, D], to standardise it by."""

    mean: Tensor
    variance: Tensor
    of_input: bool = False  # True: they are the input's own, so its gradient passes through them


def column_moments(z: Tensor) -> Moments:
    """The moments of z [R, N, D] over its rows, for `activate` on the same z."""
    if not z.is_cpu:
        return moments_in_torch(z)
    runs, rows, width = z.shape
    sizes = np.minimum(CHUNK, rows - np.arange(0, rows, CHUNK))[:, None]
    means, squares = np.zeros((2, runs, len(sizes), width), np.float32)
    _chunk_moments(z.numel(), *arrays(z.contiguous()), means, squares)
    mean = (sizes * means).sum(1, keepdims=True) / rows
    variance = (squares + sizes * (means - mean) ** 2).sum(1, keepdims=True) / rows
    return Moments(torch.from_numpy(mean).float(), torch.from_numpy(variance).float(), True)


def moments_in_torch(z: Tensor) -> Moments:
    """`column_moments` for `activate_in_torch`, on any device."""
    variance, mean = torch.var_mean(z, 1, correction=0, keepdim=True)
    return Moments(mean, variance, True)


def activate(
    z: Tensor, moments: Moments | None, gain: Tensor | None, shift: Tensor, mask: Mask | None
) -> Tensor:
    """z [R, N, D], standardised by `moments`, times `gain` plus `shift`, then ReLU and dropout.

    `gain` and `shift` are [R, 1, D]. A step whose argument is None is left out.
    """
    if not z.is_cpu:
        return activate_in_torch(z, moments, gain, shift, mask)
    gain = torch.ones_like(shift) if gain is None else gain
    return _FusedActivation.apply(z.contiguous(), gain, shift, moments, mask)


def activate_in_torch(
    z: Tensor, moments: Moments | None, gain: Tensor | None, shift: Tensor, mask: Mask | None
) -> Tensor:
    """`activate` on any device."""
    if moments:
        z = (z - moments.mean) * (moments.variance + EPSILON).rsqrt()
    out = (z + shift if gain is None else torch.addcmul(shift, z, gain)).relu_()
    return out * mask.factors(z.shape[2]) if mask else out


class _FusedActivation(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, z: Tensor, gain: Tensor, shift: Tensor, moments: Moments | None, mask: Mask | None
    ) -> Tensor:
        ctx.mean = moments.mean.numpy() if moments else np.zeros(shift.shape, np.float32)
        ctx.unit = 1 / np.sqrt(moments.variance.numpy() + EPSILON) if moments else np.float32(1)
        ctx.scale = gain.detach().numpy() * ctx.unit
        ctx.through_moments = bool(moments and moments.of_input)
        ctx.kept_scale = np.float32(mask.scale if mask else 1)
        keys, ids, cutoff = (mask.keys, mask.ids.numpy(), mask.cutoff) if mask else (None, None, 0)
        out = torch.empty_like(z)
        # A positive factor can come before the ReLU.
        columns = (ctx.mean, ctx.scale * ctx.kept_scale, shift.detach().numpy() * ctx.kept_scale)
        _forward(z.numel(), *arrays(z, out), *columns, keys, ids, cutoff)
        ctx.save_for_backward(z, out)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        z, out = ctx.saved_tensors
        runs, rows, width = z.shape
        shared = (*arrays(z, out, gradient.contiguous()), ctx.mean)
        sums = np.zeros((2, runs, -(-rows // CHUNK), width), np.float32)
        _chunk_gradients(z.numel(), *shared, *sums)
        d_shift, d_scale = sums.sum(2, keepdims=True) * ctx.kept_scale
        d_gain = d_scale * ctx.unit

        # Batch norm takes from each row's gradient what would only move the mean or the variance.
        share = ctx.scale * np.float32(ctx.through_moments / rows)
        columns = (ctx.scale * ctx.kept_scale, share * d_gain * ctx.unit, share * d_shift)
        d_z = torch.empty_like(z)
        _backward(z.numel(), *shared, *columns, d_z.numpy())
        return d_z, torch.from_numpy(d_gain), torch.from_numpy(d_shift), None, None


@numba.njit(inline="always")
def _chunk_rows(chunk: int, rows: int) -> range:
    start: Any = np.int64(chunk) * CHUNK  # prange counts in unsigned integers
    return range(start, min(start + CHUNK, rows))


@ParallelKernel
def _chunk_moments(z: Any, means: Any, squares: Any) -> None:
    """Each chunk's mean, and its sum of squares about that mean."""
    runs, rows, width = z.shape
    for r in range(runs):
        for chunk in numba.prange(means.shape[1]):
            mean, square, count = means[r, chunk], squares[r, chunk], np.float32(0)
            for i in _chunk_rows(chunk, rows):
                count += np.float32(1)
                for d in range(width):
                    mean[d] += z[r, i, d]
            for d in range(width):
                mean[d] /= count
            for i in _chunk_rows(chunk, rows):
                for d in range(width):
                    centred = z[r, i, d] - mean[d]
                    square[d] += centred * centred


@ParallelKernel
def _forward(
    z: Any, out: Any, mean: Any, scale: Any, shift: Any, keys: Any, ids: Any, cutoff: int
) -> None:
    runs, rows, width = z.shape
    zero = np.float32(0)
    for r in range(runs):
        for i in numba.prange(rows):
            start = 0 if keys is None else row_hash(keys[r], ids[i])
            for d in range(width):
                y = (z[r, i, d] - mean[r, 0, d]) * scale[r, 0, d] + shift[r, 0, d]
                y = zero if y < 0 else y
                if keys is not None:
                    y = y if is_kept(start, d, cutoff) else zero
                out[r, i, d] = y


@ParallelKernel
def _chunk_gradients(z: Any, out: Any, d_out: Any, mean: Any, d_shift: Any, d_scale: Any) -> None:
    """An output above 0 passed both the ReLU and the dropout, so no mask is needed."""
    runs, rows, width = z.shape
    for r in range(runs):
        for chunk in numba.prange(d_shift.shape[1]):
            plain, weighted = d_shift[r, chunk], d_scale[r, chunk]
            for i in _chunk_rows(chunk, rows):
                for d in range(width):
                    passed = d_out[r, i, d] * np.float32(out[r, i, d] > 0)
                    plain[d] += passed
                    weighted[d] += passed * (z[r, i, d] - mean[r, 0, d])


@ParallelKernel
def _backward(
    z: Any, out: Any, d_out: Any, mean: Any, scale: Any, slope: Any, offset: Any, d_z: Any
) -> None:
    runs, rows, width = z.shape
    for r in range(runs):
        for i in numba.prange(rows):
            for d in range(width):
                passed = d_out[r, i, d] * np.float32(out[r, i, d] > 0)
                taken = (z[r, i, d] - mean[r, 0, d]) * slope[r, 0, d] + offset[r, 0, d]
                d_z[r, i, d] = passed * scale[r, 0, d] - taken
