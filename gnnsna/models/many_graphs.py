"""The inputs of many graphs, and cutting some of the graphs out of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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

    @cached_property
    def _by_graph(self) -> tuple[Graph, np.ndarray]:
        """The arcs within graphs, sorted by graph, and where each graph's begin, [G + 1]."""
        of_source, of_target = self.graph_of[self.graph.arcs]
        within = np.flatnonzero(of_source == of_target)
        order = within[np.argsort(of_source[within], kind="stable")]
        counts = np.bincount(of_source[within], minlength=len(self.sizes))
        return self.graph.select(order), np.append(0, counts.cumsum())

    def subgraph(self, graphs: np.ndarray) -> Graph:
        """These graphs side by side, with their nodes numbered in the order of `nodes_of`."""
        (whole, arc_starts), sizes = self._by_graph, self.sizes[graphs]
        chosen = spans(arc_starts, graphs)
        shifts = self.starts[graphs] - (sizes.cumsum() - sizes)
        arcs = whole.arcs.take(chosen, axis=1)
        arcs -= np.repeat(shifts, arc_starts[graphs + 1] - arc_starts[graphs])
        weights = None if whole.weights is None else whole.weights[chosen]
        return Graph(int(sizes.sum()), arcs, weights)

    def cut(self, graphs: np.ndarray) -> Inputs:
        """`subgraph` with its features."""
        return Inputs(self.subgraph(graphs), self.features[self.nodes_of(graphs)], self.device)
