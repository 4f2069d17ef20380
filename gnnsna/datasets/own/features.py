"""A user's raw features as a model's input: fit an encoding, then apply it. No label comes here."""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp

from gnnsna.datasets.dataset import Dataset, Features
from gnnsna.datasets.encoding import Categories, Encoding, MatrixEncoding
from gnnsna.datasets.known_nodes import only_names_nodes
from gnnsna.datasets.limits import MOST_FEATURES, require_within_limit
from gnnsna.datasets.own.scaling import compact, fit_scaling, is_sparse, scaled, stored_values
from gnnsna.errors import InputError, require
from gnnsna.graph import LARGEST, refuse_entry
from gnnsna.support.randomness import derive_seed

ONE_HOT_NODES = 10_000
RANDOM_FEATURES = 64


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """Unscaled numbers `x` [N, F], and what messages call them."""

    x: Features
    source: str
    listed: bool = False  # the file lists each node's features, so its width is a matter of chance
    names: list[str] = field(default_factory=list)  # [F], if it names them and does not number them


@dataclass(frozen=True, eq=False)
class RawFeatures:
    """What a graph's files say of its N nodes."""

    numeric: dict[str, np.ndarray] = field(default_factory=dict)  # [N], NaN where missing
    # For each column, its values and each node's place among them [N], or -1.
    categorical: dict[str, tuple[list[str], np.ndarray]] = field(default_factory=dict)
    matrix: FeatureMatrix | None = None

    def without(self, names: list[str]) -> "RawFeatures":
        """Less the columns with these names."""
        numeric = {name: values for name, values in self.numeric.items() if name not in names}
        categorical = {name: pair for name, pair in self.categorical.items() if name not in names}
        return RawFeatures(numeric, categorical, self.matrix)


def checked_matrix(x: Features, source: str) -> FeatureMatrix:
    """A user's numbers [N] or [N, F], or an `InputError` that calls them `source`."""
    require(
        1 <= x.ndim <= 2 and all(x.shape) and x.dtype.kind in "biuf",
        f"{source} is {x.dtype} {list(x.shape)}; give numbers [N, F].",
    )
    x = x.reshape(x.shape[0], -1) if x.ndim == 1 else x
    require(
        x.shape[1] <= MOST_FEATURES,
        f"{source} has {x.shape[1]:,} features, and the limit is {MOST_FEATURES:,}; use fewer.",
    )
    values = stored_values(x)
    require_within_limit(source, values.size, "feature values")
    refuse_entry(np.abs(values) > np.float32(LARGEST), values, source, "is not finite; mend it")
    return FeatureMatrix(x, source)


def fit_encoding(raw: RawFeatures, num_nodes: int, scaling: str) -> Encoding:
    """The encoding of these features under the setting `dataset.scaling`."""
    if not (raw.numeric or raw.categorical or raw.matrix):
        return Encoding(
            stand_in="one_hot" if num_nodes <= ONE_HOT_NODES else "random",
            bag_of_words=scaling == "bag_of_words",
        )
    matrix = _fit_matrix(raw.matrix, scaling) if raw.matrix else None
    method = "standardize" if scaling == "auto" else scaling
    # Dividing a row by its sum suits counts of words, but not with other columns beside them.
    overall = matrix.scaling.method if matrix and not (raw.numeric or raw.categorical) else method
    return Encoding(
        numeric=list(raw.numeric),
        scaling=fit_scaling(raw.numeric.values(), method),
        categorical=[Categories(name, levels) for name, (levels, _) in raw.categorical.items()],
        matrix=matrix,
        bag_of_words=overall == "bag_of_words",
    )


def _fit_matrix(matrix: FeatureMatrix, method: str) -> MatrixEncoding:
    x, values = matrix.x, stored_values(matrix.x)
    if method == "auto":
        method = "standardize"
        if is_sparse(x) or (matrix.listed and (values == 1).all()):  # centring would fill it
            method = "bag_of_words" if (values >= 0).all() else "none"
    columns: Features = np.empty((0, 0))
    if method == "standardize":
        require_within_limit(matrix.source, x.shape[0] * x.shape[1], "feature values")
        columns = (x if isinstance(x, np.ndarray) else x.toarray()).T
    absent = np.flatnonzero(_entries_by_column(x) == 0).tolist() if matrix.listed else []
    return MatrixEncoding(x.shape[1], fit_scaling(columns, method), matrix.names, absent)


def _entries_by_column(x: Features) -> np.ndarray:
    return np.bincount(sp.csr_array(x).indices, minlength=x.shape[1])


