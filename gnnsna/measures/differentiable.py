"""Forms of the measures that have a gradient. Communities are held fixed within a step.

Past the cosines, everything is a vector over edges or nodes, in float64 on the CPU.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import embedding_bag

from gnnsna.measures.clustering import Triangles
from gnnsna.measures.ranks import dense_ranks
from gnnsna.measures.snapshot import Snapshot, edge_factors
from gnnsna.measures.structure import Structure

MAX_RANK_PAIRS = 200_000


class Neighbours:
    """Sums over each node's neighbours, on one device, with no [E, D] array."""

    def __init__(self, structure: Structure, device: torch.device) -> None:
        incidence = structure.incidence
        self.edges = torch.as_tensor(structure.edges, device=device)
        self.others, self.edge_ids, self.starts = (
            torch.as_tensor(ids.astype(np.int64), device=device)
            for ids in (incidence.others, incidence.edge_ids, incidence.starts[:-1])
        )

    def sum(self, values: Tensor, weights: Tensor) -> Tensor:
        """[N, D] from values [N, D] and edge weights [E]."""
        return embedding_bag(
            self.others, values, self.starts, mode="sum", per_sample_weights=weights[self.edge_ids]
        )


def _like(values: Tensor, model: Tensor) -> Tensor:
    """Cast on the CPU and then moved, forward and backward: Apple's GPUs have no float64."""
    return values.to(model.dtype).to(model.device)


def _strengths(edges: Tensor, weights: Tensor, count: int) -> Tensor:
    return weights.new_zeros(count).index_add(0, edges[0], weights).index_add(0, edges[1], weights)


class _Cosines(torch.autograd.Function):
    """Gives the cosines [E] that were already computed from vectors [N, D] their gradient."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, cosines: np.ndarray, neighbours: Neighbours) -> Tensor:
        result = torch.tensor(cosines)
        ctx.save_for_backward(vectors, result)
        ctx.neighbours = neighbours
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        vectors, cosines = ctx.saved_tensors
        edges = ctx.neighbours.edges
        norms = torch.linalg.vector_norm(vectors, dim=1)
        inverse = torch.where(norms > 1e-12, 1 / norms, 0)
        along = _strengths(edges, _like(upstream * cosines, vectors), len(vectors)) * inverse**2
        toward = ctx.neighbours.sum(vectors, _like(upstream, vectors) * inverse[edges].prod(0))
        return toward.addcmul_(vectors, along[:, None], value=-1), None, None


class _Clustering(torch.autograd.Function):
    """c_M for weights [E] whose largest is 1. The cube root's slope at 0 is taken as 0."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, triangles: Triangles) -> Tensor:
        parts = torch.from_numpy(triangles.clustering_by_edge(weights.detach().numpy()))
        ctx.save_for_backward(torch.where(weights > 0, parts / weights, 0))
        return parts.sum()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return upstream * ctx.saved_tensors[0], None


