"""`dataset.feature_file`: features apart from the node table. Sparse ones stay sparse."""

import json
from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gnnsna.datasets.limits import require_memory
from gnnsna.datasets.own.binary import format_suffix, read_numpy, read_text
from gnnsna.datasets.own.categories import encode
from gnnsna.datasets.own.declared import MATRIX_MARKET, read_matrix_market
from gnnsna.datasets.own.features import FeatureMatrix, checked_matrix
from gnnsna.datasets.own.ids import IDS, NO_NUMBER, as_integers, id_cells, places_among
from gnnsna.datasets.own.numbers import numbers
from gnnsna.datasets.own.options import Options
from gnnsna.datasets.own.table import ROW_NUMBERS, FileTable, listed, matches, name_key
from gnnsna.datasets.own.text import read_text_table
from gnnsna.datasets.own.typed import PARQUET, read_parquet
from gnnsna.errors import InputError, require
from gnnsna.graph import LARGEST

FEATURES = ("feature", "feature_id", "feat", "attribute", "variable", "word", "token", "tag")
VALUES = ("value", "weight", "count")
FEATURE_NUMBER = r"0|[1-9]\d{0,5}"  # a longer one is taken as a name, and adds no empty columns
JSON_ITEM_BYTES = 50


def read_feature_file(
    path: Path, ids: pa.Array, is_ordered: bool, options: Options, notes: list[str]
) -> FeatureMatrix:
    """The features [N, F] of the nodes with these `ids` [N].

    `is_ordered` says whether a file of the user's gave the nodes their order.
    """
    suffix = format_suffix(path)
    if suffix in (".npy", ".npz"):
        return _from_rows(path, _one_matrix(path), ids, is_ordered, options)
    if suffix in PARQUET:
        return _from_long_table(read_parquet(path), ids, options, notes)
    text = read_text(path, options.encoding)
    if suffix == ".json":
        return _from_json(path, text, ids, options, notes)
    if MATRIX_MARKET.match(text):
        return _from_rows(path, read_matrix_market(path, text)[0], ids, is_ordered, options)
    table = read_text_table(path, text, [*IDS, *FEATURES, *VALUES], options.separator, None)
    return _from_long_table(table, ids, options, notes)


def without_features(matrix: FeatureMatrix, names: list[str]) -> tuple[FeatureMatrix, list[str]]:
    """Less the listed features with these `names`, such as `feature_7`, and the other names."""
    if not matrix.listed or not names:
        return matrix, names
    own = matrix.names or (f"feature {index}" for index in range(matrix.x.shape[1]))
    keys, x = list(map(name_key, own)), sp.csr_array(matrix.x, copy=True)
    x.data[np.isin(keys, list(map(name_key, names)))[x.indices]] = 0
    x.eliminate_zeros()
    return replace(matrix, x=x), [name for name in names if name_key(name) not in keys]


def _one_matrix(path: Path) -> Any:
    stored = read_numpy(path)
    if isinstance(stored, dict):
        require(len(stored) == 1, f"{path} holds {len(stored)} arrays; save the features alone.")
        (stored,) = stored.values()
    return stored


def _from_rows(
    path: Path, x: Any, ids: pa.Array, is_ordered: bool, options: Options
) -> FeatureMatrix:
    """Row i belongs to the node with the id i, or else to the i-th node of the node file."""
    matrix = checked_matrix(sp.csr_array(x) if sp.issparse(x) else x, path.name)
    size = matrix.x.shape[0]
    plain = as_integers(ids)
    by_id = np.asarray(plain.cast(pa.int64())) if matches(plain, r"0|[1-9]\d{0,17}").all() else None
    if by_id is not None and by_id.min() == 1 and by_id.max() == size:
        by_id = by_id - 1  # the ids count from 1
    choices = {}
    if by_id is not None and by_id.max() < size and (len(ids) == size or by_id.max() == size - 1):
        choices["id"] = by_id
    if is_ordered and len(ids) == size:
        choices["order"] = np.arange(size)
    if options.feature_rows:
        choices = {way: rows for way, rows in choices.items() if way == options.feature_rows}
    require(
        choices,
        f"The {size:,} rows of {path} do not fit the {len(ids):,} nodes; give a row for each id "
        "from 0 to the largest, or for each row of dataset.nodes.",
    )
    rows, *others = choices.values()
    require(
        all(np.array_equal(rows, other) for other in others),
        f"The node file is not sorted by id, so row 0 of {path} may be the lowest id's or the "
        "first node's; set dataset.feature_rows to id or order.",
    )
    return replace(matrix, x=matrix.x[rows])


def _from_json(
    path: Path, text: str, ids: pa.Array, options: Options, notes: list[str]
) -> FeatureMatrix:
    """Each id has a list of its features, a dict from feature to value, or a vector."""

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"{path} has the key {key[:60]!r} twice; give it once.")
        return found

    require_memory(str(path), JSON_ITEM_BYTES * sum(map(text.count, ",[{")))
    form = 'give {"id": [3, 17], ...} or {"id": {"feature": 0.5}, ...}'
    try:
        listing = json.loads(text, object_pairs_hook=once_each)
        require(isinstance(listing, dict) and listing, f"{path} is no object with ids; {form}.")
        lists: list[Any] = [[] if items is None else items for items in listing.values()]
        kinds = {type(items) for items in lists if items != []}
        require(kinds in ({list}, {dict}), f"{path} does not list each id's features; {form}.")
        items = pa.array(list(chain.from_iterable(lists)))
        values = np.ones(len(items))
        if kinds == {dict}:
            given = [value for entries in lists if entries for value in entries.values()]
            values = np.array(pa.array(given).cast(pa.float64()))
        owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        if kinds == {list} and _are_vectors(path, lists, items):
            values = np.array(items.cast(pa.float64()).fill_null(np.nan))
            items = pa.array(np.tile(np.arange(len(lists[0])), len(lists)))
        require(
            not items.null_count and not pa.types.is_boolean(items.type),
            f"{path} has null, true or false in place of a feature; {form}.",
        )
        features = pc.utf8_trim_whitespace(items.cast(pa.large_string()))
        keys = pc.utf8_trim_whitespace(pa.array(list(listing), pa.large_string()))
    except InputError:
        raise
    except (ValueError, OverflowError, RecursionError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path} ({str(error)[:100]}); {form}.") from error
    rows = _rows_of(path, keys, ids, options, notes)
    return _from_entries(path, rows[owners], features, values, len(ids))


