"""GAT's attention with one head, which is a sparse product whose entries are a softmax.

    out[i] = sum_j softmax_j(leaky_relu(of_sources[j] + of_targets[i])) x[j]

On no device is anything of size edges x width stored.
"""

from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gnnsna.sparse.attention import SLOPE, softmax_by_target
from gnnsna.sparse.kernels import ParallelKernel, arrays
from gnnsna.sparse.matrix import SparseMatrix
from gnnsna.sparse.pairs import entry_dots

FLOATS_PER_EDGE = 8  # what an edge costs the scalar kernels, in floats of a vectorised one


def attend_with_one_head(
    edges: SparseMatrix, of_sources: Tensor, of_targets: Tensor, x: Tensor
) -> Tensor:
    """`edges` [M, N] of ones, scores [R, N] and [R, M], and x [R, N, D] -> [R, M, D]."""
    function = _FusedAttention.apply if x.is_cpu else one_head_in_torch
    return function(edges, of_sources.contiguous(), of_targets.contiguous(), x.contiguous())


def one_head_in_torch(
    edges: SparseMatrix, of_sources: Tensor, of_targets: Tensor, x: Tensor
) -> Tensor:
    """`attend_with_one_head` on any device."""
    targets, sources = edges.coordinates
    scores = F.leaky_relu(of_sources[:, sources] + of_targets[:, targets], float(SLOPE))
    return edges.weighted_sums(x, softmax_by_target(scores, targets, of_targets.shape[1]))


class _FusedAttention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, edges: SparseMatrix, of_sources: Tensor, of_targets: Tensor, x: Tensor
    ) -> Tensor:
        csr, shares = edges.csr, x.new_empty(len(x), edges.csr.nnz)
        work = FLOATS_PER_EDGE * shares.numel()
        _score(work, csr.indptr, csr.indices, *arrays(of_sources, of_targets, shares))
        shares.exp_()  # torch's is vectorised, and numba's is not
        _normalise(work, csr.indptr, shares.numpy())
        ctx.edges = edges
        ctx.save_for_backward(of_sources, of_targets, x, shares)
        return edges.times(x, shares)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor, Tensor]:
        of_sources, of_targets, x, shares = ctx.saved_tensors
        edges, csr, gradient = ctx.edges, ctx.edges.csr, gradient.contiguous()
        d_scores, d_targets = entry_dots(csr, gradient, x), torch.empty_like(of_targets)
        tensors = arrays(of_sources, of_targets, shares, d_scores, d_targets)
        _backward(FLOATS_PER_EDGE * shares.numel(), csr.indptr, csr.indices, *tensors)
        sources = edges.coordinates[1].expand_as(d_scores)
        d_sources = torch.zeros_like(of_sources).scatter_add_(1, sources, d_scores)
        return None, d_sources, d_targets, edges.scaled(shares).transposed.times(gradient)


@ParallelKernel
def _score(starts: Any, sources: Any, of_sources: Any, of_targets: Any, scores: Any) -> None:
    """Each edge's score, less the highest among its target's."""
    for r in range(len(scores)):
        for i in numba.prange(len(starts) - 1):
            top = np.float32(-np.inf)
            for e in range(starts[i], starts[i + 1]):
                z = of_sources[r, sources[e]] + of_targets[r, i]
                scores[r, e] = max(z, SLOPE * z)
                top = max(top, scores[r, e])
            for e in range(starts[i], starts[i + 1]):
                scores[r, e] -= top


@ParallelKernel
def _normalise(starts: Any, shares: Any) -> None:
    for r in range(len(shares)):
        for i in numba.prange(len(starts) - 1):
            total = np.float32(0)
            for e in range(starts[i], starts[i + 1]):
                total += shares[r, e]
            for e in range(starts[i], starts[i + 1]):
                shares[r, e] /= total


@ParallelKernel
def _backward(
    starts: Any, sources: Any, of_sources: Any, of_targets: Any, shares: Any, d_scores: Any,
    d_targets: Any,
) -> None:  # fmt: skip
    """Turns the shares' gradient, which it finds in `d_scores`, into the scores'."""
    for r in range(len(shares)):
        for i in numba.prange(len(starts) - 1):
            mean, total = np.float32(0), np.float32(0)
            for e in range(starts[i], starts[i + 1]):
                mean += shares[r, e] * d_scores[r, e]
            for e in range(starts[i], starts[i + 1]):
                slope = np.float32(1) if of_sources[r, sources[e]] + of_targets[r, i] > 0 else SLOPE
                d_scores[r, e] = slope * shares[r, e] * (d_scores[r, e] - mean)
                total += d_scores[r, e]
            d_targets[r, i] = total
