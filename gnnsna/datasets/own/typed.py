"""Tables in Parquet and GraphML files."""

import io
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.limits import require_memory, require_within_limit, while_they_fit
from gnnsna.datasets.own.binary import read_bytes
from gnnsna.datasets.own.table import FileTable
from gnnsna.errors import InputError, require

PARQUET = (".parquet", ".pq")
BATCH_ROWS = 4096  # few, since a small file may repeat one long text in every row
VALUE_BYTES = 24


def read_parquet(path: Path) -> FileTable:
    """The table at `path`. A column of lists becomes a column for each place in them."""
    import pyarrow.parquet as pq

    columns: dict[str, pa.Array] = {}
    try:
        file = pq.ParquetFile(path)
        require_within_limit(str(path), file.metadata.num_rows, "edges")
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        parts = [group.column(index) for group in groups for index in range(group.num_columns)]
        count = sum(part.num_values for part in parts)
        require_within_limit(str(path), count, "feature values")
        packed = sum(part.total_uncompressed_size for part in parts)
        require_memory(f"{path}, with {count:,} values,", VALUE_BYTES * count + packed)
        batches = file.iter_batches(BATCH_ROWS, use_threads=False)
        fitting = while_they_fit(str(path), batches, _plain_bytes, 4)
        stored = pa.Table.from_batches(fitting, file.schema_arrow)
        for name, chunks in zip(stored.column_names, stored.columns, strict=True):
            column = chunks.combine_chunks()
            if pa.types.is_nested(column.type):
                width = pc.max(pc.list_value_length(column)).as_py() or 0
                columns |= {
                    f"{name}[{i}]": _plain(pc.list_element(column, i)) for i in range(width)
                }
            else:
                columns[name] = _plain(column)
    except pa.ArrowMemoryError:
        raise
    except pa.ArrowException as error:
        raise InputError(
            f"Cannot read {path} as Parquet ({str(error).splitlines()[0]}); save it again, with "
            "columns of text, numbers, or lists of one length."
        ) from error
    return FileTable.of(path, columns)


def _plain_bytes(batch: pa.RecordBatch) -> int:
    """Its size once its categories are spelled out."""
    size = batch.nbytes
    for cells in batch.columns:
        if pa.types.is_dictionary(cells.type) and len(cells.dictionary):
            size += cells.dictionary.nbytes * (len(cells) / len(cells.dictionary) - 1)
    return int(size)


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells
    return pc.utf8_trim_whitespace(cells.cast(pa.large_string())).fill_null("")


def read_graphml(path: Path) -> tuple[FileTable, FileTable]:
    """The edges and the nodes at `path`. Graph libraries would invent an edge's unknown node."""
    content = read_bytes(path)
    for kind in ("node", "edge"):  # each has a cell for each attribute, whether it names it or not
        keys = content.count(f'for="{kind}"'.encode()) + content.count(b'for="all"')
        require_memory(str(path), VALUE_BYTES * keys * content.count(f"<{kind}".encode()))
    names: dict[str | None, str] = {}
    defaults = {("edge", "weight"): "1"}  # Gephi leaves out a weight of 1
    cells: dict[str, dict[str, list[str | None]]] = {k: defaultdict(list) for k in ("edge", "node")}
    counts = {"edge": 0, "node": 0, "graph": 0, "hyperedge": 0}
    graph = ElementTree.Element("graph")
    try:
        for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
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
        named = dict(zip(cells[kind], map(_plain, columns), strict=True))
        return replace(FileTable.of(path, named, kind), is_drawable=True)

    return table("edge"), table("node")