def _are_vectors(path: Path, lists: list[Any], items: pa.Array) -> bool:
    """Lists of fractions, or of one length and with repeats, hold values and not features."""
    if not (pa.types.is_floating(items.type) or pa.types.is_integer(items.type)):
        return False
    known = np.asarray(items.drop_null())
    known = known[np.isfinite(known)]
    has_one_length = len(set(map(len, lists))) == 1
    if (known < 0).any() or (known != np.floor(known)).any():
        require(
            has_one_length,
            f"{path} has fractions or negative numbers, which are values, in lists of different "
            "lengths; give each id a vector of one length, or the numbers of its features.",
        )
        return True
    if not has_one_length:
        return False
    rows = np.sort(np.asarray(items).reshape(len(lists), -1))
    repeating = np.count_nonzero((rows[:, 1:] == rows[:, :-1]).any(1))
    require(
        repeating == 0 or 2 * repeating > len(lists),
        f"The lists in {path} may be vectors or the numbers of features; save vectors as .npy, "
        "or list each feature once.",
    )
    return bool(repeating)


def _from_long_table(
    table: FileTable, ids: pa.Array, options: Options, notes: list[str]
) -> FeatureMatrix:
    """A row for each node and feature, and perhaps a value: by their names, or in that order."""
    table = table.without(ROW_NUMBERS)
    found = [table.find("feature_file", None, usual) for usual in (IDS, FEATURES, VALUES)]
    others = table.without(filter(None, found)).names
    key, feature, value = (name or (others.pop(0) if others else None) for name in found)
    if (others and not all(found)) or not len(table) or key is None or feature is None:
        raise InputError(
            f"{table.path} must have rows of id, feature and value, and has the columns "
            f"{listed(table.names)}; give a column for each feature as dataset.nodes."
        )
    owners, keys = encode(id_cells(table, key))
    require(
        found[1] or len(keys) < len(table),
        f"{table.path} has one row for each id; give such a table as dataset.nodes, or name its "
        "columns id, feature and value.",
    )
    values = np.ones(len(table))
    if value:
        values = numbers(table, value, options.decimal, "mend it, or delete the row")
        table.refuse(~(np.abs(values) <= LARGEST), value, "is no finite number; mend it")
    rows = _rows_of(table.path, keys, ids, options, notes)
    return _from_entries(table.path, rows[owners], id_cells(table, feature), values, len(ids))


def _rows_of(
    path: Path, keys: pa.Array, ids: pa.Array, options: Options, notes: list[str]
) -> np.ndarray:
    """The node that each of a file's distinct ids `keys` names, or -1 for one that is dropped."""
    rows = places_among(keys, ids)
    if unknown := keys.filter(rows < 0).to_pylist():
        require(
            options.unknown_nodes == "drop" and len(unknown) < len(keys),
            f"{path} has {len(unknown):,} ids that are no nodes ({listed(unknown, 3)}); use the "
            "ids that the edges use, or leave these out with dataset.unknown_nodes=drop.",
        )
        notes.append(f"{path.name}: {len(unknown):,} ids that are no nodes are dropped")
    if absent := len(ids) - len(np.unique(rows[rows >= 0])):
        notes.append(f"{path.name}: {absent:,} nodes are not listed, and have none of its features")
    return rows


def _from_entries(
    path: Path, rows: np.ndarray, features: pa.Array, values: np.ndarray, num_nodes: int
) -> FeatureMatrix:
    """From each entry's node, feature and value [K]. An entry may repeat, but not disagree."""
    encoded = features.dictionary_encode()
    codes, names = encode(as_integers(encoded.dictionary))
    require(len(names) and codes.min() >= 0, f"{path} lists no features, or one without a name.")
    is_number = matches(names, FEATURE_NUMBER)
    if (
        is_number.any()
        and (strays := names.filter(~is_number))
        and matches(strays, NO_NUMBER).all()
    ):
        raise InputError(f"{path} has {listed(strays)} among its features' numbers; delete it.")
    if is_numbered := is_number.all():
        codes = np.asarray(names.cast(pa.int64()))[codes]
    width, kept = int(codes.max()) + 1, rows >= 0
    places = (rows * width + codes[np.asarray(encoded.indices)])[kept]
    places, first, group = np.unique(places, return_index=True, return_inverse=True)
    values = values[kept]
    require(
        np.array_equal(values, values[first][group], equal_nan=True),
        f"{path} gives one node two different values of one feature; give it one.",
    )
    x = sp.csr_array((values[first], np.divmod(places, width)), (num_nodes, width))
    x.eliminate_zeros()
    matrix = checked_matrix(x, path.name)
    return replace(matrix, listed=True, names=[] if is_numbered else names.to_pylist())
