"""Dot products of pairs of rows. The CPU kernels never store the rows that they gather."""

from typing import Any

import numba
import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gnnsna.sparse.kernels import ParallelKernel, arrays, kernel
from gnnsna.support.prefetch import CACHED_FLOATS, prefetch_row

AHEAD = 12


def pair_dots(z: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """z [R, N, D] and node ids, each [P] or [R, P] -> [R, P]."""
    function = _FusedDots.apply if z.is_cpu else dots_in_torch
    return function(z.contiguous(), first.expand(len(z), -1), second.expand(len(z), -1))


def dots_in_torch(z: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """`pair_dots` on any device, for ids [R, P]."""
    run = torch.arange(len(z), device=z.device)[:, None]
    return (z[run, first] * z[run, second]).sum(2)


def entry_dots(csr: sp.csr_array, left: Tensor, right: Tensor) -> Tensor:
    """For each entry (i, j) of `csr` [M, N], row i of left [R, M, D] dot row j of right [R, N, D].

    Gives [R, entries], on the CPU and without a gradient.
    """
    dots = left.new_empty(len(left), csr.nnz)
    tensors = arrays(left.contiguous(), right.contiguous(), dots)
    _entry_dots(dots.numel() * left.shape[2], csr.indptr, csr.indices, *tensors)
    return dots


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


@numba.njit(inline="always")
def _look_ahead(z: Any, run: int, first: Any, second: Any, pair: int) -> None:
    _, count, width = z.shape
    if count * width > CACHED_FLOATS and pair + AHEAD < first.shape[1]:
        prefetch_row(z, run * count + first[run, pair + AHEAD], width)
        prefetch_row(z, run * count + second[run, pair + AHEAD], width)


@kernel
def _forward(z: Any, first: Any, second: Any, dots: Any) -> None:
    for r, p in np.ndindex(dots.shape):
        _look_ahead(z, r, first, second, p)
        i, j, dot = first[r, p], second[r, p], np.float32(0)
        for d in range(z.shape[2]):
            dot += z[r, i, d] * z[r, j, d]
        dots[r, p] = dot


@kernel
def _backward(z: Any, first: Any, second: Any, d_dots: Any, d_z: Any) -> None:
    for r, p in np.ndindex(d_dots.shape):
        _look_ahead(z, r, first, second, p)
        _look_ahead(d_z, r, first, second, p)
        i, j, d_dot = first[r, p], second[r, p], d_dots[r, p]
        for d in range(z.shape[2]):
            d_z[r, i, d] += d_dot * z[r, j, d]
        for d in range(z.shape[2]):
            d_z[r, j, d] += d_dot * z[r, i, d]


@ParallelKernel
def _entry_dots(starts: Any, columns: Any, left: Any, right: Any, dots: Any) -> None:
    runs, rows, width = left.shape
    for r in range(runs):
        for i in numba.prange(rows):
            for entry in range(starts[i], starts[i + 1]):
                j, dot = columns[entry], np.float32(0)
                for d in range(width):
                    dot += left[r, i, d] * right[r, j, d]
                dots[r, entry] = dot
