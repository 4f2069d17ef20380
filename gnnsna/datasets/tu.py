"""`dataset=tu`: many graphs in the text format of TUDataset (Morris et al., 2020)."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from gnnsna.datasets.collection import GraphCollection, collect, labelled_graphs
from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.encoding import Encoding
from gnnsna.datasets.limits import require_within_limit
from gnnsna.datasets.loader import Loader
from gnnsna.datasets.own.columns import fitted_columns, read_columns, table_of
from gnnsna.datasets.own.features import RawFeatures, checked_matrix, fit_encoding, with_features
from gnnsna.datasets.own.targets import Targets, judged, no_targets, several_targets
from gnnsna.datasets.splits import with_own_splits
from gnnsna.errors import InputError, require
from gnnsna.graph import Graph

EDGES = "_A.txt"
FOLDS_FORM = (
    'write [{"test": [...], "model_selection": [{"train": [...], "validation": [...]}]}, ...] '
    "with the graphs' numbers from 0"
)


@Loader
def from_tu_folder(
    folder: str | None = None,
    folds: str | None = None,
    directed: bool = False,
    fitted: Encoding | None = None,
) -> GraphCollection:
    """The graphs in `folder`. Node labels become one-hot features, beside any node attributes.

    folds: a JSON file of splits, as in gnn-comparison's data_splits (Errica et al., 2020).
    fitted: another dataset's encoding, to apply in place of fitting one.
    """
    require(folder, "dataset=tu needs a folder: add dataset.folder=data/MUTAG.")
    files = TUFiles(Path(str(folder)).expanduser())
    graph_of = files.numbers("graph_indicator", columns=1, up_to=None)[:, 0]
    num_nodes, num_graphs = len(graph_of), int(graph_of.max()) + 1
    require_within_limit(files.name, num_nodes, "nodes")
    graph = Graph(num_nodes, files.numbers("A", columns=2, up_to=num_nodes).T)
    graph = graph.merged() if directed else graph.undirected()

    notes = [f"{files.name}: {'directed' if directed else 'undirected'}"]
    raw = _raw_features(files, num_nodes, fitted, notes)
    if unused := [kind for kind in ("edge_labels", "edge_attributes") if files.has(kind)]:
        notes.append(f"not used: {', '.join(unused)}")
    nodes = replace(no_targets(num_nodes).dataset(files.name, graph, None), notes=tuple(notes))
    nodes = with_features(nodes, raw, fitted or fit_encoding(raw, num_nodes, "none"))
    per_graph = labelled_graphs(_targets(files, num_graphs))
    if folds:
        per_graph = _with_folds(per_graph, Path(str(folds)).expanduser())
    return collect(nodes, graph_of, per_graph, files.name)


class TUFiles:
    """The files NAME_KIND.txt of one dataset, in `folder` or, as PyG keeps them, in its `raw`."""

    def __init__(self, folder: Path) -> None:
        require(
            folder.is_dir(), f"dataset.folder={folder} is no folder; give it from {Path.cwd()}."
        )
        found = sorted(folder.glob(f"*{EDGES}")) or sorted(folder.glob(f"raw/*{EDGES}"))
        require(
            len(found) == 1,
            f"{folder} has {len(found)} files named NAME{EDGES}; name the folder of one dataset.",
        )
        self.folder, self.name = found[0].parent, found[0].name.removesuffix(EDGES)

    def path(self, kind: str) -> Path:
        """Where the file of this kind would be."""
        return self.folder / f"{self.name}_{kind}.txt"

    def has(self, kind: str) -> bool:
        """Whether there is a file of this kind."""
        return self.path(kind).is_file()

    def values(self, kind: str, rows: int | None = None, dtype: type = np.float64) -> np.ndarray:
        """The file's comma-separated numbers [rows, columns]."""
        path = self.path(kind)
        require(self.has(kind), f"{self.folder} lacks {path.name}; add it.")
        try:
            require_within_limit(str(path), path.stat().st_size, "bytes")
            with warnings.catch_warnings(action="ignore"):  # of an empty file, refused below
                values: np.ndarray = np.loadtxt(path, dtype, delimiter=",", ndmin=2)
        except InputError:
            raise
        except (OSError, ValueError) as error:
            cause = str(error).partition(";")[0].rstrip(".")
            raise InputError(f"Cannot read {path} ({cause}); check the file.") from error
        require(len(values), f"{path} is empty; give it its rows.")
        require(
            rows in (None, len(values)),
            f"{path} has {len(values):,} rows, and {self.path('graph_indicator').name} calls for "
            f"{rows}; give one for each {kind.partition('_')[0]}.",
        )
        return values

    def numbers(self, kind: str, columns: int, up_to: int | None) -> np.ndarray:
        """Those of nodes or graphs, from 0. The file counts from 1 `up_to`, or to its length."""
        values, path = self.values(kind, dtype=np.int64), self.path(kind)
        require(values.shape[1] == columns, f"{path} must have {columns} on each row; mend it.")
        last = up_to or len(values)
        bad = ((values < 1) | (values > last)).any(1)
        require(
            not bad.any(),
            f"{path}, row {bad.argmax() + 1}: {values[bad.argmax()].tolist()} is not within 1 to "
            f"{last}; the format counts from 1.",
        )
        return values - 1


