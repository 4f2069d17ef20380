"""Deep propagation with whole nodes dropped, after GRAND (Feng et al., 2020).

It is made for `loss=consistency`: two passes drop different nodes, and must still agree.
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
    """(I + A + ... + A^hops) / (hops + 1)."""

    matrix: Matrix
    hops: int

    def times(self, x: Tensor) -> Tensor:
        total = x
        for _ in range(self.hops):
            total = self.matrix.times(total).add_(x)
        return total.div_(self.hops + 1)

    @property
    def transposed(self) -> "MeanOfPowers":
        return MeanOfPowers(self.matrix.transposed, self.hops)


@dataclass(frozen=True)
class PreparedPowers:
    num_nodes: int
    ids: Tensor  # of all nodes: so many hops reach most of a graph
    features: FeatureRows
    propagation: MeanOfPowers


class GRAND(Model):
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
        return {"output": [self.output_weight, self.output_bias]}

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedPowers:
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
        projected = product([graph.features.dropped(rng, self.input_dropout)], self.weight)
        if rng and self.node_dropout:
            projected = projected * rng.dropout("nodes", graph.ids, 1, self.node_dropout)
        hidden = (product([graph.propagation], projected)[:, : graph.num_nodes] + self.bias).relu_()
        kept = dropout(hidden, rng, "hidden", graph.ids[: graph.num_nodes], self.dropout)
        return Output(narrow_product(kept, self.output_weight) + self.output_bias, hidden)
