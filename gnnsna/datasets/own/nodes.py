"""A node table's columns: which are the label, the split and the features."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gnnsna.datasets.dataset import PARTS, Dataset
from gnnsna.datasets.encoding import Encoding
from gnnsna.datasets.own.columns import fitted_columns, note_columns, read_columns
from gnnsna.datasets.own.features import RawFeatures
from gnnsna.datasets.own.labels import read_targets
from gnnsna.datasets.own.leaks import drawing_columns, is_identifier, label_copies
from gnnsna.datasets.own.numbers import MISSING
from gnnsna.datasets.own.options import Options
from gnnsna.datasets.own.table import ROW_NUMBERS, FileTable, listed, matches
from gnnsna.datasets.splits import choose_splits, with_own_splits

LABELS = ("label", "labels", "class", "target")
SPLITS = ("split",)
WORDS_OF_PART = ("train|training", "val|valid|validation|dev", "test|testing")
MASK_COLUMNS = tuple(f"{part}_mask" for part in PARTS)
OVERRIDE = "dataset.features overrides this"


def read_nodes(
    dataset: Dataset,
    nodes: FileTable,
    key: str,
    scheme: str,
    options: Options,
    fitted: Encoding | None,
    notes: list[str],
) -> tuple[Dataset, RawFeatures]:
    """`dataset` with the table's label and splits, and the columns that are to be its features.

    key: the column of ids.
    scheme: the setting `dataset.split`.
    fitted: an encoding to apply, which says what the features are and needs no label.
    """
    notes.append(f"{nodes.path.name}: {len(nodes):,} nodes; id: {key}")
    if fitted:
        options = _for_columns_present(options, nodes)
    categorical = {str(nodes.find("categorical", name)) for name in options.categorical}
    table = nodes.without([key, *options.ignore])
    label = _find_label(table, options)
    if label:
        marks = options.unlabelled
        targets = read_targets(table, label, marks, categorical, options.decimal, notes)
        dataset = targets.dataset(dataset.name, dataset.graph, dataset.node_ids)
    elif not fitted:
        notes.append("label: none; name its column with dataset.label")

    split = table.find("split_column", options.split_column, SPLITS)
    if label and (masks := _read_split(table, split) if split else _read_masks(table)) is not None:
        source = split or listed(MASK_COLUMNS)
        is_used = fitted or scheme in ("auto", "column")
        notes.append(f"split: {source}" if is_used else f"split: {scheme}, and not {source}")
        dataset = with_own_splits(dataset, "column", masks, str(table.path), not fitted, notes)
    scheme = "auto" if fitted and scheme == "column" else scheme  # this graph may have none
    dataset = replace(dataset, splits=choose_splits(dataset, scheme))
    if fitted:
        return dataset, fitted_columns(nodes, fitted, options.decimal, notes)

    table = table.without([*label, *filter(None, [split]), *MASK_COLUMNS])
    allowed = table.without(["id", "node_id", *SPLITS, *ROW_NUMBERS])
    if options.features is not None:
        chosen = {allowed.find("features", name) for name in options.features}
        allowed = allowed.only([name for name in allowed.names if name in chosen])
    if unused := table.without(allowed.names).names:
        notes.append(f"node columns not used: {listed(unused)}")
    if options.features is None:
        dataset, raw = default_features(dataset, allowed, categorical, options.decimal, notes)
    else:
        raw = read_columns(allowed, categorical, options.decimal, notes)
    note_columns(raw, options.scaling, notes)
    return dataset, raw


def _for_columns_present(options: Options, nodes: FileTable) -> Options:
    """A graph to predict on may lack the label and the split that training's settings name."""
    return replace(
        options,
        label=options.label if all(map(nodes.has, options.label)) else (),
        categorical=tuple(filter(nodes.has, options.categorical)),
        split_column=options.split_column if nodes.has(options.split_column) else None,
    )


def _find_label(table: FileTable, options: Options) -> list[str]:
    """Of two columns without a header, or with one only in a comment, the second is the label."""
    second = "2" if not table.has_header else table.aliases.get("2")
    by_place = table.names if table.names == [second] else []
    found = [table.find("label", name) for name in options.label]
    found = found or [table.find("label", None, [*LABELS, *by_place])]
    return list(dict.fromkeys(filter(None, found)))


def default_features(
    dataset: Dataset,
    table: FileTable,
    categorical: set[str],
    decimal: str | None,
    notes: list[str],
    beside_labels: Callable[[RawFeatures], RawFeatures] = lambda raw: raw,
) -> tuple[Dataset, RawFeatures]:
    """Every column, but for those that would mislead a model.

    beside_labels: gives the columns a row for each of `dataset`'s labels, if those are of graphs.
    """
    if drawing := drawing_columns(table):
        notes.append(f"not used, being for drawing ({OVERRIDE}): {listed(drawing)}")
    raw = read_columns(table.without(drawing), categorical, decimal, notes)
    if identifiers := [name for name, values in raw.numeric.items() if is_identifier(name, values)]:
        notes.append(f"not used, being an identifier ({OVERRIDE}): {listed(identifiers)}")
    raw = raw.without(identifiers)
    dataset, copies = label_copies(dataset, beside_labels(raw))
    if copies:
        notes.append(f"not used, being a copy of the label ({OVERRIDE}): {listed(copies)}")
    return dataset, raw.without(copies)


def _read_split(table: FileTable, name: str) -> np.ndarray:
    """Masks [1, 3, N] from a column that says train, val or test."""
    cells = table.text(name)
    masks = np.stack([matches(cells, words) for words in WORDS_OF_PART])
    unknown = ~masks.any(0) & ~matches(cells, MISSING + "|unused|unlabell?ed")
    table.refuse(
        unknown, name, "is no part of a split; write train, val or test, or leave it empty"
    )
    return masks[None]


def _read_masks(table: FileTable) -> np.ndarray | None:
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
