"""Formats that say what they hold, and are believed: MatrixMarket, KONECT, Neo4j and networkx."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.ids import SIDES, with_prefix
from gnnsna.datasets.own.table import FileTable, matches
from gnnsna.errors import InputError, require

MATRIX_MARKET = re.compile(r"\s*%%?MatrixMarket", re.IGNORECASE)
KONECT = re.compile(r"% *(sym|asym|bip)( +\w+)?[ \t]*\n")
NETWORKX_LINE = re.compile(r"(#.*\n)*\S+ \S+ \{.*\}\n")
NETWORKX_DATA = re.compile(r" \{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$", re.MULTILINE)
# `name:ROLE(id space)` or `name:type`
NEO4J_COLUMN = re.compile(
    r"(.*):(?:(ID|START_ID|END_ID|IGNORE)(?:\((.*)\))?(?:\{.*\})?"
    r"|(?i:int|long|float|double|boolean|byte|short|char|string|date|(?:local)?(?:date)?time))"
)
NEO4J_ROLES = {"ID": "id", "START_ID": "source", "END_ID": "target"}
APOC_ROLES = {"_start": "source", "_end": "target"}
OTHER_FORMATS = {
    "Pajek": r"\*(vertices|network)\b",
    "GML": r"(creator .*\s*|version .*\s*)*graph\s*\[",
    "DOT": r"(strict )?(di)?graph\b[^\n,;\t]*\{\s*\n",
    "DIMACS": r"(c\b.*\n)*p \w+ \d+ \d+",
    "GDF": r"nodedef>",
    "UCINET DL": r"dl[\s,]+n ?=",
    "XML": r"<\?xml|<gexf|<graphml",
    "JSON": r"[\[{]\s*[\[{\"]",
}


def refuse_other_formats(path: Path, text: str) -> None:
    """Stop at the `text` of a graph format that is no table, whatever the suffix of its `path`."""
    for name, opening in OTHER_FORMATS.items():
        require(
            not re.match(opening, text[:2000].lstrip(), re.IGNORECASE),
            f"{path} is {name}, which is not read as a table; export it as CSV, Parquet or "
            "GraphML (with the suffix .graphml).",
        )


def read_matrix_market(path: Path, text: str) -> tuple[sp.coo_array, bool]:
    """The non-zero entries of a MatrixMarket file's `text`, and whether it is symmetric."""
    from scipy.io import mminfo, mmread

    content = text.lstrip().encode()
    try:
        rows, columns, entries, _, field, symmetry = mminfo(io.BytesIO(content))
        require(field != "complex", f"{path} holds complex numbers; give real ones.")
        require_within_limit(str(path), max(rows, columns), "nodes")
        require_within_limit(str(path), entries, "edges")
        matrix = sp.coo_array(mmread(io.BytesIO(content), spmatrix=False))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} is not valid MatrixMarket ({error}); write it again.") from error
    matrix.eliminate_zeros()
    return matrix, symmetry == "symmetric"


def matrix_market_tables(
    path: Path, text: str, directed: bool, bipartite: bool | None
) -> tuple[FileTable, FileTable]:
    """A matrix's edges and its nodes, which count from 1. One that is not square is bipartite."""
    matrix, is_symmetric = read_matrix_market(path, text)
    is_square = matrix.shape[0] == matrix.shape[1]
    require(
        is_square or bipartite is not False,
        f"{path} is not square, so its rows and columns are two kinds of node; leave "
        "dataset.bipartite out.",
    )
    if is_symmetric and not directed and not bipartite:
        matrix = sp.tril(matrix)  # SciPy has filled in the other half
    ends = [pa.array(places + 1) for places in matrix.coords]
    ids = pa.array(np.arange(matrix.shape[0]) + 1)
    if bipartite or not is_square:
        ends = list(map(with_prefix, SIDES, ends))
        sides = (pa.array(np.arange(size) + 1) for size in matrix.shape)
        ids = pa.concat_arrays(list(map(with_prefix, SIDES, sides)))
    columns = dict(zip(SIDES, ends, strict=True))
    if (matrix.data != 1).any():
        columns["weight"] = pa.array(matrix.data)
    return FileTable.of(path, columns, "entry"), FileTable.of(path, {"id": ids}, "node")


def without_networkx_data(text: str) -> str:
    """Where lines end in the dict that networkx's `write_edgelist` adds, only its weight stays."""
    return NETWORKX_DATA.sub(r" \1", text) if NETWORKX_LINE.match(text[:100_000]) else text


def as_konect(table: FileTable, text: str) -> FileTable:
    """With KONECT's columns, `source target weight time`, if `text` opens as its files do."""
    banner = KONECT.match(text)
    if not banner or table.has_header or not 2 <= len(table.names) <= 4:
        return table
    names = [*SIDES, "weight", "time"][: len(table.names)]
    if "time" in names and matches(table.columns[2], "1").all():
        names[2] = "unit weight"  # it only holds the place before the time
    return replace(table.renamed(names), bipartite=banner[1] == "bip")


def neo4j_names(text: str) -> list[str]:
    """The names in the first line of `text` that mark it as a Neo4j header."""
    line = text[:100_000].partition("\n")[0]
    return re.findall(r"\w*:(?:START_|END_)?ID\b(?:\(\w*\))?|\b_start\b|\b_end\b", line)


def as_neo4j(table: FileTable) -> FileTable:
    """With plain names for the columns of a Neo4j export. Two id spaces make it bipartite."""
    if {"_id", *APOC_ROLES} <= set(table.names):
        require(
            not pc.any(pc.equal(table.text("_start"), "")).as_py(),
            f"{table.path} is a Neo4j export with nodes and edges in one file; split it into the "
            "rows with _id, for dataset.nodes, and those with _start, for dataset.edges.",
        )
    if set(APOC_ROLES) <= set(table.names):
        return table.renamed([APOC_ROLES.get(name, name) for name in table.names])
    parts = {name: NEO4J_COLUMN.fullmatch(name) for name in table.names}
    spaces = {part[2]: part[3] for part in parts.values() if part and part[2]}
    if not spaces:
        return table
    table = table.only([name for name, part in parts.items() if not part or part[2] != "IGNORE"])
    taken = {NEO4J_ROLES.get(role) for role in spaces}
    names, aliases = [], {"LABEL": ":LABEL"}
    for name in table.names:
        if (part := parts[name]) and part[2]:
            name = aliases[part[1]] = NEO4J_ROLES[part[2]]
        else:
            name = part[1] if part else name
            name += " (property)" if name.lower() in taken else ""
        names.append(name)
    table = replace(table, aliases=aliases).renamed(names)
    return replace(table, bipartite=spaces.get("START_ID") != spaces.get("END_ID"))
