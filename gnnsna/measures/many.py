"""The measures on many graphs: each is taken within every graph, and then averaged."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnsna.measures.cosines import on_host, readable
from gnnsna.measures.scope import Scope

Values = dict[str, np.ndarray]  # [R] for each measure


class LatestValues:
    """What each graph has given for the latest embeddings, since scopes share their graphs."""

    def __init__(self) -> None:
        self._embeddings: Any = None
        self._known: dict[tuple[str, ...], dict[Scope, Values]] = {}

    def known_for(self, embeddings: Any, names: Sequence[str]) -> dict[Scope, Values]:
        """A dict to read from and add to. Other embeddings empty it."""
        if embeddings is not self._embeddings:
            self._embeddings, self._known = embeddings, {}
        return self._known.setdefault(tuple(names), {})


class MeanScope:
    """As a `Scope` whose nodes are those of `graphs`, one graph after another.

    A measure's value is its mean over the graphs in which it is defined, and NaN if there is none.
    """

    def __init__(self, graphs: Sequence[Scope], latest: LatestValues) -> None:
        self.graphs, self.latest = graphs, latest
        self.num_nodes = sum(graph.num_nodes for graph in graphs)
        self.num_edges = sum(graph.num_edges for graph in graphs)

    @cached_property
    def notes(self) -> list[str]:
        """Those of the largest graph, which is the first to be approximated."""
        return max(self.graphs, key=lambda graph: graph.num_edges).notes

    def reference(self, names: Iterable[str]) -> dict[str, float]:
        """Step 0: the graphs themselves."""
        names = list(names)
        means = _means([graph.reference(names) for graph in self.graphs])
        return {name: float(mean) for name, mean in means.items()}

    def jaccard_floor(self) -> float:
        """The mean of the graphs' floors."""
        return float(_mean([graph.jaccard_floor() for graph in self.graphs]))

    def __call__(
        self, embeddings: Tensor, rows: np.ndarray, names: Sequence[str], previous: Any = None
    ) -> Values:
        """[R] for each name, from embeddings [R, M, D] whose row rows[i] is the i-th node's."""
        return self.start(embeddings, rows, names, previous)()

    def start(
        self,
        embeddings: Tensor,
        rows: np.ndarray,
        names: Sequence[str],
        previous: Tensor | None = None,
        mapper: Callable[..., Any] = map,
    ) -> Callable[[], Values]:
        """As `Scope.start`, but all is done at once: small graphs gain nothing from threads."""
        known = self.latest.known_for(embeddings, names)
        vectors = on_host(readable(embeddings))
        before = None if previous is None else on_host(readable(previous))
        end = 0
        for graph in self.graphs:
            start, end = end, end + graph.num_nodes
            if graph not in known:
                known[graph] = graph.start(vectors, rows[start:end], names, before, mapper)()
        means = _means([known[graph] for graph in self.graphs])
        return lambda: means

    def differentiable(self, embeddings: Tensor, names: Sequence[str]) -> dict[str, Tensor]:
        """[R] for each name, with a gradient, from the scope's own embeddings [R, nodes, D].

        A graph in which a measure is undefined counts as 0.
        """
        parts = embeddings.split([graph.num_nodes for graph in self.graphs], 1)
        found = [
            graph.differentiable(part, None, names)
            for graph, part in zip(self.graphs, parts, strict=True)
        ]
        return {name: torch.stack([each[name] for each in found]).mean(0) for name in names}


def _means(graphs: Sequence[Mapping[str, Any]]) -> Values:
    names = dict.fromkeys(name for values in graphs for name in values)
    return {name: _mean([each[name] for each in graphs if name in each]) for name in names}


def _mean(values: Sequence[Any]) -> np.ndarray:
    """Over the first axis, without NaN. Each run's values are summed as they would be alone."""
    by_run = np.ascontiguousarray(np.array(values, np.float64).T)
    with np.errstate(invalid="ignore"):
        return np.nansum(by_run, -1) / np.count_nonzero(~np.isnan(by_run), axis=-1)
