"""What a score is."""

from collections.abc import Collection
from enum import Enum

import numpy as np

from gnnsna.scores.scale import Scale


class Predicts(Enum):
    """The kinds of prediction, with the shapes in which a score gets them for n targets.

    | Kind    | `predictions`                       | `truth`                 |
    | CLASSES | logits [n, C]                       | class numbers [n]       |
    | LABELS  | a logit for each label [n, L]       | 0 or 1 [n, L]           |
    | LINKS   | a logit for each pair [n, 1]        | 0 or 1 [n, 1]           |
    | NUMBERS | values in the user's units [n, T]   | the same [n, T]         |
    """

    CLASSES = "classes"
    LABELS = "yes-or-no labels"
    LINKS = "links"
    NUMBERS = "numbers"


class Score:
    """How good one run's predictions are. A subclass sets three attributes and is callable."""

    name: str  # as in results.csv: `test_NAME`
    scale: Scale
    judges: Collection[Predicts]

    def __call__(self, predictions: np.ndarray, truth: np.ndarray) -> float:
        """The score, or NaN where it is undefined. `Predicts` gives the shapes."""
        raise NotImplementedError
