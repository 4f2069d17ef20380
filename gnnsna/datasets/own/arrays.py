"""A user's graph as named arrays: an .npz file, or the fields of PyG's `Data`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gnnsna.datasets.dataset import PARTS, UNLABELLED, Dataset
from gnnsna.datasets.encoding import Encoding
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.features import RawFeatures, checked_matrix, fit_encoding, with_features
from gnnsna.datasets.own.targets import no_targets, targets_from_array
from gnnsna.datasets.own.tensors import as_array, as_matrix, is_a, weight_field
from gnnsna.datasets.splits import with_own_splits
from gnnsna.errors import require
from gnnsna.graph import Graph, are_weights, checked_arcs, checked_weights

# PyG's name first, then those of other collections.
NAMES = {
    "edge_index": ("edge_index", "edges"),
    "edge_weight": ("edge_weight", "weights"),
    "x": ("x", "features", "node_features"),
    "y": ("y", "labels", "node_labels"),
    "node_ids": ("node_ids",),
    "num_nodes": ("num_nodes",),
} | {f"{part}_mask": (f"{part}_mask", f"{part}_masks") for part in PARTS}


def from_data(data: Any, where: str, directed: bool, fitted: Encoding | None) -> Dataset:
    """From PyG's `Data` or a dict like it, called `where`. `fitted` is an encoding to apply."""
    if is_a(data, "torch_geometric.data", "Data"):
        # With no attribute of nodes, PyG would guess their number from the edges, and warn.
        is_sized = "num_nodes" in data or not fitted or not fitted.columns
        data = data.to_dict() | ({"num_nodes": data.num_nodes} if is_sized else {})
    require(
        isinstance(data, Mapping),
        f"{where} gives {type(data).__name__}; it must give one PyG Data, with one kind of node.",
    )
    columns = fitted.columns if fitted else []
    wanted = [*NAMES, "weight", "edge_attr", *columns]
    fields = {key: as_matrix(value) if key in wanted else value for key, value in _given(data)}
    dataset, raw = from_arrays(fields, where, directed, fitted)
    return with_features(dataset, raw, fitted or fit_encoding(raw, dataset.num_nodes, "auto"))


def _given(data: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(key, value) for key, value in data.items() if value is not None]


def from_arrays(
    fields: Mapping[str, Any], where: str, directed: bool, fitted: Encoding | None
) -> tuple[Dataset, RawFeatures]:
    """A dataset that lacks only its features, and what they are to be made of.

    `fields` has the keys of NAMES, of which only edge_index is needed, and any others.
    """
    require("edge_index" in fields, f"{where} has no edge_index; add it, with the shape [2, E].")
    columns = [name for name in (fitted.columns if fitted else ()) if name in fields]
    used = [key for key in fields if key in NAMES or key in columns]
    arrays = {key: fields[key] for key in used}
    if weight := _other_weight_field(fields):
        used.append(weight)
        arrays["edge_weight"] = fields[weight]
    graph = _graph(arrays, where, columns)
    graph = graph.merged() if directed else graph.undirected()
    size = graph.num_nodes
    notes = [f"{where}: {'directed' if directed else 'undirected'}, from {', '.join(used)}"]
    if unused := [key for key in fields if key not in used]:
        notes.append(f"not used: {', '.join(unused)}")

    ids = arrays["node_ids"].astype(str) if "node_ids" in arrays else None
    require(
        ids is None or (ids.ndim == 1 and len(np.unique(ids)) == size),
        f"node_ids of {where} must hold one id for each node, and none twice.",
    )
    targets = targets_from_array(arrays["y"], where, notes) if "y" in arrays else no_targets(size)
    raw = _raw_features(arrays, where, fitted, notes)
    dataset = targets.dataset(where, graph, ids)
    if "train_mask" in arrays and "test_mask" in arrays:
        masks = _masks(arrays, size, where)
        dataset = with_own_splits(dataset, "public", masks, where, not fitted, notes)
    elif (dataset.strata != UNLABELLED).any():
        notes.append("split: none given, which takes both train_mask and test_mask")
    return replace(dataset, notes=tuple(notes)), raw


