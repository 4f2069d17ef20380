"""The inputs of many graphs, and cutting some of the graphs out of them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from gnnsna.graph import Graph
from gnnsna.models.inputs import Inputs


def spans(starts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The numbers from starts[i] up to starts[i + 1], for each i of `chosen` in turn."""
    sizes = starts[chosen + 1] - starts[chosen]
    ends = sizes.cumsum()
    return np.arange(sizes.sum()) + np.repeat(starts[chosen] - (ends - sizes), sizes)


@dataclass(frozen=True, eq=False, kw_only=True)
class ManyGraphs(Inputs):
    """G graphs side by side. Graph g has the nodes from starts[g] up to starts[g + 1]."""

    starts: np.ndarray  # [G + 1]
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each graph's number of nodes, [G]."""
        return np.diff(self.starts)

    @cached_property
    def graph_of(self) -> np.ndarray:
        """Each node's graph, [N]."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def nodes_of(self, graphs: np.ndarray) -> np.ndarray:
        """The node ids of these graphs, one graph after another."""
        return spans(self.starts, graphs)

    def graphs_in(self, nodes: np.ndarray) -> np.ndarray:
        """The inverse of `nodes_of`."""
        graphs = self.graph_of[nodes]
        return graphs[nodes == self.starts[graphs]]

    def derived(self, name: Hashable, make: Callable[[], Any]) -> Any:
        """What `make` gives for all graphs. It is made once, for every model and batch."""
        if name not in self._derived:
            self._derived[name] = make()
        return self._derived[name]

    @cached_property
    def within_graphs(self) -> Inputs:
        """With only the arcs that stay in their graph, sorted by graph."""
        of_source, of_target = self.graph_of[self.graph.arcs]
        within = np.flatnonzero(of_source == of_target)
        kept = self.graph.select(within[np.argsort(of_source[within], kind="stable")])
        graph = Graph(kept.num_nodes, np.ascontiguousarray(kept.arcs), kept.weights)
        return Inputs(graph, self.features, self.device)

    @cached_property
    def _arc_starts(self) -> np.ndarray:
        sources = self.within_graphs.graph.arcs[0]
        return np.searchsorted(self.graph_of[sources], np.arange(len(self.starts)))

    def subgraph(self, graphs: np.ndarray) -> Graph:
        """These graphs side by side, with their nodes numbered in the order of `nodes_of`."""
        whole, chosen = self.within_graphs.graph, spans(self._arc_starts, graphs)
        sizes, counts = self.sizes[graphs], self._arc_starts[graphs + 1] - self._arc_starts[graphs]
        shifts = self.starts[graphs] - (sizes.cumsum() - sizes)
        arcs = whole.arcs.take(chosen, axis=1) - np.repeat(shifts, counts)
        weights = None if whole.weights is None else whole.weights[chosen]
        return Graph(int(sizes.sum()), arcs, weights)

    def cut(self, graphs: np.ndarray) -> Inputs:
        """`subgraph` with its features."""
        return Inputs(self.subgraph(graphs), self.features[self.nodes_of(graphs)], self.device)

    def block(self, matrix: sp.csr_array, graphs: np.ndarray) -> sp.csr_array:
        """The part of a matrix [N, N] on `within_graphs` that belongs to `subgraph`."""
        nodes, indptr = self.nodes_of(graphs), matrix.indptr
        counts = indptr[nodes + 1] - indptr[nodes]
        ends = np.append(0, counts.cumsum())
        entries = spans(indptr, nodes)
        columns = matrix.indices[entries] - np.repeat(nodes - np.arange(len(nodes)), counts)
        return sp.csr_array((matrix.data[entries], columns, ends), (len(nodes),) * 2)