def _raw_features(
    files: TUFiles, num_nodes: int, fitted: Encoding | None, notes: list[str]
) -> RawFeatures:
    raw = RawFeatures()
    if files.has("node_labels"):
        columns = files.values("node_labels", num_nodes).T
        names = ["node_label", *(f"node_label_{k + 1}" for k in range(1, len(columns)))]
        table = table_of(dict(zip(names, columns, strict=True)), str(files.path("node_labels")))
        if fitted:
            raw = fitted_columns(table, fitted, None, notes)
        else:
            raw = read_columns(table, names, None, notes)
            notes += [f"{name}: {len(each[0])} kinds" for name, each in raw.categorical.items()]
    if files.has("node_attributes"):
        attributes = files.values("node_attributes", num_nodes)
        raw = replace(raw, matrix=checked_matrix(attributes, files.path("node_attributes").name))
    return raw


def _targets(files: TUFiles, num_graphs: int) -> Targets:
    """Graph labels are classes, whatever their numbers. Graph attributes are numbers."""
    kind = "graph_labels" if files.has("graph_labels") else "graph_attributes"
    if not files.has(kind):
        why = f"{files.folder} lacks {files.path('graph_labels').name}; add it."
        return replace(no_targets(num_graphs), why_no_classes=why, why_no_values=why)
    values, what = files.values(kind, num_graphs), files.path(kind).name
    require(not np.isinf(values).any(), f"{files.path(kind)} has an infinite value; mend it.")
    if values.shape[1] > 1:
        return several_targets(values, tuple(f"y[{k}]" for k in range(values.shape[1])), what)
    targets = replace(no_targets(num_graphs), values=values, value_names=("y",))
    if kind == "graph_attributes":
        return targets.without_classes(f"{what} holds numbers; use task.target=numbers.")
    known = ~np.isnan(values[:, 0])
    classes, targets.labels[known] = np.unique(values[known, 0], return_inverse=True)
    names = tuple(f"{number:.15g}" for number in classes)
    targets = judged(replace(targets, class_names=names), what, True, "")
    if not files.has("graph_attributes"):
        return targets
    numbers = files.path("graph_attributes").name
    why = f"The label is {what}; to learn the numbers in {numbers}, move the former away."
    return replace(targets, values=None, value_names=(), why_no_values=why)


def _with_folds(per_graph: Dataset, path: Path) -> Dataset:
    count = per_graph.num_nodes
    try:
        folds = [
            (inner["train"], inner["validation"], fold["test"])
            for fold in json.loads(path.read_bytes())
            for inner in fold["model_selection"][:1]
        ]
        parts = [[np.array(part, ndmin=1) for part in fold] for fold in folds]
    except OSError as error:
        raise InputError(f"Cannot read dataset.folds={path} ({error.strerror}).") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} holds no folds; {FOLDS_FORM}.") from error
    require(parts, f"{path} holds no folds; {FOLDS_FORM}.")
    masks = np.zeros((len(parts), 3, count), bool)
    for index, fold in enumerate(parts):
        for mask, graphs in zip(masks[index], fold, strict=True):
            require(
                graphs.dtype.kind == "i" and graphs.min() >= 0 and graphs.max() < count,
                f"Fold {index} of {path} has a part that is empty, or not among the graphs 0 to "
                f"{count - 1}; give the folds of this dataset.",
            )
            mask[graphs] = True
        require(
            masks[index].sum(0).max() == 1,
            f"Fold {index} of {path} puts a graph in more than one part; keep them apart.",
        )
    return with_own_splits(per_graph, "file", masks, str(path), True, [])
