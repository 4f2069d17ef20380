"""FSGNN (Maurya, Liu and Murata, 2021): a learned selection among hops of the features."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from gnnsna.errors import require
from gnnsna.models.base import Init, Model, Output, check_rates, check_sizes
from gnnsna.models.dropout import DropoutRng, dropout
from gnnsna.models.inputs import Inputs, symmetric_scaling
from gnnsna.sparse.branches import join_branches
from gnnsna.sparse.matrix import Matrix, narrow_product, product
from gnnsna.sparse.receptive import receptive_field


@dataclass(frozen=True)
class PreparedBranches:
    """For each branch, the factors of its propagated features, in the rows of the nodes `ids`."""

    ids: Tensor
    branches: list[list[Matrix]]


class FSGNN(Model):
    """Branches X, A^k X and (A + I)^k X, computed as A^k (X W) to keep X sparse."""

    # Dropout comes after the embedding, so one pass serves evaluation and the next step.
    reuses_evaluation = True

    def __init__(
        self,
        init: Init,
        hidden: int = 64,
        hops: int = 3,
        dropout: float = 0.25,
        normalize: bool = True,
    ) -> None:
        super().__init__()
        check_sizes(hidden=hidden, hops=hops)
        check_rates(dropout=dropout)
        require(isinstance(normalize, bool), f"model.normalize={normalize}: use true or false.")
        self.hops, self.dropout, self.normalize = hops, dropout, normalize
        branches = 2 * hops + 1
        self.floats_per_node = 6 * branches * hidden
        layers = [init.linear(f"branch {k}", init.num_features, hidden) for k in range(branches)]
        self.weights = nn.ParameterList(weight for weight, _ in layers)
        # Not torch.cat: on the meta device, where sizes are estimated, it imports torch._dynamo.
        biases = torch.empty(len(init.seeds), branches, hidden, device=self.weights[0].device)
        for k, (_, bias) in enumerate(layers):
            biases[:, k : k + 1] = bias.data
        self.biases = nn.Parameter(biases)
        self.selection = init.constant(1.0, branches)
        self.output_weight, self.output_bias = init.linear(
            "output", branches * hidden, init.num_outputs
        )

    def parameter_groups(self) -> dict[str, list[Tensor]]:
        return {"output": [self.output_weight, self.output_bias], "selection": [self.selection]}

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedBranches:
        arcs = inputs.graph.adjacency()
        if not inputs.published:  # pass messages from source to target, as the other models do
            arcs = arcs.T.tocsr()
        branches = [inputs.propagated([], nodes)]
        for adjacency in (arcs, arcs + sp.eye_array(arcs.shape[0], dtype=np.float32)):
            scaled = symmetric_scaling(adjacency, empty_row_scale=1)
            blocks: list[sp.csr_array] = []
            sources = nodes
            for _ in range(self.hops):
                block, sources = receptive_field(scaled, sources, 1, keep_targets=False)
                blocks += block
                branches.append(inputs.propagated(blocks, sources))
        return PreparedBranches(inputs.ids(nodes), branches)

    def forward(
        self, graph: PreparedBranches, rng: DropoutRng | None = None, earlier: Output | None = None
    ) -> Output:
        count = len(graph.ids)
        projections = [
            product(matrices, weight, earlier.projections[k][:, :count] if earlier else None)
            for k, (matrices, weight) in enumerate(zip(graph.branches, self.weights, strict=True))
        ]
        shares = self.selection.softmax(1)
        embeddings = join_branches(projections, self.biases, shares, self.normalize)
        kept = dropout(embeddings, rng, "hidden", graph.ids, self.dropout)
        logits = narrow_product(kept, self.output_weight) + self.output_bias
        return Output(logits, embeddings, projections)
