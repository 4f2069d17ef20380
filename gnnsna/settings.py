"""A run's settings: plain dataclasses that check themselves and double as Hydra's schema."""

import math
from dataclasses import dataclass, field
from typing import Any

from gnnsna.errors import require, require_choice

SCOPES = ("graph", "train", "val")
DETECTORS = ("louvain", "cnm", "label_propagation", "leiden")
CENTRALITIES = ("degree", "closeness", "betweenness", "eigenvector")
SELECTIONS = ("val_objective", "val_loss", "val_accuracy", "last")
TASKS = ("node", "link")
VIEWS = ("transitivity", "empty", "random", "graph")

# A loss names a measure as the paper's losses do; the history has the measure's own name.
MEASURE_OF_LOSS = {
    "modularity": "modularity",
    "jaccard": "jaccard",
    "clustering": "clustering",
    "centrality": "kendall_tau",
}
MEASURES = tuple(MEASURE_OF_LOSS.values())
GRADIENT_LAM = 0.1  # the default with a gradient, where the papers' larger ones cost accuracy
TASK_WEIGHT_FLOOR = 0.1  # a learned task weight only ever falls, and at 0 nothing is learned


@dataclass
class MeasureSettings:
    scopes: list[str] = field(default_factory=lambda: list(SCOPES))
    detector: str = "louvain"
    centrality: str = "degree"
    min_size: int = 1  # smaller communities of G are left out of J_M
    negative: str = "clip"  # or "shift": (1 + cos) / 2
    seed: int = 0  # the detector's, the same for G and G^e
    extra: list[str] = field(default_factory=list)  # optional measures, by name or import path
    # Under loss.gradient only:
    modularity_of: str = "predictions"  # the predicted classes on G, or "embeddings": Q of G^e
    temperature: float = 1.0  # the relaxed J_M and tau become exact as it falls to 0

    def __post_init__(self) -> None:
        for scope in self.scopes:
            require_choice("measures.scopes", scope, SCOPES)
        self.scopes = [scope for scope in SCOPES if scope in self.scopes]
        require_choice("measures.detector", self.detector, DETECTORS)
        require_choice("measures.centrality", self.centrality, CENTRALITIES)
        require_choice("measures.negative", self.negative, ("clip", "shift"))
        require(self.min_size >= 1, f"measures.min_size={self.min_size}: use 1 or more.")
        require_choice("measures.modularity_of", self.modularity_of, ("predictions", "embeddings"))
        require(
            0 < self.temperature < math.inf,
            f"measures.temperature={self.temperature}: use a finite number above 0.",
        )


@dataclass
class TrainSettings:
    epochs: int = 100
    patience: int | None = None
    select: str = "val_objective"
    lr: float = 0.01
    weight_decay: float = 0.005
    # None: the same as `lr` or `weight_decay`.
    output_weight_decay: float | None = None
    selection_lr: float | None = None
    selection_weight_decay: float | None = None
    row_normalize: bool = False  # applies to bag-of-words features only
    test: bool = True  # False: no test label is read, and the run has validation scores only

    def __post_init__(self) -> None:
        require_choice("train.select", self.select, SELECTIONS)
        for key, value in vars(self).items():
            if value is None:
                continue
            if key in ("epochs", "patience"):
                require(1 <= value <= 10**6, f"train.{key}={value}: use 1 to 1,000,000.")
            elif key.endswith(("lr", "decay")):
                require(0 <= value < math.inf, f"train.{key}={value}: use a finite number >= 0.")


@dataclass
class LossSettings:
    """L^e = weights[0] * (L + terms) - weights[1:] . measures (Eq. 3.5)."""

    name: str = "baseline"
    measures: list[str] = field(default_factory=list)  # keys of MEASURE_OF_LOSS
    weights: list[float] = field(default_factory=lambda: [1.0])
    learnable: bool = False
    gradient: bool = False
    warmup: int = 0  # epochs over which the measures' gradient and the terms grow to full weight
    unsupervised: bool = False
    terms: dict[str, dict[str, Any]] = field(default_factory=dict)  # each: _target_, weight, ...
    view: str | None = None  # the second graph, where a term needs one
    threshold: float | str | None = None  # SimRank's, or "auto"

    def __post_init__(self) -> None:
        for name in self.measures:
            require_choice("loss.measures", name, MEASURE_OF_LOSS)
        require(
            len(set(self.measures)) == len(self.measures),
            f"loss.measures={self.measures} repeats a measure; name each once.",
        )
        require(
            self.measures or not self.learnable,
            "A learnable loss needs a measure; set, for example, 'loss.measures=[modularity]'.",
        )
        require(self.warmup >= 0, f"loss.warmup={self.warmup}: use 0 or more epochs.")
        if self.view is not None:
            require_choice("loss.view", self.view, VIEWS)

    @property
    def lam(self) -> float:
        """The share of the objective that is not the task's, at the start."""
        return round(1 - self.weights[0], 6)
