"""Sums of weighted messages along an edge list, as a sparse product on the CPU.

PyG gathers a row for each edge and scatters it again. The product stores nothing of that size.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gnnsna.sparse.matrix import SparseMatrix
from gnnsna.sparse.pairs import entry_dots


class EdgeList:
    """`edge_index` [2, E], source then target, among `num_nodes`. An edge may be repeated."""

    def __init__(self, edge_index: Tensor, num_nodes: int) -> None:
        self.edge_index, self.num_nodes = edge_index.clone(), num_nodes
        sources, targets = self.edge_index.numpy()
        count = len(sources)
        # With a column for each edge, SciPy's counting sort groups them and merges none.
        by_target = sp.csr_array((sources, (targets, np.arange(count))), (num_nodes, count))
        entries = (np.ones(count, np.float32), by_target.data, by_target.indptr)
        csr = sp.csr_array(entries, (num_nodes, num_nodes))
        csr.check_format()  # the kernels trust the node ids
        self.matrix = SparseMatrix(csr, edge_index.device)
        self.order = torch.from_numpy(by_target.indices).long()
        self.in_degrees = torch.from_numpy(np.diff(csr.indptr)).float()

    def sums(self, x: Tensor, weights: Tensor | None) -> Tensor:
        """Each node's sum of its sources' rows of x [H, N, D], times `weights` [H, E]."""
        factors = None if weights is None else weights.index_select(1, self.order)
        return _WeightedProduct.apply(self.matrix, x, factors)


class _WeightedProduct(torch.autograd.Function):
    """Its gradient has a gradient too, as a user's model may ask for one."""

    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, x: Tensor, factors: Tensor | None) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(x if ctx.needs_input_grad[2] else None, factors)
        return matrix.times(x, factors).detach()  # no view, so that it may be changed in place

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        matrix, (x, factors) = ctx.matrix, ctx.saved_tensors
        d_x = d_factors = None
        if ctx.needs_input_grad[1]:
            turned = None if factors is None else factors.index_select(1, matrix.transposed_order)
            d_x = _WeightedProduct.apply(matrix.transposed, gradient, turned)
        if ctx.needs_input_grad[2] and torch.is_grad_enabled():
            targets, sources = matrix.coordinates
            d_factors = (gradient[:, targets] * x[:, sources]).sum(2)
        elif ctx.needs_input_grad[2]:
            d_factors = entry_dots(matrix.csr, gradient, x)
        return None, d_x, d_factors
