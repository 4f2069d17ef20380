"""Dividing the labelled nodes into training, validation and test nodes."""

from dataclasses import replace

import numpy as np

from gnnsna.datasets.dataset import PARTS, UNLABELLED, Dataset, Split
from gnnsna.errors import require, require_choice
from gnnsna.support.randomness import derive_seed

RANDOM_SPLITS = 10
TRAIN_SHARE, VAL_SHARE = 0.6, 0.2

Splits = tuple[Split, ...]


def choose_splits(dataset: Dataset, scheme: str) -> Splits:
    """The splits that the setting `dataset.split=scheme` gives.

    `auto` is the first scheme that came with the data, or else `random`.
    """
    stored = dataset.stored_splits
    require_choice("dataset.split", scheme, [*stored, "random", "ordered", "auto"])
    if scheme in stored:
        return stored[scheme]
    if scheme == "auto" and (dataset.splits or stored):
        return dataset.splits or next(iter(stored.values()))
    strata = dataset.strata
    if (strata == UNLABELLED).all():
        return ()
    splits = ordered_splits(strata) if scheme == "ordered" else random_splits(strata)
    # With too few labels there are no splits, which only a task that needs them minds.
    return splits if all(len(getattr(splits[0], part)) for part in PARTS) else ()


def random_splits(labels: np.ndarray) -> Splits:
    """Ten splits of the labelled nodes, stratified by `labels` [N]."""
    return tuple(_stratified(labels, index) for index in range(RANDOM_SPLITS))


def _stratified(labels: np.ndarray, index: int) -> Split:
    """60/20/20%: each part has its share of each class to within one node."""
    nodes = np.flatnonzero(labels != UNLABELLED)
    sizes = np.bincount(labels[nodes])
    train = np.rint(TRAIN_SHARE * sizes).astype(int)  # a class of one node trains
    # Rounding the running total keeps many small classes from all rounding the same way.
    val_share_of_rest = VAL_SHARE / (1 - TRAIN_SHARE)
    val = np.diff(np.floor(np.cumsum(sizes - train) * val_share_of_rest + 0.5), prepend=0)
    counts = np.stack([train, val, sizes - train - val], axis=1).astype(int)

    nodes = np.random.default_rng(derive_seed("split", index)).permutation(nodes)
    classes = labels[nodes].astype(np.min_scalar_type(len(sizes)))  # small ones sort in linear time
    parts = np.full(len(labels), -1, np.int8)
    parts[nodes[np.argsort(classes, kind="stable")]] = np.repeat(
        np.tile(np.arange(3), len(sizes)), counts.ravel()
    )
    return Split(*(np.flatnonzero(parts == part) for part in range(3)))


def ordered_splits(labels: np.ndarray) -> Splits:
    """TransGNN's, in stored order: 10% train, the next 10% validate, and the last 50% test."""
    nodes = np.flatnonzero(labels != UNLABELLED)
    size = len(nodes)
    return (Split(nodes[: size // 10], nodes[size // 10 : size // 5], nodes[size // 2 :]),)


def splits_from_masks(masks: np.ndarray, labels: np.ndarray) -> Splits:
    """From boolean masks [splits, 3, N]. Unlabelled nodes are in no part."""
    labelled = labels != UNLABELLED
    return tuple(Split(*map(np.flatnonzero, parts & labelled)) for parts in masks)


def with_own_splits(
    dataset: Dataset, scheme: str, masks: np.ndarray, where: str, to_train: bool, notes: list[str]
) -> Dataset:
    """`dataset` with a user's `masks` [splits, 3, N], from `where`, stored as `scheme`.

    Missing validation nodes come from training. Unless it is `to_train`, a part may be empty.
    """
    strata = dataset.strata
    if (strata == UNLABELLED).all():
        return dataset
    masks = masks & (strata != UNLABELLED)
    require(
        masks.sum(1).max() <= 1,
        f"{where} puts a node in more than one of train, val and test; keep them apart.",
    )
    for index, (train, val, _) in enumerate(masks):
        if not val.any():
            taken = _stratified(np.where(train, strata, UNLABELLED), index).val
            train[taken], val[taken] = False, True
            notes.append(f"split {index} has no validation nodes, so {len(taken)} left training")
    for part, filled in zip(PARTS, masks.any(2).all(0), strict=True):
        require(
            filled or not to_train,
            f"{where} has no labelled {part} nodes; add some, or remove the split.",
        )
    return replace(dataset, stored_splits={scheme: splits_from_masks(masks, strata)})
