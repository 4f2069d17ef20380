"""Node ids, which tie a graph's files together. They are text, as typed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.categories import encode, first_places
from gnnsna.datasets.own.numbers import MISSING
from gnnsna.datasets.own.table import FileTable, listed, matches, name_key
from gnnsna.errors import require

IDS = ("id", "node_id", "node", "vertex", "name")
SIDES = ("source", "target")  # in a bipartite graph, what sets the two kinds' ids apart
FLOAT_FORM = r"-?\d+(\.\d*(e\+?\d+)?|e\+\d+)"
ROUNDED = r"(?-i:\d\.\d{1,5}E\+\d\d)"  # what a spreadsheet makes of a long number
NO_NUMBER = rf"{MISSING}|-?inf|#.*[!?]"
SAMPLE_EDGES = 1000


def id_cells(table: FileTable, name: str) -> pa.Array:
    """The column `name` as text, none of which may be empty."""
    cells = table.text(name)
    table.refuse(np.asarray(pc.equal(cells, "")), name, "is no id; fill it in, or delete the row")
    return cells


def with_prefix(side: str, ids: pa.Array) -> pa.Array:
    """`ids` as those of one `side` of a bipartite graph, such as `source:3`."""
    return pc.utf8_replace_slice(ids.cast(pa.large_string()), 0, 0, f"{side}:")


def as_integers(cells: pa.Array) -> pa.Array:
    """Text, in which a whole number that was written as a float, such as 3.0, becomes 3."""
    is_float = matches(cells, FLOAT_FORM)
    if not is_float.any():
        return cells
    numbers = np.asarray(pc.if_else(is_float, cells, "0").cast(pa.float64()))
    is_whole = is_float & (numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)
    plain = pa.array(np.where(is_whole, numbers, 0).astype(np.int64)).cast(cells.type)
    return pc.if_else(is_whole, plain, cells)


def _plain(cells: pa.Array) -> pa.Array:
    """Equal for ids that only a program tells apart: 3 and 3.0, or the two Unicode forms of é."""
    return pc.utf8_normalize(as_integers(cells), "NFD")


def places_among(cells: pa.Array, ids: pa.Array) -> np.ndarray:
    """Each cell's place among the distinct `ids`, or -1. 3.0 is 3, unless both are ids."""
    places = np.array(pc.index_in(cells, ids).fill_null(-1), np.int64)
    if (missing := places < 0).any() and len((plain := _plain(ids)).unique()) == len(ids):
        places[missing] = pc.index_in(_plain(cells.filter(missing)), plain).fill_null(-1)
    return places


def arcs_alone(edges: FileTable, ends: list[str], notes: list[str]) -> tuple[np.ndarray, pa.Array]:
    """Arcs [2, E] between the columns `ends`, and their nodes' sorted ids [N]."""
    codes, ids = encode(pa.concat_arrays([id_cells(edges, name) for name in ends]))
    if matches(ids, r"-?\d+").all():
        return codes.reshape(2, -1), ids
    plain = _plain(ids)
    is_integer = matches(plain, r"-?\d+")
    _check_strays(edges, ends, codes.reshape(2, -1), ids, is_integer, notes)
    if twins := _first_twins(ids, plain):
        require(
            is_integer.all(),
            f"{edges.path} has the ids {twins}; if they are one node, spell them alike, and if "
            "not, list the nodes in dataset.nodes.",
        )
        notes.append(f"ids: {twins} are one node")
        merged, ids = encode(plain)
        codes = merged[codes]
    elif twins := _first_twins(
        ids, pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(ids, "NFKC")), ".")
    ):
        notes.append(f"ids: {twins} look alike, but count as different")
    return codes.reshape(2, -1), ids


def _first_twins(ids: pa.Array, keys: pa.Array) -> str:
    """For a message: the first two ids with equal keys, and how many more there are."""
    first = first_places(keys)
    (later,) = np.nonzero(first != np.arange(len(ids)))
    if not len(later):
        return ""
    one, other = (ids[index].as_py()[:60] for index in (first[later[0]], later[0]))
    more = f" (and {len(later) - 1:,} more pairs)" if len(later) > 1 else ""
    return f"{one!a} and {other!a}{more}"


