"""What a user's label can be: classes, numbers, both or neither. The task chooses among them."""

from dataclasses import dataclass, replace

import numpy as np

from gnnsna.datasets.dataset import UNLABELLED, Dataset
from gnnsna.errors import require
from gnnsna.graph import Graph

FEW_VALUES = 20
FEW_FRACTIONS = 10  # half stars from 0.5 to 5 may still be classes


@dataclass(frozen=True)
class Targets:
    """The fields of a `Dataset` that come from its label; they are described there."""

    labels: np.ndarray
    class_names: tuple[str, ...] = ()
    values: np.ndarray | None = None
    value_names: tuple[str, ...] = ()
    why_no_classes: str = ""
    why_no_values: str = ""

    def dataset(self, name: str, graph: Graph, node_ids: np.ndarray | None) -> Dataset:
        """A dataset with this label and these `node_ids` [N], and as yet no features."""
        features = np.empty((graph.num_nodes, 0), np.float32)
        return Dataset(name, graph, features, node_ids=node_ids, **vars(self))

    def without_classes(self, why: str) -> "Targets":
        """The same numbers, if any, and the line `why` in place of the classes."""
        nobody = no_targets(len(self.labels)).labels
        return replace(self, labels=nobody, class_names=(), why_no_classes=why)


def no_targets(num_nodes: int) -> Targets:
    """For a graph without a label."""
    return Targets(np.full(num_nodes, UNLABELLED))


def several_targets(values: np.ndarray, names: tuple[str, ...], what: str) -> Targets:
    """For a label of several columns: `values` [N, T], `names` [T], and how messages call it."""
    if np.isin(values[~np.isnan(values)], (0, 1)).all():
        why = f"{what} is {len(names)} columns of 0 and 1, not one class; use task=multilabel."
    else:
        why = f"{what} is {len(names)} columns of numbers, not one class; use task=regression."
    return Targets(no_targets(len(values)).labels, (), values, names, why)


def judged(targets: Targets, what: str, may_be_measured: bool, remedy: str) -> Targets:
    """`targets`, less its classes if they are a single one, names, or a measurement.

    Messages call the label `what`. `remedy` says how to insist that it is classes, after which
    `may_be_measured` is false.
    """
    known = targets.labels != UNLABELLED
    distinct, count = len(targets.class_names), int(known.sum())
    if distinct == 1:
        return targets.without_classes(
            f"{what} has the single class {targets.class_names[0][:60]!r}, so there is nothing "
            "to learn; label nodes of another class too, or use task=link."
        )
    many = f"{what} has {distinct:,} different values for {count:,} nodes"
    if targets.values is None:
        if mostly_distinct(distinct, count) and may_be_measured:
            return targets.without_classes(
                f"{many}, so it holds names, not classes; name the classes' column with "
                "dataset.label, or use task=link."
            )
    elif may_be_measured and is_measurement(targets.values[known, 0]):
        return targets.without_classes(
            f"{many}, so it is a measurement, not classes; use task=regression{remedy}."
        )
    return targets


def mostly_distinct(distinct: int, count: int) -> bool:
    """Whether `count` cells with `distinct` values repeat too seldom to be categories."""
    return distinct == count > 2 or distinct > max(count / 2, FEW_VALUES)


def is_measurement(numbers: np.ndarray) -> bool:
    """Whether known numbers [K] are amounts rather than the numbers or codes of classes."""
    levels, sizes = np.unique(numbers, return_counts=True)
    if mostly_distinct(len(levels), len(numbers)):
        return True
    if (levels != np.floor(levels)).any():
        return len(levels) > FEW_FRACTIONS
    if len(levels) <= FEW_VALUES:
        return False
    is_unbroken = levels[-1] - levels[0] < 2 * len(levels)
    if is_unbroken:  # classes are numbered from about 0, unlike ages and years
        return abs(levels[0]) > 1
    return bool(np.mean(sizes == 1) > 0.25)  # a code repeats, and a large count seldom does


def targets_from_array(y: np.ndarray, where: str, notes: list[str]) -> Targets:
    """From `y` [N] or [N, T] of the arrays called `where`. NaN and "" are unknown."""
    what = f"y of {where}"
    require(
        y.ndim <= 2 and y.size and y.dtype.kind in "biufUS",
        f"{what} is {y.dtype} {list(y.shape)}; give numbers [N] or [N, T], or text [N].",
    )
    if y.dtype.kind in "US":
        require(y.size == len(y), f"{what} is text {list(y.shape)}; give one class for each node.")
        text = y.astype(str).ravel()
        return judged(_classes(text, text != ""), what, True, "")

    values = y.astype(np.float64).reshape(len(y), -1)
    if np.isinf(values).any():
        why = f"{what} is infinite for node {np.isinf(values).any(1).argmax()}; make that NaN."
        return replace(no_targets(len(y)), why_no_classes=why, why_no_values=why)
    if values.shape[1] > 1:
        names = tuple(f"y[{index}]" for index in range(values.shape[1]))
        if np.isin(values, (0, 1)).all() and values.sum(1).max() == 1:  # one-hot
            classes = _classes(values.argmax(1), values.sum(1) > 0)
            return judged(replace(classes, values=values, value_names=names), what, False, "")
        return several_targets(values, names, what)

    numbers = values[:, 0]
    marks = _marks_of_unknown(numbers)
    if marks.any():
        notes.append(f"y: {marks.sum():,} nodes are unlabelled, being negative")
        numbers[marks] = np.nan
    known = ~np.isnan(numbers)
    if not known.any():
        return no_targets(len(y))
    classes = _classes(numbers, known)
    names = tuple(name.removesuffix(".0") for name in classes.class_names)
    both = replace(classes, class_names=names, values=values, value_names=("y",))
    return judged(both, what, True, ", or number the classes from 0")


def _marks_of_unknown(numbers: np.ndarray) -> np.ndarray:
    """Among whole numbers, one or two negative values mean unknown, unless all are -1 and 1."""
    known = numbers[~np.isnan(numbers)]
    are_marks = (
        (known == np.floor(known)).all()
        and len(np.unique(known[known < 0])) <= 2
        and not np.array_equal(np.unique(known), (-1, 1))
    )
    return (numbers < 0) & are_marks


def _classes(y: np.ndarray, known: np.ndarray) -> Targets:
    labels = np.full(len(y), UNLABELLED)
    classes, labels[known] = np.unique(y[known], return_inverse=True)
    return Targets(labels, tuple(map(str, classes.tolist())))
