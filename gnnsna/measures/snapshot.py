"""One run's embedding graph at one epoch: what every measure is a function of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gnnsna.measures.cosines import on_host
from gnnsna.measures.structure import EmbeddingGraph, Structure
from gnnsna.support.once import once


def edge_factors(cosines: Any, negative: str) -> Any:
    """What G's weights are multiplied by, for an array or a tensor of cosines."""
    return cosines.clip(0, None) if negative == "clip" else (1 + cosines) / 2


@dataclass
class Snapshot:
    """Nodes are numbered within the scope. Arrays are NumPy's, and are not to be changed."""

    structure: Structure
    cosines: np.ndarray  # [E], before clipping
    labels: np.ndarray | None  # [N]: -1 off the training nodes
    _rows: np.ndarray
    _embeddings: Any
    _previous: Any

    @property
    def edges(self) -> np.ndarray:
        """[2, E], each edge once."""
        return self.structure.edges

    @property
    def weights(self) -> np.ndarray:
        """[E], of G^e."""
        return self._factors * self.structure.graph.weights_or_ones

    @once
    def embeddings(self) -> np.ndarray:
        """[N, D]."""
        return on_host(self._embeddings)[self._rows]

    @once
    def previous(self) -> np.ndarray | None:
        """[N, D] of the epoch before, if there was one."""
        return None if self._previous is None else on_host(self._previous)[self._rows]

    @property
    def communities(self) -> np.ndarray:
        """[N], of G^e."""
        return self.embedding_graph.communities

    @once
    def embedding_graph(self) -> EmbeddingGraph:
        """G^e, which holds its communities, centralities and measures."""
        return self.structure.weighted_by(self._factors)

    @property
    def clipped(self) -> float:
        """The share of edges whose negative cosine was raised to 0."""
        if not len(self.cosines) or np.isnan(self.cosines[0]):
            return np.nan
        clips = self.structure.settings.negative == "clip"
        return np.count_nonzero(self.cosines < 0) / len(self.cosines) if clips else 0.0

    def why_undefined(self, name: str) -> str:
        """In words, for one of settings.MEASURES that is NaN."""
        if not len(self.cosines):
            return "The measures are undefined (NaN), because there are no edges."
        if np.isnan(self.cosines[0]):
            return "The measures are undefined (NaN) when an embedding is not finite."
        if not self.embedding_graph.defined:
            return "The measures are undefined (NaN) when every edge of G^e has weight 0."
        if name == "jaccard":
            return "jaccard is undefined (NaN), because no community of G has min_size nodes."
        return "kendall_tau is undefined (NaN) when the top nodes all tie, in G or in G^e."

    @property
    def _factors(self) -> np.ndarray:
        return edge_factors(self.cosines, self.structure.settings.negative)
