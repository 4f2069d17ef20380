"""The part of a graph on which a model makes one pass."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnsna.graph import Graph
from gnnsna.models.base import Model
from gnnsna.models.inputs import Inputs
from gnnsna.sparse.receptive import first_then_rest, places
from gnnsna.support.transfer import send


@dataclass(eq=False)
class Batch:
    """A graph with its features, the nodes whose outputs are wanted, and their targets.

    A model gives a row for each of `node_ids`, in that order. The first `num_targets` rows are
    those that the loss is taken on. Whatever is derived from a batch is kept with it, so a batch
    that serves every epoch is prepared once.
    """

    inputs: Inputs
    node_ids: np.ndarray  # [rows]
    num_targets: int
    targets: Tensor | None = None  # what the task's loss compares with, on the model's device
    truth: np.ndarray | None = None  # what scores compare with; None if they cannot each epoch
    # `inputs` on the latest other graph. Batches that are made from this one share it.
    _other_inputs: dict[Graph, Inputs] = field(default_factory=dict, repr=False)
    _prepared: Any = field(default=None, init=False, repr=False)
    _on_other_graphs: dict[Graph, "Batch"] = field(default_factory=dict, init=False, repr=False)

    @property
    def graph(self) -> Graph:
        """What messages pass along, over all nodes and not only those of the rows."""
        return self.inputs.graph

    @cached_property
    def edge_index(self) -> Tensor:
        """[2, E]: the graph's arcs between the rows' nodes, as row numbers, source first."""
        return self.inputs.ids(self._among_rows.arcs)

    @cached_property
    def edge_weight(self) -> Tensor:
        """[E]: the weights of `edge_index`, all 1 in an unweighted graph."""
        weights = torch.from_numpy(self._among_rows.weights_or_ones)
        return weights.to(self.inputs.device, torch.float32)

    @cached_property
    def _among_rows(self) -> Graph:
        return self.graph.induced(self.node_ids)

    def rows_of(self, nodes: np.ndarray) -> np.ndarray:
        """The row [n] of each of these nodes, or -1."""
        return places(self.node_ids, self.graph.num_nodes)[nodes].astype(np.int64)

    @property
    def target_nodes(self) -> np.ndarray:
        """The nodes that the targets are read from."""
        return self.node_ids[: self.num_targets]

    def logit_rows(self, other: "Batch") -> np.ndarray:
        """Where the targets of `other` are among this batch's logits, [other.num_targets]."""
        return self.rows_of(other.target_nodes)

    def nodes_for(self, rows: np.ndarray) -> np.ndarray:
        """`target_nodes` for only the targets with these numbers."""
        return self.node_ids[rows]

    def subset(self, rows: np.ndarray) -> "Batch":
        """A mini-batch of the targets with these numbers."""
        return replace(
            self,
            node_ids=self.nodes_for(rows),
            num_targets=len(rows),
            targets=None if self.targets is None else self.targets[send(rows, self.targets.device)],
            truth=None if self.truth is None else self.truth[rows],
        )

    def prepared(self, model: Model) -> Any:
        """`model.prepare` for these rows. A batch only ever meets models of one architecture."""
        if self._prepared is None:
            self._prepared = model.prepare(self.inputs, self.node_ids)
        return self._prepared

    def with_nodes(self, nodes: np.ndarray) -> "Batch":
        """The same batch, with further rows for those of `nodes` that it lacks."""
        return replace(self, node_ids=first_then_rest(self.node_ids, nodes, self.graph.num_nodes))

    @cached_property
    def with_all_nodes(self) -> "Batch":
        """The same batch, with a row for every node of its graph."""
        return self.with_nodes(np.arange(self.graph.num_nodes))

    def on(self, graph: Graph) -> "Batch":
        """The same rows, features and targets, with messages passed along another graph."""
        if graph is self.graph:
            return self
        if graph not in self._on_other_graphs:
            # Only the latest, or a term that draws a graph at each step would fill the memory.
            inputs = self._other_inputs.pop(graph, None) or replace(self.inputs, graph=graph)
            self._other_inputs.clear()
            self._other_inputs[graph] = inputs
            self._on_other_graphs = {graph: replace(self, inputs=inputs)}
        return self._on_other_graphs[graph]
