"""A node table's columns as numbers and categories: as they look, or as an encoding says."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.encoding import Categories, Encoding
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.categories import encode, meaning, respelled
from gnnsna.datasets.own.features import RawFeatures
from gnnsna.datasets.own.numbers import is_numeric, numbers
from gnnsna.datasets.own.table import FileTable, listed, matches
from gnnsna.datasets.own.targets import mostly_distinct
from gnnsna.errors import require
from gnnsna.graph import LARGEST


def read_columns(
    table: FileTable, categorical: Collection[str], decimal: str | None, notes: list[str]
) -> RawFeatures:
    """Every column but for constants and names. Those in `categorical` are never numbers."""
    require_within_limit(str(table.path), len(table) * len(table.names), "feature values")
    raw, constant, names_of_nodes = RawFeatures(), [], []
    for name in table.names:
        if name not in categorical and is_numeric(table, name):
            remedy = "mend it, or put the column in dataset.categorical or dataset.ignore"
            values = _numbers(table, name, decimal, remedy)
            if np.fmin.reduce(values) < np.fmax.reduce(values):
                raw.numeric[name] = values
            else:
                constant.append(name)
            continue
        cells = table.text(name)
        if matches(cells, "|true|false").all():
            cells = pc.utf8_lower(cells)
        filled = cells.filter(pc.not_equal(cells, ""))
        if name not in categorical and mostly_distinct(len(filled.unique()), len(filled)):
            names_of_nodes.append(name)
            continue
        codes, levels = encode(respelled(name, cells, notes))
        if codes.min() == codes.max():
            constant.append(name)
        else:
            raw.categorical[name] = levels.to_pylist(), codes
    if constant:
        notes.append(f"not used, being the same for all nodes: {listed(constant)}")
    if names_of_nodes:
        use = "not used, being mostly different text (see dataset.categorical)"
        notes.append(f"{use}: {listed(names_of_nodes)}")
    return raw


def _numbers(table: FileTable, name: str, decimal: str | None, remedy: str) -> np.ndarray:
    values = numbers(table, name, decimal, remedy)
    table.refuse(np.abs(values) > LARGEST, name, "is infinite or too large; mend it")
    return values


def note_columns(raw: RawFeatures, scaling: str, notes: list[str]) -> None:
    """Note what the columns of `raw` become under the setting `dataset.scaling`."""
    scaling = "standardize" if scaling == "auto" else scaling
    gaps = [name for name, values in raw.numeric.items() if np.isnan(values).any()]
    for use, names in {
        f"numeric features (scaling: {scaling})": raw.numeric,
        f"missing numbers become {'the mean' if scaling == 'standardize' else 0} in": gaps,
        "categorical features (one-hot)": raw.categorical,
    }.items():
        if names:
            notes.append(f"{use}: {listed(names)}")


def fitted_columns(
    table: FileTable, fitted: Encoding, decimal: str | None, notes: list[str]
) -> RawFeatures:
    """The columns that `fitted` was made from, by name. Any that the table lacks is left out."""
    raw = RawFeatures()
    for name in filter(table.has, fitted.numeric):
        found = str(table.find("features", name))
        remedy = "mend it, since the model was trained on numbers there"
        raw.numeric[name] = _numbers(table, found, decimal, remedy)
    for column in fitted.categorical:
        if table.has(column.name):
            cells = table.text(str(table.find("features", column.name)))
            raw.categorical[column.name] = column.levels, _fitted_codes(cells, column, notes)
    note_columns(raw, fitted.scaling.method, notes)
    return raw


def _fitted_codes(cells: pa.Array, column: Categories, notes: list[str]) -> np.ndarray:
    """Each node's place [N] among the training graph's categories, or -1."""
    codes, levels = encode(cells)
    place = {meaning(level): index for index, level in enumerate(column.levels)}
    places = np.array([*(place.get(meaning(level), -1) for level in levels.to_pylist()), -1])
    if unseen := levels.filter(places[:-1] < 0).to_pylist():
        count = np.count_nonzero((places[codes] < 0) & (codes >= 0))
        notes.append(
            f"{column.name}: {len(unseen):,} categories ({listed(unseen)}) were unseen in "
            f"training, so their {count:,} nodes have none"
        )
    return places[codes]


def table_of(arrays: Mapping[str, np.ndarray], where: str) -> FileTable:
    """A table of `arrays` [N] in memory, which messages call `where`."""
    columns = {}
    for name, values in arrays.items():
        require(values.size == len(values), f"{name} of {where} must have one value for each node.")
        if values.dtype.kind in "iuf":
            columns[name] = pa.array(values.ravel().astype(np.float64))
        else:
            text = ["" if value is None else str(value).strip() for value in values.ravel()]
            columns[name] = pa.array(text, pa.large_string())
    return FileTable.of(Path(where), columns)
