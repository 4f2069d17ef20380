"""A user's graph as named arrays: an .npz file, or the fields of PyG's `Data`."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from gnnsna.datasets.dataset import PARTS, UNLABELLED, Dataset, Features
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.features import LARGEST, default_features, is_sparse, scaled
from gnnsna.datasets.own.targets import no_targets, targets_from_array
from gnnsna.datasets.splits import own_splits
from gnnsna.errors import InputError, require
from gnnsna.graph import Graph, checked_arcs, checked_weights

# PyG's name first, then those of other collections.
NAMES = {
    "edge_index": ("edge_index", "edges"),
    "edge_weight": ("edge_weight", "weights"),
    "x": ("x", "features", "node_features"),
    "y": ("y", "labels", "node_labels"),
    "node_ids": ("node_ids",),
    "num_nodes": ("num_nodes",),
} | {f"{part}_mask": (f"{part}_mask", f"{part}_masks") for part in PARTS}


def read_npz(path: Path, directed: bool, scaling: str) -> Dataset:
    try:
        with zipfile.ZipFile(path) as archive:
            require_within_limit(str(path), sum(f.file_size for f in archive.filelist), "bytes")
        with np.load(path) as stored:
            found = {
                field: name for field, names in NAMES.items() for name in names if name in stored
            }
            arrays = {field: stored[name] for field, name in found.items()}
            unused = [name for name in stored if name not in found.values()]
            if "indptr" in stored or "row" in stored:  # scipy.sparse.save_npz
                arrays, unused = _arcs_of(sp.load_npz(path), path), []
    except InputError:
        raise
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"Cannot read {path} ({error}); write it with numpy.savez, from numbers and text only."
        ) from error
    if found.get("edge_index") == "edges" and arrays["edge_index"].shape[1:] == (2,):
        arrays["edge_index"] = arrays["edge_index"].T
    return from_arrays(arrays, str(path), directed, scaling, unused)


def _arcs_of(matrix: Any, path: Path) -> dict[str, Any]:
    require(matrix.shape[0] == matrix.shape[1], f"{path} is not square; save the adjacency matrix.")
    matrix = sp.coo_array(matrix)
    matrix.eliminate_zeros()
    arrays = {"edge_index": np.stack(matrix.coords), "num_nodes": np.array(matrix.shape[0])}
    return arrays if (matrix.data == 1).all() else arrays | {"edge_weight": matrix.data}


def from_arrays(
    arrays: Mapping[str, Any], where: str, directed: bool, scaling: str, unused: list[str]
) -> Dataset:
    """`arrays` has keys of NAMES. Only edge_index is needed."""
    require("edge_index" in arrays, f"{where} has no edge_index; add it, with the shape [2, E].")
    graph = _graph(arrays, where)
    graph = graph.merged() if directed else graph.undirected()
    size = graph.num_nodes
    notes = [f"{where}: {'directed' if directed else 'undirected'}, from {', '.join(arrays)}"]
    if unused:
        notes.append(f"not used: {', '.join(unused)}")

    targets = targets_from_array(arrays["y"], where, notes) if "y" in arrays else no_targets(size)
    if "x" in arrays:
        x, scaling = _features(arrays["x"], where, scaling)
        notes.append(f"features: x (scaling: {scaling})")
    else:
        x = default_features(size, notes)
    dataset = targets.added_to(Dataset(where, graph, x, targets.labels, ()))
    stored, is_labelled = {}, (dataset.strata != UNLABELLED).any()
    if is_labelled and "train_mask" in arrays and "test_mask" in arrays:
        stored["public"] = own_splits(_masks(arrays, size, where), dataset.strata, where, notes)
    elif is_labelled:
        notes.append("split: none given, which takes both train_mask and test_mask")
    ids = arrays["node_ids"].astype(str) if "node_ids" in arrays else None
    require(
        ids is None or (ids.ndim == 1 and len(np.unique(ids)) == size),
        f"node_ids of {where} must hold one id for each node, and none twice.",
    )
    return replace(
        dataset,
        bag_of_words=scaling == "bag_of_words",
        node_ids=ids,
        notes=tuple(notes),
        stored_splits=stored,
    )


def _refuse(bad: np.ndarray, values: np.ndarray, name: str, where: str, problem: str) -> None:
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        raise InputError(f"{where}: {name}{list(map(int, place))} = {values[place]} {problem}.")


def _graph(arrays: Mapping[str, Any], where: str) -> Graph:
    arcs = arrays["edge_index"]
    require(
        arcs.ndim == 2 and 2 in arcs.shape and arcs.size and arcs.dtype.kind in "iu",
        f"edge_index of {where} is {arcs.dtype} {list(arcs.shape)}; give integers [2, E], E > 0.",
    )
    arcs = arcs if len(arcs) == 2 else arcs.T
    sizes = {key: arrays[key].shape[:1] for key in ("x", "y", "node_ids") if key in arrays}
    if "num_nodes" in arrays and arrays["num_nodes"].dtype.kind in "iu":
        sizes["num_nodes"] = tuple(arrays["num_nodes"].ravel().tolist())
    require(
        len(set(sizes.values())) < 2 and all(len(shape) == 1 for shape in sizes.values()),
        f"The arrays of {where} disagree on the number of nodes ({sizes}); give a row for each.",
    )
    (size,) = next(iter(sizes.values()), (int(arcs.max()) + 1,))
    require_within_limit(where, size, "nodes")
    require_within_limit(where, arcs.shape[1], "edges")
    arcs = checked_arcs(arcs, size, f"{where}: edge_index")
    weights = arrays.get("edge_weight")
    if weights is not None:
        weights = checked_weights(weights, arcs.shape[1], f"{where}: edge_weight")
    return Graph(size, arcs, weights)


def _features(x: Features, where: str, scaling: str) -> tuple[Features, str]:
    require(
        x.ndim <= 2 and all(x.shape) and x.dtype.kind in "biuf",
        f"x of {where} is {x.dtype} {list(x.shape)}; give numbers [N, F].",
    )
    x = x[:, None] if x.ndim == 1 else x
    values = x if isinstance(x, np.ndarray) else x.data
    _refuse(np.abs(values) > np.float32(LARGEST), values, "x", where, "is not finite; mend it")
    if scaling == "auto":
        scaling = "standardize"
        if is_sparse(x):  # centring would fill it
            scaling = "bag_of_words" if (values >= 0).all() else "none"
    return scaled(x, scaling), scaling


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
