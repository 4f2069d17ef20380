"""G beside G^e, coloured by class and by community. Test nodes' labels are not shown."""

from dataclasses import dataclass

import numpy as np

from gnnsna.diagnosis.examination import Examination
from gnnsna.diagnosis.neighbours import known_labels
from gnnsna.diagnosis.targets import answers_from, names_of, span_of
from gnnsna.figures.graphs import GraphPictures
from gnnsna.figures.palette import DISTINCT, OTHER, RISING, UNKNOWN, Colouring, by_community
from gnnsna.scores.base import Predicts
from gnnsna.tasks.graph import GraphPrediction
from gnnsna.tasks.link import LinkPrediction
from gnnsna.tasks.node_level import NodeLevelTask

MOST_GRAPHS = 16
HIGHEST_LOW_COSINE = 0.8  # so that a collapsed model's rounding errors are not drawn


@dataclass(frozen=True)
class Pair:
    """Two pictures under one `legend` of (words, colour). Each is (caption, address)."""

    pictures: list[tuple[str, str]]
    legend: list[tuple[str, str]]


@dataclass(frozen=True)
class Pictures:
    """All of a page's pictures of the graph.

    Args:
        pairs: By class, if there are any, and by community.
        draws_nodes: Whether they show each node, or only the communities.
        are_graphs: Whether each disc is one of many graphs, and not a community.
        low_cosine: At or below it, an edge of G^e is drawn as fully weakened.
    """

    pairs: list[Pair]
    draws_nodes: bool
    are_graphs: bool
    low_cosine: float


def pictures_of(run: Examination) -> Pictures:
    """Draw G and the G^e of the kept embeddings. Of many graphs, only the first few are drawn."""
    task, structure, last = run.task, run.scope.structure, run.layers.last
    discs, is_shown = structure.itself.communities, np.ones(run.scope.num_nodes, bool)
    judge, rows = task, is_shown  # the task that has the answers, and each drawn node's answer
    if isinstance(task, GraphPrediction):
        discs = np.repeat(np.arange(len(task.sizes)), task.sizes)
        is_shown = np.isin(discs, task.judge.parts["val"][:MOST_GRAPHS])
        judge, rows = task.judge, discs[is_shown]
    drawing = GraphPictures(structure.graph.induced(np.flatnonzero(is_shown)), discs[is_shown])
    # After a ReLU most cosines are high, so edges are judged against any two nodes.
    low_cosine = min(HIGHEST_LOW_COSINE, 1 - run.layers.rows[-1]["pair_distance"])
    cosines = last.cosines[is_shown[structure.edges].all(0)]
    kept = np.nan_to_num((cosines - low_cosine) / (1 - low_cosine)).clip(0, 1)

    def pair(colouring: Colouring, rows: np.ndarray, left: str, right: str) -> Pair:
        """`rows` picks each drawn node's colour."""
        of_graph = (f"G, by {left}", drawing.image(colouring.of_graph[rows]))
        weighted = (f"Gᵉ, by {right}", drawing.image(colouring.of_embedding_graph[rows], kept))
        return Pair([of_graph, weighted], colouring.legend)

    pairs = []
    if isinstance(judge, NodeLevelTask) and run.outputs is not None:
        what, colouring = _by_answer(judge, judge.predict_all(run.outputs))
        pairs.append(pair(colouring, rows, f"true {what}", f"predicted {what}"))
    elif isinstance(task, LinkPrediction) and run.dataset.class_names:
        colours, legend = _class_colours(run.dataset.class_names)
        shades = np.append(colours, UNKNOWN)[run.dataset.labels]  # the run used none of them
        pairs.append(pair(Colouring(shades, shades, legend), rows, "class", "class"))
    colouring = by_community(structure.itself.communities, last.communities)
    pairs.append(pair(colouring, is_shown, "its communities", "its own communities"))
    return Pictures(pairs, drawing.draws_nodes, isinstance(task, GraphPrediction), low_cosine)


def _by_answer(task: NodeLevelTask, predictions: np.ndarray) -> tuple[str, Colouring]:
    """What is coloured, and the colours of the truth and of `predictions` for all nodes."""
    kind, names = task.predicts, names_of(task.data.dataset, task.predicts)
    truth, answers = task.targets, answers_from(predictions, kind)
    if kind is Predicts.CLASSES:
        what, is_hidden = "class", truth < 0
        colours, legend = _class_colours(names)
    else:
        seen = known_labels(task)[1]
        column = seen.sum(0).argmax() if kind is Predicts.LABELS else 0
        what, is_hidden = names[column], np.isnan(truth[:, column])
        bounds, colours, words = np.array([0.5]), np.array(DISTINCT[:2]), ["no", "yes"]
        if kind is Predicts.NUMBERS:
            steps = np.quantile(seen[:, column], np.linspace(0, 1, len(RISING) + 1))
            bounds, colours = steps[1:-1], np.array(RISING)
            words = [span_of(steps[k : k + 2]) for k in range(len(RISING))]
        truth, answers = (np.searchsorted(bounds, each[:, column]) for each in (truth, answers))
        legend = list(zip(words, colours, strict=True))
    is_hidden[task.parts["test"]] = True
    of_graph = np.where(is_hidden, UNKNOWN, colours[truth])
    return what, Colouring(of_graph, colours[answers], [*legend, ("test or unlabelled", UNKNOWN)])


def _class_colours(names: tuple[str, ...]) -> tuple[np.ndarray, list[tuple[str, str]]]:
    """A colour for each class [C], and their legend."""
    legend, rest = list(zip(names, DISTINCT, strict=False)), len(names) - len(DISTINCT)
    colours = np.array([*DISTINCT, *[OTHER] * rest])
    return colours, [*legend, (f"{rest:,} other classes", OTHER)] if rest > 0 else legend
