"""GAT and GATv2: `heads` heads of width `hidden`, an ELU, then one head."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gnnsna.models.base import Init, Model, Output, check_rates, check_sizes
from gnnsna.models.dropout import DropoutRng, dropout
from gnnsna.models.inputs import FeatureRows, Inputs
from gnnsna.sparse.attention import EdgeBlock, attend
from gnnsna.sparse.matrix import narrow_product, numbered, product, run_by_run
from gnnsna.sparse.receptive import receptive_field

# A layer's input times a weight: on its block's sources, or on its targets.
Project = Callable[[Tensor], Tensor]


class GATLayer(nn.Module):
    """PyG's GATConv."""

    def __init__(self, init: Init, name: str, inputs: int, heads: int, width: int) -> None:
        super().__init__()
        self.weight = init.glorot(name, inputs, heads * width)
        # Source and target vectors, side by side.
        self.att = init.uniform(f"{name} att", math.sqrt(6 / (heads + width)), heads, width, 2)
        self.bias = init.constant(0.0, 1, heads * width)

    def forward(
        self, block: EdgeBlock, sources: Project, targets: Project, keep: Tensor | None
    ) -> Tensor:
        """The outputs [R, targets, heads * width] of the `block`'s targets.

        `sources` and `targets` multiply those nodes' inputs by a weight. `keep` is the dropout of
        the attention, or None.
        """
        runs, heads, width, _ = self.att.shape
        values = sources(self.weight)
        # One product with a block-diagonal matrix beats a product for each head.
        diagonal = (
            self.att[:, :, :, None] * torch.eye(heads, device=values.device)[:, None, :, None]
        )
        scores = narrow_product(values, diagonal.view(runs, heads * width, -1)).unflatten(
            2, (heads, 2)
        )
        left, right = scores[..., :1], scores[:, : block.num_targets, :, 1:]
        ones = values.new_ones(runs, heads, 1)
        out = attend(block, left, right, ones, values.unflatten(2, (heads, width)), keep)
        return out.flatten(2) + self.bias


class GATv2Layer(nn.Module):
    """PyG's GATv2Conv."""

    def __init__(self, init: Init, name: str, inputs: int, heads: int, width: int) -> None:
        super().__init__()
        self.left_weight = init.glorot(f"{name} left", inputs, heads * width)
        self.left_bias = init.bias(f"{name} left", inputs, heads * width)
        self.right_weight = init.glorot(f"{name} right", inputs, heads * width)
        self.right_bias = init.bias(f"{name} right", inputs, heads * width)
        self.att = init.glorot(f"{name} att", heads, width)
        self.bias = init.constant(0.0, 1, heads * width)

    def forward(
        self, block: EdgeBlock, sources: Project, targets: Project, keep: Tensor | None
    ) -> Tensor:
        """With the arguments and shapes of `GATLayer.forward`."""
        left = (sources(self.left_weight) + self.left_bias).unflatten(2, self.att.shape[1:])
        right = (targets(self.right_weight) + self.right_bias).unflatten(2, self.att.shape[1:])
        return attend(block, left, right, self.att, left, keep).flatten(2) + self.bias


@dataclass(frozen=True)
class PreparedAttention:
    """Each layer's edges, and the features of the first layer's sources and targets."""

    source_features: FeatureRows
    hidden_features: FeatureRows
    hidden_ids: Tensor
    first: EdgeBlock
    second: EdgeBlock


class GAT(Model):
    """Dropout falls on each layer's input and on the attention weights."""

    signed_embeddings = True
    layer: type[nn.Module] = GATLayer
    messages_per_arc = 4  # that attention's torch form holds at once

    def __init__(self, init: Init, hidden: int = 32, heads: int = 8, dropout: float = 0.6) -> None:
        super().__init__()
        check_sizes(hidden=hidden, heads=heads)
        check_rates(dropout=dropout)
        self.heads, self.dropout = heads, dropout
        self.floats_per_node = 8 * heads * hidden
        self.floats_per_arc = 3 * heads
        self.gpu_floats_per_arc = self.messages_per_arc * heads * hidden
        self.first = self.layer(init, "hidden", init.num_features, heads, hidden)
        self.output = self.layer(init, "output", heads * hidden, 1, init.num_outputs)

    def parameter_groups(self) -> dict[str, list[Tensor]]:
        return {"output": list(self.output.parameters())}

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedAttention:
        edges = numbered(inputs.with_self_loops)
        (second,), hidden_nodes = receptive_field(edges, nodes, 1)
        (first,), sources = receptive_field(edges, hidden_nodes, 1)
        return PreparedAttention(
            FeatureRows(inputs, sources),
            FeatureRows(inputs, hidden_nodes),
            inputs.ids(hidden_nodes),
            EdgeBlock(first, inputs.device),
            EdgeBlock(second, inputs.device),
        )

    def forward(
        self, graph: PreparedAttention, rng: DropoutRng | None = None, earlier: Output | None = None
    ) -> Output:
        rate, count = self.dropout, graph.second.num_targets

        def keep(purpose: str, block: EdgeBlock, heads: int) -> Tensor | None:
            return rng.dropout(purpose, block.ids, heads, rate) if rng and rate else None

        hidden = self.first(
            graph.first,
            lambda weight: product([graph.source_features.dropped(rng, rate)], weight),
            lambda weight: product([graph.hidden_features.dropped(rng, rate)], weight),
            keep("first attention", graph.first, self.heads),
        )
        hidden = run_by_run(F.elu_, hidden)
        kept = dropout(hidden, rng, "hidden", graph.hidden_ids, rate)
        logits = self.output(
            graph.second,
            lambda weight: narrow_product(kept, weight),
            lambda weight: narrow_product(kept[:, :count], weight),
            keep("second attention", graph.second, 1),
        )
        return Output(logits, hidden[:, :count])


class GATv2(GAT):
    """The same, with attention that is scored after the non-linearity (Brody et al., 2022)."""

    layer = GATv2Layer
    messages_per_arc = 8
