"""The cosine of the two embeddings at each edge, without ever holding an [E, D] array."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnsna.support.compiled import compiled
from gnnsna.support.prefetch import CACHED_FLOATS, prefetch, prefetch_span
from gnnsna.support.transfer import fetch

if TYPE_CHECKING:
    from torch import Tensor

CHUNK_ELEMENTS = 1 << 24
# Cosines this many units of rounding apart are equal. Without it, identical embeddings would
# break G's ties at random.
ROUNDING_UNITS = 16
FLOATS_AHEAD = 512


@compiled(fastmath={"reassoc", "contract"})
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled()
def _wide_dot(a: np.ndarray, b: np.ndarray) -> float:
    """In float64, for vectors whose products would overflow or vanish in float32."""
    total = 0.0
    for i in range(len(a)):
        total += np.float64(a[i]) * np.float64(b[i])
    return total


@compiled()
def _cosines(flat: np.ndarray, starts: np.ndarray, width: int, edges: np.ndarray) -> np.ndarray:
    """Node i's vector is flat[starts[i]:][:width]. All NaN if any vector is not finite."""
    cosines = np.empty(edges.shape[1])
    inverse = np.empty(len(starts))
    for node in range(len(starts)):
        vector = flat[starts[node] : starts[node] + width]
        square: float = np.float64(_dot(vector, vector))
        if not 1e-24 < square < 1e24:
            square = _wide_dot(vector, vector)
        if not np.isfinite(square):
            cosines[:] = np.nan
            return cosines
        inverse[node] = 1 / np.sqrt(square) if square else 0.0
    is_large = len(starts) * width > CACHED_FLOATS
    ahead = 1 + FLOATS_AHEAD // max(width, 32)  # edges
    for edge in range(len(cosines)):
        if is_large and edge + 2 * ahead < len(cosines):  # the sources are sorted
            prefetch(starts, edges[1, edge + 2 * ahead])
            soon = edges[1, edge + ahead]
            prefetch(inverse, soon)
            prefetch_span(flat, starts[soon], starts[soon] + min(width, FLOATS_AHEAD))
        u, v = edges[0, edge], edges[1, edge]
        a, b = flat[starts[u] : starts[u] + width], flat[starts[v] : starts[v] + width]
        scale = inverse[u] * inverse[v]
        if scale == 0:
            cosines[edge] = 0
        elif 1e-24 < scale < 1e24:
            cosines[edge] = scale * _dot(a, b)
        else:
            cosines[edge] = scale * _wide_dot(a, b)
    return cosines


@compiled()
def _settle(cosines: np.ndarray, noise: float) -> np.ndarray:
    """Undo rounding where it would break ties: near -1, 0 and 1, and where all are equal."""
    low, high = np.inf, -np.inf
    for edge in range(len(cosines)):
        value = cosines[edge]
        if abs(value) > 1 - noise:
            value = np.sign(value)
        elif abs(value) < noise / ROUNDING_UNITS:
            value = 0.0
        cosines[edge] = value
        low, high = min(low, value), max(high, value)
    spread = high - low  # negative if there is no finite cosine
    if 0 <= spread <= noise * abs(high):
        cosines[:] = high
    return cosines


def host_cosines(vectors: np.ndarray, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Cosines [E] along edges [2, E], where node i has row rows[i] of vectors [M, D].

    The vectors are float32 or float64, and are read in place.
    """
    size = vectors.itemsize
    count, width = vectors.shape
    step, remainder = divmod(vectors.strides[0], size)
    if vectors.flags.c_contiguous or vectors.strides[1] != size or step < 0 or remainder:
        flat, step = vectors.ravel(), width
    else:  # rows that lie apart in a larger array
        flat = np.lib.stride_tricks.as_strided(vectors, ((count - 1) * step + width,), (size,))
    return _settle(_cosines(flat, rows * step, width, edges), _noise(size))


def device_cosines(
    embeddings: "Tensor", rows: "Tensor", edges: "Tensor"
) -> Callable[[int], np.ndarray]:
    """Queues the work on the device of embeddings [R, M, D]. The function gives one run's [E]."""
    import torch

    runs, _, width = embeddings.shape
    norms = torch.linalg.vector_norm(embeddings, dim=2)
    inverse = torch.where(norms > 0, 1 / norms, 0)[..., None]
    cosines = embeddings.new_empty(runs, edges.shape[1])
    step = max(1, CHUNK_ELEMENTS // max(1, runs * width))
    for start in range(0, edges.shape[1], step):
        ends = rows[edges[:, start : start + step]]
        a, b = (embeddings[:, end].mul_(inverse[:, end]) for end in ends)
        cosines[:, start : start + step] = a.mul_(b).sum(2)
    cosines = torch.where(norms[:, rows].isfinite().all(1, keepdim=True), cosines, torch.nan)
    fetched, noise = fetch(cosines), _noise(cosines.element_size())
    return lambda run: _settle(fetched()[run].astype(np.float64), noise)


def _noise(itemsize: int) -> float:
    return ROUNDING_UNITS * float(np.finfo(np.float32 if itemsize == 4 else np.float64).eps)


def readable(embeddings: Any) -> Any:
    """float32 or float64 with no gradient: an array on the CPU, and a tensor elsewhere."""
    if isinstance(embeddings, np.ndarray):
        return embeddings
    embeddings = embeddings.detach()
    if embeddings.element_size() < 4:
        embeddings = embeddings.float()
    return embeddings.numpy() if embeddings.is_cpu else embeddings


def on_host(values: Any) -> np.ndarray:
    """An array as it is, or a tensor without a gradient as an array."""
    return values if isinstance(values, np.ndarray) else values.cpu().numpy()
