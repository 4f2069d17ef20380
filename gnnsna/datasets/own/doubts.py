"""Tables that could be read in two ways. Each is refused with the setting that settles it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.own.numbers import PLAIN
from gnnsna.datasets.own.table import FileTable, listed, matches, name_key, name_words
from gnnsna.errors import require

TOTALS = ("total", "totals", "grandtotal", "sum")
PEOPLE = {"user", "customer", "author", "actor", "person", "member", "student", "reviewer", "uid"}
THINGS = {
    "item", "movie", "film", "product", "book", "paper", "business", "song", "track", "artist",
    "game", "anime", "course", "event", "group", "tag", "post", "article", "venue", "iid",
}  # fmt: skip
SAMPLE_ROWS = 1000
THIRD_COLUMN = "say what it is with 'dataset.ignore=[3]' or dataset.weight=3"


def refuse_matrix(edges: FileTable) -> None:
    """Stop if a table whose ends are not named has the shape and the zeros of a matrix."""
    require(
        len(edges.names) < 3 or not _is_matrix(edges),
        f"{edges.path} looks like an adjacency matrix; give a row for each edge, or save it with "
        "scipy.sparse.save_npz or scipy.io.mmwrite. If its rows are edges, name their ends with "
        "dataset.source and dataset.target.",
    )


def _is_matrix(table: FileTable) -> bool:
    width = len(table.names)
    if table.text(table.names[0])[:width].to_pylist() == table.names[1:]:
        return True  # its rows are named as its columns are
    sample = [table.text(name)[:SAMPLE_ROWS] for name in table.names[:SAMPLE_ROWS]]
    if not all(matches(cells, rf"|{PLAIN}|\d+,\d+").all() for cells in sample):
        return False
    is_zero = np.stack([matches(cells, r"|0([.,]0*)?(e\+0+)?") for cells in sample], axis=1)
    extra_rows = len(table) - width  # pandas may have numbered the columns in one
    if width > 4 and abs(extra_rows) <= 1:  # ... or the rows in a column
        return True
    if extra_rows in (0, 1) and is_zero[extra_rows:].diagonal().all():
        return True
    # As an edge list, it would be full of loops on node 0.
    return len(table) > 3 and bool(is_zero[:, :2].all(1).mean() > 0.2)


def refuse_other_ends(edges: FileTable) -> None:
    """Stop if three unnamed columns are `time i j`, or `i relation j`, and not `i j weight`."""
    first, second, third = (edges.text(name)[:SAMPLE_ROWS] for name in edges.names[:3])
    if share_ids(first, second):
        return
    remedy = "name an edge's ends with dataset.source and dataset.target, as in"
    require(
        not (share_ids(second, third) and _are_times(first)),
        f"Column 1 of {edges.path} looks like times; {remedy} dataset.source=2.",
    )
    are_relations = len(second.unique()) < len(third.unique()) and not matches(second, PLAIN).any()
    require(
        not (share_ids(first, third) and are_relations),
        f"Column 2 of {edges.path} looks like kinds of edge; {remedy} dataset.target=3.",
    )


def refuse_time_as_weight(edges: FileTable) -> None:
    """Stop if the unnamed column 3 holds Unix times, dates, years or a running count."""
    require(
        not _are_times(edges.text("3")[:SAMPLE_ROWS]),
        f"Column 3 of {edges.path} looks like times, not weights; {THIRD_COLUMN}.",
    )


def refuse_weight_before_time(edges: FileTable) -> None:
    """Stop if the unnamed column 4 holds times, and column 3 could hold weights."""
    third = edges.text("3")
    require(
        not _are_times(edges.text("4")[:SAMPLE_ROWS])
        or not matches(third, r"\d+\.?\d*").all()
        or len(third.unique()) == 1,
        f"Column 3 of {edges.path} may hold weights; {THIRD_COLUMN}.",
    )


def _are_times(cells: pa.Array) -> bool:
    if not matches(cells, PLAIN).all():
        return False  # refused later, as no number
    numbers = np.asarray(cells.cast(pa.float64()))
    if not np.isfinite(numbers).all():
        return False
    is_whole, steps = (numbers == np.floor(numbers)).all(), np.diff(numbers)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(
        np.median(numbers) >= 1e7
        or (is_whole and 1800 <= numbers.min() <= numbers.max() <= 2100)
        or (is_whole and rises > 20 * (falls + 1))
    )


def share_ids(one: pa.Array, other: pa.Array) -> bool:
    """Whether two columns of text have a value in common."""
    return bool(pc.any(pc.is_in(one, other)).as_py())


def refuse_two_kinds(edges: FileTable, ends: list[str]) -> None:
    """Stop if the `ends` are called like people and things, and share an id."""
    one, other = (set(name_words(re.sub("(?i)(?<=...)id$", "", name))) for name in ends)
    if (one & PEOPLE and other & THINGS) or (one & THINGS and other & PEOPLE):
        require(
            bool(one & other & (PEOPLE | THINGS)) or not share_ids(*map(edges.text, ends)),
            f"The columns {listed(ends)} of {edges.path} share ids; set dataset.bipartite to true "
            "if they are two kinds of node, and to false if not.",
        )


def check_first_edge(
    edges: FileTable, arcs: np.ndarray, listed_nodes: bool, notes: list[str]
) -> None:
    """Stop if the first row, which was taken for an edge, may be a header or the graph's size.

    `arcs` [2, E] has -1 for an end that is not among the `listed_nodes` of a node file.
    """
    first = [edges.text(name)[0].as_py() for name in edges.names]
    is_known = arcs[:, 0] >= 0 if listed_nodes else np.isin(arcs[:, 0], arcs[:, 1:])
    is_doubtful = edges.has_header is None and not is_known.any()
    if _is_pandas_header(first) and len(edges) > 1:
        others = map(edges.text, edges.names[2:])
        recurs = [share_ids(cells[:1], cells[1:]) for cells in others]
        # A path between spaces often starts with `0 1`, and pandas seldom writes spaces.
        has_zero = is_known[0] or (edges.separator == " " and is_known[1])
        is_doubtful = not has_zero or (not all(recurs) and edges.separator != " ")
        if edges.separator == ",":
            notes.append(
                f"{','.join(first)} is an edge; if it is a header, set dataset.edge_header"
            )
    if len(edges) > 3 and first[0].isdecimal() and first[-1] == str(len(edges) - 1):
        nodes = np.count_nonzero(np.bincount(arcs[:, 1:].ravel() + 1))
        is_doubtful |= len(first[0]) < 12 and bool(nodes <= int(first[0]) <= 2 * nodes)
    _require_settled(edges, "edge", is_doubtful)


def check_first_node(nodes: FileTable, arcs: np.ndarray) -> None:
    """Stop if the first row, which was taken for a node, has no arc [2, E] and may be a header."""
    first = [nodes.text(name)[0].as_py() for name in nodes.names]
    may_be_header = nodes.has_header is None or _is_pandas_header(first)
    _require_settled(nodes, "node", may_be_header and not (arcs == 0).any())


def _is_pandas_header(cells: list[str]) -> bool:
    return len(cells) > 1 and cells == [str(place) for place in range(len(cells))]


def _require_settled(table: FileTable, kind: str, is_doubtful: object) -> None:
    require(
        not is_doubtful,
        f"{table.path}, row {table.rows[0]}: cannot tell whether this is a header; set "
        f"dataset.{kind}_header to true or false.",
    )


def refuse_repeated_header(edges: FileTable, ends: list[str], arcs: np.ndarray) -> None:
    """Stop at a row of `arcs` [2, E] that repeats the header, and whose ends nothing else names."""
    is_copy = np.asarray(pc.equal(edges.text(ends[0]), ends[0]))
    if is_copy.any() and np.array_equal(is_copy, np.isin(arcs, arcs[:, is_copy]).any(0)):
        is_copy = is_copy & np.asarray(pc.equal(edges.text(ends[1]), ends[1]))
        edges.refuse(is_copy, ends[0], "repeats the header; delete the row")


def refuse_totals(nodes: FileTable, key: str, arcs: np.ndarray) -> None:
    """Stop if the last node has no arc [2, E] and, in the column `key`, the id of a sum."""
    last = len(nodes) - 1
    if name_key(nodes.text(key)[last].as_py()) in TOTALS and not (arcs == last).any():
        problem = "has no edges and looks like a row of totals; delete or move it"
        nodes.refuse(np.arange(len(nodes)) == last, key, problem)
