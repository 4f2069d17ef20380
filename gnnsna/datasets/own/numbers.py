"""Numbers in a user's table."""

from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.own.table import FileTable, matches

MISSING = r"|na|n/a|#n/a|<na>|nan|null|none|\?"
PLAIN = r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
# What a person would call a number, even with a unit, a currency or brackets.
NUMBER_LIKE = PLAIN + r"|[-+−($€£]*\p{Nd}[\p{Nd}.,'\pZ]*(e[-+]?\d+|[-%)$€£]|\pZ\PZ{1,5})?"
MAYBE_THOUSANDS = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}"
AMBIGUOUS = "may have decimals or thousands; set dataset.decimal to point or comma"

# Remembered, so that a wide table is not searched again for each column.
_DECIMAL_COMMAS: WeakKeyDictionary[FileTable, bool] = WeakKeyDictionary()


def is_numeric(table: FileTable, name: str) -> bool:
    """Whether at least half of a column's values look like numbers."""
    cells = table[name]
    if _as_numbers(cells) is not None:
        return True
    present = ~matches(cells, MISSING)
    return bool(2 * matches(cells, NUMBER_LIKE).sum() >= present.sum())


def numbers(table: FileTable, name: str, decimal: str | None, remedy: str) -> np.ndarray:
    """The column `name` as float64 [N], with NaN where a value is missing.

    `decimal` is the decimal mark, if the user has set it. `remedy` ends a refusal of other text.
    """
    cells = table[name]
    if pa.types.is_large_string(cells.type):
        mark = decimal or _decimal_mark(table, name)
        if mark == "." and (values := _as_numbers(cells)) is not None:
            return values
        cells = pc.replace_substring(cells, "−", "-")
        other = "," if mark == "." else "."
        gap = rf"[\pZ'{other}]"
        grouped = matches(cells, rf"[-+]?[1-9]\d{{0,2}}({gap}\d{{3}})+([{mark}]\d*)?")
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, gap, ""), cells)
        table.refuse(
            matches(cells, rf"[-+]?[\d.,]*[{other}][\d.,]*"),
            name,
            f"does not fit the decimal mark {mark!r}; mend it, or set dataset.decimal",
        )
        cells = pc.replace_substring(cells, mark, ".")
        missing = matches(cells, MISSING)
        table.refuse(~missing & ~matches(cells, PLAIN), name, f"is not a number; {remedy}")
        cells = pc.if_else(missing, None, cells)
    return _floats(cells)


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _as_numbers(cells: pa.Array) -> np.ndarray | None:
    """The fast path, for a clean column."""
    try:
        _floats(cells[:100])  # a cast that fails is slow
        return _floats(cells)
    except pa.ArrowInvalid:
        return None


def _decimal_mark(table: FileTable, name: str) -> str:
    """The mark of a column or, where it only has the likes of 1,234, of the other columns."""
    if mark := _evident_mark(table[name]):
        return mark
    doubtful = matches(table[name], MAYBE_THOUSANDS)
    if not doubtful.any():
        return "."
    mark = "," if pc.any(pc.match_substring(table[name], ",")).as_py() else "."
    if (mark == ",") != _has_decimal_commas(table):
        table.refuse(doubtful, name, AMBIGUOUS)
    return mark


def _has_decimal_commas(table: FileTable) -> bool:
    if table not in _DECIMAL_COMMAS:
        _DECIMAL_COMMAS[table] = "," in map(_evident_mark, table.columns)
    return _DECIMAL_COMMAS[table]


def _evident_mark(cells: pa.Array) -> str | None:
    """The decimal mark of a cell in which it cannot be one between thousands."""
    if not pa.types.is_large_string(cells.type):
        return None
    for mark, other in (",.", ".,"):
        marked = cells.filter(pc.match_substring(cells, mark))
        fraction = rf"[-+−]?\d*([\pZ'{other}]\d{{3}})*[{mark}]\d+(e[-+]?\d+)?"
        for some in (marked[:100], marked):  # the first few nearly always settle it
            if (matches(some, fraction) & ~matches(some, MAYBE_THOUSANDS)).any():
                return mark
    return None
