"""The graph in an edge table, and the ids that tie it to a node table."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.categories import encode, first_places
from gnnsna.datasets.own.features import LARGEST
from gnnsna.datasets.own.numbers import numbers
from gnnsna.datasets.own.table import FileTable, listed, name_key
from gnnsna.errors import require

SOURCES = ("source", "from", "src", "source_id", "from_id", "src_id", "node_1", "id_1", "origin")
TARGETS = ("target", "to", "dst", "target_id", "to_id", "dst_id", "node_2", "id_2", "destination")
WEIGHTS = ("weight", "weights", "edge_weight")
TOTALS = ("total", "totals", "grandtotal", "sum")
ROW_NUMBERS = ("Unnamed: 0", "index", "__index_level_0__")  # what pandas adds


def find_ends(edges: FileTable, source: object, target: object) -> list[str]:
    """The source and target columns: by name, or else the only two that could be."""
    ends = [edges.find("source", source, SOURCES), edges.find("target", target, TARGETS)]
    others = edges.without([*filter(None, ends), *WEIGHTS, *ROW_NUMBERS]).names
    needed = ends.count(None)
    require(
        not needed or len(others) == needed or (len(others) > needed and not edges.has_header),
        f"Cannot tell which columns of {edges.path} ({listed(edges.names)}) are an edge's ends; "
        "name them with dataset.source and dataset.target, or set dataset.separator.",
    )
    names = [end or others.pop(0) for end in ends]
    require(names[0] != names[1], "dataset.source and dataset.target must be different columns.")
    return names


def read_weights(edges: FileTable, name: str, decimal: str | None) -> np.ndarray:
    remedy = "give every edge a finite weight >= 0, or put the column in dataset.ignore"
    weights = numbers(edges, name, decimal, remedy)
    edges.refuse(~((weights >= 0) & (weights <= LARGEST)), name, f"is no weight; {remedy}")
    return weights + 0.0


def arcs_alone(edges: FileTable, ends: list[str]) -> tuple[np.ndarray, pa.Array]:
    """Arcs [2, E] and the sorted ids of their nodes, for a graph without a node table."""
    codes, ids = encode(pa.concat_arrays([_ids(edges, name) for name in ends]))
    arcs = codes.reshape(2, -1)
    _require_first_row_is_data(edges, "edge", np.isin(arcs[:, 0], arcs[:, 1:]).any())
    return arcs, ids


def arcs_among(
    edges: FileTable, ends: list[str], nodes: FileTable, key: str
) -> tuple[np.ndarray, pa.Array]:
    """Arcs [2, E] between rows of the node table, and the ids in its column `key`."""
    ids = _ids(nodes, key)
    first = first_places(ids)
    repeated = first != np.arange(len(ids))
    earlier = f"{nodes.row_word} {nodes.rows[first[repeated.argmax()]]}"
    nodes.refuse(repeated, key, f"repeats the id of {earlier}; list each node once")

    named = [_ids(edges, name) for name in ends]
    with ThreadPoolExecutor(2) as pool:  # among many nodes, each look-up waits for memory
        places = pool.map(lambda cells: pc.index_in(cells, ids).fill_null(-1).to_numpy(), named)
    arcs = np.stack(list(places), dtype=np.int64)
    _require_first_row_is_data(edges, "edge", arcs[:, 0].max() >= 0)
    if (arcs < 0).any():
        remedy = _remedy_for_unknown_nodes(pa.concat_arrays(named), nodes, key)
        end = int(arcs[0, (arcs < 0).any(0).argmax()] >= 0)
        edges.refuse(arcs[end] < 0, ends[end], f"is no node of {nodes.path}; {remedy}")
    _require_first_row_is_data(nodes, "node", (arcs == 0).any())
    if name_key(ids[-1].as_py()) in TOTALS and not (arcs == len(ids) - 1).any():
        last = np.arange(len(ids)) == len(ids) - 1
        nodes.refuse(last, key, "has no edges and looks like a row of totals; delete or move it")
    return arcs, ids


def _remedy_for_unknown_nodes(named: pa.Array, nodes: FileTable, key: str) -> str:
    distinct = named.unique()
    for name in nodes.names:
        if "id" in name_key(name) and pc.all(pc.is_in(distinct, nodes.text(name))).as_py():
            return (
                f"its column {listed([name])} has all the ids, so set dataset.id={listed([name])}"
            )
    return f"add it to column {listed([key])} there, or name the ids' column with dataset.id"


def _ids(table: FileTable, name: str) -> pa.Array:
    cells = table.text(name)
    table.refuse(np.asarray(pc.equal(cells, "")), name, "is no id; fill it in, or delete the row")
    return cells


def _require_first_row_is_data(table: FileTable, kind: str, known_elsewhere: object) -> None:
    require(
        table.has_header is not None or known_elsewhere,
        f"{table.path}, row {table.rows[0]}: cannot tell whether this is a header; set "
        f"dataset.{kind}_header to true or false.",
    )


def id_array(ids: pa.Array) -> np.ndarray:
    """Fixed-width text, which can be stored without a pickle."""
    require_within_limit("The graph", len(ids), "nodes")
    longest = pc.max(pc.utf8_length(ids)).as_py()
    require_within_limit(f"The array of ids ({longest:,} wide)", 4 * longest * len(ids), "bytes")
    return np.array(ids.to_pylist(), dtype=str)
