"""Products on the run axis, [R, N, D]: by constant matrices, dense or sparse, and by weights."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gnnsna.sparse.kernels import VECTOR_FLOATS

# A strip of a wide array's columns stays in the cache. On a dense graph that repays copying it.
STRIP, STRIPS_FROM_DEGREE = 32, 40
ALIGNED_FLOATS = 4  # MKL picks its code, and so its rounding, by 16-byte alignment
NARROW_BELOW = 16  # columns


class Matrix(Protocol):
    """A constant [M, N], which `product` can differentiate through."""

    def times(self, x: Tensor) -> Tensor:
        """This times x [R, N, D] -> [R, M, D]."""

    @property
    def transposed(self) -> "Matrix":
        """The transpose, [N, M]."""


class DenseMatrix:
    """A `Matrix` of `values` [M, N], or [R, M, N] with one for each run."""

    def __init__(self, values: Tensor) -> None:
        self.values = values

    def times(self, x: Tensor) -> Tensor:
        """This times x [R, N, D] -> [R, M, D]."""
        return run_product(self.values.expand(len(x), -1, -1), x)

    @property
    def transposed(self) -> "DenseMatrix":
        """The transpose, as a view."""
        return DenseMatrix(self.values.mT)

    def scaled(self, factors: Tensor) -> "DenseMatrix":
        """A matrix for each run, with its entries times `factors` [R, M, N]."""
        return DenseMatrix(self.values * factors)


class SparseMatrix:
    """A `Matrix` of a float32 `csr` [M, N] on `device`, with a stored transpose.

    The product is `embedding_bag`, which is the same sum as torch's CSR product, is at least
    twice as fast on a CPU, and is deterministic on a GPU.
    """

    def __init__(self, csr: sp.csr_array, device: torch.device) -> None:
        self.csr, self.device = csr, device
        self._stacks: dict[int, tuple[Tensor, Tensor, Tensor]] = {}

    def times(self, x: Tensor, factors: Tensor | None = None) -> Tensor:
        """This [M, N] times x [R, N, D]. `factors` [R, nnz] scale each run's entries."""
        x = x.detach()
        rows_are_reused = self.csr.nnz >= STRIPS_FROM_DEGREE * max(self.csr.shape)
        if x.is_cpu and rows_are_reused and x.shape[2] >= 4 * STRIP:
            return torch.cat([self.weighted_sums(part, factors) for part in x.split(STRIP, 2)], 2)
        return self.weighted_sums(x, factors)

    def weighted_sums(self, x: Tensor, factors: Tensor | None) -> Tensor:
        """`times`, with torch's own gradients for both `x` and `factors`."""
        runs, _, width = x.shape
        if self.csr.nnz == 0:
            return x.new_zeros(runs, self.csr.shape[0], width)
        indices, offsets, values = self._stacked(runs)
        product = F.embedding_bag(
            indices,
            x.contiguous().view(-1, width),
            offsets,
            mode="sum",
            per_sample_weights=values if factors is None else values * factors.reshape(-1),
            include_last_offset=True,
        )
        return product.view(runs, -1, width)

    def _stacked(self, runs: int) -> tuple[Tensor, Tensor, Tensor]:
        """The block-diagonal matrix with a copy for each run."""
        if runs not in self._stacks:
            csr = self.csr
            wide = runs * max(csr.nnz, *csr.shape) >= 2**31
            shift = np.arange(runs, dtype=np.int64 if wide else np.int32)[:, None]
            indices = csr.indices.astype(shift.dtype, copy=False) + shift * csr.shape[1]
            offsets = np.append(csr.indptr[:-1] + shift * csr.nnz, runs * csr.nnz)
            self._stacks[runs] = (
                torch.from_numpy(indices.ravel()).to(self.device),
                torch.from_numpy(offsets.astype(shift.dtype)).to(self.device),
                torch.from_numpy(csr.data).to(self.device).expand(runs, -1).reshape(-1),
            )
        return self._stacks[runs]

    @cached_property
    def transposed(self) -> "SparseMatrix":
        """The transpose, [N, M]."""
        return SparseMatrix(self.csr.T.tocsr(), self.device)

    @cached_property
    def transposed_order(self) -> Tensor:
        """For each entry of the transpose, its place in this matrix."""
        return torch.from_numpy(numbered(self.csr).T.tocsr().data).to(self.device)

    @cached_property
    def coordinates(self) -> Tensor:
        """[2, nnz]: each entry's row and column."""
        return torch.from_numpy(np.stack(self.csr.tocoo().coords)).to(self.device, torch.int64)

    def scaled(self, factors: Tensor) -> "ScaledSparseMatrix":
        """A matrix for each run, with its entries times `factors` [R, nnz]."""
        return ScaledSparseMatrix(self, factors)


