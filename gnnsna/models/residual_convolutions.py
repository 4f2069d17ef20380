"""The three convolutions of the residual models, each with its linear skip and without a bias.

A layer computes aggregate(x) @ weight + x[targets] @ own weight. Aggregating first costs the same
as projecting first between hidden layers, and less where there are fewer targets than sources.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from torch import Tensor, nn

from gnnsna.graph import Graph
from gnnsna.models.base import Init
from gnnsna.models.inputs import Inputs
from gnnsna.sparse.matrix import Matrix, SparseMatrix, narrow_product, product, sum_of_products
from gnnsna.sparse.receptive import Block, places
from gnnsna.sparse.single_head import attend_with_one_head


@dataclass(frozen=True, eq=False)
class PreparedBlock:
    """A `Block` on the device of `inputs`. Each part is made when a layer first needs it."""

    block: Block
    inputs: Inputs

    @cached_property
    def matrix(self) -> SparseMatrix:
        """The adjacency, [targets, sources]."""
        return SparseMatrix(self.block.adjacency, self.inputs.device)

    @cached_property
    def target_ids(self) -> Tensor:
        """The targets' node ids, which name their rows for dropout."""
        return self.inputs.ids(self.block.targets)

    @cached_property
    def _target_rows(self) -> Tensor | None:
        targets, sources = self.block.targets, self.block.sources
        if np.array_equal(targets, sources):
            return None
        return self.inputs.ids(places(sources, self.inputs.graph.num_nodes)[targets])

    def on_targets(self, x: Tensor) -> Tensor:
        """The targets' rows of x [R, sources, D]."""
        return x if self._target_rows is None else x.index_select(1, self._target_rows)

    @cached_property
    def source_features(self) -> list[Matrix]:
        """The sources' features, for `product`."""
        return self.inputs.propagated([], self.block.sources)

    @cached_property
    def target_features(self) -> list[Matrix]:
        """The targets' features, for `product`."""
        if self._target_rows is None:
            return self.source_features
        return self.inputs.propagated([], self.block.targets)

    @cached_property
    def aggregated_features(self) -> list[Matrix]:
        """The adjacency times the features, for `product`. Dense ones are multiplied only once."""
        return self.inputs.propagated([self.block.adjacency], self.block.sources)


class Convolution(nn.Module):
    """A layer from `inputs` to `outputs` columns, plus with `skip` a linear map of its input.

    `name` seeds its weights.
    """

    uses_edge_weights = False
    floats_per_arc = 0  # that one layer keeps for its gradient
    gpu_floats_per_arc = 0  # further ones on a GPU

    def __init__(self, init: Init, name: str, inputs: int, outputs: int, skip: bool) -> None:
        super().__init__()
        self.weight = self.new_weight(init, name, inputs, outputs)
        self.skip = init.uniform(f"{name} skip", inputs**-0.5, inputs, outputs) if skip else None

    def new_weight(self, init: Init, name: str, inputs: int, outputs: int) -> nn.Parameter:
        """[R, inputs, outputs], drawn as PyG's layer draws it."""
        return init.glorot(name, inputs, outputs)

    def adjacency(self, inputs: Inputs) -> sp.csr_array:
        """The matrix [target, source] that this kind of layer cuts its blocks from."""
        raise NotImplementedError

    def own_weight(self) -> Tensor | None:
        """All that multiplies a node's own row, [R, inputs, outputs]."""
        return self.skip

    def aggregate(self, block: PreparedBlock, x: Tensor) -> Tensor:
        """x [R, sources, inputs] -> [R, targets, inputs]."""
        return product([block.matrix], x)

    def convolve_features(self, block: PreparedBlock) -> Tensor:
        """The neighbours' part of a first layer, [R, targets, outputs]."""
        return product(block.aggregated_features, self.weight)

    def forward(self, block: PreparedBlock, x: Tensor | None) -> Tensor:
        """x [R, sources, inputs], or None for the features -> [R, targets, outputs]."""
        own_weight = self.own_weight()
        if x is None:
            z = self.convolve_features(block)
            return z if own_weight is None else z + product(block.target_features, own_weight)
        own = [] if own_weight is None else [(block.on_targets(x), own_weight)]
        return sum_of_products((self.aggregate(block, x), self.weight), *own)


class GCNLayer(Convolution):
    """PyG's GCNConv."""

    uses_edge_weights = True

    def adjacency(self, inputs: Inputs) -> sp.csr_array:
        """With self-loops, scaled by both ends' degrees."""
        return inputs.gcn_adjacency


def _incoming(graph: Graph) -> sp.csr_array:
    return Graph(graph.num_nodes, graph.arcs[::-1]).adjacency()


class SAGELayer(Convolution):
    """PyG's SAGEConv: the neighbours' mean, and a `root` weight on the node itself."""

    def __init__(self, init: Init, name: str, inputs: int, outputs: int, skip: bool) -> None:
        super().__init__(init, name, inputs, outputs, skip)
        self.root = self.new_weight(init, f"{name} root", inputs, outputs)

    def new_weight(self, init: Init, name: str, inputs: int, outputs: int) -> nn.Parameter:
        """As nn.Linear's."""
        return init.uniform(name, inputs**-0.5, inputs, outputs)

    def adjacency(self, inputs: Inputs) -> sp.csr_array:
        """Rows that sum to 1, or are empty."""
        mean = _incoming(inputs.graph)
        mean.data /= np.repeat(mean.sum(1), np.diff(mean.indptr))
        return mean

    def own_weight(self) -> Tensor:
        """The root and the skip act on the same rows, so one product serves both."""
        return self.root if self.skip is None else self.root + self.skip


class SingleHeadGATLayer(Convolution):
    """PyG's GATConv with one head. It adds self-loops only where no skip carries the node's row."""

    floats_per_arc, gpu_floats_per_arc = 1, 8

    def __init__(self, init: Init, name: str, inputs: int, outputs: int, skip: bool) -> None:
        super().__init__(init, name, inputs, outputs, skip)
        # The source's and the target's vector, side by side.
        self.att = init.uniform(f"{name} att", math.sqrt(6 / (1 + outputs)), outputs, 2)

    def adjacency(self, inputs: Inputs) -> sp.csr_array:
        """A 1 for each arc."""
        arcs = inputs.with_self_loops.copy() if self.skip is None else _incoming(inputs.graph)
        arcs.data[:] = 1
        return arcs

    def aggregate(self, block: PreparedBlock, x: Tensor) -> Tensor:
        """The scores (x W) att are x (W att), so attention can come before the weight."""
        return _attend(block, narrow_product(x, sum_of_products((self.weight, self.att))), x)

    def convolve_features(self, block: PreparedBlock) -> Tensor:
        """Features may be wide and sparse, so here the weight comes first."""
        projected = product(block.source_features, self.weight)
        return _attend(block, narrow_product(projected, self.att), projected)


def _attend(block: PreparedBlock, scores: Tensor, x: Tensor) -> Tensor:
    of_sources, of_targets = scores.unbind(2)
    return attend_with_one_head(block.matrix, of_sources, block.on_targets(of_targets), x)


CONVOLUTIONS: dict[str, type[Convolution]] = {
    "gcn": GCNLayer,
    "sage": SAGELayer,
    "gat": SingleHeadGATLayer,
}
