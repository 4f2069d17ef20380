"""The pairs of nodes that a model of links is asked about."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.own.binary import read_text
from gnnsna.datasets.own.edges import SOURCES, TARGETS, WEIGHTS
from gnnsna.datasets.own.ids import SIDES, as_integers, id_cells, places_among, with_prefix
from gnnsna.datasets.own.table import ROW_NUMBERS, FileTable, listed
from gnnsna.datasets.own.tensors import as_array, is_a
from gnnsna.datasets.own.text import read_text_table
from gnnsna.datasets.own.typed import PARQUET, read_parquet
from gnnsna.errors import InputError, require
from gnnsna.tasks.decoders import ids_of


def pairs_from(
    pairs: Any, dataset: Dataset, settings: dict[str, Any], say: Callable[[str], None]
) -> np.ndarray:
    """Row numbers [2, P], in the order given and with any repeats.

    Args:
        pairs: A table's path, P pairs of ids, or a tensor [2, P] of ids as PyG has them.
        settings: The run's `dataset`, whose names for an edge's ends a table may use too.
        say: Is told which columns of a file were read, so that no row becomes a header unseen.
    """
    ids = pa.array(ids_of(dataset)).cast(pa.large_string())
    names = [
        [str(settings[key]), *usual] if settings.get(key) is not None else list(usual)
        for key, usual in (("source", SOURCES), ("target", TARGETS))
    ]
    if isinstance(pairs, str | PathLike):
        table = _read(Path(pairs).expanduser(), names, ids)
    else:
        table = _table_of(pairs)
    require(len(table), f"{table.path} has no pairs; give a row for each.")
    ends, rows = _ends(table, names), []
    if isinstance(pairs, str | PathLike):
        say(f"{table.path.name}: {len(table):,} pairs, in the columns {listed(ends)}")
    for side, name in zip(SIDES, ends, strict=True):
        rows.append(_places(id_cells(table, name), side, ids))
        table.refuse(rows[-1] < 0, name, f"is no node of {dataset.name}; remove the pair")
    return np.stack(rows)


def _table_of(pairs: Any) -> FileTable:
    is_tensor = is_a(pairs, "torch", "Tensor")
    array = as_array(pairs).T if is_tensor else as_array(pairs)
    require(
        array.ndim == 2 and array.shape[1] == 2,
        f"pairs has the shape {list(as_array(pairs).shape)}; pass a list of pairs of ids, an "
        "array [P, 2], or a tensor [2, P].",
    )
    columns = {side: pa.array(ends.astype(str)) for side, ends in zip(SIDES, array.T, strict=True)}
    return FileTable.of(Path("pairs"), columns, "pair")


def _read(path: Path, names: list[list[str]], ids: pa.Array) -> FileTable:
    try:
        if path.suffix.lower() in PARQUET:
            return read_parquet(path)
        text = read_text(path, "utf-8")
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    known = [name for each in names for name in each if not name.isdigit()]
    table = read_text_table(path, text, known, None, None)
    if any(map(table.has, known)) or len(table.names) != 2:
        return table
    # With no known name, the graph's own ids tell a header from a pair.
    first_row = table.names if table.has_header else [cells[0].as_py() for cells in table.columns]
    is_pair = any(
        _places(pa.array([cell], pa.large_string()), side, ids)[0] >= 0
        for side, cell in zip(SIDES, first_row, strict=True)
    )
    if is_pair != bool(table.has_header):
        return table
    return read_text_table(path, text, known, None, not is_pair)


def _ends(table: FileTable, names: list[list[str]]) -> list[str]:
    """The two columns of ids: by name, or else the only two that could be."""
    named = [table.find(side, None, usual) for side, usual in zip(SIDES, names, strict=True)]
    others = table.without([*named, *WEIGHTS, *ROW_NUMBERS]).names
    require(
        all(named) or len(others) == named.count(None),
        f"Cannot tell which columns of {table.path} ({listed(table.names)}) are a pair's nodes; "
        "name them source and target in its first row.",
    )
    return [name or others.pop(0) for name in named]


def _places(cells: pa.Array, side: str, ids: pa.Array) -> np.ndarray:
    """Each cell's row, or -1. In a bipartite graph, an id may lack the prefix of its `side`."""
    places = places_among(cells, ids)
    if (unknown := places < 0).any():
        places[unknown] = places_among(with_prefix(side, as_integers(cells.filter(unknown))), ids)
    if (unknown := places < 0).any():
        decomposed = pc.utf8_normalize(ids, "NFD")
        if len(decomposed.unique()) == len(ids):  # an accent has two encodings
            wanted = pc.utf8_normalize(cells.filter(unknown), "NFD")
            places[unknown] = places_among(wanted, decomposed)
    return places
