"""From a model of nodes to a model of graphs.

    logits of a graph = linear(relu(readout(the outputs of its nodes)))

Here `Output.logits` is [R, graphs, outputs], and `Output.embeddings` keeps a row for each node.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gnnsna.errors import InputError, describe
from gnnsna.graph import Graph
from gnnsna.models.base import Init, Model, Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs
from gnnsna.models.many_graphs import ManyGraphs
from gnnsna.models.own import OwnModel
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

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.floats_per_node = min(model.floats_per_node, 256)  # only the embeddings stay
        self.takes_batch = _takes_batch(model)

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedGraphs:
        """For `nodes` that are those of whole graphs, one graph after another."""
        assert isinstance(inputs, ManyGraphs)
        return PreparedGraphs(inputs, inputs.graphs_in(nodes), self._chunk)

    def _chunk(self, inputs: ManyGraphs, graphs: np.ndarray) -> Chunk:
        part, sizes = inputs.cut(graphs), inputs.sizes[graphs]
        graph_of = part.ids(np.repeat(np.arange(len(graphs)), sizes))
        prepared = self.model.prepare(part, np.arange(part.graph.num_nodes))
        if self.takes_batch:
            keywords = prepared.keywords | {"batch": graph_of}
            prepared = replace(prepared, keywords=keywords, num_graphs=self._pooled_rows(graphs))
        return Chunk(prepared, graph_of, part.ids(np.append(0, sizes.cumsum())))

    def _pooled_rows(self, graphs: np.ndarray) -> int | None:
        return len(graphs)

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
        by_chunk = [self.model.layers(chunk.prepared) for chunk in graph.chunks]
        return [torch.cat(layer, 1) for layer in zip(*by_chunk, strict=True)]


class Pooled(GraphModel):
    """Pools the `width` outputs of `model` by one of READOUTS. `init` sizes the head."""

    def __init__(self, model: Model, init: Init, readout: str, width: int) -> None:
        super().__init__(model)
        self.readout = readout
        self.weight, self.bias = init.linear("readout", width, init.num_outputs)

    def parameter_groups(self) -> dict[str, list[Tensor]]:
        return self.model.parameter_groups() | {"output": [self.weight, self.bias]}

    def _pooled_rows(self, graphs: np.ndarray) -> None:
        return None

    def _run(self, chunk: Chunk, rng: DropoutRng | None) -> Output:
        output = self.model(chunk.prepared, rng)
        pooled = pool(output.logits, chunk, self.readout)
        return Output(torch.baddbmm(self.bias, pooled.relu(), self.weight), output.embeddings)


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


def model_of_graphs(
    build: Callable[[Init], Model], init: Init, readout: str, width: int
) -> GraphModel:
    """The model that `build` makes, with a readout and a head unless it pools by itself."""
    model = build(replace(init, num_outputs=width))
    if _takes_batch(model) and _pools_itself(GraphModel(build(init)), init.num_features):
        return GraphModel(build(init))
    return Pooled(model, init, readout, width)


def _takes_batch(model: Model) -> bool:
    is_own = isinstance(model, OwnModel)
    return is_own and "batch" in inspect.signature(model.module.forward).parameters


@torch.no_grad()
def _pools_itself(trial: GraphModel, num_features: int, sizes: Sequence[int] = (4, 5)) -> bool:
    """Whether a user's module answers two made-up rings with two rows."""
    starts = np.append(0, np.cumsum(sizes))
    rings = [np.arange(start, end) for start, end in zip(starts, starts[1:], strict=False)]
    arcs = np.hstack([np.stack([ring, np.roll(ring, 1)]) for ring in rings])
    graph = Graph(int(starts[-1]), arcs).undirected()
    features = np.ones((graph.num_nodes, num_features), np.float32)
    inputs = ManyGraphs(graph, features, torch.device("cpu"), starts=starts)
    try:
        trial(trial.prepare(inputs, np.arange(graph.num_nodes)))
    except InputError:  # other rows, or a fault that its first real pass will report
        return False
    except Exception as error:
        raise InputError(
            f"The model fails on a batch of two small graphs: {describe(error)}."
        ) from error
    return True
