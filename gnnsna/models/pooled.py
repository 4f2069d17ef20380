"""From a model of nodes to a model of graphs.

    logits of a graph = linear(relu(norm(readout(the outputs of its nodes))))

Here `Output.logits` is [R, graphs, outputs], and `Output.embeddings` keeps a row for each node.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gnnsna.models.base import Init, Model, Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs
from gnnsna.models.many_graphs import ManyGraphs
from gnnsna.models.norms import NORMS
from gnnsna.models.own import OwnModel
from gnnsna.models.residual import PreparedResidual, ResidualGNN
from gnnsna.models.wrapper import Wrapper

READOUTS = ("sum", "mean", "max")
CHUNK_NODES = 4096  # of a pass without dropout; its activations then stay in the cache


@dataclass(frozen=True)
class Chunk:
    """B graphs of n nodes in all, on the device."""

    prepared: Any  # for the model of nodes
    graph_of: Tensor  # [n], from 0: PyG's `batch`
    starts: Tensor  # [B + 1]


@dataclass(frozen=True, eq=False)
class PreparedGraphs:
    """Some of the graphs of `inputs`, in two forms. Each is made when a pass first asks."""

    inputs: ManyGraphs
    graphs: np.ndarray
    make_chunk: Callable[[ManyGraphs, np.ndarray], Chunk]

    @cached_property
    def whole(self) -> Chunk:
        """All at once, as a training pass takes them."""
        return self.make_chunk(self.inputs, self.graphs)

    @cached_property
    def chunks(self) -> list[Chunk]:
        """A few thousand nodes at a time."""
        numbers = self.inputs.sizes[self.graphs].cumsum() // CHUNK_NODES
        parts = np.split(self.graphs, np.flatnonzero(np.diff(numbers)) + 1)
        return [self.make_chunk(self.inputs, part) for part in parts]


class GraphModel(Wrapper):
    """Runs `model` on whole graphs. This base class is for one that pools its nodes itself."""

    model_pools = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.floats_per_node = min(model.floats_per_node, 256)  # only the embeddings stay
        self.takes_batch = (
            isinstance(model, OwnModel)
            and "batch" in inspect.signature(model.module.forward).parameters
        )

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedGraphs:
        """For `nodes` that are those of whole graphs, one graph after another."""
        assert isinstance(inputs, ManyGraphs)
        return PreparedGraphs(inputs, inputs.graphs_in(nodes), self._chunk)

    def _chunk(self, inputs: ManyGraphs, graphs: np.ndarray) -> Chunk:
        sizes = inputs.sizes[graphs]
        graph_of = inputs.ids(np.repeat(np.arange(len(graphs)), sizes))
        prepared = self._prepare_nodes(inputs, graphs, graph_of)
        return Chunk(prepared, graph_of, inputs.ids(np.append(0, sizes.cumsum())))

    def _prepare_nodes(self, inputs: ManyGraphs, graphs: np.ndarray, graph_of: Tensor) -> Any:
        prepared = self.model.prepare(inputs.cut(graphs), np.arange(len(graph_of)))
        if not self.takes_batch:
            return prepared
        num_graphs = len(graphs) if self.model_pools else None
        keywords = prepared.keywords | {"batch": graph_of}
        return replace(prepared, keywords=keywords, num_graphs=num_graphs)

    def forward(
        self, graph: PreparedGraphs, rng: DropoutRng | None = None, earlier: Output | None = None
    ) -> Output:
        """The prepared graphs' logits, and their nodes' embeddings."""
        if rng:
            return self._run(graph.whole, rng)
        logits, embeddings, _ = zip(*(self._run(each, None) for each in graph.chunks), strict=True)
        return Output(torch.cat(logits, 1), torch.cat(embeddings, 1))

    def _run(self, chunk: Chunk, rng: DropoutRng | None) -> Output:
        return self.model(chunk.prepared, rng)

    def layers(self, graph: PreparedGraphs) -> list[Tensor]:
        by_chunk = [self._layers(chunk) for chunk in graph.chunks]
        return [torch.cat(layer, 1) for layer in zip(*by_chunk, strict=True)]

    def _layers(self, chunk: Chunk) -> list[Tensor]:
        return self.model.layers(chunk.prepared)


class Pooled(GraphModel):
    """Pools the `width` outputs of `model` by one of READOUTS. `init` sizes the head.

    `norm` is one of NORMS. Sums are large and far from 0, and without batch norm the head takes
    long to find what sets them apart.
    """

    model_pools = False

    def __init__(self, model: Model, init: Init, readout: str, width: int, norm: str) -> None:
        super().__init__(model)
        self.readout, self.norm = readout, NORMS[norm](init, width)
        self.weight, self.bias = init.linear("readout", width, init.num_outputs)

    def parameter_groups(self) -> dict[str, list[Tensor]]:
        return self.model.parameter_groups() | {"output": [self.weight, self.bias]}

    def _run(self, chunk: Chunk, rng: DropoutRng | None) -> Output:
        output = self.model(chunk.prepared, rng)
        return Output(self.head(pool(output.logits, chunk, self.readout), rng), output.embeddings)

    def head(self, pooled: Tensor, rng: DropoutRng | None) -> Tensor:
        """Logits [R, B, outputs], from `pooled` [R, B, width]."""
        return torch.baddbmm(self.bias, self.norm(pooled, rng, None), self.weight)


class PooledResidual(Pooled):
    """Cuts each batch's adjacency from that of all graphs, which is normalised once."""

    model: ResidualGNN

    def _prepare_nodes(self, inputs: ManyGraphs, graphs: np.ndarray, graph_of: Tensor) -> Any:
        convs: Any = self.model.convs
        kind = (convs[0].__class__, convs[0].skip is None)
        whole = inputs.derived(kind, lambda: convs[0].adjacency(inputs.within_graphs))
        rows = np.arange(len(graph_of))
        return PreparedResidual(inputs.cut(graphs), inputs.block(whole, graphs), rows, len(convs))


def pool(x: Tensor, chunk: Chunk, readout: str) -> Tensor:
    """Each graph's sum, mean or max [R, B, D] of its nodes' rows of x [R, n, D]."""
    runs, nodes, width = x.shape
    rows = x.transpose(0, 1).reshape(nodes, runs * width)
    pooled = _bags(rows, chunk, "max") if readout == "max" else _Sums.apply(rows, chunk)
    if readout == "mean":
        pooled = pooled / chunk.starts.diff()[:, None]
    return pooled.view(-1, runs, width).transpose(0, 1).contiguous()


def _bags(rows: Tensor, chunk: Chunk, mode: str) -> Tensor:
    """Unlike a scatter, `embedding_bag` adds in a fixed order on a GPU."""
    every_row = torch.arange(len(rows), device=rows.device)
    return F.embedding_bag(every_row, rows, chunk.starts, mode=mode, include_last_offset=True)


class _Sums(torch.autograd.Function):
    """`embedding_bag`'s own gradient sorts the rows, which are already in order."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, chunk: Chunk) -> Tensor:
        ctx.graph_of = chunk.graph_of
        return _bags(rows.detach().contiguous(), chunk, "sum")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient.index_select(0, ctx.graph_of), None
