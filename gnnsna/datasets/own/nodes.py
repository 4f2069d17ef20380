"""Labels, splits and features from the columns of a node table."""

from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from gnnsna.datasets.dataset import PARTS, Features
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.own.categories import encode, note_lookalikes
from gnnsna.datasets.own.features import LARGEST, compact, default_features, scaled
from gnnsna.datasets.own.numbers import MISSING, is_numeric, numbers
from gnnsna.datasets.own.table import FileTable, listed, matches
from gnnsna.datasets.own.targets import mostly_distinct

WORDS_OF_PART = ("train|training", "val|valid|validation|dev", "test|testing")
MASK_COLUMNS = tuple(f"{part}_mask" for part in PARTS)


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
        elif name not in categorical and mostly_distinct(len(levels), len(known)):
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
