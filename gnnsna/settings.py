"""A run's settings: plain dataclasses that check themselves and double as Hydra's schema."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from gnnsna.errors import require, require_choice

SCOPES = ("graph", "train", "val")
DETECTORS = ("louvain", "cnm", "label_propagation", "leiden")
CENTRALITIES = ("degree", "closeness", "betweenness", "eigenvector")
SELECTIONS = ("val_objective", "val_loss", "val_score", "last")  # or val_NAME, for any score
OPTIMIZERS = ("adam", "adamw")
SCHEDULES = ("cosine", "linear")
ALL_NEIGHBOURS = -1  # as a fan-out
VIEWS = ("transitivity", "empty", "random", "graph")

# A loss names a measure as the paper's losses do; the history has the measure's own name.
MEASURE_OF_LOSS = {
    "modularity": "modularity",
    "jaccard": "jaccard",
    "clustering": "clustering",
    "centrality": "kendall_tau",
}
MEASURES = tuple(MEASURE_OF_LOSS.values())
PAPER_TERMS = ("trans_loss", "sim_loss", "consistency_loss")  # these have keys of their own
GRADIENT_LAM = 0.1  # the default with a gradient, where the papers' larger ones cost accuracy
TASK_WEIGHT_FLOOR = 0.1  # a learned task weight only ever falls, and at 0 nothing is learned


@dataclass
class MeasureSettings:
    """The keys under `measures`: what is measured, where, and how often."""

    scopes: list[str] = field(default_factory=lambda: list(SCOPES))
    detector: str = "louvain"
    centrality: str = "degree"
    min_size: int = 1  # smaller communities of G are left out of J_M
    negative: str = "clip"  # or "shift": (1 + cos) / 2
    seed: int = 0  # the detector's, the same for G and G^e
    extra: list[str] = field(default_factory=list)  # optional measures, by name or import path
    every: int = 1  # epochs between measurements; a loss's own measures are taken at every epoch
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
        require(self.every >= 1, f"measures.every={self.every}: use 1 or more.")
        require_choice("measures.modularity_of", self.modularity_of, ("predictions", "embeddings"))
        require(
            0 < self.temperature < math.inf,
            f"measures.temperature={self.temperature}: use a finite number above 0.",
        )


@dataclass
class TrainSettings:
    """The keys under `train`: the optimiser, when to stop, and which epoch to keep."""

    epochs: int = 100
    patience: int | None = None
    patience_on: str = "selected"  # or "either": a better loss or score restarts the patience
    select: str = "val_objective"
    score: str = "auto"  # what `val_score`, tuning, the summary and verdicts go by
    optimizer: str = "adam"
    schedule: str | None = None  # how the rate falls to 0 over `epochs`
    lr: float = 0.01
    weight_decay: float = 0.005
    # None: the same as `lr` or `weight_decay`.
    output_weight_decay: float | None = None
    selection_lr: float | None = None
    selection_weight_decay: float | None = None
    row_normalize: bool = False  # applies to bag-of-words features only
    test: bool = True  # False: no test label is read, and the run has validation scores only
    # Mini-batches. With either of the first two, neighbours are sampled.
    fanout: Any = None  # neighbours of a node in each layer, or a list from the targets outwards
    batch_nodes: int | None = None  # training nodes in a step
    batch_graphs: int | None = None  # training graphs in a step of task=graph

    def __post_init__(self) -> None:
        if not self.select.startswith("val_"):  # the task knows its scores
            require_choice("train.select", self.select, SELECTIONS)
        require_choice("train.patience_on", self.patience_on, ("selected", "either"))
        require_choice("train.optimizer", self.optimizer, OPTIMIZERS)
        if self.schedule is not None:
            require_choice("train.schedule", self.schedule, SCHEDULES)
        if self.fanout is not None:
            counts = self.fanout if isinstance(self.fanout, list) else [self.fanout]
            require(
                counts and all(type(n) is int and (n >= 1 or n == ALL_NEIGHBOURS) for n in counts),
                f"train.fanout={self.fanout}: use a whole number from 1, {ALL_NEIGHBOURS} for "
                "every neighbour, or a list with one for each layer.",
            )
        for key, value in vars(self).items():
            if value is None:
                continue
            if key in ("batch_nodes", "batch_graphs"):
                require(value >= 1, f"train.{key}={value}: use 1 or more.")
            if key in ("epochs", "patience"):
                require(1 <= value <= 10**6, f"train.{key}={value}: use 1 to 1,000,000.")
            elif key.endswith(("lr", "decay")):
                require(0 <= value < math.inf, f"train.{key}={value}: use a finite number >= 0.")

    @property
    def samples_neighbours(self) -> bool:
        """Whether steps are taken on sampled neighbourhoods, and not on the whole graph."""
        return self.fanout is not None or self.batch_nodes is not None


@dataclass
class LossSettings:
    """L^e = weights[0] * (L + terms) - weights[1:] . measures (Eq. 3.5)."""

    name: str = "baseline"
    measures: list[str] = field(default_factory=list)  # the paper's four, or optional ones
    weights: list[float] = field(default_factory=lambda: [1.0])
    learnable: bool = False
    gradient: bool = False
    warmup: int = 0  # epochs over which the measures' gradient and the terms grow to full weight
    unsupervised: bool = False
    terms: dict[str, dict[str, Any]] = field(default_factory=dict)  # each: _target_, weight, ...
    view: str | None = None  # the second graph, where a term needs one
    threshold: float | str | None = None  # SimRank's, or "auto"

    def __post_init__(self) -> None:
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
        return lam_of(self.weights)


def measure_of(loss_measure: str) -> str:
    """The measure that an entry of `loss.measures` stands for."""
    return MEASURE_OF_LOSS.get(loss_measure, loss_measure)


def logged_name(measure: str) -> str:
    """A measure's name in a history: a user's function is logged without its module."""
    return measure.replace(":", ".").rpartition(".")[2]


def lam_of(weights: Sequence[float]) -> float:
    """λ from an objective's weights, of which the task's is the first."""
    return round(1 - weights[0], 6)


def loss_name(name: str, terms: Iterable[str], measures: Iterable[str] = ()) -> str:
    """What a run's loss is called: its file's name, and those of further terms and measures."""
    added = [term for term in terms if term not in PAPER_TERMS and term != name]
    added += [logged_name(measure) for measure in measures if measure not in MEASURE_OF_LOSS]
    return "+".join(added if added and name == "baseline" else [name, *added])


def is_number(value: object) -> bool:
    """Whether a setting is a finite number. True and False are not."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def loss_weights(
    measures: Sequence[str],
    lam: float | None = None,
    weights: Sequence[float] | None = None,
    *,
    gradient: bool = False,
    learnable: bool = False,
    prefix: str = "",
) -> list[float]:
    """The weights of Eq. 3.5, checked: the task's, then one for each of `measures`.

    Give `lam`, the share that the measures divide equally, or `weights`, or neither for the
    default. With no measure, the task's weight is still 1 - lam. `prefix` goes before the
    arguments' names in messages.
    """
    count = len(measures)
    if weights is None:
        equal = count / (count + 1) if count else 0.5
        default = GRADIENT_LAM if gradient else equal
        lam = default if lam is None else lam
        require(
            is_number(lam) and 0 <= lam <= 1,
            f"{prefix}lam={lam} is outside [0, 1]; give a number in it.",
        )
        weights = [1.0 - lam, *(lam / count for _ in measures)]
    else:
        require(lam is None, f"Give {prefix}lam or {prefix}weights, not both.")
        require(
            len(weights) == count + 1,
            f"{prefix}weights needs {count + 1} values: {', '.join(['the task', *measures])}.",
        )
        require(
            all(0 <= weight <= 1 for weight in weights) and abs(sum(weights) - 1) < 1e-5,
            f"{prefix}weights={list(weights)} sum to {sum(weights):g}; use values in [0, 1] that "
            "sum to 1.",
        )
    require(
        not learnable or TASK_WEIGHT_FLOOR - 1e-9 <= weights[0] < 1,
        f"Learned weights start with lam above 0 and at most {1 - TASK_WEIGHT_FLOOR}; change it.",
    )
    return list(weights)
