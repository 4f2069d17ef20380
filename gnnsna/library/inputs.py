"""A user's graph, embeddings and node sets, checked and in the package's own forms."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from gnnsna.datasets.own import tensors
from gnnsna.datasets.own.tensors import is_a, is_sparse_tensor, weight_field
from gnnsna.errors import require, require_choice
from gnnsna.graph import Graph, checked_arcs, checked_weights
from gnnsna.measures.scope import check_extras
from gnnsna.settings import MeasureSettings

OPTIONS = [field.name for field in fields(MeasureSettings) if field.name not in ("scopes", "every")]


def as_array(values: Any) -> np.ndarray:
    """An array from a list, an array or a tensor, whose real numbers become float64."""
    array = tensors.as_array(values)
    is_real_tensor = is_a(values, "torch", "Tensor") and array.dtype.kind == "f"
    return array.astype(np.float64) if is_real_tensor else array


@dataclass(frozen=True)
class GivenGraph:
    """Arcs [2, E], weights [E] and, from networkx, the nodes' ids.

    A bare edge index does not say how many nodes there are; the embeddings will.
    """

    arcs: np.ndarray
    weights: np.ndarray | None
    num_nodes: int | None
    ids: list[Any] | None = None

    def sized(self, rows: int) -> Graph:
        """The graph that goes with embeddings of `rows` rows."""
        if self.num_nodes is not None:
            check_rows(rows, self.num_nodes)
        require(
            self.arcs.max(initial=-1) < rows,
            f"An edge names node {self.arcs.max(initial=-1)} but the embeddings have {rows} rows; "
            "pass one row for each node.",
        )
        return Graph(rows, self.arcs, self.weights)


def check_rows(rows: int, num_nodes: int) -> None:
    """Refuse embeddings of `rows` rows unless the graph has as many nodes."""
    require(
        rows == num_nodes,
        f"The graph has {num_nodes} nodes but the embeddings have {rows} rows; "
        "pass one row for each node.",
    )


def read_graph(graph: Any, edge_weight: Any = None) -> GivenGraph:
    """From an edge index [2, E], PyG's Data, a networkx graph, or a sparse adjacency matrix.

    `edge_weight` [E] replaces any weights that the graph carries.
    """
    weights: Any = None
    count, ids, weights_name = None, None, "edge_weight"
    if isinstance(graph, Graph):
        arcs, weights, count = graph.arcs, graph.weights, graph.num_nodes
    elif is_a(graph, "networkx", "Graph"):
        ids, edges = list(graph), list(graph.edges(data="weight", default=1))
        place = {node: index for index, node in enumerate(ids)}
        arcs = np.array([[place[edge[end]] for edge in edges] for end in (0, 1)], np.int64)
        weights, count = [edge[2] for edge in edges], len(ids)
    elif sp.issparse(graph) or is_sparse_tensor(graph):
        require(
            graph.ndim == 2 and graph.shape[0] == graph.shape[1],
            f"The adjacency matrix has shape {list(graph.shape)}; pass a square one.",
        )
        count = graph.shape[0]
        if sp.issparse(graph):
            entries = sp.csr_array(graph).tocoo()  # as in SciPy, repeated entries add up
            arcs, weights = np.stack(entries.coords), entries.data
        else:
            entries = graph.to_sparse_coo().coalesce()
            arcs, weights = entries.indices(), entries.values()
    elif getattr(graph, "edge_index", None) is not None:
        arcs = graph.edge_index
        if field := weight_field(lambda name: getattr(graph, name, None)):
            weights, weights_name = getattr(graph, field), field
        # With no node attribute, PyG would guess the count from the edges.
        count = graph.num_nodes if "num_nodes" in graph or "x" in graph else None
    else:
        arcs = graph
    require(
        isinstance(arcs, list | tuple | np.ndarray) or is_a(arcs, "torch", "Tensor"),
        f"The graph is a {type(arcs).__name__}; pass an edge index [2, E], PyG's Data, "
        "a networkx graph or a sparse adjacency matrix.",
    )
    arcs = checked_arcs(as_array(arcs), count)
    if edge_weight is not None:
        weights, weights_name = edge_weight, "edge_weight"
    if weights is not None:
        weights = checked_weights(as_array(weights), arcs.shape[1], weights_name)
    is_weighted = weights is not None and (weights != 1).any()
    return GivenGraph(arcs, weights if is_weighted else None, count, ids)


def read_embeddings(embeddings: Any) -> Any:
    """[N, D] in floating point. A tensor stays on its device and keeps its gradient."""
    if is_a(embeddings, "torch", "Tensor"):
        real = not embeddings.is_complex() and not is_sparse_tensor(embeddings)
        if real and not embeddings.is_floating_point():
            embeddings = embeddings.float()
    else:
        embeddings = as_array(embeddings)
        real = embeddings.dtype.kind in "biuf"
        if real and embeddings.dtype not in (np.float32, np.float64):
            embeddings = embeddings.astype(np.float64 if embeddings.itemsize > 4 else np.float32)
    require(
        real and embeddings.ndim == 2 and all(embeddings.shape),
        f"The embeddings are {embeddings.dtype} of shape {list(embeddings.shape)}; "
        "pass dense real numbers of shape [nodes, dimensions].",
    )
    return embeddings


def read_nodes(name: str, nodes: Any, count: int) -> np.ndarray | None:
    """Sorted row numbers, from a mask [N] or from row numbers."""
    if nodes is None:
        return None
    nodes = as_array(nodes)
    if nodes.dtype == bool:
        require(
            nodes.shape == (count,),
            f"`{name}` is a mask of shape {list(nodes.shape)}; pass one of shape [{count}].",
        )
        return np.flatnonzero(nodes)
    require(
        nodes.ndim == 1
        and (
            not nodes.size or nodes.dtype.kind in "iu" and 0 <= nodes.min() <= nodes.max() < count
        ),
        f"`{name}` must be a boolean mask, or row numbers from 0 to {count - 1}.",
    )
    distinct = np.unique(nodes).astype(np.int64)
    require(
        len(distinct) == len(nodes),
        f"`{name}` repeats a node; name each once or, if it is a mask, make it boolean.",
    )
    return distinct


def read_labels(labels: Any, train: np.ndarray | None, count: int) -> np.ndarray | None:
    """Classes [N], with -1 off the training nodes."""
    if labels is None:
        return None
    labels = as_array(labels)
    require(
        labels.shape in ((count,), (count, 1)) and labels.dtype.kind in "biu",
        f"`labels` is {labels.dtype} of shape {list(labels.shape)}; pass {count} whole numbers, "
        "with -1 for a node whose class is not to be used.",
    )
    labels = labels.astype(np.int64).ravel()
    return labels if train is None else np.where(np.isin(np.arange(count), train), labels, -1)


def read_settings(options: dict[str, Any], has_labels: bool = False) -> MeasureSettings:
    """The keyword `options` of a call, checked. `has_labels` says whether it gave classes."""
    for option in options:
        require_choice("option", option, OPTIONS)
    extra = options.get("extra", [])
    extra = [extra] if isinstance(extra, str) else list(extra)
    require(
        all(isinstance(name, str) for name in extra),
        "`extra` takes names; give your own function as 'module.name' or '__main__.name'.",
    )
    check_extras(extra)
    require(
        has_labels or "class_weights" not in extra,
        "class_weights needs the training nodes' classes; pass `labels`.",
    )
    seed = options.get("seed", 0)
    require(isinstance(seed, int | np.integer), f"seed={seed!r}: use a whole number.")
    return replace(MeasureSettings(**options), extra=extra, seed=int(seed))
