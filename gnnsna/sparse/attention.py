"""Attention over a block of edges, for GAT and GATv2.

    score(i <- j) = att . leaky_relu(left[j] + right[i]),   out[i] = sum_j softmax_j(score) v[j]

GAT is the case in which `left` and `right` have width 1. The CPU kernels fuse these steps, so
that nothing of size edges x width is ever stored.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gnnsna.sparse.kernels import arrays, kernel

SLOPE = np.float32(0.2)


class EdgeBlock:
    """Edges grouped by target. `ids` name them in the whole graph, for dropout."""

    def __init__(self, numbered_block: sp.csr_array, device: torch.device) -> None:
        self.num_targets = numbered_block.shape[0]
        self.starts = numbered_block.indptr.astype(np.int64)
        targets = np.repeat(np.arange(self.num_targets), np.diff(self.starts))
        self.targets = torch.from_numpy(targets).to(device)
        self.sources = torch.from_numpy(numbered_block.indices).to(device, torch.int64)
        self.ids = torch.from_numpy(numbered_block.data).to(device)


def attend(
    block: EdgeBlock, left: Tensor, right: Tensor, att: Tensor, values: Tensor, keep: Tensor | None
) -> Tensor:
    """left [R, N, H, S], right [R, M, H, S], att [R, H, S], values [R, N, H, D] -> [R, M, H, D].

    `keep` [R, E, H] is the dropout on the attention weights.
    """
    function = _FusedAttention.apply if values.is_cpu else attend_in_torch
    return function(block, left, right, att, values, keep)


def attend_in_torch(
    block: EdgeBlock, left: Tensor, right: Tensor, att: Tensor, values: Tensor, keep: Tensor | None
) -> Tensor:
    sources, targets = block.sources, block.targets
    scores = (F.leaky_relu(left[:, sources] + right[:, targets], float(SLOPE)) * att[:, None]).sum(
        3
    )
    zeros = scores.new_zeros(right.shape[:3])
    spread = targets[:, None].expand_as(scores)
    top = zeros.scatter_reduce(1, spread, scores.detach(), "amax", include_self=False)
    weights = (scores - top[:, targets]).exp()
    weights = weights / zeros.index_add(1, targets, weights)[:, targets]
    messages = (weights if keep is None else weights * keep)[..., None] * values[:, sources]
    return values.new_zeros(*zeros.shape, values.shape[3]).index_add(1, targets, messages)


class _FusedAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, block: EdgeBlock, *inputs: Any) -> Tensor:
        left, right, att, values = (tensor.contiguous() for tensor in inputs[:4])
        runs, _, heads, width = values.shape
        weights = values.new_empty(runs, len(block.sources), heads)
        out = values.new_zeros(runs, block.num_targets, heads, width)
        tensors = (left, right, att, values, inputs[4], weights)
        _score(block.starts, *arrays(block.sources, left, right, att, weights))
        weights.exp_()  # torch's is vectorised, and numba's is not
        _aggregate(block.starts, *arrays(block.sources, values, inputs[4], weights, out))
        ctx.block = block
        ctx.save_for_backward(*tensors)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        block, saved = ctx.block, ctx.saved_tensors
        results = [torch.zeros_like(tensor) for tensor in saved[:4]]
        _backward(block.starts, *arrays(block.sources, *saved, gradient.contiguous(), *results))
        return None, *results, None


@kernel
def _score(starts: Any, sources: Any, left: Any, right: Any, att: Any, scores: Any) -> None:
    """Each edge's score, less the highest among its target's."""
    runs, targets, heads, width = right.shape
    top = np.empty(heads, np.float32)
    for r in range(runs):
        for i in range(targets):
            top[:] = -np.inf
            for e in range(starts[i], starts[i + 1]):
                j = sources[e]
                for h in range(heads):
                    score = np.float32(0)
                    if width == 1:  # spares GAT the set-up of a vectorised loop
                        score = att[r, h, 0] * _leaky(left[r, j, h, 0] + right[r, i, h, 0])
                    else:
                        for d in range(width):
                            score += att[r, h, d] * _leaky(left[r, j, h, d] + right[r, i, h, d])
                    scores[r, e, h] = score
                    top[h] = max(top[h], score)
            for e in range(starts[i], starts[i + 1]):
                for h in range(heads):
                    scores[r, e, h] -= top[h]


@kernel
def _leaky(z: Any) -> Any:
    return max(z, SLOPE * z)


@kernel
def _aggregate(starts: Any, sources: Any, values: Any, keep: Any, weights: Any, out: Any) -> None:
    """Normalises `weights` in place, and sums the messages."""
    runs, targets, heads, width = out.shape
    total = np.empty(heads, np.float32)
    for r in range(runs):
        for i in range(targets):
            total[:] = 0
            for e in range(starts[i], starts[i + 1]):
                for h in range(heads):
                    total[h] += weights[r, e, h]
            for e in range(starts[i], starts[i + 1]):
                j = sources[e]
                for h in range(heads):
                    weight = weights[r, e, h] / total[h]
                    weights[r, e, h] = weight
                    if keep is not None:
                        weight *= keep[r, e, h]
                    for d in range(width):
                        out[r, i, h, d] += weight * values[r, j, h, d]


@kernel
def _backward(
    starts: Any, sources: Any, left: Any, right: Any, att: Any, values: Any, keep: Any,
    weights: Any, d_out: Any, d_left: Any, d_right: Any, d_att: Any, d_values: Any,
) -> None:  # fmt: skip
    runs, targets, heads, width = d_out.shape
    d_weights, mean = np.empty(weights.shape[1:], np.float32), np.empty(heads, np.float32)
    for r in range(runs):
        for i in range(targets):
            mean[:] = 0
            for e in range(starts[i], starts[i + 1]):
                j = sources[e]
                for h in range(heads):
                    kept = np.float32(1) if keep is None else keep[r, e, h]
                    weight, dot = weights[r, e, h] * kept, np.float32(0)
                    for d in range(width):
                        dot += d_out[r, i, h, d] * values[r, j, h, d]
                        d_values[r, j, h, d] += weight * d_out[r, i, h, d]
                    d_weights[e, h] = dot * kept
                    mean[h] += weight * dot
            for e in range(starts[i], starts[i + 1]):
                j = sources[e]
                for h in range(heads):
                    d_score = weights[r, e, h] * (d_weights[e, h] - mean[h])
                    for d in range(att.shape[2]):
                        z = left[r, j, h, d] + right[r, i, h, d]
                        sloped = d_score if z > 0 else SLOPE * d_score
                        d_z = sloped * att[r, h, d]
                        d_att[r, h, d] += sloped * z
                        d_left[r, j, h, d] += d_z
                        d_right[r, i, h, d] += d_z
