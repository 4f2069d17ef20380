"""Dividing the labelled nodes into training, validation and test nodes."""

import numpy as np

from gnnsna.datasets.dataset import PARTS, UNLABELLED, Dataset, Split
from gnnsna.errors import require, require_choice
from gnnsna.randomness import derive_seed

RANDOM_SPLITS = 10
TRAIN_SHARE, VAL_SHARE = 0.6, 0.2


def choose_splits(dataset: Dataset, scheme: str) -> tuple[Split, ...]:
    """`auto` is the first scheme that came with the data, or else `random`."""
    stored = dataset.stored_splits
    require_choice("dataset.split", scheme, [*stored, "random", "ordered", "auto"])
    if scheme in stored:
        return stored[scheme]
    if scheme == "auto" and (dataset.splits or stored):
        return dataset.splits or next(iter(stored.values()))
    count = np.count_nonzero(dataset.labels != UNLABELLED)
    if not count:
        return ()
    splits = (ordered_splits if scheme == "ordered" else random_splits)(dataset.labels)
    require(
        all(len(getattr(splits[0], part)) for part in PARTS),
        f"{count} labelled nodes in {dataset.num_classes} classes are too few to split into "
        "training, validation and test nodes; label more, or give a split of your own.",
    )
    return splits


def random_splits(labels: np.ndarray) -> tuple[Split, ...]:
    """Stratified 60/20/20%: each part has its share of each class to within one node."""
    nodes = np.flatnonzero(labels != UNLABELLED)
    sizes = np.bincount(labels[nodes])
    train = np.rint(TRAIN_SHARE * sizes).astype(int)  # a class of one node trains
    # Rounding the running total keeps many small classes from all rounding the same way.
    val_share_of_rest = VAL_SHARE / (1 - TRAIN_SHARE)
    val = np.diff(np.floor(np.cumsum(sizes - train) * val_share_of_rest + 0.5), prepend=0)
    counts = np.stack([train, val, sizes - train - val], axis=1).astype(int)
    part_by_place = np.repeat(np.tile(np.arange(3, dtype=np.int8), len(sizes)), counts.ravel())
    compact = labels.astype(np.min_scalar_type(len(sizes)))  # small integers sort in linear time

    splits = []
    for index in range(RANDOM_SPLITS):
        shuffled = np.random.default_rng(derive_seed("split", index)).permutation(nodes)
        parts = np.full(len(labels), -1, np.int8)
        parts[shuffled[np.argsort(compact[shuffled], kind="stable")]] = part_by_place
        splits.append(Split(*(np.flatnonzero(parts == part) for part in range(3))))
    return tuple(splits)


def ordered_splits(labels: np.ndarray) -> tuple[Split, ...]:
    """TransGNN's: in stored order, the first 10% train, the next 10% validate, the last 50% test."""
    nodes = np.flatnonzero(labels != UNLABELLED)
    size = len(nodes)
    return (Split(nodes[: size // 10], nodes[size // 10 : size // 5], nodes[size // 2 :]),)


def splits_from_masks(masks: np.ndarray, labels: np.ndarray) -> tuple[Split, ...]:
    """From boolean masks [splits, 3, N]. Unlabelled nodes are in no part."""
    labelled = labels != UNLABELLED
    return tuple(Split(*map(np.flatnonzero, parts & labelled)) for parts in masks)
