"""`gnnsna.measure`: the measures of one graph under one set of embeddings."""

from dataclasses import dataclass, field
from math import isnan
from typing import Any

import numpy as np

from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.library import inputs
from gnnsna.measures.scope import Scope
from gnnsna.settings import MEASURES, MeasureSettings
from gnnsna.support.cache import digest

CACHED_GRAPHS = 4
CACHED_EDGES = 2_000_000  # in all, beyond the graph used last

_scopes: dict[str, Scope] = {}


@dataclass(frozen=True, eq=False)
class Measurement:
    """A measure that is undefined is NaN, and `notes` says why."""

    modularity: float
    jaccard: float
    clustering: float
    kendall_tau: float
    clipped: float  # the share of edges whose cosine was negative
    extra: dict[str, float]
    notes: list[str]
    communities: np.ndarray = field(repr=False)  # [N], in G^e; -1 outside `nodes`
    reference_communities: np.ndarray = field(repr=False)  # [N], in G
    edges: np.ndarray = field(repr=False)  # [2, E], each of G's edges once
    weights: np.ndarray = field(repr=False)  # [E], in G^e


def measure(
    edge_index: Any,
    embeddings: Any,
    edge_weight: Any = None,
    *,
    nodes: Any = None,
    labels: Any = None,
    previous: Any = None,
    **options: Any,
) -> Measurement:
    """Measure G^e: the graph with each edge weighted by the cosine of its nodes' embeddings.

    `edge_index` is [2, E], or PyG's Data, a networkx graph or a sparse matrix. `embeddings` is
    [N, D], in NumPy or torch. `nodes`, a mask or row numbers, picks an induced subgraph. The
    options are `detector`, `centrality`, `min_size`, `negative`, `seed` and `extra`; two of the
    extras need `labels` [N] or the `previous` embeddings. Calls on one graph share its constants.
    """
    settings = inputs.read_settings(options, labels is not None)
    embeddings = inputs.read_embeddings(embeddings)
    count = len(embeddings)
    graph = inputs.read_graph(edge_index, edge_weight).sized(count)
    nodes = inputs.read_nodes("nodes", nodes, count)
    if previous is not None:
        previous = inputs.read_embeddings(previous)[None]
        require(previous.shape[1] == count, f"`previous` needs {count} rows, one for each node.")
    scope = _scope(graph, nodes, settings, inputs.read_labels(labels, None, count))
    snapshot = next(scope.snapshots(embeddings[None], nodes, previous))
    values = scope.evaluate(snapshot, [*MEASURES, "clipped"])
    rows = np.arange(count) if nodes is None else nodes
    partitions = np.full((2, count), -1)
    partitions[:, rows] = snapshot.communities, scope.structure.itself.communities
    undefined = [snapshot.why_undefined(name) for name in MEASURES if isnan(values[name])]
    return Measurement(
        **values,
        extra=scope.evaluate(snapshot, settings.extra),
        notes=[*scope.notes, *dict.fromkeys(undefined)],
        communities=partitions[0],
        reference_communities=partitions[1],
        edges=rows[snapshot.edges],
        weights=snapshot.weights,
    )


def _scope(
    graph: Graph, nodes: np.ndarray | None, settings: MeasureSettings, labels: np.ndarray | None
) -> Scope:
    """Keyed by content, so that a graph changed in place is a new graph."""
    key = digest(graph.digest, nodes, repr(settings), labels)
    scope = _scopes.pop(key, None) or Scope(graph, nodes, settings, train_labels=labels)
    edges = 0
    for age, (old_key, old) in enumerate(reversed(list(_scopes.items())), 1):
        edges += old.num_edges
        if age >= CACHED_GRAPHS or edges > CACHED_EDGES:
            _scopes.pop(old_key, None)
    _scopes[key] = scope
    return scope
