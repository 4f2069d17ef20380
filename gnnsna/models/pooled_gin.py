"""PyG's plain GIN on batches of graphs: its own weights and results, in fewer operations.

The first layer's sums over neighbours are taken once for all graphs, and the last linear layer
comes after a sum or a mean, where it has a row for each graph and not for each node.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gnnsna.graph import Graph
from gnnsna.models.activation import activate
from gnnsna.models.base import Model, Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs
from gnnsna.models.many_graphs import ManyGraphs
from gnnsna.models.own import OwnModel
from gnnsna.models.pooled import Chunk, Pooled, pool
from gnnsna.sparse.diagonal import DiagonalBlocks
from gnnsna.sparse.matrix import Matrix, SparseMatrix, product
from gnnsna.support.transfer import send


def is_plain_gin(model: Model) -> bool:
    """Whether it is conf/model/gin.yaml but for its sizes and its dropout."""
    pyg: Any = sys.modules.get("torch_geometric.nn")
    if not (isinstance(model, OwnModel) and pyg and type(model.module) is pyg.GIN):
        return False
    gin = model.module
    return (
        (model.embedding, type(gin.act), gin.norm, gin.jk_mode) == ("act", nn.ReLU, None, None)
        and gin.dropout.p < 1
        and all(
            (conv.aggr, conv.flow, conv.initial_eps) == ("add", "source_to_target", 0)
            and not conv.eps.requires_grad
            for conv in gin.convs
        )
    )


def _sums(inputs: Inputs) -> sp.csr_array:
    """A[target, source] + I. GIN takes no edge weights."""
    graph = inputs.graph
    loops = np.tile(np.arange(graph.num_nodes), (2, 1))
    return Graph(graph.num_nodes, np.hstack([graph.arcs[::-1], loops])).adjacency()


class PooledGIN(Pooled):
    """`Pooled` for a model that `is_plain_gin`. Dropout is drawn as the built-in models draw it."""

    @property
    def _gin(self) -> Any:
        return self.model.module

    def _prepare_nodes(self, inputs: ManyGraphs, graphs: np.ndarray, graph_of: Tensor) -> Any:
        whole = inputs.derived("sums", lambda: _sums(inputs.within_graphs))
        summed = inputs.derived("summed features", lambda: whole @ inputs.features)
        nodes = inputs.nodes_of(graphs)
        first = send(summed.take(nodes, axis=0), inputs.device)
        sums: Matrix
        if first.is_cpu:
            transposed = inputs.derived("transposed sums", lambda: whole.T.tocsr())
            sums = DiagonalBlocks(whole, transposed, nodes)
        else:
            sums = SparseMatrix(inputs.block(whole, graphs), inputs.device)
        return sums, first, inputs.ids(nodes)

    def _hidden(self, chunk: Chunk, rng: DropoutRng | None) -> Iterator[Tensor]:
        """[1, n, width] for each layer: its output, or for the last what its ReLU gives."""
        (sums, x, ids), gin = chunk.prepared, self._gin
        for k, conv in enumerate(gin.convs):
            first, second = conv.nn.lins
            summed = product([sums], x)[0] if k else x
            x = F.linear(summed, first.weight, first.bias).relu_()[None]
            if k + 1 < len(gin.convs):
                mask = rng.mask(f"layer {k}", ids, gin.dropout.p) if rng and gin.dropout.p else None
                x = activate(F.linear(x, second.weight), None, None, second.bias[None, None], mask)
            yield x

    def _run(self, chunk: Chunk, rng: DropoutRng | None) -> Output:
        *layers, hidden = self._hidden(chunk, rng)
        last = self._gin.convs[-1].nn.lins[1]
        if self.readout == "max":
            pooled = pool(F.linear(hidden, last.weight, last.bias), chunk, "max")
        else:
            pooled = F.linear(pool(hidden, chunk, self.readout), last.weight)
            times = chunk.starts.diff()[:, None] if self.readout == "sum" else 1
            pooled = pooled + times * last.bias
        return Output(self.head(pooled, rng), layers[-1] if layers else hidden)

    @torch.no_grad()
    def _layers(self, chunk: Chunk) -> list[Tensor]:
        *layers, hidden = self._hidden(chunk, None)
        return layers or [hidden]
