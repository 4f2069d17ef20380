"""What a model is given: a graph's normalised adjacencies and the rows of its features."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gnnsna.graph import Graph
from gnnsna.models.dropout import DropoutRng
from gnnsna.sparse.matrix import DenseMatrix, Matrix, SparseMatrix, product

Features: TypeAlias = np.ndarray | sp.csr_array
DENSE_ABOVE = 0.4  # the share of non-zeros at which a dense product overtakes a sparse one


def row_normalized(features: Features) -> Features:
    """Features [N, F] with each row divided by its sum."""
    sums = np.asarray(abs(features).sum(1))
    return sp.diags_array(1 / np.where(sums > 0, sums, 1)) @ features


def in_faster_form(features: Features) -> Features:
    """Features [N, F] in float32: dense or CSR, whichever multiplies faster."""
    nonzero = np.count_nonzero(features) if isinstance(features, np.ndarray) else features.nnz
    if nonzero > DENSE_ABOVE * features.shape[0] * features.shape[1]:
        return dense(features).astype(np.float32, copy=False)
    return sp.csr_array(features, dtype=np.float32)


def dense(features: Features) -> np.ndarray:
    """Features [N, F] as an array."""
    return features if isinstance(features, np.ndarray) else features.toarray()


def symmetric_scaling(adjacency: sp.csr_array, empty_row_scale: float) -> sp.csr_array:
    """D^-1/2 A D^-1/2, with D from row sums."""
    sums = adjacency.sum(1)
    scale = np.power(sums, -0.5, where=sums > 0, out=np.full_like(sums, empty_row_scale))
    scaled = adjacency.astype(np.float32)
    scaled.data *= np.repeat(scale, np.diff(scaled.indptr)) * scale[scaled.indices]
    return scaled


@dataclass(frozen=True, eq=False)
class Inputs:
    """A graph and its features [N, F], from which a model prepares what it needs on `device`."""

    graph: Graph
    features: Features
    device: torch.device
    published: bool = False  # see `Dataset.published`

    @cached_property
    def with_self_loops(self) -> sp.csr_array:
        """A[target, source], with a loop of weight 1 on each node that has none."""
        graph = self.graph
        source, target = graph.arcs
        bare = np.ones(graph.num_nodes, bool)
        bare[source[source == target]] = False
        arcs = np.hstack([graph.arcs[::-1], [np.flatnonzero(bare)] * 2])
        weights = np.concatenate([graph.weights_or_ones, np.ones(bare.sum())])
        return Graph(graph.num_nodes, arcs, weights).adjacency()

    @cached_property
    def gcn_adjacency(self) -> sp.csr_array:
        """D^-1/2 (A + I) D^-1/2, with rows as targets."""
        return symmetric_scaling(self.with_self_loops, empty_row_scale=0)

    def sparse(self, blocks: list[sp.csr_array]) -> list[Matrix]:
        """Constant matrices on the device."""
        return [SparseMatrix(block, self.device) for block in blocks]

    def ids(self, nodes: np.ndarray) -> Tensor:
        """Node ids, of any shape, on the device."""
        return torch.from_numpy(nodes).to(self.device, torch.int64)

    def propagated(self, blocks: list[sp.csr_array], sources: np.ndarray) -> list[Matrix]:
        """Factors of B1 ... Bk X[sources]. Dense features are propagated once and for all."""
        rows = self.features[sources]
        if not isinstance(rows, np.ndarray):
            return self.sparse([*blocks, rows])
        values = torch.from_numpy(rows).to(self.device)
        return [DenseMatrix(product(self.sparse(blocks), values[None])[0])]


class FeatureRows:
    """Some nodes' features under dropout, which on sparse features visits only the non-zeros."""

    def __init__(self, inputs: Inputs, nodes: np.ndarray) -> None:
        rows = inputs.features[nodes]
        self.matrix: DenseMatrix | SparseMatrix
        if isinstance(rows, np.ndarray):
            self.matrix = DenseMatrix(torch.from_numpy(rows).to(inputs.device))
            self.ids, self.width = inputs.ids(nodes), rows.shape[1]
        else:
            self.matrix = SparseMatrix(rows, inputs.device)
            shift = inputs.features.indptr[nodes] - rows.indptr[:-1]  # type: ignore[union-attr]
            entries = np.arange(rows.nnz) + np.repeat(shift, np.diff(rows.indptr))
            self.ids, self.width = inputs.ids(entries), 1

    def dropped(self, rng: DropoutRng | None, rate: float) -> Matrix:
        """The rows as a matrix for each run, or unchanged without `rng`."""
        if rng is None or not rate:
            return self.matrix
        factors = rng.dropout("features", self.ids, self.width, rate)
        sparse = isinstance(self.matrix, SparseMatrix)
        return self.matrix.scaled(factors[..., 0] if sparse else factors)
