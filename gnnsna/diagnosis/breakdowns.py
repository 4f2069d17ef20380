"""Where a run's errors are: its validation targets, divided into groups in several ways."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnnsna.diagnosis.neighbours import agreement_of_nodes, degrees_of, shared_neighbours
from gnnsna.diagnosis.targets import JudgedTargets, short, span_of
from gnnsna.measures.scope import Scope
from gnnsna.scores.base import Predicts
from gnnsna.tasks.base import Task
from gnnsna.tasks.decoders import ids_of
from gnnsna.tasks.graph import GraphPrediction
from gnnsna.tasks.node_level import NodeLevelTask

MOST_GROUPS = 20
FEWEST_IN_COMMUNITY = 5  # validation targets; smaller communities are shown together
AGREEMENT_LEVELS = ("all differ", "mostly differ", "mostly agree", "all agree")


@dataclass(frozen=True)
class Group:
    """Some validation targets.

    Args:
        name: Such as "3 to 4".
        members: Their places [m] among the targets.
        about: More on the group, such as a community's size.
        is_rest: Whether it only gathers what is left, so that no finding is about it.
    """

    name: str
    members: np.ndarray
    about: str = ""
    is_rest: bool = False


@dataclass(frozen=True)
class Breakdown:
    """The targets in groups.

    Args:
        key: What divides them, such as "class" or "degree". It names a column of errors.csv.
        title: The same in words.
        caption: How the groups are made.
        groups: None is empty. With several labels, a target can be in several.
        errors: Each target's error [n], or with several labels, [groups, n].
    """

    key: str
    title: str
    caption: str
    groups: list[Group]
    errors: np.ndarray

    @cached_property
    def errors_by_group(self) -> list[np.ndarray]:
        """For each group, its members' errors [m]."""
        rows = np.broadcast_to(self.errors, (len(self.groups), self.errors.shape[-1]))
        return [row[group.members] for row, group in zip(rows, self.groups, strict=True)]


def breakdowns_of(targets: JudgedTargets, task: Task, scope: Scope) -> list[Breakdown]:
    """Every breakdown that suits these targets, that by their truth first. `scope` has G."""
    graph, errors = scope.structure.graph, targets.errors
    found = [by_truth(targets)]
    if isinstance(task, GraphPrediction):
        groups = in_doubling_ranges(task.sizes[targets.nodes[0]])
        return [*found, Breakdown("size", "Size", "A graph's number of nodes.", groups, errors)]
    degrees = degrees_of(graph)
    caption = "The number of neighbours in G."
    if len(targets.nodes) == 2:
        caption = "The number of neighbours in G of the pair's less connected node."
    groups = in_doubling_ranges(degrees[targets.nodes].min(0))
    found.append(Breakdown("degree", "Degree", caption, groups, errors))
    if isinstance(task, NodeLevelTask):
        found.append(_by_agreement(agreement_of_nodes(graph, task)[targets.nodes[0]], targets))
    else:
        groups = in_doubling_ranges(shared_neighbours(graph, targets.nodes))
        caption = "The number of neighbours in G that the pair's two nodes have in common."
        found.append(Breakdown("overlap", "Shared neighbours", caption, groups, errors))
    communities = scope.structure.itself.communities
    return [*found, _by_community(targets, communities, degrees, ids_of(task.data.dataset))]


def by_truth(targets: JudgedTargets) -> Breakdown:
    """By class, by label, or by the size of the true value."""
    if targets.predicts is Predicts.NUMBERS:
        return _by_value(targets)
    if targets.predicts is Predicts.LABELS:
        return _by_label(targets)

    def about(members: np.ndarray) -> str:
        wrong = targets.answers[members][targets.answers[members] != targets.truth[members]]
        if not len(wrong) or len(targets.names) == 2:
            return ""
        counts = np.bincount(wrong)
        return f"{counts.max():,} taken for {targets.names[counts.argmax()]}"

    classes, rest = _largest(targets.truth, fewest=1)
    groups = [Group(targets.names[key], members, about(members)) for key, members in classes]
    groups += _rest("other classes", rest)
    if targets.predicts is Predicts.LINKS:
        caption = "Half of the pairs are links, so the half that scores highest is taken for links."
        return Breakdown("class", "Kind of pair", caption, groups, targets.errors)
    return Breakdown("class", "Class", "The true class.", groups, targets.errors)