def _check_strays(
    edges: FileTable,
    ends: list[str],
    arcs: np.ndarray,
    ids: pa.Array,
    is_integer: np.ndarray,
    notes: list[str],
) -> None:
    """Without a list of nodes, damage to a number would pass for another node."""
    is_damaged = matches(ids, ROUNDED)
    if is_integer.mean() > 0.9 and not is_integer.all():
        notes.append(f"ids: most are whole numbers, but not {listed(ids.filter(~is_integer)[:3])}")
        is_damaged = is_damaged | matches(ids, NO_NUMBER)
        if edges.has_header and not is_integer[arcs[:, 0]].any():
            is_damaged[arcs[:, 0]] = ~np.isin(arcs[:, 0], arcs[:, 1:])  # a second row of names
    problem = "does not look like an id; mend it or, if it is one, list the nodes in dataset.nodes"
    for name, nodes in zip(ends, arcs, strict=True):
        edges.refuse(is_damaged[nodes], name, problem)


def find_id_column(nodes: FileTable, given: object, edges: FileTable, ends: list[str]) -> str:
    """The column that the user named, or the usual one, unless the edges plainly use another."""
    usual = nodes.find("id", given, IDS) or nodes.names[0]
    named = pa.concat_arrays([edges.text(name)[-SAMPLE_EDGES:] for name in ends]).unique()
    if given is not None or _share_listed(named, nodes, usual) >= 0.5:
        return usual
    others = _columns_that_list(named, nodes)
    return others[0] if len(others) == 1 else usual


def _share_listed(named: pa.Array, nodes: FileTable, name: str) -> float:
    """The share of the distinct ids `named` that the column `name` has."""
    cells = nodes.text(name)
    if len(cells.filter(pc.is_in(cells, named)).unique()) == len(named):
        return 1.0  # the usual case, without hashing every node
    return float(np.mean(places_among(named, cells.unique()) >= 0))


def _columns_that_list(named: pa.Array, nodes: FileTable) -> list[str]:
    """The columns that could be ids by their name or place, and hold all of `named` once."""
    words = (*IDS, "index", "unnamed")
    return [
        name
        for name in nodes.names
        if (name == nodes.names[0] or any(word in name_key(name) for word in words))
        and len(nodes.text(name).unique()) == len(nodes)
        and _share_listed(named, nodes, name) == 1
    ]


def arcs_among(
    edges: FileTable, ends: list[str], nodes: FileTable, key: str
) -> tuple[np.ndarray, pa.Array]:
    """Arcs [2, E] between rows of `nodes`, with -1 for an unknown end, and the ids in `key`."""
    ids = id_cells(nodes, key)
    first = first_places(ids)
    repeated = first != np.arange(len(ids))
    earlier = f"{nodes.row_word} {nodes.rows[first[repeated.argmax()]]}"
    nodes.refuse(repeated, key, f"repeats the id of {earlier}; list each node once")
    named = [id_cells(edges, name) for name in ends]
    with ThreadPoolExecutor(2) as pool:  # among many nodes, each look-up waits for memory
        return np.stack(list(pool.map(lambda cells: places_among(cells, ids), named))), ids


def refuse_unknown_ends(
    edges: FileTable, ends: list[str], arcs: np.ndarray, nodes: FileTable, key: str
) -> None:
    """Stop at the first -1 in `arcs` [2, E], with the remedies. The rest is as for `arcs_among`."""
    named = pa.concat_arrays([edges.text(name) for name in ends]).unique()
    if others := _columns_that_list(named, nodes):
        remedy = f"set dataset.id to a column that has all the ids ({listed(others)})"
    else:
        remedy = (
            f"add it to column {listed([key])} there, name the ids' column with dataset.id, or "
            "drop such edges with dataset.unknown_nodes=drop"
        )
    end = int(arcs[0, (arcs < 0).any(0).argmax()] >= 0)
    edges.refuse(arcs[end] < 0, ends[end], f"is no node of {nodes.path}; {remedy}")


def id_array(ids: pa.Array) -> np.ndarray:
    """`ids` [N] as fixed-width text, which can be stored without a pickle."""
    require_within_limit("The graph", len(ids), "nodes")
    longest = pc.max(pc.utf8_length(ids)).as_py()
    require_within_limit(f"The array of ids ({longest:,} wide)", 4 * longest * len(ids), "bytes")
    return np.array(ids.to_pylist(), dtype=str)
