"""The label columns of a node table. A fault in them is kept for the task that needs them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.dataset import UNLABELLED
from gnnsna.datasets.own.categories import NUMBER, encode, meaning, respelled
from gnnsna.datasets.own.numbers import (
    AMBIGUOUS,
    MAYBE_THOUSANDS,
    MISSING,
    NUMBER_LIKE,
    PLAIN,
    numbers,
)
from gnnsna.datasets.own.table import FileTable, listed, matches
from gnnsna.datasets.own.targets import Targets, judged, no_targets, several_targets
from gnnsna.errors import InputError

MOST_RESPELLED = 100_000  # more values are no classes, and would only cost time
TRUE, FALSE = "true|yes", "false|no"


def read_targets(
    table: FileTable,
    names: Sequence[str],
    unlabelled: Collection[str],
    categorical: Collection[str],
    decimal: str | None,
    notes: list[str],
) -> Targets:
    """The label in the columns `names`. The other arguments are the settings of those names."""
    columns = [_without_marks(table, name, unlabelled) for name in names]
    what = f"The label {listed(names)} of {table.path}"
    values, why_no_values = None, ""
    try:
        values = np.stack([_numbers(column, table, decimal) for column in columns], axis=1)
    except InputError as error:
        why_no_values = str(error)

    if len(names) == 1:
        targets = _one_column(columns[0], values, why_no_values, notes)
        remedy = f", or put {listed(names)} in dataset.categorical"
        targets = judged(targets, what, names[0] not in categorical, remedy)
        if targets.why_no_classes and why_no_values and _is_mostly_numbers(columns[0]):
            targets = replace(targets, why_no_classes=why_no_values)
    elif values is None:
        targets = replace(no_targets(len(table)), why_no_classes=why_no_values)
    else:
        targets = several_targets(values, tuple(names), what)
    _note(listed(names), targets, notes)
    return replace(targets, why_no_values=why_no_values)


def _without_marks(table: FileTable, name: str, unlabelled: Collection[str]) -> FileTable:
    """The column alone, with "" for each mark of an unknown label, however it is spelled."""
    cells = table.text(name)
    if unlabelled:
        marks = set(map(_mark, unlabelled))
        found = [text for text in cells.unique().to_pylist() if _mark(text) in marks]
        cells = pc.if_else(pc.is_in(cells, pa.array(found, cells.type)), "", cells)
    # Among numbers, NA is no value. Among words, it may be North America.
    missing = matches(cells, MISSING)
    if missing.any() and matches(cells, rf"{MISSING}|{PLAIN}|[-+−]?\d[\d.,]*|true|false").all():
        cells = pc.if_else(missing, "", cells)
    return replace(table, names=[name], columns=[cells])


def _mark(text: str) -> float | str:
    text = text.removesuffix(".000")
    return float(text) if NUMBER.fullmatch(text) else meaning(text)


def _is_mostly_numbers(column: FileTable) -> bool:
    (cells,) = column.columns
    return bool(2 * matches(cells, NUMBER_LIKE).sum() > (~matches(cells, "")).sum())


def _numbers(column: FileTable, table: FileTable, decimal: str | None) -> np.ndarray:
    """[N], with 1 for true, 0 for false and NaN for unknown. `table` may show the decimal mark."""
    (name,), (cells,) = column.names, column.columns
    if (is_boolean := matches(cells, f"{TRUE}|{FALSE}")).any():
        cells = pc.if_else(matches(cells, TRUE), "1", pc.if_else(is_boolean, "0", cells))
    if decimal is None and (is_round := matches(cells, r"[-−]?[1-9]\d{0,2}\.000")).any():
        has_twin = np.asarray(pc.is_in(pc.utf8_slice_codeunits(cells, 0, -4), cells))
        column.refuse(is_round & has_twin, name, AMBIGUOUS)  # 1.000 beside 1
    remedy = "mend it or put it in dataset.unlabelled; for classes, use task=node"
    values = numbers(table.with_columns({name: cells}), name, decimal, remedy)
    column.refuse(np.isinf(values), name, "is infinite; mend it or put it in dataset.unlabelled")
    return values + 0.0  # -0.0 becomes 0.0


def _one_column(
    column: FileTable, values: np.ndarray | None, why_no_values: str, notes: list[str]
) -> Targets:
    """Each distinct label as a class, beside its numbers `values` [N, 1], if it has any."""
    (name,), (cells,) = column.names, column.columns
    if values is not None:
        cells = _with_plain_whole_numbers(cells, values[:, 0])
    if len(cells.unique()) <= MOST_RESPELLED:
        cells = respelled(name, cells, notes)
    labels, classes = encode(cells)
    if not len(classes):
        return no_targets(len(cells))
    if values is not None:  # yes and no may stand beside an NA that is a class
        is_whole = np.array_equal(np.isnan(values[:, 0]), labels == UNLABELLED)
        values = values if is_whole else None
    targets = Targets(labels, tuple(classes.to_pylist()), values, () if values is None else (name,))
    # 1,000 may stay a class as typed, unless 1000 is one too.
    doubtful = classes.filter(matches(classes, MAYBE_THOUSANDS))
    ungrouped = pc.replace_substring_regex(doubtful, "[.,]", "")
    if values is None and pc.any(pc.is_in(ungrouped, classes)).as_py():
        return targets.without_classes(why_no_values)
    return targets


def _with_plain_whole_numbers(cells: pa.Array, values: np.ndarray) -> pa.Array:
    """1.0 is written as 1, and 1,000 as 1000 where that is its value."""
    is_whole = (values == np.floor(values)) & (np.abs(values) < 2**53)
    is_marked = is_whole & matches(cells, r"[-−]?\d+([.,'\pZ]\d+)+|−\d+")
    plain = pa.array(np.where(is_marked, values, 0).astype(np.int64)).cast(cells.type)
    return pc.if_else(is_marked, plain, cells)


def _note(name: str, targets: Targets, notes: list[str]) -> None:
    classes = targets.class_names
    unknown: int | np.integer
    if classes:
        use = f"with {len(classes):,} classes ({listed(classes)})"
        unknown = np.count_nonzero(targets.labels == UNLABELLED)
    elif targets.values is not None:
        use = f"as numbers from {np.fmin.reduce(targets.values, None):g} to "
        use += f"{np.fmax.reduce(targets.values, None):g}"
        unknown = np.count_nonzero(np.isnan(targets.values).all(1))
    else:
        use, unknown = "which is neither classes nor numbers", 0
    others = f"; {unknown:,} nodes are unlabelled" if unknown else ""
    notes.append(f"label: {name}, {use}{others}")
    values = pa.array(classes, pa.large_string())
    for value in values.filter(matches(values, MISSING + "|-1|unknown")).to_pylist():
        notes.append(f"{value!r} is a class; if it means unknown, put it in dataset.unlabelled")
