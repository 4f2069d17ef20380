"""Some blocks of a block-diagonal matrix, which a CPU multiplies by where they lie.

For a batch of small graphs, cutting the blocks out and transposing them costs more than a product.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gnnsna.sparse.kernels import arrays, kernel


@dataclass(frozen=True)
class DiagonalBlocks:
    """A `Matrix`: the rows and columns `nodes` of `whole`, which must be whole blocks, in order."""

    whole: sp.csr_array
    whole_transposed: sp.csr_array
    nodes: np.ndarray

    def times(self, x: Tensor) -> Tensor:
        """This times x [R, len(nodes), D]."""
        out, whole = torch.zeros(x.shape), self.whole
        _multiply(whole.indptr, whole.indices, whole.data, self.nodes, *arrays(x.contiguous(), out))
        return out

    @property
    def transposed(self) -> "DiagonalBlocks":
        """The transpose."""
        return DiagonalBlocks(self.whole_transposed, self.whole, self.nodes)


@kernel
def _multiply(starts: Any, columns: Any, weights: Any, nodes: Any, x: Any, out: Any) -> None:
    for run in range(len(x)):
        for row, node in enumerate(nodes):
            total = out[run, row]
            for entry in range(starts[node], starts[node + 1]):
                source, weight = x[run, columns[entry] - node + row], weights[entry]
                for column in range(len(total)):
                    total[column] += weight * source[column]
