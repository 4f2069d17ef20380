"""Attention over a block of edges, for GAT and GATv2.

    score(i <- j) = att . leaky_relu(left[j] + right[i]),   out[i] = sum_j softmax_j(score) v[j]

GAT is the case in which `left` and `right` have width 1. The CPU kernels fuse these steps, so
that nothing of size edges x width is ever stored.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gnnsna.sparse.kernels import arrays, kernel

SLOPE = np.float32(0.2)
FLOATS_PER_THREAD = 1 << 23  # of one run's messages; fewer are not worth a thread's own gradients
MAX_THREADS = 4
T = TypeVar("T")


class EdgeBlock:
    """Edges grouped by target, from a block [targets, sources] of a `numbered` adjacency.

    `sources`, `targets` and `ids` are [E]; `ids` name the edges in the whole graph, for dropout.
    """

    def __init__(self, numbered_block: sp.csr_array, device: torch.device) -> None:
        self.num_targets = numbered_block.shape[0]
        self.starts = numbered_block.indptr.astype(np.int64)
        targets = np.repeat(np.arange(self.num_targets), np.diff(self.starts))
        self.targets = torch.from_numpy(targets).to(device)
        self.sources = torch.from_numpy(numbered_block.indices).to(device, torch.int64)
        self.ids = torch.from_numpy(numbered_block.data).to(device)

    def in_parts(self, floats_per_edge: int, work: Callable[[tuple[int, int]], T]) -> list[T]:
        """Call `work` on ranges of targets with equal shares of the edges, a thread for each."""
        edges = len(self.sources)
        parts = min(
            torch.get_num_threads(), MAX_THREADS, edges * floats_per_edge // FLOATS_PER_THREAD
        )
        if parts < 2:
            return [work((0, self.num_targets))]
        cuts = np.searchsorted(self.starts, edges * np.arange(1, parts) // parts).tolist()
        with ThreadPoolExecutor(parts) as pool:
            return list(pool.map(work, pairwise([0, *cuts, self.num_targets])))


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
    """`attend` on any device."""
    sources, targets = block.sources, block.targets
    scores = (F.leaky_relu(left[:, sources] + right[:, targets], float(SLOPE)) * att[:, None]).sum(
        3
    )
    weights = softmax_by_target(scores, targets, block.num_targets)
    messages = (weights if keep is None else weights * keep)[..., None] * values[:, sources]
    return values.new_zeros(*right.shape[:3], values.shape[3]).index_add(1, targets, messages)


def softmax_by_target(scores: Tensor, targets: Tensor, num_targets: int) -> Tensor:
    """The softmax of `scores` [R, E, ...] among the edges that have the same of `targets` [E]."""
    zeros = scores.new_zeros(len(scores), num_targets, *scores.shape[2:])
    spread = targets.view(-1, *[1] * (scores.ndim - 2)).expand_as(scores)
    top = zeros.scatter_reduce(1, spread, scores.detach(), "amax", include_self=False)
    weights = (scores - top[:, targets]).exp()
    return weights / zeros.index_add(1, targets, weights)[:, targets]


class _FusedAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, block: EdgeBlock, *inputs: Any) -> Tensor:
        left, right, att, values = (tensor.contiguous() for tensor in inputs[:4])
        runs, _, heads, width = values.shape
        weights = values.new_empty(runs, len(block.sources), heads)
        out = values.new_zeros(runs, block.num_targets, heads, width)
        tensors = (left, right, att, values, inputs[4], weights)
        scored = arrays(block.sources, left, right, att, weights)
        block.in_parts(heads * width, lambda part: _score(part, block.starts, *scored))
        weights.exp_()  # torch's is vectorised, and numba's is not
        summed = arrays(block.sources, values, inputs[4], weights, out)
        block.in_parts(heads * width, lambda part: _aggregate(part, block.starts, *summed))
        ctx.block = block
        ctx.save_for_backward(*tensors)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        block, saved = ctx.block, ctx.saved_tensors
        left, right, att, values = saved[:4]
        d_right = torch.zeros_like(right)
        shared = arrays(block.sources, *saved, gradient.contiguous(), d_right)

        def work(part: tuple[int, int]) -> list[Tensor]:
            sums = [torch.zeros_like(tensor) for tensor in (left, att, values)]
            _backward(part, block.starts, *shared, *arrays(*sums))
            return sums

        sums = zip(*block.in_parts(values.shape[2] * values.shape[3], work), strict=True)
        d_left, d_att, d_values = (reduce(Tensor.add_, parts) for parts in sums)
        return None, d_left, d_right, d_att, d_values, None


@kernel
def _score(
    part: Any, starts: Any, sources: Any, left: Any, right: Any, att: Any, scores: Any
) -> None:
    """Each edge's score, less the highest among its target's."""
    runs, _, heads, width = right.shape
    top = np.empty(heads, np.float32)
    for r in range(runs):
        for i in range(part[0], part[1]):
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
def _aggregate(
    part: Any, starts: Any, sources: Any, values: Any, keep: Any, weights: Any, out: Any
) -> None:
    """Normalises `weights` in place, and sums the messages."""
    runs, _, heads, width = out.shape
    total = np.empty(heads, np.float32)
    for r in range(runs):
        for i in range(part[0], part[1]):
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
    part: Any, starts: Any, sources: Any, left: Any, right: Any, att: Any, values: Any, keep: Any,
    weights: Any, d_out: Any, d_right: Any, d_left: Any, d_att: Any, d_values: Any,
) -> None:  # fmt: skip
    runs, _, heads, width = d_out.shape
    most = np.diff(starts).max() if len(sources) else 0
    d_weights, mean = np.empty((most, heads), np.float32), np.empty(heads, np.float32)
    for r in range(runs):
        for i in range(part[0], part[1]):
            mean[:] = 0
            for e in range(starts[i], starts[i + 1]):
                j = sources[e]
                for h in range(heads):
                    kept = np.float32(1) if keep is None else keep[r, e, h]
                    weight, dot = weights[r, e, h] * kept, np.float32(0)
                    for d in range(width):
                        dot += d_out[r, i, h, d] * values[r, j, h, d]
                        d_values[r, j, h, d] += weight * d_out[r, i, h, d]
                    d_weights[e - starts[i], h] = dot * kept
                    mean[h] += weight * dot
            for e in range(starts[i], starts[i + 1]):
                j = sources[e]
                for h in range(heads):
                    d_score = weights[r, e, h] * (d_weights[e - starts[i], h] - mean[h])
                    for d in range(att.shape[2]):
                        z = left[r, j, h, d] + right[r, i, h, d]
                        sloped = d_score if z > 0 else SLOPE * d_score
                        d_z = sloped * att[r, h, d]
                        d_att[r, h, d] += sloped * z
                        d_left[r, j, h, d] += d_z
                        d_right[r, i, h, d] += d_z
