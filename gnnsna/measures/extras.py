"""Optional measures. Each takes a Snapshot, and returns a number or a dict of numbers."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from gnnsna.errors import require
from gnnsna.measures.snapshot import Snapshot
from gnnsna.settings import MEASURES, logged_name
from gnnsna.support.imports import locate

CHUNK_ELEMENTS = 1 << 20

Extra = Callable[[Snapshot], float | Mapping[str, float]]


def dirichlet_energy(snapshot: Snapshot) -> float:
    """The sum over G's edges of w_ij |h_i - h_j|^2, over the number of nodes."""
    vectors, (source, target) = snapshot.embeddings, snapshot.edges
    if not len(source):
        return np.nan
    weights = snapshot.structure.graph.weights_or_ones
    total = 0.0
    for part in _chunks(len(source), vectors.shape[1]):
        differences = vectors[source[part]] - vectors[target[part]]
        total += weights[part] @ np.einsum("ed,ed->e", differences, differences)
    return total / len(vectors)


def mean_average_distance(snapshot: Snapshot) -> float:
    """Each node's mean of 1 - cosine to its neighbours, averaged over the nodes that have one."""
    ends = snapshot.edges.ravel()
    degrees = np.bincount(ends)
    distances = np.bincount(ends, np.tile(1 - snapshot.cosines, 2))
    return (distances[degrees > 0] / degrees[degrees > 0]).mean() if len(ends) else np.nan


def effective_rank(snapshot: Snapshot) -> float:
    """The exponential of the entropy of the embeddings' singular values, scaled to sum to 1."""
    vectors = snapshot.embeddings
    if len(vectors) < vectors.shape[1]:
        vectors = vectors.T
    gram = _product(vectors, vectors, centred=False)
    if not np.isfinite(gram).all() or not gram.any():
        return np.nan
    squares = np.linalg.eigvalsh(gram)
    values = np.sqrt(squares[squares > squares[-1] * 1e-14])
    shares = values / values.sum()
    return np.exp(-shares @ np.log(shares))


def cka(snapshot: Snapshot) -> float:
    """Linear centred kernel alignment with the previous epoch's embeddings."""
    x, y = snapshot.embeddings, snapshot.previous
    if y is None or not len(x):
        return np.nan
    if len(x) < x.shape[1]:  # the kernels between nodes are the smaller matrices
        x, y = (v - v.mean(0, dtype=np.float64) for v in (x, y))
        xx, yy = x @ x.T, y @ y.T
        shared = np.vdot(xx, yy)
    else:
        xx, yy, xy = (_product(a, b, centred=True) for a, b in ((x, x), (y, y), (x, y)))
        shared = np.vdot(xy, xy)
    return shared / (np.linalg.norm(xx) * np.linalg.norm(yy))


def class_weights(snapshot: Snapshot) -> dict[str, float]:
    """The mean weight in G^e of the edges between training nodes of one class, and of two."""
    if snapshot.labels is None:
        return {"weight_within": np.nan, "weight_between": np.nan}
    a, b = snapshot.labels[snapshot.edges]
    known, weights = (a >= 0) & (b >= 0), snapshot.weights
    groups = {"weight_within": known & (a == b), "weight_between": known & (a != b)}
    return {name: weights[kept].mean() if kept.any() else np.nan for name, kept in groups.items()}


def _chunks(count: int, width: int) -> Iterable[slice]:
    step = max(1, CHUNK_ELEMENTS // max(1, width))
    return (slice(start, start + step) for start in range(0, count, step))


def _product(x: np.ndarray, y: np.ndarray, centred: bool) -> np.ndarray:
    """x.T @ y in float64, with no float64 copy of either."""
    x_mean, y_mean = (v.mean(0, dtype=np.float64) if centred else np.zeros(1) for v in (x, y))
    total = np.zeros((x.shape[1], y.shape[1]))
    for part in _chunks(len(x), x.shape[1]):
        left = x[part] - x_mean
        total += left.T @ (left if x is y else y[part] - y_mean)
    return total


BUILT_IN: dict[str, Extra] = {
    extra.__name__: extra
    for extra in (dirichlet_energy, mean_average_distance, effective_rank, cka, class_weights)
}


def _find(name: str) -> Extra:
    if name in BUILT_IN:
        return BUILT_IN[name]
    require(
        "." in name or ":" in name,
        f"measures.extra={name} is unknown; choose from {', '.join(BUILT_IN)}, "
        "or give a function as module.name.",
    )
    extra = locate(name)
    require(callable(extra), f"measures.extra={name} is not a function; name one, as module.name.")
    return extra


def check_extras(names: Iterable[str]) -> None:
    """Refuse a name that is neither a built-in optional measure nor a user's function."""
    for name in names:
        _find(name)


def evaluate_extra(name: str, snapshot: Snapshot) -> dict[str, float]:
    """A single number is named after the function. Infinite values are undefined too."""
    with np.errstate(all="ignore"):
        result = _find(name)(snapshot)
    if not isinstance(result, Mapping):
        result = {logged_name(name): result}
    for key in result:
        require(
            key not in (*MEASURES, "clipped", "loss", "accuracy", "objective"),
            f"measures.extra={name} would overwrite the history's {key}; give it another name.",
        )
    values = {key: float(value) for key, value in result.items()}
    return {key: value if np.isfinite(value) else np.nan for key, value in values.items()}