def _by_label(targets: JudgedTargets) -> Breakdown:
    counts = targets.truth.sum(0)
    labels = [k for k in np.argsort(-counts, kind="stable")[:MOST_GROUPS] if counts[k]]
    groups = []
    for label in labels:
        has, said = targets.truth[:, label] > 0, targets.answers[:, label] > 0
        about = f"also given to {np.count_nonzero(said & ~has):,} without it"
        groups.append(Group(targets.names[label], np.flatnonzero(has), about))
    caption = (
        f"Those that have the label; the error is how often it is missed. At most {MOST_GROUPS}."
    )
    errors = np.abs(targets.answers - targets.truth).T[labels]
    return Breakdown("label", "Label", caption, groups, errors)


def _by_value(targets: JudgedTargets) -> Breakdown:
    values, guesses = targets.truth[:, 0], targets.answers[:, 0]
    fifths = np.searchsorted(np.quantile(values, [0.2, 0.4, 0.6, 0.8]), values)

    def group(_: int, members: np.ndarray) -> Group:
        bias = (guesses - values)[members].mean()
        about = f"predicted {short(abs(bias))} too {'high' if bias > 0 else 'low'} on average"
        return Group(span_of(values[members]), members, about)

    caption = f"Fifths of the true values of {targets.names[0]}."
    return Breakdown("value", "True value", caption, _grouped(fifths, group), targets.errors)


def in_doubling_ranges(counts: np.ndarray) -> list[Group]:
    """Groups of the targets whose `counts` [n] are 0, 1, 2 to 3, 4 to 7, and so on."""
    _, powers = np.frexp(counts)
    return _grouped(powers, lambda _, members: Group(span_of(counts[members]), members))


def _by_agreement(shares: np.ndarray, targets: JudgedTargets) -> Breakdown:
    """`shares` [n] of each target's labelled neighbours agree with it; NaN if it has none."""
    levels = (shares > 0).astype(int) + (shares >= 0.5) + (shares == 1)
    levels[np.isnan(shares)] = len(AGREEMENT_LEVELS)

    def group(level: int, members: np.ndarray) -> Group:
        if level == len(AGREEMENT_LEVELS):
            return Group("none is labelled", members, is_rest=True)
        return Group(AGREEMENT_LEVELS[level], members)

    how = {
        Predicts.NUMBERS: "a value within half a standard deviation of its own",
        Predicts.LABELS: "mostly the same labels",
    }.get(targets.predicts, "its class")
    caption = (
        f"Whether a node's training and validation neighbours have {how}. Half counts as mostly."
    )
    return Breakdown("agreement", "Neighbours", caption, _grouped(levels, group), targets.errors)


def _by_community(
    targets: JudgedTargets, communities: np.ndarray, degrees: np.ndarray, ids: np.ndarray
) -> Breakdown:
    """`communities`, `degrees` and `ids` are [N]. The worst community comes first."""
    of_ends, errors = communities[targets.nodes], targets.errors
    is_inside = of_ends[0] == of_ends[-1]
    inside = np.flatnonzero(is_inside)
    largest, rest = _largest(of_ends[0, inside], FEWEST_IN_COMMUNITY)
    groups = []
    for community, members in largest:
        nodes = np.flatnonzero(communities == community)
        hub = ids[nodes[degrees[nodes].argmax()]]
        about = f"{len(nodes):,} nodes in all, around {hub}"
        groups.append(Group(str(community), inside[members], about))
    groups.sort(key=lambda group: -errors[group.members].mean())
    groups += _rest("smaller ones", inside[rest])
    groups += _rest("between two", np.flatnonzero(~is_inside))
    caption = (
        "The communities of G, numbered as in the pictures, each with its best-connected node."
    )
    return Breakdown("community", "Community", caption, groups, errors)


def _grouped(keys: np.ndarray, make: Callable[[int, np.ndarray], Group]) -> list[Group]:
    return [make(key, np.flatnonzero(keys == key)) for key in np.unique(keys)]


def _largest(keys: np.ndarray, fewest: int) -> tuple[Sequence[tuple[int, np.ndarray]], np.ndarray]:
    """The commonest of `keys` [n], in rising order, each with its places; and the other places."""
    counts = np.bincount(keys)
    commonest = np.argsort(-counts, kind="stable")[:MOST_GROUPS]
    chosen = np.sort(commonest[counts[commonest] >= fewest])
    places = [(int(key), np.flatnonzero(keys == key)) for key in chosen]
    return places, np.flatnonzero(~np.isin(keys, chosen))


def _rest(name: str, members: np.ndarray) -> list[Group]:
    return [Group(name, members, is_rest=True)] if len(members) else []
