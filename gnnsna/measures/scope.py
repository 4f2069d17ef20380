"""The measures of the embedding graph G^e on the whole graph, or on an induced subgraph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.measures.cosines import device_cosines, host_cosines, on_host, readable
from gnnsna.measures.extras import check_extras, evaluate_extra
from gnnsna.measures.snapshot import Snapshot
from gnnsna.measures.structure import Structure
from gnnsna.settings import MEASURES, MeasureSettings
from gnnsna.support.transfer import send

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from gnnsna.measures.differentiable import Differentiable

__all__ = ["Scope", "check_differentiable", "check_extras"]


def check_differentiable(settings: MeasureSettings, names: Sequence[str]) -> None:
    """Refuse settings under which one of the measures `names` has no gradient."""
    require(
        "kendall_tau" not in names or settings.centrality == "degree",
        f"tau has no gradient with measures.centrality={settings.centrality}; "
        "use degree, or loss.gradient=false.",
    )


class Scope:
    """Holds what is constant and nothing about any run, so one serves many batches.

    Only the cosines are computed on the embeddings' device. They then come to the CPU in one
    transfer, since communities are found there. NumPy embeddings need no torch.
    """

    def __init__(
        self,
        graph: Graph,
        nodes: np.ndarray | None,
        settings: MeasureSettings,
        train_labels: np.ndarray | None = None,
    ) -> None:
        """`nodes`: sorted ids, or None for all. `train_labels` [N]: -1 off the training set."""
        simple = graph.simple if nodes is None else graph.simple.induced(nodes)
        self.structure = Structure(simple, settings)
        self.settings = settings
        self.num_nodes, self.num_edges = simple.num_nodes, simple.num_arcs
        self.labels = train_labels if train_labels is None or nodes is None else train_labels[nodes]
        self._all_rows = np.arange(self.num_nodes)
        self._device_edges: dict[torch.device, Tensor] = {}
        self._forms: dict[torch.device, Differentiable] = {}

    @cached_property
    def notes(self) -> list[str]:
        """What a user should be told about how this scope is measured."""
        name = self.settings.centrality
        if name not in ("closeness", "betweenness"):
            return []
        sources = len(self.structure.sources)
        if sources == len(self.structure.graph.linked):
            return []
        return [
            f"{name.capitalize()} is sampled on this graph of {self.num_nodes:,} nodes: paths "
            f"start from {sources} of them, the same in G and in every G^e."
        ]

    def reference(self, names: Iterable[str]) -> dict[str, float]:
        """Step 0: G itself. It has no embeddings, so other names than MEASURES are left out."""
        return {name: self.structure.itself.measure(name) for name in names if name in MEASURES}

    def jaccard_floor(self) -> float:
        """The mean J_M between G's communities and those that other seeds find on G."""
        return self.structure.jaccard_floor

    def __call__(
        self,
        embeddings: Tensor | np.ndarray,
        rows: Tensor | np.ndarray | None,
        names: Sequence[str],
        previous: Tensor | np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        """[R] for each name, from embeddings [R, M, D] whose row rows[i] is the i-th node's."""
        return self.start(embeddings, rows, names, previous)()

    def start(
        self,
        embeddings: Tensor | np.ndarray,
        rows: Tensor | np.ndarray | None,
        names: Sequence[str],
        previous: Tensor | np.ndarray | None = None,
        mapper: Callable[..., Iterable[dict[str, float]]] = map,
    ) -> Callable[[], dict[str, np.ndarray]]:
        """The same in two steps, each taken once. An executor's `map` measures in between."""
        snapshot, count = self._snapshot_maker(embeddings, rows, previous), len(embeddings)
        runs = mapper(lambda run: self.evaluate(snapshot(run), names), range(count))

        def finish() -> dict[str, np.ndarray]:
            results: dict[str, np.ndarray] = {}
            for run, values in enumerate(runs):
                for key, value in values.items():
                    if key not in results:
                        results[key] = np.full(count, np.nan)
                    results[key][run] = value
            return results

        return finish

    def differentiable(
        self,
        embeddings: Tensor,
        rows: Tensor | None,
        names: Sequence[str],
        logits: Tensor | None = None,
    ) -> dict[str, Tensor]:
        """[R] for each of MEASURES named, with a gradient, and 0 where it is undefined.

        Logits [R, M, C] share the embeddings' rows. Without them, Q is always that of G^e.
        """
        import torch

        from gnnsna.measures.differentiable import Differentiable

        check_differentiable(self.settings, names)
        if embeddings.device not in self._forms:
            self._forms[embeddings.device] = Differentiable(self.structure, embeddings.device)
        forms = self._forms[embeddings.device]

        def by_run(values: Tensor) -> tuple[Tensor, ...]:
            values = values if rows is None else values.index_select(1, rows)
            return values.to(torch.promote_types(values.dtype, torch.float32)).unbind()

        results = {}
        predicted = "modularity" in names and self.settings.modularity_of == "predictions"
        if predicted and logits is not None:
            results["modularity"] = torch.stack(
                [forms.predicted_modularity(of_run) for of_run in by_run(logits)]
            )
        if others := [name for name in names if name not in results]:
            runs = zip(self.snapshots(embeddings, rows), by_run(embeddings), strict=True)
            found = [forms.of_embeddings(snapshot, vectors, others) for snapshot, vectors in runs]
            # An empty sum is 0 whatever the embeddings hold, and backward() accepts it.
            zero = embeddings[:, :0].sum()
            for name in others:
                results[name] = torch.stack([values.get(name, zero) for values in found])
        return results

    def evaluate(self, snapshot: Snapshot, names: Iterable[str]) -> dict[str, float]:
        """One run's measures by name: MEASURES, "clipped", optional ones or a user's own."""
        values = {}
        for name in names:
            if name in MEASURES:
                values[name] = snapshot.embedding_graph.measure(name)
            elif name == "clipped":
                values[name] = snapshot.clipped
            else:
                values |= evaluate_extra(name, snapshot)
        return values

    def snapshots(
        self,
        embeddings: Tensor | np.ndarray,
        rows: Tensor | np.ndarray | None,
        previous: Tensor | np.ndarray | None = None,
    ) -> Iterator[Snapshot]:
        """One for each run, made in turn so that memory does not grow with the batch."""
        return map(self._snapshot_maker(embeddings, rows, previous), range(len(embeddings)))

    def _snapshot_maker(
        self,
        embeddings: Tensor | np.ndarray,
        rows: Tensor | np.ndarray | None,
        previous: Tensor | np.ndarray | None,
    ) -> Callable[[int], Snapshot]:
        vectors, before = readable(embeddings), None if previous is None else readable(previous)
        places = self._all_rows if rows is None else on_host(rows)
        if len(places) != self.num_nodes or places.max(initial=-1) >= vectors.shape[1]:
            raise IndexError("the embeddings lack a row for a node of the scope")

        def on_cpu(run: int) -> np.ndarray:
            return host_cosines(vectors[run], places, self.structure.edges)

        cosines: Callable[[int], np.ndarray] = on_cpu
        if not isinstance(vectors, np.ndarray):
            device = vectors.device
            if device not in self._device_edges:
                self._device_edges[device] = send(self.structure.edges, device)
            cosines = device_cosines(vectors, send(places, device), self._device_edges[device])

        def snapshot(run: int) -> Snapshot:
            earlier = None if before is None else before[run]
            return Snapshot(
                self.structure, cosines(run), self.labels, places, vectors[run], earlier
            )

        return snapshot
