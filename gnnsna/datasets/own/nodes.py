"""Labels, splits and features from the columns of a node table."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gnnsna.datasets.dataset import PARTS, UNLABELLED, Features
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.features import LARGEST, compact, default_features, scaled
from gnnsna.datasets.own.numbers import MISSING, is_numeric, numbers
from gnnsna.datasets.own.table import FileTable, listed, matches
from gnnsna.errors import require

WORDS_OF_PART = ("train|training", "val|valid|validation|dev", "test|testing")
MASK_COLUMNS = tuple(f"{part}_mask" for part in PARTS)
FEW_VALUES = 20


def encode(cells: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Codes [N] (-1 for "") and the distinct values, sorted: as numbers if all are integers."""
    encoded = cells.dictionary_encode()
    values = encoded.dictionary
    empty = np.asarray(pc.equal(values, ""))
    keys = {"text": values}
    if matches(values, r"|-?\d{1,18}").all():
        keys = {"number": pc.if_else(empty, "0", values).cast(pa.int64())} | keys
    order = np.asarray(pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]))
    order = order[~empty[order]]
    codes = np.full(len(values), -1)
    codes[order] = np.arange(len(order))
    return codes[np.asarray(encoded.indices)], values.take(order)


def read_labels(
    table: FileTable, name: str, unlabelled: Collection[object], notes: list[str]
) -> tuple[np.ndarray, tuple[str, ...]]:
    cells = table.text(name)
    missing = matches(cells, MISSING)
    # Among numbers, NA is no value and 1.0 is 1. Among words, NA may be North America.
    if (missing | matches(cells, r"-?\d+([.,]\d+)?|true|false")).all():
        cells = pc.replace_substring_regex(pc.if_else(missing, "", cells), r"[.,]0+$", "")
    cells = pc.if_else(pc.is_in(cells, pa.array(list(map(str, unlabelled)), cells.type)), "", cells)
    labels, values = encode(cells)
    count = int((labels != UNLABELLED).sum())
    require(
        not _mostly_distinct(len(values), count),
        f"Column {listed([name])} of {table.path} has {len(values):,} different values for "
        f"{count:,} nodes, so it holds names or measurements, not classes; name the classes' "
        "column with dataset.label, or put this one in dataset.ignore.",
    )
    classes = tuple(values.to_pylist())
    others = f"; {len(table) - count:,} nodes are unlabelled" if count < len(table) else ""
    notes.append(f"label: {name}, with {len(classes)} classes ({listed(classes)}){others}")
    for value in values.filter(matches(values, MISSING + "|-1|unknown")).to_pylist():
        notes.append(f"{value!r} is a class; if it means unknown, put it in dataset.unlabelled")
    note_lookalikes(name, values, notes)
    return labels, classes


def _mostly_distinct(distinct: int, count: int) -> bool:
    return distinct == count > 2 or distinct > max(count / 2, FEW_VALUES)


def note_lookalikes(name: str, values: pa.Array, notes: list[str]) -> None:
    """Distinct values that differ only in case, Unicode form or a final period."""
    plain = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(values, "NFKC")), ".")
    first = first_places(plain)
    (later,) = np.nonzero(first != np.arange(len(values)))
    if len(later):
        one, other = (values[index].as_py()[:60] for index in (first[later[0]], later[0]))
        more = f" (and {len(later) - 1:,} more)" if len(later) > 1 else ""
        notes.append(f"{name}: {one!r} and {other!r}{more} look alike, but count as different")


def first_places(values: pa.Array) -> np.ndarray:
    """For each value, where it first occurs."""
    return np.asarray(pc.index_in(values, values))


def read_split(table: FileTable, name: str) -> np.ndarray:
    """Masks [1, 3, N] from a column that says train, val or test."""
    cells = table.text(name)
    masks = np.stack([matches(cells, words) for words in WORDS_OF_PART])
    unknown = ~masks.any(0) & ~matches(cells, MISSING + "|unused|unlabell?ed")
    table.refuse(
        unknown, name, "is no part of a split; write train, val or test, or leave it empty"
    )
    return masks[None]


def read_masks(table: FileTable) -> np.ndarray | None:
    """Masks [1, 3, N] from PyG's three columns, if the table has any."""
    names = [table.find("split_column", None, [usual]) for usual in MASK_COLUMNS]
    masks = np.zeros((1, 3, len(table)), bool)
    for index, name in enumerate(names):
        if name:
            cells = table.text(name)
            masks[0, index] = matches(cells, r"true|1(\.0)?")
            bad = ~masks[0, index] & ~matches(cells, r"|false|0(\.0)?")
            table.refuse(bad, name, "is neither true nor false; write one of them")
    return masks if any(names) else None


def read_features(
    table: FileTable,
    categorical: Collection[str],
    decimal: str | None,
    scaling: str,
    notes: list[str],
) -> tuple[Features, tuple[str, ...]]:
    """All of the table's columns as features [N, F], and the column that each comes from."""
    require_within_limit(str(table.path), len(table) * len(table.names), "feature values")
    numeric: dict[str, np.ndarray] = {}
    one_hot: dict[str, sp.csr_array] = {}
    constant, names_of_nodes = [], []
    for name in table.names:
        if name not in categorical and is_numeric(table, name):
            remedy = "mend it, or put the column in dataset.categorical or dataset.ignore"
            values = numbers(table, name, decimal, remedy)
            table.refuse(np.abs(values) > LARGEST, name, "is infinite or too large; mend it")
            if np.fmin.reduce(values) < np.fmax.reduce(values):
                numeric[name] = values
            else:
                constant.append(name)
            continue
        cells = table.text(name)
        if matches(cells, "|true|false").all():
            cells = pc.utf8_lower(cells)
        codes, levels = encode(cells)
        (known,) = np.nonzero(codes >= 0)
        if codes.min() == codes.max():
            constant.append(name)
        elif name not in categorical and _mostly_distinct(len(levels), len(known)):
            names_of_nodes.append(name)
        else:
            ones = np.ones(len(known), np.float32)
            one_hot[name] = sp.csr_array((ones, (known, codes[known])), (len(table), len(levels)))
            note_lookalikes(name, levels, notes)

    scaling = "standardize" if scaling == "auto" else scaling
    gaps = [name for name, values in numeric.items() if np.isnan(values).any()]
    for use, names in {
        f"numeric features (scaling: {scaling})": numeric,
        f"missing numbers become {'the mean' if scaling == 'standardize' else 0} in": gaps,
        "categorical features (one-hot)": one_hot,
        "not used, being the same for all nodes": constant,
        "not used, being mostly different text (see dataset.categorical)": names_of_nodes,
    }.items():
        if names:
            notes.append(f"{use}: {listed(names)}")

    if not numeric and not one_hot:
        return default_features(len(table), notes), ()
    blocks: list[Features] = list(one_hot.values())
    if numeric:
        blocks.insert(0, scaled(np.stack(list(numeric.values())).T, scaling))
    x = sp.hstack(list(map(sp.csr_array, blocks)), format="csr") if one_hot else blocks[0]
    columns = [*numeric, *(name for name, hot in one_hot.items() for _ in range(hot.shape[1]))]
    return compact(x), tuple(columns)
