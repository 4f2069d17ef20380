"""Deep propagation with whole nodes dropped, after GRAND (Feng et al., 2020).

It is made for `loss=grand` and `loss=consistency`, whose passes drop different nodes and must
still agree.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from gnnsna.models.base import Init, Model, Output, check_rates, check_sizes
from gnnsna.models.dropout import DropoutRng, dropout
from gnnsna.models.inputs import FeatureRows, Inputs
from gnnsna.sparse.matrix import Matrix, SparseMatrix, narrow_product, product
from gnnsna.sparse.receptive import first_then_rest


@dataclass(frozen=True)
class MeanOfPowers:
    """The `Matrix` (I + A + ... + A^hops) / (hops + 1), where A is `matrix` [N, N]."""

    matrix: Matrix
    hops: int

    def times(self, x: Tensor) -> Tensor:
        """This times x [R, N, D]."""
        total = x
        for _ in range(self.hops):
            total = self.matrix.times(total).add_(x)
        return total.div_(self.hops + 1)

    @property
    def transposed(self) -> "MeanOfPowers":
        """The same mean of the transpose."""
        return MeanOfPowers(self.matrix.transposed, self.hops)


@dataclass(frozen=True)
class PreparedPowers:
    """A whole graph, in an order that begins with the `num_nodes` whose outputs are wanted."""

    num_nodes: int
    ids: Tensor  # of all nodes: so many hops reach most of a graph
    features: FeatureRows
    propagation: MeanOfPowers


class GRAND(Model):
    """The mean of 0 to `hops` propagations of the features, then two layers of width `hidden`.

    `node_dropout` drops whole rows of features. `input_dropout` comes before the propagation, which
    can then be done at the hidden width; `PublishedGRAND` has it after.
    """

    def __init__(
        self,
        init: Init,
        hidden: int = 32,
        hops: int = 8,
        node_dropout: float = 0.5,
        input_dropout: float = 0.0,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        check_sizes(hidden=hidden, hops=hops)
        check_rates(node_dropout=node_dropout, input_dropout=input_dropout, dropout=dropout)
        self.hops, self.dropout = hops, dropout
        self.node_dropout, self.input_dropout = node_dropout, input_dropout
        self.floats_per_node = 8 * hidden + 4 * init.num_outputs
        self.weight = init.glorot("hidden", init.num_features, hidden)
        self.bias = init.constant(0.0, 1, hidden)
        self.output_weight = init.glorot("output", hidden, init.num_outputs)
        self.output_bias = init.constant(0.0, 1, init.num_outputs)

    def parameter_groups(self) -> dict[str, list[Tensor]]:
        """The last layer has a decay of its own."""
        return {"output": [self.output_weight, self.output_bias]}

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedPowers:
        """All that depends only on the graph, for the outputs of `nodes`."""
        size = inputs.graph.num_nodes
        order = first_then_rest(nodes, np.arange(size), size)
        adjacency = SparseMatrix(inputs.gcn_adjacency[order][:, order], inputs.device)
        propagation = MeanOfPowers(adjacency, self.hops)
        return PreparedPowers(
            len(nodes), inputs.ids(order), FeatureRows(inputs, order), propagation
        )

    def forward(
        self, graph: PreparedPowers, rng: DropoutRng | None = None, earlier: Output | None = None
    ) -> Output:
        """Outputs of the prepared nodes. With `rng` it is a training pass."""
        hidden = (self.first_product(graph, rng)[:, : graph.num_nodes] + self.bias).relu_()
        return Output(self.head(hidden, graph, rng), hidden)

    def first_product(self, graph: PreparedPowers, rng: DropoutRng | None) -> Tensor:
        """The propagated features times the first weight, [R, all nodes, hidden]."""
        projected = product([graph.features.dropped(rng, self.input_dropout)], self.weight)
        if rng and self.node_dropout:
            projected = projected * rng.dropout("nodes", graph.ids, 1, self.node_dropout)
        return product([graph.propagation], projected)

    def head(self, hidden: Tensor, graph: PreparedPowers, rng: DropoutRng | None) -> Tensor:
        """The logits [R, nodes, outputs] of the prepared nodes' `hidden` [R, nodes, hidden]."""
        kept = dropout(hidden, rng, "hidden", graph.ids[: graph.num_nodes], self.dropout)
        return narrow_product(kept, self.output_weight) + self.output_bias
