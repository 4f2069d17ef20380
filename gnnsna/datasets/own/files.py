"""`dataset=csv`: a user's own graph, from files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.datasets.dataset import UNLABELLED, Dataset
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.loader import Loader
from gnnsna.datasets.own import edges as edge_table
from gnnsna.datasets.own import nodes as node_table
from gnnsna.datasets.own.arrays import read_npz
from gnnsna.datasets.own.categories import note_lookalikes
from gnnsna.datasets.own.edges import ROW_NUMBERS, SOURCES, TARGETS, WEIGHTS
from gnnsna.datasets.own.features import SCALINGS, default_features
from gnnsna.datasets.own.labels import read_targets
from gnnsna.datasets.own.table import FileTable, listed, name_key
from gnnsna.datasets.own.targets import no_targets
from gnnsna.datasets.own.text import read_text_table
from gnnsna.datasets.own.typed import read_graphml, read_parquet
from gnnsna.datasets.splits import own_splits
from gnnsna.errors import InputError, require, require_choice
from gnnsna.graph import Graph

IDS = ("id", "node_id", "node", "vertex", "name")
LABELS = ("label", "labels", "class", "target")
SPLITS = ("split",)
DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " "}


@dataclass
class Options:
    """The keys of conf/dataset/csv.yaml."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    id: str | None = None
    label: Sequence[str] = ()
    split_column: str | None = None
    features: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    unlabelled: Sequence[str] = ()
    scaling: str = "auto"
    separator: str | None = None
    decimal: str | None = None
    edge_header: bool | None = None
    node_header: bool | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        for key in ("label", "features", "categorical", "ignore", "unlabelled"):
            if (value := getattr(self, key)) is not None or key != "features":
                values = [value] if isinstance(value, str | int | float) else value or ()
                setattr(self, key, tuple(map(str, values)))
        require_choice("dataset.scaling", self.scaling, SCALINGS)
        for key in ("edge_header", "node_header"):
            require(getattr(self, key) in (None, True, False), f"dataset.{key}: use true or false.")
        if self.decimal is not None:
            require(
                self.decimal in DECIMALS, f"dataset.decimal={self.decimal}: use point or comma."
            )
            self.decimal = DECIMALS[self.decimal]
        if self.separator is not None:
            self.separator = mark = SEPARATOR_NAMES.get(self.separator, str(self.separator))
            require(
                len(mark) == 1 and mark.isascii() and mark not in '"\r\n',
                f"dataset.separator={mark!r}: use one character, or {listed(SEPARATOR_NAMES)}.",
            )


@Loader
def from_files(
    edges: str | None = None, nodes: str | None = None, directed: bool = False, **settings: Any
) -> Dataset:
    """`edges` is a table, or a whole graph as GraphML or .npz; `nodes` is an optional table."""
    require(edges, "dataset=csv needs a file: add dataset.edges=edges.csv.")
    for key in settings:
        require_choice("dataset key", key, Options.__annotations__)
    options = Options(**settings)
    try:
        edge_path = _existing("edges", edges)
        if edge_path.suffix.lower() == ".npz":
            require(
                not nodes and options == Options(scaling=options.scaling),
                f"{edges} holds arrays, not columns; leave out dataset.nodes and column settings.",
            )
            return read_npz(edge_path, directed, options.scaling)
        node_rows = None
        if edge_path.suffix.lower() == ".graphml":
            edge_rows, node_rows = read_graphml(edge_path)
        else:
            names = [options.source, options.target, options.weight, *SOURCES, *TARGETS, *WEIGHTS]
            edge_rows = _read(edge_path, names, options.edge_header, options)
        if nodes:
            names = [options.id, *options.label, options.split_column, *IDS, *LABELS, *SPLITS]
            node_rows = _read(_existing("nodes", nodes), names, options.node_header, options)
    except OSError as error:
        files = " or ".join(map(str, filter(None, [edges, nodes])))
        raise InputError(f"Cannot read {files} ({error}); check the file.") from error
    return _from_tables(edge_rows, node_rows, directed, options)


def _existing(key: str, value: object) -> Path:
    path = Path(str(value)).expanduser()
    require(path.is_file(), f"dataset.{key}={value} is no file; give its path from {Path.cwd()}.")
    require(
        path.suffix.lower() not in (".xlsx", ".xls", ".ods", ".mtx", ".gml", ".gexf", ".json"),
        f"{path}: {path.suffix} files are not read; export it as CSV, Parquet or GraphML.",
    )
    require_within_limit(str(path), path.stat().st_size, "bytes")
    return path