def _other_weight_field(fields: Mapping[str, Any]) -> str | None:
    """`weight` or `edge_attr`, where it weighs the edges. Otherwise it is noted as not used."""
    name = weight_field(fields.get)
    if name in (None, "edge_weight") or fields[name].dtype.kind not in "biuf":
        return None
    return name if are_weights(fields[name]).all() and (fields[name] != 1).any() else None


def _graph(arrays: Mapping[str, Any], where: str, columns: list[str]) -> Graph:
    arcs = arrays["edge_index"]
    require(arcs.size, f"edge_index of {where} is empty; give at least one edge.")
    is_pairs = arcs.ndim == 2 and len(arcs) != 2 and arcs.shape[1] == 2
    require_within_limit(where, arcs.size // 2, "edges")
    by_node = [key for key in ("x", "y", "node_ids", *columns) if key in arrays]
    sizes = {key: arrays[key].shape[:1] for key in by_node}
    if "num_nodes" in arrays and arrays["num_nodes"].dtype.kind in "iu":
        sizes["num_nodes"] = tuple(arrays["num_nodes"].ravel().tolist())
    require(
        len(set(sizes.values())) < 2 and all(len(shape) == 1 for shape in sizes.values()),
        f"The arrays of {where} disagree on the number of nodes ({sizes}); give a row for each.",
    )
    (size,) = next(iter(sizes.values()), (None,))
    arcs = checked_arcs(arcs.T if is_pairs else arcs, size, f"{where}: edge_index")
    size = size or int(arcs.max()) + 1
    require_within_limit(where, size, "nodes")
    weights = arrays.get("edge_weight")
    if weights is not None:
        weights = checked_weights(weights, arcs.shape[1], f"{where}: edge_weight")
    return Graph(size, arcs, weights)


def _raw_features(
    arrays: Mapping[str, Any], where: str, fitted: Encoding | None, notes: list[str]
) -> RawFeatures:
    matrix = checked_matrix(arrays["x"], f"{where}: x") if "x" in arrays else None
    if fitted is None or not fitted.columns:
        return RawFeatures(matrix=matrix)
    named = {name: arrays[name] for name in fitted.columns if name in arrays}
    only_numeric = not fitted.categorical and not fitted.matrix
    if matrix and not named and only_numeric and matrix.x.shape[1] == len(fitted.numeric):
        notes.append(f"the columns of x are taken as {', '.join(fitted.numeric)}, unscaled")
        x = matrix.x if isinstance(matrix.x, np.ndarray) else matrix.x.toarray()
        return RawFeatures(dict(zip(fitted.numeric, x.T.astype(np.float64), strict=True)))

    from gnnsna.datasets.own.columns import fitted_columns, table_of  # these import pyarrow

    table = table_of({name: as_array(values) for name, values in named.items()}, where)
    return replace(fitted_columns(table, fitted, None, notes), matrix=matrix)


def _masks(arrays: Mapping[str, Any], size: int, where: str) -> np.ndarray:
    """[splits, 3, N], from masks [N], [N, splits] or [splits, N]."""
    parts = []
    for part in PARTS:
        mask = arrays.get(f"{part}_mask", np.zeros(size, bool))
        require(
            mask.ndim <= 2 and size in mask.shape and np.isin(mask, (0, 1)).all(),
            f"{part}_mask of {where} must be true or false for each of the {size} nodes.",
        )
        parts.append(np.atleast_2d(mask.T if len(mask) == size else mask).astype(bool))
    require(
        len({len(part) for part in parts} - {1}) < 2,
        f"The masks of {where} hold different numbers of splits; make them equal.",
    )
    return np.stack(np.broadcast_arrays(*parts), axis=1)
