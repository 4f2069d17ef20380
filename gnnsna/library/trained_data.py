"""A caller's graph, and pairs of its nodes, read as a trained run needs them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gnnsna.datasets.dataset import Dataset
from gnnsna.errors import InputError, require
from gnnsna.library.trained_run import TrainedRun


def dataset_from(
    data: Sequence[Any],
    run: TrainedRun,
    read_settings: Callable[[Sequence[str]], Mapping[str, Any]] | None,
) -> Dataset:
    """`data` are the arguments of a method of `Trained`."""
    is_own = isinstance(data[0], Dataset) and data[0].digest == run.record.data
    require(is_own, "Only the graph of training can be read so far.")
    return data[0]


def pairs_from(pairs: Any, dataset: Dataset) -> np.ndarray:
    """Row numbers [2, P]."""
    raise InputError("Pairs cannot be read so far.")
