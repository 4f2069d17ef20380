"""What every dataset becomes. NumPy and SciPy only, so that planning needs no torch."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from gnnsna.errors import require
from gnnsna.graph import Graph
from gnnsna.support.cache import digest

UNLABELLED = -1
PARTS = ("train", "val", "test")

Features: TypeAlias = np.ndarray | sp.csr_array


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted, disjoint ids (int64) of labelled nodes."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    graph: Graph  # what models see: no repeated arcs, and both directions if undirected
    features: Features  # [N, F], float32
    labels: np.ndarray  # [N], int64: an index into `class_names`, or UNLABELLED
    class_names: tuple[str, ...]
    splits: tuple[Split, ...] = ()
    bag_of_words: bool = False  # only such features may be row-normalised
    published: bool = False  # FSGNN follows these arcs backwards, as its published figures do
    clean_graph: Graph | None = None  # under edge noise, the original, on which runs are tested
    node_ids: np.ndarray | None = None  # [N], the user's own ids as text
    notes: tuple[str, ...] = ()  # told to the user once: which columns were used for what
    feature_columns: tuple[str, ...] = ()  # [F], the user's column that each feature comes from
    # The splits that came with the data, by the name that `dataset.split` gives them.
    stored_splits: dict[str, tuple[Split, ...]] = field(default_factory=dict)

    @property
    def num_nodes(self) -> int:
        return self.graph.num_nodes

    @property
    def num_classes(self) -> int:
        return len(self.class_names)

    def split(self, index: int) -> Split:
        count = len(self.splits)
        require(count, f"{self.name} has no labelled nodes; name a label column or use task=link.")
        known = "only split 0" if count == 1 else f"splits 0 to {count - 1}"
        require(
            0 <= index < count,
            f"Split {index} does not exist: {self.name} has {known}. "
            "Change `splits`, or `dataset.split`.",
        )
        return self.splits[index]

    @cached_property
    def digest(self) -> str:
        """Covers everything that a run's results depend on."""
        x = self.features
        return digest(
            self.graph.digest,
            self.clean_graph and self.clean_graph.digest,
            *([x] if isinstance(x, np.ndarray) else [x.shape, x.indptr, x.indices, x.data]),
            self.labels,
            *(part for split in self.splits for part in (split.train, split.val, split.test)),
            [self.class_names, self.bag_of_words, self.published],
            None if self.node_ids is None else self.node_ids.tolist(),
        )
