"""Scaling numbers: fitted on one graph, and applied to it or to another."""

from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp

from gnnsna.datasets.dataset import Features
from gnnsna.datasets.encoding import FittedScaling
from gnnsna.datasets.limits import require_within_limit
from gnnsna.errors import require
from gnnsna.graph import LARGEST

SCALINGS = ("auto", "standardize", "bag_of_words", "none")
SPARSE_DENSITY = 0.2


def fit_scaling(columns: Iterable[np.ndarray], method: str) -> FittedScaling:
    """From F `columns` [N], with NaN where a value is missing. `method` is not `auto`."""
    means, deviations = [], []
    for column in columns if method == "standardize" else ():
        known = column[~np.isnan(column)].astype(np.float64)
        varies = len(known) and known.min() < known.max()
        means.append(float(known.mean()) if varies else 0.0)
        deviations.append(float(known.std()) if varies else 0.0)
    return FittedScaling(method, means, deviations)


def scaled(x: Features, scaling: FittedScaling) -> Features:
    """Features [N, F] in float32. A missing value becomes its column's mean, or 0 if unscaled."""
    if scaling.method == "standardize":
        require_within_limit("The graph", x.shape[0] * x.shape[1], "feature values")
        dense = x if isinstance(x, np.ndarray) else x.toarray()
        result = np.zeros(x.shape, np.float32)
        for index, deviation in enumerate(scaling.deviations):
            if deviation:
                centred = dense[:, index].astype(np.float64) - scaling.means[index]
                result[:, index] = np.nan_to_num(centred / deviation).clip(-LARGEST, LARGEST)
        return result
    x = x.astype(np.float32)
    values = np.nan_to_num(stored_values(x), copy=False)
    require(
        scaling.method != "bag_of_words" or (values >= 0).all(),
        "dataset.scaling=bag_of_words needs features >= 0; use standardize or none.",
    )
    return compact(x)


def stored_values(x: Features) -> np.ndarray:
    """All of a dense matrix [N, F], or the entries of a sparse one. It is not a copy."""
    return x if isinstance(x, np.ndarray) else x.data


def is_sparse(x: Features) -> bool:
    """Whether most values of `x` [N, F] are 0."""
    return np.count_nonzero(stored_values(x)) < SPARSE_DENSITY * x.shape[0] * x.shape[1]


def compact(x: Features) -> Features:
    """`x` [N, F] as CSR where most values are 0, and otherwise dense."""
    if is_sparse(x):
        return sp.csr_array(x)
    return np.ascontiguousarray(x) if isinstance(x, np.ndarray) else x.toarray()