def _read(
    path: Path, names: Sequence[str | None], header: bool | None, options: Options
) -> FileTable:
    if path.suffix.lower() in (".parquet", ".pq"):
        return read_parquet(path)
    # A number names a column of a file without a header by its place.
    known = [name for name in names if name is not None and not str(name).isdigit()]
    return read_text_table(path, known, options.separator, header, options.encoding)


def _from_tables(
    edges: FileTable, nodes: FileTable | None, directed: bool, options: Options
) -> Dataset:
    require(len(edges), f"{edges.path} has no edges; give a row for each.")
    require_within_limit(str(edges.path), len(edges), "edges")
    columns = [*edges.names, *(nodes.names if nodes else [])]
    for name in options.ignore:
        require(
            name_key(name) in map(name_key, columns),
            f"dataset.ignore has {name}, which is no column; choose from {listed(columns, 20)}.",
        )
    ends = edge_table.find_ends(edges, options.source, options.target)
    weight = _find_weight(edges.without(ends), options)

    if nodes is None:
        for key in ("id", "label", "split_column", "features", "categorical"):
            require(not getattr(options, key), f"dataset.{key} needs a table: add dataset.nodes.")
        arcs, ids = edge_table.arcs_alone(edges, ends)
    else:
        require(len(nodes), f"{nodes.path} has no nodes; give a row for each.")
        key = nodes.find("id", options.id, IDS) or nodes.names[0]
        arcs, ids = edge_table.arcs_among(edges, ends, nodes, key)
    weights = edge_table.read_weights(edges, weight, options.decimal) if weight else None
    graph = Graph(len(ids), arcs, weights)
    graph = graph.merged() if directed else graph.undirected()

    notes = [
        f"{edges.path.name}: {len(edges):,} {'directed' if directed else 'undirected'} edges; "
        f"source: {ends[0]}, target: {ends[1]}, weight: {weight or 'none'}"
    ]
    if unused := edges.without([*ends, weight]).names:
        notes.append(f"edge columns not used: {listed(unused)}")
    if nodes is None:
        note_lookalikes("ids", ids, notes)
        dataset = Dataset("csv", graph, default_features(len(ids), notes), _no_labels(graph), ())
    else:
        notes.append(f"{nodes.path.name}: {len(nodes):,} nodes; id: {key}")
        dataset = _with_node_columns(graph, nodes, key, options, notes)
    return replace(dataset, node_ids=edge_table.id_array(ids), notes=tuple(notes))


def _find_weight(others: FileTable, options: Options) -> str | None:
    others = others.without(options.ignore)
    by_place = ["3"] if not others.has_header and others.names == ["3"] else []
    return others.find("weight", options.weight, [*WEIGHTS, *by_place])


def _no_labels(graph: Graph) -> np.ndarray:
    return np.full(graph.num_nodes, UNLABELLED)


def _with_node_columns(
    graph: Graph, nodes: FileTable, key: str, options: Options, notes: list[str]
) -> Dataset:
    categorical = {str(nodes.find("categorical", name)) for name in options.categorical}
    table = nodes.without([key, *options.ignore])
    by_place = ["2"] if not table.has_header and table.names == ["2"] else []
    found = [table.find("label", name, [*LABELS, *by_place]) for name in options.label or [None]]
    label = list(dict.fromkeys(filter(None, found)))
    split = table.find("split_column", options.split_column, SPLITS)

    targets, stored = no_targets(len(table)), {}
    if label:
        marks = options.unlabelled
        targets = read_targets(table, label, marks, categorical, options.decimal, notes)
    else:
        notes.append("label: none; name its column with dataset.label")
    dataset = targets.added_to(Dataset("csv", graph, np.empty((0, 0)), targets.labels, ()))
    if (dataset.strata != UNLABELLED).any():
        masks = node_table.read_split(table, split) if split else node_table.read_masks(table)
        if masks is not None:
            notes.append(f"split: {split or listed(node_table.MASK_COLUMNS)}")
            stored["column"] = own_splits(masks, dataset.strata, str(table.path), notes)

    table = table.without([*filter(None, [*label, split]), *node_table.MASK_COLUMNS])
    allowed = table.without(["id", "node_id", *SPLITS, *ROW_NUMBERS])
    if options.features is not None:
        chosen = {allowed.find("features", name) for name in options.features}
        allowed = allowed.only([name for name in allowed.names if name in chosen])
    if unused := table.without(allowed.names).names:
        notes.append(f"node columns not used: {listed(unused)}")
    x, columns = node_table.read_features(
        allowed, categorical, options.decimal, options.scaling, notes
    )
    return replace(
        dataset,
        features=x,
        bag_of_words=options.scaling == "bag_of_words",
        feature_columns=columns,
        stored_splits=stored,
    )
