"""The chance that a node's prediction is right, from its probabilities and its neighbours'.

It is a logistic regression, fitted on the validation nodes. Its evidence holds no label, so it
applies to a graph that has none.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, log_expit, logit

from gnnsna.graph import Graph

FEWEST_EXAMPLES = 100  # with fewer, a fit does worse than the model's own probability
PENALTY = 3.0  # on the squared distance from the weights that leave that probability as it is
CERTAINTY = 1e-6  # probabilities are kept this far from 0 and 1, so that their logits are finite
NEWTON_STEPS, HALVINGS = 50, 30
COLUMNS_AT_ONCE = 64  # of the probabilities, so that many classes take no further memory


def evidence_of(choices: np.ndarray, graph: Graph) -> np.ndarray:
    """What tells whether to trust each node's prediction, [N, 5].

    `choices` [N, questions, options] are the model's probabilities: a class is one question, and
    so is each yes-or-no label. The columns are the logit of the model's own probability that all
    its answers are right; the share of neighbours with the same answer; the probability that the
    neighbours give that answer; the log of 1 + the degree; and the share times that log.
    """
    count, questions, options = choices.shape
    answers, chances = choices.argmax(2), choices.reshape(count, -1)
    edges = Graph(count, graph.simple.arcs).adjacency()
    degrees = edges.sum(0) + edges.sum(1)
    agreeing, supporting = np.zeros(count), np.zeros(count)
    for start in range(0, questions * options, COLUMNS_AT_ONCE):
        block = np.ascontiguousarray(chances[:, start : start + COLUMNS_AT_ONCE])
        question, option = np.divmod(start + np.arange(block.shape[1]), options)
        chosen = (answers[:, question] == option).astype(np.float64, order="C")
        agreeing += ((edges @ chosen + edges.T @ chosen) * chosen).sum(1)
        supporting += ((edges @ block + edges.T @ block) * chosen).sum(1)

    def centred_mean(total: np.ndarray) -> np.ndarray:
        """Over a node's neighbours and questions, less a half."""
        return (total / questions - degrees / 2) / np.maximum(degrees, 1)

    own = logit(choices.max(2).prod(1).clip(CERTAINTY, 1 - CERTAINTY))
    share, support = centred_mean(agreeing), centred_mean(supporting)
    log_degrees = np.log1p(degrees, dtype=np.float64)
    return np.column_stack([own, share, support, log_degrees, share * log_degrees])


def fit_weights(evidence: np.ndarray, outcomes: np.ndarray) -> list[float] | None:
    """A weight for each column of `evidence` [n, E] and then the intercept, or None if n is small.

    `outcomes` [n] are true or false. The first column is a logit that already estimates them, and
    the penalty pulls towards it alone, so a few examples cannot take the fit far.
    """
    if len(outcomes) < FEWEST_EXAMPLES:
        return None
    x = np.column_stack([evidence, np.ones(len(evidence))])
    identity, signs = np.eye(x.shape[1]), np.where(outcomes, 1, -1)
    weights = prior = identity[0]

    def loss(weights: np.ndarray) -> float:
        distance = np.square(weights - prior).sum()
        return float(PENALTY / 2 * distance - log_expit(signs * (x @ weights)).sum())

    # Newton's method: scikit-learn takes a second to import, and has no such prior.
    for _ in range(NEWTON_STEPS):
        chances = expit(x @ weights)
        gradient = x.T @ (chances - outcomes) + PENALTY * (weights - prior)
        curvature = (x.T * (chances * (1 - chances))) @ x + PENALTY * identity
        step, present = np.linalg.solve(curvature, gradient), loss(weights)
        trials = (weights - step / 2**halvings for halvings in range(HALVINGS))
        better = next((trial for trial in trials if loss(trial) < present - 1e-9), None)
        if better is None:
            break
        weights = better
    return weights.tolist()


def chance_of_being_right(evidence: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    """[n], from `evidence` [n, E] and the `weights` [E + 1] of `fit_weights`."""
    return expit(evidence @ np.array(weights[:-1]) + weights[-1])
