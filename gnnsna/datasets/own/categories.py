"""Text as categories: numbering its values, and telling which are one value spelled two ways."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.own.table import matches

# Not a code such as 007, nor 1.000, which may be a thousand, nor more digits than a float holds.
NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})(?!\.000$)(\.[0-9]*)?([eE][-+][0-9]+)?")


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


def meaning(text: str) -> float | str:
    """Equal for texts that differ only in case, Unicode form, spacing or a final period.

    9 and 9.0 are equal too. 1.1 and 1.10 are not, since as codes or versions they differ.
    """
    if NUMBER.fullmatch(text) and float(text).is_integer():
        return float(text)
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".") or text


def respelled(name: str, cells: pa.Array, notes: list[str]) -> pa.Array:
    """The cells [N] of the column `name`, with one spelling for all that share a meaning."""
    encoded = cells.dictionary_encode()
    spellings = encoded.dictionary.to_pylist()
    chosen: dict[float | str, str] = {}
    # The choice goes by the spellings alone, so that the order of the rows has no say.
    for text in sorted(spellings, key=lambda text: (len(text), text.isupper(), text)):
        chosen.setdefault(meaning(text), text)
    if len(chosen) == len(spellings):
        return cells
    merged = [chosen[meaning(text)] for text in spellings]
    old, new = next(pair for pair in zip(spellings, merged, strict=True) if pair[0] != pair[1])
    others = len(spellings) - len(chosen) - 1
    more = f" (and {others:,} more)" if others else ""
    notes.append(f"{name}: {old[:60]!r} is read as {new[:60]!r}{more}")
    return pa.array(merged, cells.type).take(encoded.indices)


def first_places(values: pa.Array) -> np.ndarray:
    """For each of `values` [N], where it first occurs."""
    return np.asarray(pc.index_in(values, values))
