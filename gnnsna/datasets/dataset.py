"""What every dataset becomes. NumPy and SciPy only, so that planning needs no torch."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from gnnsna.datasets.encoding import Encoding
from gnnsna.errors import InputError, require
from gnnsna.graph import Graph
from gnnsna.support.cache import digest

UNLABELLED = -1
PARTS = ("train", "val", "test")

Features: TypeAlias = np.ndarray | sp.csr_array


@dataclass(frozen=True, eq=False)
class Split:
    """The training, validation and test nodes: sorted, disjoint ids (int64) of labelled nodes."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    """A graph of N nodes, with its features, labels and splits.

    Loading does not know the task, so a label is offered in every form that it can take: as
    classes (`labels`), as numbers (`values`), as both or as neither.
    """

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
    values: np.ndarray | None = None  # [N, T], float64: the label as numbers, NaN where unknown
    value_names: tuple[str, ...] = ()  # [T]
    why_no_classes: str = ""  # if there is a label but no classes, the line that says why
    why_no_values: str = ""  # likewise for `values`
    encoding: Encoding | None = None  # how the features were made; loading always sets it
    featureless: bool = False  # the user gave no features, and `features` is a stand-in
    refused_splits: dict[int, str] = field(default_factory=dict)  # each with the line that says why

    @property
    def num_nodes(self) -> int:
        """N."""
        return self.graph.num_nodes

    @property
    def num_classes(self) -> int:
        """The number of classes, which is 0 if the label cannot be classes."""
        return len(self.class_names)

    @property
    def strata(self) -> np.ndarray:
        """What splits are stratified by [N]: the class, or 0 for a node with any known value.

        A node with no known target is UNLABELLED.
        """
        if self.class_names or self.values is None:
            return self.labels
        return np.where(np.isnan(self.values).all(1), UNLABELLED, 0)

    def require_classes(self) -> np.ndarray:
        """`labels` [N], or an `InputError` that says why the label cannot be classes."""
        require(self.class_names, self.why_no_classes or self._no_label())
        return self.labels

    def require_values(self) -> np.ndarray:
        """`values` [N, T], or an `InputError` that says why the label is not numbers."""
        if self.values is not None:
            return self.values
        only_classes = f"The labels of {self.name} are classes, not numbers; use task=node."
        raise InputError(
            self.why_no_values or (only_classes if self.class_names else self._no_label())
        )

    def _no_label(self) -> str:
        return f"{self.name} has no labelled nodes; name a label column or use task=link."

    def split(self, index: int) -> Split:
        """The split with this number, or an `InputError` that says why there is none."""
        count = len(self.splits)
        if not count:
            labelled = np.count_nonzero(self.strata != UNLABELLED)
            require(labelled, self.why_no_classes or self._no_label())
            classes = f" in {self.num_classes} classes" if self.class_names else ""
            raise InputError(
                f"{labelled} labelled nodes{classes} are too few to split into training, "
                "validation and test nodes; label more, or give a split of your own."
            )
        known = "only split 0" if count == 1 else f"splits 0 to {count - 1}"
        require(
            0 <= index < count,
            f"Split {index} does not exist: {self.name} has {known}. "
            "Change `splits`, or `dataset.split`.",
        )
        require(index not in self.refused_splits, self.refused_splits.get(index, ""))
        return self.splits[index]

    @cached_property
    def digest(self) -> str:
        """Covers everything that a run's results depend on."""
        x = self.features
        # Where there are classes, their names and `labels` already fix the values.
        has_own_values = self.values is not None and not self.class_names
        return digest(
            self.graph.digest,
            self.clean_graph and self.clean_graph.digest,
            *([x] if isinstance(x, np.ndarray) else [x.shape, x.indptr, x.indices, x.data]),
            self.labels,
            *(part for split in self.splits for part in (split.train, split.val, split.test)),
            [self.class_names, self.bag_of_words, self.published],
            None if self.node_ids is None else self.node_ids.tolist(),
            *([self.values, self.value_names] if has_own_values else []),
        )
