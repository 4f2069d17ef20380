"""The graph in an edge table."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own import doubts
from gnnsna.datasets.own.ids import (
    SIDES,
    arcs_alone,
    arcs_among,
    as_integers,
    find_id_column,
    id_cells,
    refuse_unknown_ends,
    with_prefix,
)
from gnnsna.datasets.own.numbers import numbers
from gnnsna.datasets.own.options import Options
from gnnsna.datasets.own.table import ROW_NUMBERS, FileTable, listed
from gnnsna.errors import require
from gnnsna.graph import Graph, are_weights

SOURCES = (
    "source", "from", "src", "source_id", "from_id", "src_id", "node_1", "id_1", "origin",
    "from_node_id",
)  # fmt: skip
TARGETS = (
    "target", "to", "dst", "target_id", "to_id", "dst_id", "node_2", "id_2", "destination",
    "to_node_id",
)  # fmt: skip
WEIGHTS = ("weight", "weights", "edge_weight")


def read_edges(
    edges: FileTable, nodes: FileTable | None, directed: bool, options: Options, notes: list[str]
) -> tuple[Graph, pa.Array, str | None]:
    """The graph, its nodes' ids [N] and, if there is a table of `nodes`, its column of ids."""
    require(len(edges), f"{edges.path} has no edges; give a row for each.")
    require_within_limit(str(edges.path), len(edges), "edges")
    ends = _find_ends(edges, options)
    weight = _find_weight(edges.without(ends), options)
    remarks = []
    if unused := edges.without([*ends, weight]).names:
        remarks.append(f"edge columns not used: {listed(unused)}")
    apart = _with_kinds_apart(edges, ends, options.bipartite, nodes is not None, remarks)

    if nodes is None:
        key, (arcs, ids) = None, arcs_alone(apart, ends, remarks)
    else:
        require(len(nodes), f"{nodes.path} has no nodes; give a row for each.")
        key = find_id_column(nodes, options.id, apart, ends)
        arcs, ids = arcs_among(apart, ends, nodes, key)
    if edges.has_header:
        doubts.refuse_repeated_header(edges, ends, arcs)
    elif options.edge_header is None and (arcs[:, 1:] >= 0).any():  # else the ids are at fault
        doubts.check_first_edge(edges, arcs, nodes is not None, remarks)
    graph = Graph(len(ids), arcs, _read_weights(edges, weight, options.decimal) if weight else None)

    if nodes is not None and key is not None:
        if not (is_known := arcs.min(0) >= 0).all():
            if options.unknown_nodes != "drop" or not is_known.any():
                refuse_unknown_ends(apart, ends, arcs, nodes, key)
            graph = graph.select(is_known)
            remarks.append(f"{len(edges) - graph.num_arcs:,} edges to unknown nodes are dropped")
        if not nodes.has_header and options.node_header is None:
            doubts.check_first_node(nodes, arcs)
        doubts.refuse_totals(nodes, key, arcs)

    merged = _merged(graph, directed, options.repeats)
    count = merged.num_arcs if directed else np.count_nonzero(merged.arcs[0] <= merged.arcs[1])
    notes.append(
        f"{edges.path.name}: {count:,} {'directed' if directed else 'undirected'} edges; "
        f"source: {ends[0]}, target: {ends[1]}, weight: {weight or 'none'}"
    )
    if repeats := graph.num_arcs - count:
        how = "; dataset.repeats=sum adds them up as weights"
        how = " by adding up weights" if options.repeats == "sum" else how
        notes.append(f"{repeats:,} repeats among {graph.num_arcs:,} rows are merged{how}")
    notes += remarks
    return merged, ids, key


def _find_ends(edges: FileTable, options: Options) -> list[str]:
    """The source and target columns: by name, or else the only two that could be."""
    ends = [
        edges.find("source", options.source, SOURCES),
        edges.find("target", options.target, TARGETS),
    ]
    others = edges.without([*filter(None, ends), *WEIGHTS, *ROW_NUMBERS]).names
    needed = ends.count(None)
    by_place = not edges.has_header or edges.aliases.get("1") in others  # a header in a comment
    if needed == 2:
        doubts.refuse_matrix(edges)
        if len(others) > 2 and not edges.has_header:
            doubts.refuse_other_ends(edges)
    require(
        not needed or len(others) == needed or (len(others) > needed and by_place),
        f"Cannot tell which columns of {edges.path} ({listed(edges.names)}) are an edge's ends; "
        "name them with dataset.source and dataset.target, or set dataset.separator.",
    )
    names = [end or others.pop(0) for end in ends]
    require(names[0] != names[1], "dataset.source and dataset.target must be different columns.")
    return names


def _find_weight(others: FileTable, options: Options) -> str | None:
    others = others.without(options.ignore)
    if options.weight is None and not others.has_header:
        if others.names == ["3"]:
            doubts.refuse_time_as_weight(others)
            return "3"
        if others.names == ["3", "4"]:
            doubts.refuse_weight_before_time(others)
    in_comment = ["w"] if others.aliases.get("3") == "w" else []  # as in `# u v w`
    return others.find("weight", options.weight, [*WEIGHTS, *in_comment])


def _read_weights(edges: FileTable, name: str, decimal: str | None) -> np.ndarray:
    remedy = "give every edge a finite weight >= 0, or put the column in dataset.ignore"
    weights = numbers(edges, name, decimal, remedy)
    edges.refuse(~are_weights(weights), name, f"is no weight; {remedy}")
    return weights + 0.0


def _with_kinds_apart(
    edges: FileTable, ends: list[str], bipartite: bool | None, has_nodes: bool, notes: list[str]
) -> FileTable:
    """Where the two kinds of a bipartite graph share ids, each gets its prefix."""
    if bipartite is None and not edges.bipartite and not has_nodes:
        doubts.refuse_two_kinds(edges, ends)
    if not (edges.bipartite if bipartite is None else bipartite):
        return edges
    cells = [as_integers(id_cells(edges, name)) for name in ends]
    if not doubts.share_ids(*cells):
        return edges
    notes.append(f"bipartite: the two kinds' ids start with {SIDES[0]}: and {SIDES[1]}:")
    return edges.with_columns(dict(zip(ends, map(with_prefix, SIDES, cells), strict=True)))


def _merged(graph: Graph, directed: bool, repeats: str) -> Graph:
    if repeats == "sum":
        arcs = graph.arcs if directed else np.sort(graph.arcs, axis=0)
        graph = replace(graph, arcs=arcs).summed()
        require(are_weights(graph.weights_or_ones).all(), "A sum of weights is too large to hold.")
    return graph.merged() if directed else graph.undirected()