class ScaledSparseMatrix:
    """A `Matrix` for each run: the entries of `matrix` times `factors` [R, nnz]."""

    def __init__(self, matrix: SparseMatrix, factors: Tensor) -> None:
        self.matrix, self.factors = matrix, factors

    def times(self, x: Tensor) -> Tensor:
        """This times x [R, N, D] -> [R, M, D]."""
        return self.matrix.times(x, self.factors)

    @property
    def transposed(self) -> "ScaledSparseMatrix":
        """The transposes, [N, M]."""
        order = self.matrix.transposed_order.expand(len(self.factors), -1)
        return ScaledSparseMatrix(self.matrix.transposed, self.factors.gather(1, order))


def numbered(csr: sp.csr_array) -> sp.csr_array:
    """The same pattern, with each entry's place as its value."""
    return sp.csr_array((np.arange(csr.nnz), csr.indices, csr.indptr), shape=csr.shape)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrices: Sequence[Matrix], known: Tensor | None) -> Tensor:
        ctx.matrices = matrices
        if known is not None:
            return known.detach()
        for matrix in reversed(matrices):
            x = matrix.times(x)
        return x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        for matrix in ctx.matrices:
            gradient = matrix.transposed.times(gradient)
        return gradient, None, None


def product(matrices: Sequence[Matrix], x: Tensor, known: Tensor | None = None) -> Tensor:
    """M1 ... Mk times x [R, N, D], from the right, with a gradient for `x`.

    With the result `known`, only that gradient is left to pay.
    """
    return _Product.apply(x, matrices, known) if matrices else x


def run_product(a: Tensor, b: Tensor, onto: Tensor | None = None) -> Tensor:
    """a [R, M, K] times b [R, K, N], plus `onto` [R, M, N], which may be overwritten.

    It has no gradient of its own. Where the runs' arrays would not all be aligned as those of a
    single run are, or are vectors, for which BLAS has other code, they are multiplied one by one.
    """
    steps = (a.stride(0), b.stride(0), a.shape[1] * b.shape[2])
    is_uneven = any(step % ALIGNED_FLOATS for step in steps) or 1 in (a.shape[1], b.shape[2])
    if len(a) == 1 or not a.is_cpu or not is_uneven:
        return torch.bmm(a, b) if onto is None else onto.baddbmm_(a, b)
    return torch.cat(
        [
            run_product(_alone(a, run), _alone(b, run), None if onto is None else _alone(onto, run))
            for run in range(len(a))
        ]
    )


def _alone(x: Tensor, run: int) -> Tensor:
    own = x[run : run + 1]
    return own.clone() if own.storage_offset() % ALIGNED_FLOATS else own


def run_by_run(elementwise: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`elementwise(x)` for x [R, ...], rounded as for each run alone. It may work in place.

    On a CPU the values past the last whole vector round differently, so ragged runs go alone.
    """
    if x.is_cpu and len(x) > 1 and x[0].numel() % (2 * VECTOR_FLOATS):  # torch takes two at a time
        return torch.cat([elementwise(run.clone()) for run in x.split(1)])
    return elementwise(x)


class _SumOfProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *factors: Tensor) -> Any:
        ctx.save_for_backward(*factors)
        total = None
        for x, weight in zip(factors[::2], factors[1::2], strict=True):
            total = run_product(x, weight, total)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        factors, gradients = ctx.saved_tensors, []
        for place in range(0, len(factors), 2):
            x, weight = factors[place : place + 2]
            d_x = run_product(gradient, weight.mT) if ctx.needs_input_grad[place] else None
            gradients += [d_x, run_product(x.mT, gradient)]
        return tuple(gradients)


def sum_of_products(*pairs: tuple[Tensor, Tensor]) -> Tensor:
    """The sum of x [R, N, D] times weight [R, D, C] over `pairs`, with no pass for the adding."""
    return _SumOfProducts.apply(*(factor for pair in pairs for factor in pair))


class _NarrowProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        transposed = weight.mT.contiguous()
        ctx.save_for_backward(x, transposed)
        return run_product(transposed, x.mT).mT

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, transposed = ctx.saved_tensors
        return run_product(gradient, transposed), run_product(gradient.mT, x).mT


def narrow_product(x: Tensor, weight: Tensor) -> Tensor:
    """x [R, N, D] times weight [R, D, C]. For a few classes, BLAS is far faster transposed."""
    if weight.shape[2] < NARROW_BELOW:
        return _NarrowProduct.apply(x, weight)
    return sum_of_products((x, weight))
