"""Parsers of the published datasets' files. They only ever see files whose checksum is right.

Each gives `arcs` [2, E], `labels` [N], features [N, F] for `unpack_features`, and, where its files
hold splits, boolean `masks` [splits, 3, N].
"""

import csv
import json
import pickle
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from gnnsna.datasets.dataset import PARTS, Features
from gnnsna.graph import Graph
from gnnsna.support.cache import Arrays

PLANETOID_FILES = ("allx", "tx", "y", "ally", "ty", "graph", "test.index")
PLANETOID_VALIDATION_SIZE = 500
TWITCH_FEATURES = 128


def planetoid(*files: Path) -> Arrays:
    """Test nodes are stored last, in the order of the index file."""
    known_x, test_x, train_y, known_y, test_y, neighbours = map(_unpickle, files[:-1])
    test = np.loadtxt(files[-1], dtype=np.int64)
    size = len(neighbours)
    nodes = np.concatenate([np.arange(len(known_y)), test])

    # Citeseer omits 15 nodes. As in every published figure, they get no words and class 0.
    stored = sp.vstack([known_x, test_x]).tocoo()
    features = sp.csr_array((stored.data, (nodes[stored.row], stored.col)), (size, stored.shape[1]))
    labels = np.zeros(size, np.int64)
    labels[nodes] = np.vstack([known_y, test_y]).argmax(1)

    arcs = np.array([(u, v) for u, others in neighbours.items() for v in others if u != v])
    masks = np.zeros((1, 3, size), bool)
    masks[0, 0, : len(train_y)] = True
    masks[0, 1, len(train_y) : len(train_y) + PLANETOID_VALIDATION_SIZE] = True
    masks[0, 2, test] = True
    return _pack(arcs.T, features, labels) | {"masks": masks}


def geom_gcn(edges: Path, nodes: Path) -> Arrays:
    """A node's words are a row of 0s and 1s or, where the header gives their number, a list."""
    header, *lines = nodes.read_text().splitlines()
    rows = sorted((line.split("\t") for line in lines), key=lambda row: int(row[0]))
    words = [np.array(row[1].split(","), dtype=np.int64) for row in rows]
    features = _bag(words) if "feature_amount" in header else sp.csr_array(np.stack(words))
    labels = np.array([int(row[2]) for row in rows])
    return _pack(np.loadtxt(edges, dtype=np.int64, skiprows=1).T, features, labels)


def geom_gcn_splits(*files: Path) -> Arrays:
    """The `masks` alone, from one file for each split."""
    masks = []
    for file in files:
        with np.load(file) as stored:
            masks.append([stored[f"{part}_mask"] for part in PARTS])
    return {"masks": np.array(masks, dtype=bool)}


def heterophilous(file: Path) -> Arrays:
    """One .npz file, which lists each undirected edge once."""
    with np.load(file) as stored:
        labels = stored["node_labels"]
        graph = Graph(len(labels), stored["edges"].T).undirected()
        masks = np.stack([stored[f"{part}_masks"] for part in PARTS], axis=1)
        return _pack(graph.arcs, sp.csr_array(stored["node_features"]), labels) | {"masks": masks}


def airports(edges: Path, nodes: Path) -> Arrays:
    """Nodes are numbered in the order of the label file."""
    ids, labels = np.loadtxt(nodes, dtype=np.int64, skiprows=1).T
    order = np.argsort(ids)
    arcs = order[np.searchsorted(ids, np.loadtxt(edges, dtype=np.int64).T, sorter=order)]
    return _pack(arcs, sp.eye_array(len(ids), format="csr"), labels)


def twitch(edges: Path, games: Path, nodes: Path) -> Arrays:
    """MUSAE's edge list, lists of games and streamer table. Every node gets a self-loop."""
    table = np.loadtxt(nodes, dtype=str, delimiter=",", skiprows=1)
    mature, new_id = table[:, 2] == "True", table[:, 5].astype(int)
    size = len(table)
    arcs = np.loadtxt(edges, dtype=np.int64, delimiter=",", skiprows=1).T
    graph = Graph(size, np.hstack([arcs, np.tile(np.arange(size), (2, 1))])).undirected()
    bag = _musae_bag(games, size)
    return _pack(graph.arcs, _truncated_svd(bag, TWITCH_FEATURES), mature[np.argsort(new_id)])


def facebook(edges: Path, words: Path, nodes: Path) -> Arrays:
    """MUSAE's edge list, feature lists and page table. Also gives the `class_names` [C]."""
    with nodes.open(encoding="utf-8", newline="") as file:
        types = {int(row["id"]): row["page_type"] for row in csv.DictReader(file)}
    size = len(types)
    names, labels = np.unique([types[node] for node in range(size)], return_inverse=True)
    graph = Graph(size, np.loadtxt(edges, dtype=np.int64, delimiter=",", skiprows=1).T).undirected()
    return _pack(graph.arcs, _musae_bag(words, size), labels) | {"class_names": names}


def _musae_bag(file: Path, size: int) -> sp.csr_array:
    listed = json.loads(file.read_text())
    return _bag([np.array(listed[str(node)], dtype=np.int64) for node in range(size)])


def _truncated_svd(matrix: sp.csr_array, rank: int) -> np.ndarray:
    """U S, with fixed signs and rounded, so that the linear algebra library leaves no trace."""
    from scipy.linalg import eigh

    size = matrix.shape[0]
    squares, vectors = eigh((matrix @ matrix.T).toarray(), subset_by_index=(size - rank, size - 1))
    signs = np.sign(vectors[np.abs(vectors).argmax(0), np.arange(rank)])
    return (vectors * signs * np.sqrt(squares))[:, ::-1].round(4) + 0.0  # -0.0 becomes 0.0


def _bag(words: list[np.ndarray]) -> sp.csr_array:
    rows = np.repeat(np.arange(len(words)), list(map(len, words)))
    return sp.csr_array((np.ones(len(rows)), (rows, np.concatenate(words)))).sign()


def _unpickle(file: Path) -> Any:
    with warnings.catch_warnings(action="ignore"):  # they name modules of SciPy's past
        return pickle.loads(file.read_bytes(), encoding="latin1")


def _pack(arcs: np.ndarray, features: Features, labels: np.ndarray) -> Arrays:
    arrays = {"arcs": Graph(len(labels), arcs).merged().arcs, "labels": labels.astype(np.int64)}
    x = features.astype(np.float32)
    if isinstance(x, np.ndarray):
        return arrays | {"features": np.ascontiguousarray(x)}
    return arrays | {"data": x.data, "indices": x.indices, "indptr": x.indptr, "shape": x.shape}


def unpack_features(arrays: Arrays) -> Features:
    """The features [N, F] among a parser's arrays: dense, or the parts of a CSR matrix."""
    if "features" in arrays:
        return arrays["features"]
    return sp.csr_array(
        (arrays["data"], arrays["indices"], arrays["indptr"]), arrays["shape"].tolist()
    )
