"""Models that train on sampled neighbourhoods, and infer exactly, a part of the graph at a time.

The graph and the features stay on the host. The device gets one step's or one chunk's rows.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gnnsna.errors import require
from gnnsna.models.base import Model, Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs
from gnnsna.models.residual import ResidualGNN
from gnnsna.models.residual_convolutions import PreparedBlock, SingleHeadGATLayer
from gnnsna.models.wrapper import Wrapper
from gnnsna.sparse.matrix import DenseMatrix, Matrix
from gnnsna.sparse.receptive import Block
from gnnsna.sparse.sampling import NeighbourSampler, renumbered, weighted_rows
from gnnsna.support.transfer import send

CHUNK_WORK = 1 << 17  # in inference: a chunk's arcs, and a few more for each of its nodes
WORK_PER_NODE = 8

# A sampler is as large as its graph, so all models and batches on the same inputs share it.
_samplers: WeakKeyDictionary[Inputs, dict[Hashable, NeighbourSampler]] = WeakKeyDictionary()


def sampler_of(
    inputs: Inputs, kind: Hashable, adjacency: Callable[[Inputs], sp.csr_array]
) -> NeighbourSampler:
    """The sampler of `adjacency(inputs)`, which is made once for each `kind` of adjacency."""
    known = _samplers.setdefault(inputs, {})
    if kind not in known:
        # Of a copy, which takes the matrices that it caches on the way with it.
        known[kind] = NeighbourSampler(adjacency(replace(inputs)))
    return known[kind]


@dataclass(eq=False)
class Neighbourhoods:
    """The `nodes` whose outputs are wanted, and what has been derived for them."""

    inputs: Inputs
    nodes: np.ndarray
    drawn: dict[int, Any] = field(default_factory=dict)  # samples drawn ahead, by their seed
    exact: Any = None  # what inference keeps from pass to pass


class Sampled(Wrapper):
    """One run of `model`, whose training passes see `fanout` neighbours of a node in each hop.

    `fanout` is one number for all `hops`, or a list from the targets outwards. The weights have
    the names that they have in `model`. Inference gives its embeddings on the host.
    """

    def __init__(self, model: Model, fanout: int | Sequence[int], hops: int) -> None:
        super().__init__(model)
        self.fanouts = [fanout] * hops if isinstance(fanout, int) else list(fanout)

    def state_dict(self) -> dict[str, Any]:  # type: ignore[override]
        """That of `model`, so that the weights load with or without sampling."""
        return self.model.state_dict()

    def load_state_dict(self, state: Mapping[str, Any], **options: Any) -> Any:  # type: ignore[override]
        """Load the `state` of `model`."""
        return self.model.load_state_dict(state, **options)

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> Neighbourhoods:
        return Neighbourhoods(inputs, nodes)

    def draw_ahead(self, graph: Neighbourhoods, rng: DropoutRng) -> None:
        """Do the host's part of the pass that `rng` names. Another thread may call this."""
        seed = _seed_of(rng)
        graph.drawn[seed] = self._draw(graph, seed)

    def forward(
        self, graph: Neighbourhoods, rng: DropoutRng | None = None, earlier: Output | None = None
    ) -> Output:
        """With `rng`, a training pass on the sample that it seeds. Otherwise the exact outputs."""
        if rng is None:
            with torch.no_grad():
                return self._infer(graph)
        seed = _seed_of(rng)
        return self._train(graph.drawn.pop(seed, None) or self._draw(graph, seed), rng)

    def _draw(self, graph: Neighbourhoods, seed: int) -> Any:
        raise NotImplementedError

    def _train(self, sample: Any, rng: DropoutRng) -> Output:
        raise NotImplementedError

    def _infer(self, graph: Neighbourhoods) -> Output:
        raise NotImplementedError

    def _hop_seeds(self, seed: int) -> list[int]:
        return np.random.SeedSequence(seed).generate_state(len(self.fanouts)).tolist()


def _seed_of(rng: DropoutRng) -> int:
    (seed,) = rng.keys("neighbours")
    return seed


@dataclass(frozen=True, eq=False)
class LeadingBlock(PreparedBlock):
    """A block whose sources begin with its targets."""

    def on_targets(self, x: Tensor) -> Tensor:
        return x[:, : len(self.block.targets)]

    @cached_property
    def target_features(self) -> list[Matrix]:
        return self.inputs.propagated([], self.block.targets)


@dataclass(frozen=True, eq=False)
class GatheringBlock(PreparedBlock):
    """A first layer's block over all nodes, whose dense features are summed where they lie.

    The sources are most of a sample's nodes, and are neither numbered nor copied.
    """

    threaded: bool = False

    @cached_property
    def target_features(self) -> list[Matrix]:
        return self._on_device(np.take(self.inputs.features, self.block.targets, axis=0))

    @cached_property
    def aggregated_features(self) -> list[Matrix]:
        rows, features = self.block.adjacency, self.inputs.features
        return self._on_device(weighted_rows(rows, features, self.threaded))

    def _on_device(self, values: np.ndarray) -> list[Matrix]:
        return [DenseMatrix(send(values, self.inputs.device))]


