"""GCN, SGC and the MLP control: two linear layers, each with its own fixed propagation."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from gnnsna.models.base import Init, Model, Output, check_rates, check_sizes
from gnnsna.models.dropout import DropoutRng, dropout
from gnnsna.models.inputs import FeatureRows, Inputs
from gnnsna.sparse.matrix import Matrix, narrow_product, product
from gnnsna.sparse.receptive import receptive_field


@dataclass(frozen=True)
class PreparedLayers:
    """Each layer's propagation, over the receptive field of `num_nodes` nodes."""

    num_nodes: int
    hidden_ids: Tensor
    first: list[Matrix]  # ends with the features, unless they are under dropout
    features: FeatureRows | None
    second: list[Matrix]


class SGC(Model):
    """Two of PyG's SGConv with K = `hops`, and a ReLU between them."""

    def __init__(
        self,
        init: Init,
        hidden: int = 32,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        hops: int = 1,
    ) -> None:
        super().__init__()
        check_sizes(hidden=hidden, hops=hops)
        check_rates(dropout=dropout, input_dropout=input_dropout)
        self.dropout, self.input_dropout, self.hops = dropout, input_dropout, hops
        self.floats_per_node = 4 * (hidden + init.num_outputs)
        self.weight, self.bias = self.layer(init, "hidden", init.num_features, hidden)
        self.output_weight, self.output_bias = self.layer(init, "output", hidden, init.num_outputs)

    def layer(self, init: Init, name: str, inputs: int, outputs: int) -> tuple[Tensor, Tensor]:
        """A layer's starting weight [R, inputs, outputs] and bias [R, 1, outputs]."""
        return init.linear(name, inputs, outputs)

    def parameter_groups(self) -> dict[str, list[Tensor]]:
        return {"output": [self.output_weight, self.output_bias]}

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedLayers:
        second, hidden_nodes = receptive_field(inputs.gcn_adjacency, nodes, self.hops)
        blocks, sources = receptive_field(inputs.gcn_adjacency, hidden_nodes, self.hops)
        features = FeatureRows(inputs, sources) if self.input_dropout else None
        first = inputs.sparse(blocks) if features else inputs.propagated(blocks, sources)
        return PreparedLayers(
            len(nodes), inputs.ids(hidden_nodes), first, features, inputs.sparse(second)
        )

    def forward(
        self, graph: PreparedLayers, rng: DropoutRng | None = None, earlier: Output | None = None
    ) -> Output:
        features = [graph.features.dropped(rng, self.input_dropout)] if graph.features else []
        hidden = (product(graph.first + features, self.weight) + self.bias).relu_()
        kept = dropout(hidden, rng, "hidden", graph.hidden_ids, self.dropout)
        logits = product(graph.second, narrow_product(kept, self.output_weight)) + self.output_bias
        return Output(logits, hidden[:, : graph.num_nodes])


class GCN(SGC):
    """Two of PyG's GCNConv. With one hop, only the starting weights set it apart from SGC."""

    def layer(self, init: Init, name: str, inputs: int, outputs: int) -> tuple[Tensor, Tensor]:
        return init.glorot(name, inputs, outputs), init.constant(0.0, 1, outputs)


class MLP(SGC):
    """The control that never sees an edge."""

    def __init__(
        self, init: Init, hidden: int = 32, dropout: float = 0.0, input_dropout: float = 0.0
    ) -> None:
        super().__init__(init, hidden, dropout, input_dropout)
        self.hops = 0
