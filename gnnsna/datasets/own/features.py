"""Scaling a user's features, and features for a graph that has none. No label comes near here."""

import numpy as np
import scipy.sparse as sp

from gnnsna.datasets.dataset import Features
from gnnsna.datasets.limits import require_within_limit
from gnnsna.errors import require, require_choice
from gnnsna.support.randomness import derive_seed

SCALINGS = ("auto", "standardize", "bag_of_words", "none")
SPARSE_DENSITY = 0.2
ONE_HOT_NODES = 10_000
RANDOM_FEATURES = 64
LARGEST = float(np.finfo(np.float32).max)


def scaled(x: Features, scaling: str) -> Features:
    """Features [N, F] in float32. A missing value becomes its column's mean, or 0 if unscaled."""
    require_choice("dataset.scaling", scaling, SCALINGS)
    if scaling == "standardize":
        require_within_limit("The graph", x.shape[0] * x.shape[1], "feature values")
        dense = x if isinstance(x, np.ndarray) else x.toarray()
        result = np.empty(x.shape, np.float32)
        for index in range(x.shape[1]):
            result[:, index] = _standardized(dense[:, index].astype(np.float64))
        return result
    x = x.astype(np.float32)
    values = np.nan_to_num(x if isinstance(x, np.ndarray) else x.data, copy=False)
    require(
        scaling != "bag_of_words" or (values >= 0).all(),
        "dataset.scaling=bag_of_words needs features >= 0; use standardize or none.",
    )
    return compact(x)


def _standardized(values: np.ndarray) -> np.ndarray:
    known = values[~np.isnan(values)]
    if not len(known) or known.min() == known.max():
        return np.zeros_like(values)
    return np.nan_to_num((values - known.mean()) / known.std())


def is_sparse(x: Features) -> bool:
    filled = np.count_nonzero(x) if isinstance(x, np.ndarray) else x.count_nonzero()
    return filled < SPARSE_DENSITY * x.shape[0] * x.shape[1]


def compact(x: Features) -> Features:
    """CSR where most values are 0, and otherwise dense."""
    if is_sparse(x):
        return sp.csr_array(x)
    return np.ascontiguousarray(x) if isinstance(x, np.ndarray) else x.toarray()


def default_features(num_nodes: int, notes: list[str]) -> Features:
    """Each node's identity. Degrees are left out, since they would tell of held-out edges."""
    if num_nodes <= ONE_HOT_NODES:
        notes.append("features: none given, so each node is one-hot")
        return sp.eye_array(num_nodes, dtype=np.float32, format="csr")
    notes.append(f"features: none given, so each node has {RANDOM_FEATURES} fixed random numbers")
    rng = np.random.default_rng(derive_seed("features"))
    return rng.standard_normal((num_nodes, RANDOM_FEATURES), dtype=np.float32)