class SampledResidual(Sampled):
    """Each layer has a sample of its own. Inference goes through the graph one layer at a time."""

    model: ResidualGNN

    def __init__(self, model: ResidualGNN, fanout: int | Sequence[int]) -> None:
        layers = len(model.convs)
        super().__init__(model, fanout, layers)
        require(
            len(self.fanouts) == layers,
            f"train.fanout={fanout} has {len(self.fanouts)} numbers for model.layers={layers}; "
            "give one number, or one for each layer.",
        )
        self.attends = model.kind is SingleHeadGATLayer
        self.floats_per_node = 3 * model.hidden  # two layers, and the last epoch's embeddings

    def _sampler(self, inputs: Inputs) -> NeighbourSampler:
        first: Any = self.model.convs[0]
        return sampler_of(inputs, (first.__class__, first.skip is None), first.adjacency)

    def _first_block(
        self, inputs: Inputs, rows: sp.csr_array, targets: np.ndarray, threaded: bool
    ) -> PreparedBlock:
        if self.attends or not isinstance(inputs.features, np.ndarray):
            return LeadingBlock(renumbered(rows, targets), inputs)
        unnumbered = Block(rows, targets, sources=np.empty(0, np.int64))
        return GatheringBlock(unnumbered, inputs, threaded)

    def _draw(self, graph: Neighbourhoods, seed: int) -> list[PreparedBlock]:
        inputs, nodes, sampler = graph.inputs, graph.nodes, self._sampler(graph.inputs)
        blocks: list[PreparedBlock] = []
        for fanout, hop_seed in zip(self.fanouts, self._hop_seeds(seed), strict=True):
            # Attention's weights sum to 1 over any sample.
            rows = sampler.rows(nodes, fanout, hop_seed, rescale=not self.attends)
            if len(blocks) + 1 == len(self.fanouts):
                block = self._first_block(inputs, rows, nodes, threaded=False)
                _ = block.source_features if self.attends else block.aggregated_features
                _ = block.target_features
            else:
                block = LeadingBlock(renumbered(rows, nodes), inputs)
                nodes, _ = block.block.sources, block.matrix.transposed
            blocks.insert(0, block)
        return blocks

    def _train(self, sample: list[PreparedBlock], rng: DropoutRng) -> Output:
        return self.model.head(self.model.embed(sample, rng), sample[-1].target_ids, rng)

    def _infer(self, graph: Neighbourhoods) -> Output:
        for x in self._layer_outputs(graph):  # a list would keep every layer alive
            embeddings = torch.from_numpy(x)[None]
        device, no_ids = graph.inputs.device, torch.empty(0)
        logits = [
            self.model.head(send(part, device), no_ids, None).logits
            for part in embeddings.split(CHUNK_WORK // WORK_PER_NODE, 1)
        ]
        return Output(torch.cat(logits, 1), embeddings)

    @torch.no_grad()
    def layers(self, graph: Neighbourhoods) -> list[Tensor]:
        *hidden, last = self._layer_outputs(graph)
        return [torch.from_numpy(x)[None] for x in (*(x[graph.nodes] for x in hidden), last)]

    def _layer_outputs(self, graph: Neighbourhoods) -> Iterator[np.ndarray]:
        """Each hidden layer's [N, hidden], set where the next needs it; then [nodes, hidden].

        A layer's output stands as the next one's features.
        """
        inputs, adjacency = graph.inputs, self._sampler(graph.inputs).adjacency
        if graph.exact is None:
            graph.exact = _needed_nodes(adjacency, graph.nodes, len(self.fanouts))
        layers = zip(self.model.convs, self.model.norms, graph.exact, strict=True)
        for conv, norm, nodes in layers:
            is_last = conv is self.model.convs[-1]
            count = len(nodes) if is_last else inputs.graph.num_nodes
            out = np.empty((count, self.model.hidden), np.float32)
            for chunk in _chunks(adjacency, nodes):
                targets = nodes[chunk]
                block = self._first_block(inputs, adjacency[targets], targets, threaded=True)
                x = norm(conv(block, None), None, None)
                out[chunk if is_last else targets] = x[0].numpy(force=True)
            inputs = replace(inputs, features=out)
            yield out


def _needed_nodes(adjacency: sp.csr_array, nodes: np.ndarray, layers: int) -> list[np.ndarray]:
    """For each layer from the first, the nodes whose outputs those of `nodes` depend on."""
    needed, reached = [nodes], np.zeros(adjacency.shape[0], bool)
    reached[nodes] = True
    while len(needed) < layers:
        for chunk in () if reached.all() else _chunks(adjacency, needed[0]):
            reached[adjacency[needed[0][chunk]].indices] = True
        needed.insert(0, np.flatnonzero(reached))
    return needed


def _chunks(adjacency: sp.csr_array, nodes: np.ndarray) -> list[slice]:
    """Stretches of `nodes` of about equal work."""
    degrees = adjacency.indptr[nodes + 1] - adjacency.indptr[nodes]
    numbers = np.cumsum(degrees + WORK_PER_NODE, dtype=np.int64) // CHUNK_WORK
    ends = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(nodes)]
    return [slice(start, end) for start, end in zip(ends, ends[1:], strict=False)]
