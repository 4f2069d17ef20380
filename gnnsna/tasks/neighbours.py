"""The loss by which neighbours attract and sampled nodes repel."""

from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gnnsna.graph import Graph
from gnnsna.models.dropout import DropoutRng
from gnnsna.sparse.pairs import pair_dots
from gnnsna.support.transfer import send


class NeighbourLoss:
    """The mean over arcs of -log s(z_u . z_v) - sum over negatives n of log s(-z_u . z_n).

    Each arc of `graph`, taken as undirected, gets `negatives` nodes, drawn in proportion to
    degree ** `degree_power`.
    """

    def __init__(
        self, graph: Graph, device: torch.device, negatives: int, degree_power: float
    ) -> None:
        edges = graph.simple.arcs
        self.arcs = torch.from_numpy(np.hstack([edges, edges[::-1]])).to(device)
        self.negatives = negatives
        odds = np.bincount(edges.ravel(), minlength=graph.num_nodes) ** degree_power
        self.odds = odds / max(odds.sum(), 1)

    def draw(self, rng: DropoutRng) -> np.ndarray:
        """Negatives [R, negatives * arcs], in proportion to degree ** degree_power."""
        count, nodes = self.negatives * self.arcs.shape[1], np.arange(len(self.odds))
        generators = map(np.random.default_rng, rng.keys("negatives"))
        # Counts and a shuffle are independent draws, without a search for each one.
        return np.stack(
            [g.permutation(nodes.repeat(g.multinomial(count, self.odds))) for g in generators]
        )

    @cached_property
    def _fixed_negatives(self) -> Tensor:
        return send(self.draw(DropoutRng([0], epoch=0)), self.arcs.device)

    def __call__(self, z: Tensor, rng: DropoutRng | None) -> Tensor:
        """[R] from z [R, N, D]. Without `rng`, every call and run has the same negatives."""
        sources, targets = self.arcs
        if not len(sources):
            return z.sum((1, 2)) * 0
        drawn = send(self.draw(rng), z.device) if rng else self._fixed_negatives
        attraction = F.logsigmoid(pair_dots(z, sources, targets)).sum(1)
        repulsion = F.logsigmoid(-pair_dots(z, sources.repeat(self.negatives), drawn)).sum(1)
        return -(attraction + repulsion) / len(sources)
