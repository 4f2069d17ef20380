"""Communities through time: their table, the figure of the flow between them, and GraphML."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnsna.errors import require
from gnnsna.figures.palette import DISTINCT, UNKNOWN
from gnnsna.graph import Graph
from gnnsna.library.graphml import write_graphml

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

MOST_COLUMNS = 12
BAR = 0.14  # of the distance between columns
GAP = 0.012  # of the nodes


@dataclass(frozen=True, eq=False, repr=False)
class Flow:
    """The communities of G^e at T epochs, numbered alike in all of them.

    Args:
        graph: G, with each edge once.
        weights: G^e's [E], for each epoch.
        communities: [T, N]; 0 is the largest.
        ids: The user's names for the nodes [N].
    """

    graph: Graph
    weights: dict[int, np.ndarray]
    communities: np.ndarray
    ids: Sequence[Any] | None = None

    @property
    def epochs(self) -> list[int]:
        """The epoch [T] of each row of `communities`."""
        return list(self.weights)

    def to_frame(self) -> DataFrame:
        """A row for each node, and a column for each epoch."""
        from pandas import DataFrame, Index

        index = Index(self._ids, name="id", tupleize_cols=False)
        return DataFrame(self.communities.T, index, self.epochs).rename_axis(columns="epoch")

    def to_graphml(self, path: str | Path, epoch: int) -> None:
        """That epoch's G^e, with each node's `temporal_community`."""
        require(epoch in self.weights, f"Epoch {epoch} was not tracked; choose from flow.epochs.")
        attributes = {"temporal_community": self.communities[self.epochs.index(epoch)]}
        write_graphml(Path(path), self._ids, self.graph.arcs, self.weights[epoch], attributes)

    def plot(self, path: str | Path | None = None, title: str = "") -> Figure:
        """A column for each of some evenly spaced epochs; a ribbon's width is its nodes."""
        from matplotlib.colors import to_rgba
        from matplotlib.figure import Figure
        from matplotlib.patches import Patch

        shown = np.unique(np.linspace(0, len(self.epochs) - 1, MOST_COLUMNS).round().astype(int))
        ids, sizes = np.unique(self.communities[shown], return_counts=True)
        named = np.sort(ids[np.argsort(-sizes, kind="stable")[: len(DISTINCT)]])
        places = np.full(ids.max() + 1, len(named))
        places[named] = np.arange(len(named))
        colours = [to_rgba(colour) for colour in (*DISTINCT[: len(named)], UNKNOWN)]
        figure = Figure(figsize=(10, 6), dpi=130, layout="constrained")
        axes = figure.subplots()
        _draw_flow(axes, places[self.communities[shown]], colours)
        axes.set_xticks(range(len(shown)), [str(self.epochs[i]) for i in shown])
        axes.set(xlabel="Epoch", ylabel=f"{self.graph.num_nodes:,} nodes", yticks=[])
        axes.spines[:].set_visible(False)
        axes.invert_yaxis()
        labels = [*map(str, named)]
        if len(ids) > len(named):
            labels.append(f"{len(ids) - len(named):,} smaller")
        keys = [Patch(color=c, label=label) for c, label in zip(colours, labels, strict=False)]
        figure.legend(handles=keys, title="Community", loc="outside right center", frameon=False)
        figure.suptitle(title or "Flow between communities", parse_math=False)
        if path is not None:
            figure.savefig(path)
        return figure

    @property
    def _ids(self) -> Sequence[Any]:
        return range(self.graph.num_nodes) if self.ids is None else self.ids


def _draw_flow(axes: Axes, groups: np.ndarray, colours: list[Any]) -> None:
    """`groups` [T, N] indexes `colours`. A ribbon has the colour of the group that it leaves."""
    from matplotlib.collections import PolyCollection

    count = len(colours)
    sizes = np.stack([np.bincount(column, minlength=count) for column in groups])
    spans = sizes + (sizes > 0) * GAP * groups.shape[1]
    tops = spans.cumsum(1) - spans
    columns, present = sizes.nonzero()
    bars = [colours[group] for group in present]
    axes.bar(columns, sizes[columns, present], BAR, tops[columns, present], color=bars, zorder=3)
    along = np.linspace(0, 1, 24)
    ease = along**2 * (3 - 2 * along)
    ribbons, faces = [], []
    for column in range(len(groups) - 1):
        pairs = groups[column] * count + groups[column + 1]
        moved = np.bincount(pairs, minlength=count**2).reshape(count, count)
        leaves = tops[column][:, None] + moved.cumsum(1) - moved
        arrives = tops[column + 1] + moved.cumsum(0) - moved
        x = column + BAR / 2 + along * (1 - BAR)
        for a, b in zip(*moved.nonzero(), strict=True):
            y = leaves[a, b] + ease * (arrives[a, b] - leaves[a, b])
            ribbons.append(np.c_[np.r_[x, x[::-1]], np.r_[y, y[::-1] + moved[a, b]]])
            faces.append((*colours[a][:3], 0.35 if a == b else 0.8))
    axes.add_collection(PolyCollection(ribbons, facecolors=faces, linewidths=0))