class Differentiable:
    """The measures of `structure` with a gradient, for embeddings on `device`.

    Each form takes one run's snapshot and G^e's weights [E], scaled to a mean of 1, and gives one
    number, or None where the measure is undefined.
    """

    def __init__(self, structure: Structure, device: torch.device) -> None:
        self.structure, self.settings = structure, structure.settings
        self.count = structure.graph.num_nodes
        self.edges = torch.from_numpy(structure.edges)
        self.graph_weights = torch.from_numpy(structure.itself.weights)
        self.neighbours = Neighbours(structure, device)

    def of_embeddings(
        self, snapshot: Snapshot, vectors: Tensor, names: Sequence[str]
    ) -> dict[str, Tensor]:
        """The measures of one run that are defined, from its snapshot and its vectors [N, D]."""
        if not snapshot.embedding_graph.defined:
            return {}
        cosines = _Cosines.apply(vectors, snapshot.cosines, self.neighbours)
        weights = edge_factors(cosines, self.settings.negative) * self.graph_weights
        forms = {
            "modularity": self.fixed_partition_modularity,
            "jaccard": self.neighbour_vote_jaccard,
            "clustering": self.clustering,
            "kendall_tau": self.tanh_tau,
        }
        values = {name: forms[name](snapshot, weights / weights.mean()) for name in names}
        return {name: _like(value, vectors) for name, value in values.items() if value is not None}

    def predicted_modularity(self, logits: Tensor) -> Tensor:
        """The modularity on G of soft classes, from logits [N, C]. No embedding weighs an edge."""
        if not self.structure.itself.defined:
            return logits.new_zeros(())
        weights = _like(self.graph_weights / (2 * self.graph_weights.sum()), logits)
        classes = logits.softmax(1)
        around = self.neighbours.sum(classes, weights)
        value = (classes * around).sum() - around.sum(0).square().sum()
        return torch.where(value.isfinite(), value, 0)

    def fixed_partition_modularity(self, snapshot: Snapshot, weights: Tensor) -> Tensor:
        """Q of G^e, for the communities that were found in it."""
        communities = torch.from_numpy(snapshot.communities)[self.edges]
        shares = weights / weights.sum()
        volumes = _strengths(communities, shares / 2, self.count)
        return shares[communities[0] == communities[1]].sum() - volumes.square().sum()

    def clustering(self, snapshot: Snapshot, weights: Tensor) -> Tensor:
        """c_M of G^e, exactly."""
        return _Clustering.apply(weights / weights.max(), self.structure.triangles)

    def neighbour_vote_jaccard(self, snapshot: Snapshot, weights: Tensor) -> Tensor | None:
        """J_M with soft membership: a node has one vote for its own community, and each
        neighbour has temperature * weight votes for its own. The matching is held fixed."""
        overlap = self.structure.overlap
        if not len(overlap.counted):
            return None
        matches = torch.from_numpy(overlap.matches(snapshot.communities))
        reference = torch.from_numpy(self.structure.itself.communities)
        nodes, voters = self._ballots
        votes = torch.cat(
            [weights.new_ones(self.count), weights.repeat(2) * self.settings.temperature]
        )
        shares = votes / votes.new_zeros(self.count).index_add(0, nodes, votes)[nodes]
        homes, chosen = reference[nodes], torch.from_numpy(snapshot.communities)[voters]
        sizes = shares.new_zeros(self.count).index_add(0, chosen, shares)
        agreeing = shares * (matches[homes] == chosen)
        shared = shares.new_zeros(len(matches)).index_add(0, homes, agreeing)
        unions = reference.bincount() + sizes[matches] - shared
        return (shared / unions)[overlap.counted].mean()

    def tanh_tau(self, snapshot: Snapshot, weights: Tensor) -> Tensor | None:
        """Tau-b of weighted degrees, with tanh(difference / temperature) for each sign."""
        top = self.structure.ranking.top
        (higher, lower), ordered = self._rank_pairs  # `ordered`: not tied in G
        ranks = dense_ranks(snapshot.embedding_graph.centralities[top])
        pairs = float(ordered.sum()) * np.count_nonzero(ranks[higher] != ranks[lower])
        if not pairs:
            return None
        strengths = _strengths(self.edges, weights, self.count)[top]
        gaps = strengths[higher[ordered]] - strengths[lower[ordered]]
        return (gaps / self.settings.temperature).tanh().sum() / pairs**0.5

    @cached_property
    def _ballots(self) -> Tensor:
        """[2, N + 2E]: whose membership a vote is on, and who casts it."""
        return torch.cat(
            [torch.arange(self.count).expand(2, -1), self.edges, self.edges.flip(0)], 1
        )

    @cached_property
    def _rank_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs [2, P] of the top nodes (all, or a fixed sample), and which are untied in G."""
        ranks = self.structure.ranking.ranks
        if len(ranks) * (len(ranks) - 1) // 2 <= MAX_RANK_PAIRS:
            pairs = np.stack(np.triu_indices(len(ranks), 1))
        else:
            generator = np.random.default_rng(self.settings.seed)
            pairs = np.sort(generator.integers(len(ranks), size=(2, MAX_RANK_PAIRS)), 0)
        return pairs, ranks[pairs[0]] != ranks[pairs[1]]
