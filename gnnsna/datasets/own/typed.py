"""Tables in Parquet and GraphML files."""

from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.table import FileTable
from gnnsna.errors import InputError, require


def read_parquet(path: Path) -> FileTable:
    """A column of lists, such as an embedding, becomes a column for each place in them."""
    import pyarrow.parquet as pq

    columns: dict[str, pa.Array] = {}
    try:
        file = pq.ParquetFile(path)
        require_within_limit(str(path), file.metadata.num_rows, "edges")
        cells = file.metadata.num_rows * file.metadata.num_columns
        require_within_limit(str(path), cells, "feature values")
        stored = file.read()
        for name, chunks in zip(stored.column_names, stored.columns, strict=True):
            column = chunks.combine_chunks()
            if pa.types.is_nested(column.type):
                width = pc.max(pc.list_value_length(column)).as_py() or 0
                columns |= {
                    f"{name}[{i}]": _plain(pc.list_element(column, i)) for i in range(width)
                }
            else:
                columns[name] = _plain(column)
    except pa.ArrowException as error:
        raise InputError(
            f"Cannot read {path} as Parquet ({str(error).splitlines()[0]}); save it again, with "
            "columns of text, numbers, or lists of one length."
        ) from error
    return FileTable(path, list(columns), list(columns.values()), np.arange(len(stored)) + 1)


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells
    return pc.utf8_trim_whitespace(cells.cast(pa.large_string())).fill_null("")


def read_graphml(path: Path) -> tuple[FileTable, FileTable]:
    """The edges and the nodes, streamed. Graph libraries would invent an edge's unknown node."""
    names: dict[str | None, str] = {}
    defaults = {("edge", "weight"): "1"}  # Gephi leaves out a weight of 1
    cells: dict[str, dict[str, list[str | None]]] = {k: defaultdict(list) for k in ("edge", "node")}
    counts = {"edge": 0, "node": 0, "graph": 0, "hyperedge": 0}
    graph = ElementTree.Element("graph")
    try:
        for event, element in ElementTree.iterparse(path, ("start", "end")):
            tag = element.tag.rpartition("}")[2]
            if event == "start":
                graph = element if tag == "graph" else graph
                continue
            if tag == "key" and (name := element.get("attr.name")):
                names[element.get("id")] = name
                if (default := element.findtext("{*}default")) is not None:
                    kind = element.get("for", "all")
                    defaults |= {(k, name): default for k in (cells if kind == "all" else [kind])}
            elif tag in cells:
                row = {names[d.get("key")]: d.text or "" for d in element if d.get("key") in names}
                own = ("id",) if tag == "node" else ("source", "target")
                for name, value in (row | {key: element.get(key, "") for key in own}).items():
                    column = cells[tag][name]
                    column.extend([None] * (counts[tag] - len(column)) + [value])
                graph.clear()
            if tag in counts:
                counts[tag] += 1
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not valid GraphML ({error}); export it again.") from error
    require(
        counts["graph"] == 1 and not counts["hyperedge"],
        f"{path} must hold one GraphML graph, without nested graphs or hyperedges; flatten it.",
    )

    def table(kind: str) -> FileTable:
        columns = [
            pa.array(values + [None] * (counts[kind] - len(values)), pa.large_string()).fill_null(
                defaults.get((kind, name), "")
            )
            for name, values in cells[kind].items()
        ]
        rows = np.arange(counts[kind]) + 1
        return FileTable(path, list(cells[kind]), list(map(_plain, columns)), rows, row_word=kind)

    return table("edge"), table("node")
