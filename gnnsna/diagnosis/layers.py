"""The measures of each hidden layer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gnnsna.measures.scope import Scope
from gnnsna.measures.snapshot import Snapshot
from gnnsna.settings import MEASURES

MOST_LAYERS = 32
OF_SMOOTHING = ("effective_rank", "dirichlet_energy", "mean_average_distance")


@dataclass(frozen=True)
class Layers:
    """A row of measures for each of L layers. The last layer is the embeddings.

    Args:
        numbers: Each row's layer [L], from 1.
        rows: `OF_SMOOTHING`, the paper's four measures, "pair_distance" and the layer's "width".
        of_graph: The paper's four on G itself.
        last: G^e under the last layer.
    """

    numbers: list[int]
    rows: list[dict[str, float]]
    of_graph: dict[str, float]
    last: Snapshot

    def column(self, name: str) -> np.ndarray:
        """One measure [L]."""
        return np.array([row[name] for row in self.rows])


def measure_layers(scope: Scope, outputs: Sequence[np.ndarray]) -> Layers:
    """Measure each layer's `outputs` [N, width], or `MOST_LAYERS` evenly spaced ones."""
    chosen = np.unique(np.linspace(1, len(outputs), MOST_LAYERS).round().astype(int)).tolist()
    rows = []
    for number in chosen:
        layer = outputs[number - 1]
        snapshot = next(scope.snapshots(layer[None], None))
        values = scope.evaluate(snapshot, [*OF_SMOOTHING, *MEASURES])
        rows.append({"width": layer.shape[1], "pair_distance": pair_distance(layer), **values})
    return Layers(chosen, rows, scope.reference(MEASURES), snapshot)


def pair_distance(vectors: np.ndarray) -> float:
    """The mean of 1 - cosine over all ordered pairs of `vectors` [N, D] that are not zero."""
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors, dtype=np.float64))
    if not lengths.any():
        return 0.0
    inverses = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    mean = np.einsum("n,nd->d", inverses, vectors) / np.count_nonzero(lengths)
    return float(np.maximum(1 - mean @ mean, 0))