def with_features(dataset: Dataset, raw: RawFeatures, encoding: Encoding) -> Dataset:
    """`dataset` with the features that `encoding` makes of `raw`, and with notes on them.

    The categorical columns of `raw` must have the encoding's values.
    """
    size, notes = dataset.num_nodes, list(dataset.notes)
    dataset = replace(dataset, encoding=encoding, bag_of_words=encoding.bag_of_words)
    if encoding.stand_in:
        if raw.matrix and only_names_nodes(given := replace(dataset, features=raw.matrix.x)):
            return replace(given, features=compact(given.features.astype(np.float32)))
        notes.append(
            "features: none, so each node is described by its place in the graph, by its id or by "
            "both (see dataset.structure)"
        )
        return replace(dataset, features=_stand_in(size), featureless=True, notes=tuple(notes))

    missing = [name for name in encoding.columns if name not in raw.numeric | raw.categorical]
    require(
        not missing,
        f"The graph of {dataset.name} lacks the node column {', '.join(missing[:8])}, which the "
        "model was trained with; add it to the nodes.",
    )
    blocks: list[Features] = []
    columns = list(encoding.numeric)
    if encoding.numeric:
        numbers = np.stack([raw.numeric[name] for name in encoding.numeric]).T
        blocks.append(scaled(numbers, encoding.scaling))
    for column in encoding.categorical:
        _, codes = raw.categorical[column.name]
        (known,) = np.nonzero(codes >= 0)
        ones = np.ones(len(known), np.float32)
        blocks.append(sp.csr_array((ones, (known, codes[known])), (size, len(column.levels))))
        columns += [column.name] * len(column.levels)
    if encoding.matrix:
        blocks.append(_matrix_block(raw.matrix, encoding.matrix, dataset.name, notes))
    elif raw.matrix:
        notes.append(f"not used, since the model was trained without it: {raw.matrix.source}")

    x = blocks[0] if len(blocks) == 1 else sp.hstack(list(map(sp.csr_array, blocks)), format="csr")
    if columns or (encoding.matrix and encoding.matrix.names):
        x, columns = compact(x), columns + encoding.feature_names[len(columns) :]
    return replace(dataset, features=x, feature_columns=tuple(columns), notes=tuple(notes))


def _matrix_block(
    matrix: FeatureMatrix | None, fitted: MatrixEncoding, name: str, notes: list[str]
) -> Features:
    if matrix is None:
        raise InputError(
            f"The model was trained on a matrix of {fitted.width:,} features, which {name} lacks; "
            "give them as dataset.feature_file, or as x in arrays."
        )
    require(
        matrix.listed or matrix.x.shape[1] == fitted.width,
        f"{matrix.source} has {matrix.x.shape[1]:,} features, and the model was trained on "
        f"{fitted.width:,}; give the same ones, in the same order.",
    )
    x = _in_fitted_columns(matrix, fitted, notes) if matrix.listed or fitted.absent else matrix.x
    notes.append(
        f"features: {fitted.width:,} in {matrix.source} (scaling: {fitted.scaling.method})"
    )
    return scaled(x, fitted.scaling)


def _in_fitted_columns(
    matrix: FeatureMatrix, fitted: MatrixEncoding, notes: list[str]
) -> sp.csr_array:
    """Features that training never saw are left out, since a model's weights for them are noise."""
    x = sp.csr_array(matrix.x)
    if matrix.listed and (matrix.names or fitted.names):
        trained = fitted.names or map(str, range(fitted.width))
        place = {name: index for index, name in enumerate(trained)}
        given = matrix.names or map(str, range(x.shape[1]))
        places = np.array([place.get(name, -1) for name in given])
    else:
        places = np.arange(x.shape[1])
    is_seen = (places >= 0) & (places < fitted.width) & ~np.isin(places, fitted.absent)
    counts = _entries_by_column(x)
    require(
        counts[is_seen].any() or not x.nnz,
        f"{matrix.source} has none of the features that the model was trained on; give those.",
    )
    if unseen := np.count_nonzero(counts[~is_seen]):
        notes.append(
            f"{matrix.source}: {unseen:,} features were unseen in training, and their "
            f"{counts[~is_seen].sum():,} values are left out"
        )
    entries = x.tocoo()
    kept = is_seen[entries.col]
    rows, columns = entries.row[kept], places[entries.col[kept]].astype(entries.col.dtype)
    return sp.csr_array((entries.data[kept], (rows, columns)), (x.shape[0], fitted.width))


def _stand_in(num_nodes: int) -> Features:
    """Each node's identity. Degrees are left out, since they would tell of held-out edges."""
    if num_nodes <= ONE_HOT_NODES:
        return sp.eye_array(num_nodes, dtype=np.float32, format="csr")
    what = f"A graph of {num_nodes:,} nodes without features"
    require_within_limit(what, num_nodes * RANDOM_FEATURES, "feature values")
    rng = np.random.default_rng(derive_seed("features"))
    return rng.standard_normal((num_nodes, RANDOM_FEATURES), dtype=np.float32)
