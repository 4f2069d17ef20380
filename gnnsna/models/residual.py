"""Deep GCN, GraphSAGE and GAT, after "Classic GNNs are Strong Baselines" (Luo et al., 2024).

x <- dropout(relu(norm(convolution(x) + linear(x))))   for each layer, then a linear head
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import scipy.sparse as sp
from torch import Tensor, nn

from gnnsna.errors import require, require_choice
from gnnsna.graph import Graph
from gnnsna.models.base import Init, Model, Output, check_rates, check_sizes
from gnnsna.models.dropout import DropoutRng, dropout
from gnnsna.models.inputs import Inputs, dense
from gnnsna.models.norms import NORMS, BatchNorm
from gnnsna.models.notes import ignored_weights
from gnnsna.models.residual_convolutions import CONVOLUTIONS, Convolution, PreparedBlock
from gnnsna.sparse.matrix import narrow_product
from gnnsna.sparse.receptive import Block, layer_blocks, whole_block

MAX_LAYERS = 1024


def prepare_blocks(inputs: Inputs, blocks: Sequence[Block]) -> list[PreparedBlock]:
    """`blocks` on the device. Layers that share a block share what is made of it."""
    prepared = {block: PreparedBlock(block, inputs) for block in blocks}
    return [prepared[block] for block in blocks]


@dataclass(frozen=True, eq=False)
class PreparedResidual:
    """The blocks for the outputs of `nodes`, in two forms. Each is made when a pass first asks."""

    inputs: Inputs
    adjacency: sp.csr_array
    nodes: np.ndarray
    depth: int

    @cached_property
    def ids(self) -> Tensor:
        """`nodes`, on the device."""
        return self.inputs.ids(self.nodes)

    @cached_property
    def receptive(self) -> list[PreparedBlock]:
        """Only the rows that `nodes` depend on. The last block's targets are `nodes`."""
        return prepare_blocks(self.inputs, layer_blocks(self.adjacency, self.nodes, self.depth))

    @cached_property
    def whole(self) -> list[PreparedBlock]:
        """Every node in every layer, which batch norm needs in training for its statistics."""
        return prepare_blocks(self.inputs, [whole_block(self.adjacency)] * self.depth)


class ResidualGNN(Model):
    """`layers` convolutions of width `hidden`, each followed by a norm, a ReLU and `dropout`.

    `conv` is gcn, sage or gat, and `norm` is batch, layer or none. With `skip`, a linear map of
    each layer's input is added to its convolution. The embedding is the last layer's output.
    """

    def __init__(
        self,
        init: Init,
        conv: str = "gcn",
        layers: int = 3,
        hidden: int = 64,
        dropout: float = 0.5,
        norm: str = "batch",
        skip: bool = True,
    ) -> None:
        super().__init__()
        check_sizes(layers=layers, hidden=hidden)
        check_rates(dropout=dropout)
        require(layers <= MAX_LAYERS, f"model.layers={layers}: use at most {MAX_LAYERS:,}.")
        require_choice("model.conv", conv, tuple(CONVOLUTIONS))
        require_choice("model.norm", norm, tuple(NORMS))
        require(isinstance(skip, bool), f"model.skip={skip}: use true or false.")
        self.kind, self.hidden, self.dropout = CONVOLUTIONS[conv], hidden, dropout
        self.needs_all_nodes = NORMS[norm] is BatchNorm
        widths = [init.num_features] + [hidden] * (layers - 1)
        self.convs = nn.ModuleList(
            self.kind(init, f"layer {k}", width, hidden, skip) for k, width in enumerate(widths)
        )
        self.norms = nn.ModuleList(NORMS[norm](init, hidden) for _ in widths)
        self.output_weight, self.output_bias = init.linear("output", hidden, init.num_outputs)
        # A layer keeps its aggregate, its sum and its output; layer norm keeps one more.
        # The rest is the head's, and the gradients of the layer at hand.
        kept = 4 if norm == "layer" else 3
        self.floats_per_node = (kept * layers + 5) * hidden + 4 * init.num_outputs
        self.floats_per_arc = self.kind.floats_per_arc * (layers + 4)
        self.gpu_floats_per_arc = self.kind.gpu_floats_per_arc * layers

    def parameter_groups(self) -> dict[str, list[Tensor]]:
        """The head has a decay of its own."""
        return {"output": [self.output_weight, self.output_bias]}

    def notes(self, graph: Graph) -> list[str]:
        """Says so if `graph` has weights that this convolution does not use."""
        return [] if self.kind.uses_edge_weights else ignored_weights(graph)

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedResidual:
        """All that depends only on the graph, for the outputs of `nodes`."""
        adjacency = cast(Convolution, self.convs[0]).adjacency(inputs)
        if inputs.features.shape[1] <= self.hidden:  # then they are best aggregated once, densely
            inputs = replace(inputs, features=dense(inputs.features))
        return PreparedResidual(inputs, adjacency, nodes, len(self.convs))

    def forward(
        self, graph: PreparedResidual, rng: DropoutRng | None = None, earlier: Output | None = None
    ) -> Output:
        """Outputs of the prepared nodes. With `rng` it is a training pass."""
        if rng and self.needs_all_nodes:
            embeddings = self.embed(graph.whole, rng).index_select(1, graph.ids)
        else:
            embeddings = self.embed(graph.receptive, rng)
        return self.head(embeddings, graph.ids, rng)

    def embed(self, blocks: Sequence[PreparedBlock], rng: DropoutRng | None) -> Tensor:
        """The last block's targets' embeddings [R, targets, hidden], from a block for each layer.

        The blocks may be sampled ones, cut from `convs[0].adjacency`.
        """
        for x in self._layer_outputs(blocks, rng):  # a list would keep every layer alive
            embeddings = x
        return embeddings

    def head(self, embeddings: Tensor, ids: Tensor, rng: DropoutRng | None) -> Output:
        """The outputs for `embeddings` [R, N, hidden] of the nodes `ids` [N]."""
        kept = dropout(embeddings, rng, "hidden", ids, self.dropout)
        return Output(narrow_product(kept, self.output_weight) + self.output_bias, embeddings)

    def layers(self, graph: PreparedResidual) -> list[Tensor]:
        """Each layer's output for the prepared nodes, [R, nodes, hidden], without dropout."""
        return [x.index_select(1, graph.ids) for x in self._layer_outputs(graph.whole, None)]

    def _layer_outputs(
        self, blocks: Sequence[PreparedBlock], rng: DropoutRng | None
    ) -> Iterator[Tensor]:
        """The last one is the embedding, so its dropout is left to the head."""
        x = None
        for k, (conv, norm, block) in enumerate(zip(self.convs, self.norms, blocks, strict=True)):
            mask = None
            if rng and self.dropout and k + 1 < len(blocks):
                mask = rng.mask(f"layer {k}", block.target_ids, self.dropout)
            x = norm(conv(block, x), rng, mask)
            yield x
