"""Many graphs in one pair of tables, told apart by the column `dataset.graph_column`."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.datasets.collection import (
    GraphCollection,
    about_graphs,
    collect,
    labelled_graphs,
    split_graphs,
)
from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.encoding import Encoding
from gnnsna.datasets.own.columns import fitted_columns, note_columns, read_columns
from gnnsna.datasets.own.edges import SOURCES, TARGETS, read_edges
from gnnsna.datasets.own.features import RawFeatures, fit_encoding, with_features
from gnnsna.datasets.own.ids import IDS, id_array, id_cells
from gnnsna.datasets.own.leaks import as_numbers
from gnnsna.datasets.own.nodes import LABELS, MASK_COLUMNS, SPLITS, default_features, read_nodes
from gnnsna.datasets.own.options import Options
from gnnsna.datasets.own.table import ROW_NUMBERS, FileTable
from gnnsna.datasets.own.targets import no_targets
from gnnsna.errors import InputError, require


def graphs_from_tables(
    edges: FileTable,
    nodes: FileTable | None,
    column: str,
    directed: bool,
    scheme: str,
    options: Options,
    fitted: Encoding | None,
) -> GraphCollection:
    """The node table's `column` names each node's graph. Its label and split are the graph's.

    If the edge table has that column too, ids count within each graph, and become GRAPH/ID.
    `scheme` is the setting `dataset.split`. `fitted` is another dataset's encoding, to apply in
    place of fitting one.
    """
    if nodes is None:
        raise InputError("dataset.graph_column needs a table of nodes: add dataset.nodes.")
    column = str(nodes.find("graph_column", column))
    names = id_cells(nodes, column).dictionary_encode()
    graph_of = np.asarray(names.indices, np.int64)
    rest = nodes.without([column])
    if edges.has(column):
        edges, rest = _with_ids_within_graphs(edges, nodes, column, options)
    notes: list[str] = []
    graph, ids, key = read_edges(edges, rest, directed, options, notes)
    rest = rest.without([key, *options.ignore])

    of_graphs = _columns_of_graphs(rest, options, fitted)
    table = _row_for_each_graph(nodes.only([column, *of_graphs]), graph_of)
    per_graph = split_graphs(_read_graphs(table, options, fitted), scheme)
    if fitted:
        raw = fitted_columns(rest.without(of_graphs), fitted, options.decimal, notes)
    else:
        per_graph, raw = _features(rest.without(of_graphs), per_graph, graph_of, options, notes)
    standardize = options.scaling in ("auto", "standardize")
    # Runs standardise on their training graphs, but a gap must be filled now, with the mean.
    has_gaps = any(np.isnan(values).any() for values in raw.numeric.values())
    scaling = "none" if standardize and not has_gaps else options.scaling
    dataset = no_targets(len(ids)).dataset(nodes.path.name, graph, id_array(ids))
    encoding = fitted or fit_encoding(raw, len(ids), scaling)
    dataset = with_features(replace(dataset, notes=tuple(notes)), raw, encoding)
    return collect(dataset, graph_of, per_graph, str(edges.path), standardize)


def _with_ids_within_graphs(
    edges: FileTable, nodes: FileTable, column: str, options: Options
) -> tuple[FileTable, FileTable]:
    """Both tables without `column`, whose cells now stand before each id."""
    ends = [
        edges.find("source", options.source, SOURCES),
        edges.find("target", options.target, TARGETS),
    ]
    key = nodes.find("id", options.id, IDS)
    require(
        all(ends) and key,
        "Cannot tell which columns hold ids; name them with dataset.source, dataset.target and "
        "dataset.id.",
    )

    def prefixed(table: FileTable, id_columns: list[str | None]) -> FileTable:
        graphs = id_cells(table, str(table.find("graph_column", column)))
        slash = pa.scalar("/", graphs.type)
        columns = [
            pc.binary_join_element_wise(graphs, id_cells(table, name), slash)
            if name in id_columns
            else table[name]
            for name in table.names
        ]
        return replace(table, columns=columns).without([column])

    return prefixed(edges, ends), prefixed(nodes, [key])


def _columns_of_graphs(table: FileTable, options: Options, fitted: Encoding | None) -> list[str]:
    """The label's and the split's. Graphs to predict on may lack them."""

    def find(setting: str, given: str | None, usual: tuple[str, ...]) -> str | None:
        is_absent = fitted and given is not None and not table.has(given)
        return None if is_absent else table.find(setting, given, usual)

    found = [find("label", name, LABELS) for name in options.label] or [find("label", None, LABELS)]
    found += [find("split_column", options.split_column, SPLITS)]
    found += [find("split_column", None, (name,)) for name in MASK_COLUMNS]
    return list(dict.fromkeys(filter(None, found)))


def _row_for_each_graph(table: FileTable, graph_of: np.ndarray) -> FileTable:
    """Each graph's one value of each column. It may stand on any of the graph's rows."""
    firsts, columns = np.unique(graph_of, return_index=True)[1], []
    for name in table.names:
        cells, rows = table.text(name), firsts.copy()
        is_filled = np.asarray(pc.not_equal(cells, ""))
        graphs, places = np.unique(graph_of[is_filled], return_index=True)
        rows[graphs] = np.flatnonzero(is_filled)[places]
        differs = is_filled & np.asarray(pc.not_equal(cells, cells.take(rows[graph_of])))
        table.refuse(differs, name, "differs from an earlier row of its graph; give each graph one")
        columns.append(table[name].take(rows))
    return replace(table, columns=columns, rows=table.rows[firsts])


def _read_graphs(table: FileTable, options: Options, fitted: Encoding | None) -> Dataset:
    """The first column has the ids. The others are read as a node table's would be."""
    key = table.names[0]
    graphs = labelled_graphs(no_targets(len(table)), id_array(table.text(key)))
    categorical = tuple(filter(table.has, options.categorical))
    options = replace(options, features=None, categorical=categorical, ignore=())
    notes: list[str] = []
    graphs, _ = read_nodes(graphs, table, key, "auto", options, fitted and Encoding(), notes)
    return replace(graphs, splits=(), notes=tuple(map(about_graphs, notes)))


def _features(
    table: FileTable, per_graph: Dataset, graph_of: np.ndarray, options: Options, notes: list[str]
) -> tuple[Dataset, RawFeatures]:
    """`per_graph`, with any splits that a copy of the label rules out, and the nodes' features."""
    table = table.without(ROW_NUMBERS)
    if options.features is not None:
        table = table.only(list({str(table.find("features", n)): 0 for n in options.features}))
    present = filter(table.has, options.categorical)
    categorical = {str(table.find("categorical", name)) for name in present}
    if options.features is None:
        of_graphs = partial(_alike_within_graphs, graph_of=graph_of)
        per_graph, raw = default_features(
            per_graph, table, categorical, options.decimal, notes, of_graphs
        )
    else:
        raw = read_columns(table, categorical, options.decimal, notes)
    note_columns(raw, options.scaling, notes)
    return per_graph, raw


def _alike_within_graphs(raw: RawFeatures, graph_of: np.ndarray) -> RawFeatures:
    """The columns that have one value in each graph, as a label has, with a row for each graph."""
    found = {}
    for name, values in as_numbers(raw).items():
        is_filled, of_graph = ~np.isnan(values), np.full(graph_of.max() + 1, np.nan)
        of_graph[graph_of[is_filled]] = values[is_filled]
        if (of_graph[graph_of] == values)[is_filled].all():
            found[name] = of_graph
    return RawFeatures(numeric=found)
