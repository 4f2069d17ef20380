"""A user's PyG model on sampled subgraphs, as PyG's NeighborLoader would give them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.models.base import Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs
from gnnsna.models.own import CPU, OwnModel, PreparedData
from gnnsna.models.own_propagation import EDGE_FACTORS, pyg_layers
from gnnsna.models.sampled import Neighbourhoods, Sampled, sampler_of
from gnnsna.sparse.sampling import number_nodes
from gnnsna.support.transfer import send

CHUNK_MESSAGES = 1 << 19


class SampledOwn(Sampled):
    """One number as `fanout` serves a hop for each message-passing layer.

    Nothing tells how far a module looks, so inference is one pass over the whole graph, on the
    host and without gradients. In it, no layer holds the messages of all edges at once.
    """

    model: OwnModel

    def __init__(self, model: OwnModel, fanout: int | Sequence[int]) -> None:
        super().__init__(model, fanout, len(pyg_layers(model.module)))
        require(
            self.fanouts,
            "The model has no message-passing layer of PyG's by which to count its hops; give a "
            "number for each hop, as in 'train.fanout=[10,10]'.",
        )
        self.floats_per_node = model.floats_per_node
        self.floats_per_arc = 16  # the edge list, in the forms that the layers make of it

    def _draw(self, graph: Neighbourhoods, seed: int) -> PreparedData:
        inputs, sampler = graph.inputs, sampler_of(graph.inputs, OwnModel, _incoming)
        nodes, expanded, arcs, weights = graph.nodes, 0, [], []
        for fanout, hop_seed in zip(self.fanouts, self._hop_seeds(seed), strict=True):
            if expanded == len(nodes):
                break
            rows = sampler.rows(nodes[expanded:], fanout, hop_seed, rescale=False)
            targets = np.repeat(np.arange(expanded, len(nodes)), np.diff(rows.indptr))
            expanded, (nodes, sources) = len(nodes), number_nodes(nodes, rows.indices)
            arcs.append(np.stack([sources, targets]))
            weights.append(rows.data)
        is_weighted = inputs.graph.weights is not None
        sample = Graph(len(nodes), np.hstack(arcs), np.hstack(weights) if is_weighted else None)
        part = Inputs(sample, inputs.features[nodes], inputs.device)
        return self.model.prepare(part, np.arange(len(graph.nodes)))

    def _train(self, sample: PreparedData, rng: DropoutRng) -> Output:
        return self.model(sample, rng)

    def _infer(self, graph: Neighbourhoods) -> Output:
        output = self._on_host()(self._whole(graph))
        return output._replace(logits=send(output.logits, graph.inputs.device))

    @torch.no_grad()
    def layers(self, graph: Neighbourhoods) -> list[Tensor]:
        return self._on_host().layers(self._whole(graph))

    def _whole(self, graph: Neighbourhoods) -> PreparedData:
        if graph.exact is None:
            graph.exact = self.model.prepare(replace(graph.inputs, device=CPU), graph.nodes)
        return graph.exact

    def _on_host(self) -> OwnModel:
        self._twin.load_state_dict(self.model.state_dict())
        return self._twin

    @cached_property
    def _twin(self) -> OwnModel:
        """No submodule, so it stays on the host. Stock layers need no messages: see `speed_up`."""
        twin = self.model.another()
        for layer in pyg_layers(twin.module):
            if type(layer).__name__ not in EDGE_FACTORS:
                layer.propagate = partial(_propagate_in_chunks, layer, layer.propagate)
        return twin


def _incoming(inputs: Inputs) -> sp.csr_array:
    graph = inputs.graph
    return Graph(graph.num_nodes, graph.arcs[::-1], graph.weights).adjacency()


def _propagate_in_chunks(
    layer: Any, propagate: Callable[..., Any], edge_index: Any, **arguments: Any
) -> Any:
    """Chunk k has all the edges into the nodes k, k + chunks, ..., so each aggregate is whole."""
    is_list = isinstance(edge_index, Tensor) and edge_index.layout == torch.strided
    if not is_list or edge_index.shape[1] <= CHUNK_MESSAGES:
        return propagate(edge_index, **arguments)
    # Each chunk gives a row for every node, so one with fewer edges than that would be waste.
    count, num_nodes = edge_index.shape[1], int(edge_index.max()) + 1
    chunks = max(1, count // max(CHUNK_MESSAGES, num_nodes))
    chunk_of = edge_index[int(layer.flow == "source_to_target")] % chunks
    sizes, out = chunk_of.bincount(minlength=chunks).tolist(), None
    for chunk, edges in enumerate(chunk_of.argsort(stable=True).split(sizes)):
        of_edges = {
            name: value[edges]
            for name, value in arguments.items()
            if isinstance(value, Tensor) and value.shape[:1] == (count,)
        }
        rows = propagate(edge_index[:, edges], **(arguments | of_edges))
        if out is None:
            out = rows
        else:
            own = slice(chunk, None, chunks)
            out.movedim(layer.node_dim, 0)[own] = rows.movedim(layer.node_dim, 0)[own]
    return out
