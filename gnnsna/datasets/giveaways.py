"""Feature columns that alone give a class away, as those that derive from the label do."""

from collections.abc import Iterator, Mapping

import numpy as np
import scipy.sparse as sp

from gnnsna.datasets.dataset import Dataset

SAMPLE, TRAINING_SAMPLE = 20_000, 4000  # nodes; training should not wait for a warning
SCORE = 0.85
LEAST_CLASS = 5  # chance alone lines up a smaller class too often
MOST_SHOWN = 12


def training_warnings(dataset: Dataset, split: int) -> list[str]:
    """The lines that training prints about giveaways, judged on the split's training labels."""
    if dataset.published or not dataset.class_names:
        return []
    found = giveaways(dataset, dataset.split(split).train, TRAINING_SAMPLE)
    return giveaway_warnings(found, dataset.num_classes)


def giveaway_warnings(found: Mapping[str, list[str]], num_classes: int) -> list[str]:
    """A line for each of the first columns that `giveaways` has `found`."""
    warnings = [
        f"{column} alone gives away "
        + ("the label" if len(classes) == num_classes else f"class {first_few(classes)}")
        + "; if it derives from the label, remove it (for your own files, with dataset.ignore)."
        for column, classes in list(found.items())[:MOST_SHOWN]
    ]
    if len(found) > MOST_SHOWN:
        warnings.append(
            f"so do {len(found) - MOST_SHOWN:,} more; gnnsna inspect --json lists them."
        )
    return warnings


def first_few(items: list[str]) -> str:
    """For a message: the first `items`, and a count of the rest."""
    rest = f" and {len(items) - MOST_SHOWN:,} more" if len(items) > MOST_SHOWN else ""
    return ", ".join(items[:MOST_SHOWN]) + rest


def giveaways(dataset: Dataset, nodes: np.ndarray, sample: int = SAMPLE) -> dict[str, list[str]]:
    """The classes that each column gives away, among a `sample` of the labelled `nodes` [K].

    Sort the nodes by one column: it gives a class away if that class then stands together.
    """
    nodes = np.random.default_rng(0).permutation(nodes)[:sample]  # also breaks ties
    labels = dataset.labels[nodes]
    sizes = np.bincount(labels, minlength=dataset.num_classes)
    judged = np.flatnonzero((sizes >= LEAST_CLASS) & (sizes < len(nodes) - 1))
    if not len(judged):
        return {}
    # How often a node follows one of its class: by chance, and at best.
    chance, best = (sizes * (sizes - 1) / len(nodes))[judged], sizes[judged] - 1
    # To set a class apart, a column must be non-zero on much of it, or on much of the rest.
    fewest_entries = max(2, min(sizes[judged].min(), len(nodes) - sizes[judged].max()) // 2)
    found = {}
    for name, values in _columns(dataset, nodes, fewest_entries):
        ordered = labels[np.argsort(values, kind="stable")]
        together = np.bincount(ordered[1:][ordered[1:] == ordered[:-1]], minlength=len(sizes))
        given = judged[together[judged] - chance >= SCORE * (best - chance)]
        if len(given):
            found[name] = [dataset.class_names[index] for index in given]
    return found


def _columns(
    dataset: Dataset, nodes: np.ndarray, fewest_entries: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Each column's values on `nodes`. The one-hot features of a column become one again."""
    x = sp.csc_array(dataset.features[nodes])
    names = np.array(dataset.feature_columns)
    changes = np.flatnonzero(names[1:] != names[:-1]) + 1
    bounds = np.r_[0, changes, len(names)] if len(names) else np.arange(x.shape[1] + 1)
    for index in np.flatnonzero(np.diff(x.indptr[bounds]) >= fewest_entries):
        start, stop = bounds[index : index + 2]
        name = str(names[start]) if len(names) else f"feature {start}"
        yield name, x[:, start:stop] @ np.arange(1.0, stop - start + 1)
