"""`dataset=csv`: a user's own graph, from files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.encoding import Encoding
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.loader import Loader
from gnnsna.datasets.own import declared
from gnnsna.datasets.own.arrays import from_arrays
from gnnsna.datasets.own.binary import format_suffix, read_graph_arrays, read_text
from gnnsna.datasets.own.edges import SOURCES, TARGETS, WEIGHTS, read_edges
from gnnsna.datasets.own.feature_file import read_feature_file, without_features
from gnnsna.datasets.own.features import RawFeatures, fit_encoding, with_features
from gnnsna.datasets.own.ids import IDS, id_array
from gnnsna.datasets.own.many_tables import graphs_from_tables
from gnnsna.datasets.own.nodes import LABELS, SPLITS, read_nodes
from gnnsna.datasets.own.options import Options
from gnnsna.datasets.own.table import FileTable, listed
from gnnsna.datasets.own.targets import no_targets
from gnnsna.datasets.own.text import read_text_table
from gnnsna.datasets.own.typed import PARQUET, read_graphml, read_parquet
from gnnsna.datasets.splits import choose_splits
from gnnsna.errors import InputError, require, require_choice

NOT_READ = (".xlsx", ".xls", ".ods", ".gml", ".gexf", ".json", ".npy", ".pt", ".pkl", ".zip")


@Loader
def from_files(
    edges: str | None = None,
    nodes: str | None = None,
    feature_file: str | None = None,
    graph_column: str | None = None,
    directed: bool = False,
    split: str = "auto",
    fitted: Encoding | None = None,
    **settings: Any,
) -> Dataset:
    """The graph in these files, with its splits. The `settings` are those of `Options`.

    edges: a table, or a whole graph as GraphML, MatrixMarket or .npz.
    nodes: a table with a row for each node.
    feature_file: features apart from that table.
    graph_column: for many graphs, the column of that table that names each node's graph.
    fitted: another dataset's encoding, to apply in place of fitting one.
    """
    require(edges, "dataset=csv needs a file: add dataset.edges=edges.csv.")
    for key in settings:
        require_choice("dataset key", key, Options.__annotations__)
    options = Options(**settings)
    has_arrays = Path(str(edges)).suffix.lower() == ".npz"
    if graph_column:
        require(
            not feature_file and not has_arrays,
            "dataset.graph_column takes edges and nodes as tables, and no dataset.feature_file.",
        )
        pair = _read_tables(edges, nodes, directed, options)
        return graphs_from_tables(*pair, str(graph_column), directed, split, options, fitted)
    tables: list[FileTable] = []
    if has_arrays:
        for_arrays = {
            key: vars(options)[key] for key in ("scaling", "feature_rows", "unknown_nodes")
        }
        require(
            not nodes and (fitted or options == Options(**for_arrays)),
            f"{edges} holds arrays, not columns; leave out dataset.nodes and column settings.",
        )
        with _opening("edges", edges) as path:
            dataset, raw = from_arrays(read_graph_arrays(path), str(path), directed, fitted)
        dataset = replace(dataset, splits=choose_splits(dataset, split))
        is_ordered = True
    else:
        edge_rows, node_rows = _read_tables(edges, nodes, directed, options)
        dataset, raw = _from_tables(edge_rows, node_rows, directed, split, options, fitted)
        tables = [edge_rows] if node_rows is None else [edge_rows, node_rows]
        is_ordered = node_rows is not None

    to_ignore = [name for name in options.ignore if not any(table.has(name) for table in tables)]
    if feature_file:
        require(not raw.matrix, f"{edges} has features already; leave out dataset.feature_file.")
        ids = np.arange(dataset.num_nodes) if dataset.node_ids is None else dataset.node_ids
        notes = list(dataset.notes)
        with _opening("feature_file", feature_file) as path:
            text = pa.array(ids).cast(pa.large_string())
            matrix = read_feature_file(path, text, is_ordered, options, notes)
        matrix, to_ignore = without_features(matrix, to_ignore)
        dataset, raw = replace(dataset, notes=tuple(notes)), replace(raw, matrix=matrix)
    require(
        fitted or not to_ignore,
        f"dataset.ignore has {listed(to_ignore)}, which is no column; choose from "
        f"{listed([name for table in tables for name in table.names], 20)}.",
    )
    encoding = fitted or fit_encoding(raw, dataset.num_nodes, options.scaling)
    return with_features(dataset, raw, encoding)


@contextmanager
def _opening(key: str, value: object) -> Iterator[Path]:
    """The path that the setting `key` names, and one line for a failure to read it."""
    path = Path(str(value)).expanduser()
    try:
        require(
            path.is_file(), f"dataset.{key}={value} is no file; give its path from {Path.cwd()}."
        )
        require_within_limit(str(path), path.stat().st_size, "bytes")
        yield path
    except OSError as error:
        raise InputError(f"Cannot read {value} ({error}); check the file.") from error


def _read_tables(
    edges: object, nodes: object, directed: bool, options: Options
) -> tuple[FileTable, FileTable | None]:
    with _opening("edges", edges) as path:
        edge_rows, node_rows = _read_edge_file(path, directed, options)
    if nodes:
        names = [options.id, *options.label, options.split_column, *IDS, *LABELS, *SPLITS, "index"]
        with _opening("nodes", nodes) as path:
            if path.suffix.lower() in PARQUET:
                return edge_rows, read_parquet(path)
            node_rows = _table(path, _text(path, options), names, options.node_header, options)
    return edge_rows, node_rows


def _read_edge_file(
    path: Path, directed: bool, options: Options
) -> tuple[FileTable, FileTable | None]:
    """The edges and, if the format lists them, the nodes."""
    if format_suffix(path) == ".graphml":
        return read_graphml(path)
    if path.suffix.lower() in PARQUET:
        return read_parquet(path), None
    text = _text(path, options)
    if format_suffix(path) == ".mtx" or declared.MATRIX_MARKET.match(text):
        return declared.matrix_market_tables(path, text, directed, options.bipartite)
    text = declared.without_networkx_data(text)
    names = [options.source, options.target, options.weight, *SOURCES, *TARGETS, *WEIGHTS]
    return declared.as_konect(_table(path, text, names, options.edge_header, options), text), None


def _text(path: Path, options: Options) -> str:
    require(
        (suffix := format_suffix(path)) not in NOT_READ,
        f"{path}: {suffix} files are not read as tables; export it as CSV, Parquet or GraphML.",
    )
    text = read_text(path, options.encoding)
    declared.refuse_other_formats(path, text)
    return text


def _table(
    path: Path, text: str, names: Sequence[str | None], header: bool | None, options: Options
) -> FileTable:
    # A number names a column of a file without a header by its place.
    known = [name for name in names if name is not None and not str(name).isdigit()]
    known += declared.neo4j_names(text)
    return declared.as_neo4j(read_text_table(path, text, known, options.separator, header))


def _from_tables(
    edges: FileTable,
    nodes: FileTable | None,
    directed: bool,
    split: str,
    options: Options,
    fitted: Encoding | None,
) -> tuple[Dataset, RawFeatures]:
    notes: list[str] = []
    graph, ids, key = read_edges(edges, nodes, directed, options, notes)
    dataset = no_targets(len(ids)).dataset(edges.path.name, graph, id_array(ids))
    if nodes is None or key is None:
        for key in () if fitted else ("id", "label", "split_column", "features", "categorical"):
            require(not getattr(options, key), f"dataset.{key} needs a table: add dataset.nodes.")
        dataset, raw = replace(dataset, splits=choose_splits(dataset, split)), RawFeatures()
    else:
        dataset, raw = read_nodes(dataset, nodes, key, split, options, fitted, notes)
    return replace(dataset, notes=tuple(notes)), raw
