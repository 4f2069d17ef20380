"""Many graphs in memory: a PyG dataset, a list of `Data`, or a `Batch`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gnnsna.datasets.collection import GraphCollection, about_graphs, collect, labelled_graphs
from gnnsna.datasets.dataset import PARTS
from gnnsna.datasets.encoding import Encoding
from gnnsna.datasets.own.arrays import from_arrays
from gnnsna.datasets.own.features import fit_encoding, with_features
from gnnsna.datasets.own.targets import Targets, no_targets, targets_from_array
from gnnsna.datasets.own.tensors import as_array, as_matrix, is_a
from gnnsna.datasets.splits import with_own_splits
from gnnsna.errors import InputError, describe, require

PYG = "torch_geometric.data"
OF_NODES_AND_EDGES = ("x", "edge_index", "edge_weight", "weight", "edge_attr")


def is_many_graphs(data: Any) -> bool:
    """Whether `from_graphs` takes `data`. A PyG dataset of one graph is that graph."""
    if isinstance(data, list | tuple):
        return bool(data) and is_a(data[0], PYG, "Data")
    return is_a(data, PYG, "Batch") or (is_a(data, PYG, "Dataset") and len(data) > 1)


def from_graphs(
    data: Any,
    where: str,
    directed: bool,
    fitted: Encoding | None,
    masks: Mapping[str, np.ndarray] | None = None,
) -> GraphCollection:
    """The graphs of `data`, which messages call `where`. Each one's `y` is its label.

    fitted: another dataset's encoding, to apply in place of fitting one.
    masks: "train_mask", "val_mask" and "test_mask", each [G].
    """
    from torch_geometric.data import Batch, Data

    graphs = data.to_data_list() if isinstance(data, Batch) else list(data)
    require(
        all(isinstance(graph, Data) for graph in graphs),
        f"{where} must give PyG's Data for each graph, with one kind of node.",
    )
    wanted = [*OF_NODES_AND_EDGES, *(fitted.columns if fitted else ())]
    others = sorted({key for graph in graphs for key in graph.keys()} - {*wanted, "num_nodes"})  # noqa: SIM118
    try:
        joined = Batch.from_data_list(graphs, exclude_keys=others)
    except (KeyError, RuntimeError) as error:
        raise InputError(
            f"The graphs of {where} do not all have the same fields and widths "
            f"({describe(error)}); make them alike."
        ) from error
    graph_of = np.repeat(np.arange(len(graphs)), [graph.num_nodes or 0 for graph in graphs])
    fields = {key: as_matrix(joined[key]) for key in wanted if key in joined}
    unused = dict.fromkeys(key for key in others if key != "y")
    nodes, raw = from_arrays(
        fields | {"num_nodes": np.array(len(graph_of))}, where, directed, fitted
    )
    nodes = with_features(nodes, raw, fitted or fit_encoding(raw, nodes.num_nodes, "none"))

    notes = [f"not used: {', '.join(unused)}"] if unused else []
    per_graph = labelled_graphs(_targets(graphs, where, notes))
    if masks:
        parts = [masks.get(f"{part}_mask", np.zeros(len(graphs), bool)) for part in PARTS]
        per_graph = with_own_splits(
            per_graph, "public", np.stack(parts)[None], where, not fitted, notes
        )
    per_graph = replace(per_graph, notes=tuple(map(about_graphs, notes)))
    return collect(nodes, graph_of, per_graph, where)


def _targets(graphs: list[Any], where: str, notes: list[str]) -> Targets:
    if any(graph.y is None for graph in graphs):
        why = f"Not every graph of {where} has a label; give each a `y`, with NaN for unknown."
        return replace(no_targets(len(graphs)), why_no_classes=why, why_no_values=why)
    rows = [as_array(graph.y).squeeze() for graph in graphs]
    require(
        len({row.shape for row in rows}) == 1 and rows[0].ndim <= 1,
        f"y of {where} is not one label for each graph; give each graph one value, or one row.",
    )
    return targets_from_array(np.stack(rows), where, notes)
