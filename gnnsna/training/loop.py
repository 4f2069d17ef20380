"""The one loop. A batch trains T trajectories, which serve one or more runs each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from gnnsna.losses.terms import SecondView, Step
from gnnsna.losses.weights import LEARNING_RATE, SimplexWeights, combine
from gnnsna.models.base import Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.settings import MEASURE_OF_LOSS, MEASURES
from gnnsna.support.transfer import fetch, send
from gnnsna.training.adam import Adam, rates_of
from gnnsna.training.measuring import Measuring, Row
from gnnsna.training.members import Member, measures_by_scope
from gnnsna.training.problem import Problem
from gnnsna.training.selection import Selection, StateDict

LAMBDA_NAMES = [f"lambda/{name}" for name in ("task", *MEASURE_OF_LOSS)]


@dataclass(frozen=True)
class Epoch:
    """One that is trained. Its figures may still be on their way: the functions wait for them."""

    number: int
    weights: Tensor  # of the objective
    names: list[str]
    figures: Callable[[], np.ndarray]  # [names, T]
    measures: Callable[[], Row]
    snapshot: Callable[[int], StateDict]
    embeddings: Callable[[], np.ndarray] | None


def _storage(tensor: Tensor) -> int | None:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else None


class Training:
    def __init__(
        self, problem: Problem, members: Sequence[Member], keep_embeddings: bool = False
    ) -> None:
        self.problem, self.members = problem, members
        keys = [member.trajectory for member in members]
        distinct = list(dict.fromkeys(keys))
        self.trajectory_of = np.array([distinct.index(key) for key in keys])
        self.leaders = torch.tensor([keys.index(key) for key in distinct])
        seeds = [members[leader].seed for leader in self.leaders.tolist()]
        self.seeds, self.model = problem.run_seeds(seeds), problem.new_model(seeds)

        parameters = dict(self.model.named_parameters())
        self._state = [*parameters.values(), *self.model.buffers()]
        self.adam = Adam(parameters, rates_of(self.model, problem.train))
        start = torch.tensor([member.all_weights for member in members], dtype=torch.float64)
        self.weights = SimplexWeights(start, problem.loss.learnable)
        self.weights_adam = Adam(
            dict(self.weights.named_parameters()), {"shift": (LEARNING_RATE, 0.0)}
        )
        self.selection = Selection(self.trajectory_of, problem.train)

        measured = measures_by_scope(members, problem.measures, self.model.signed_embeddings)
        self.measuring = Measuring(problem, measured)
        # Learned weights take their step on one epoch's measures before the next can begin.
        self.runs_ahead = self.measuring.overlaps and not problem.loss.learnable
        self.unconcluded: Epoch | None = None
        self.evaluation = problem.evaluation_pass({*measured, *["graph"] * keep_embeddings})
        self.latest: Output | None = None  # the pass without dropout on the current weights
        self.epoch = 0
        self.history: dict[str, list[np.ndarray]] = {}  # for each epoch, a value for each run
        self.embeddings: list[np.ndarray] | None = [] if keep_embeddings else None

    @property
    def finished(self) -> bool:
        return not self.selection.running.any()

    def run_epoch(self) -> None:
        """Train an epoch. Where measuring overlaps training, the next call concludes it."""
        earlier, self.unconcluded = self.unconcluded, self._train_epoch()
        if earlier:
            self._conclude(earlier)
        if not self.runs_ahead or self.epoch == self.problem.train.epochs:
            self.catch_up()

    def catch_up(self) -> None:
        """Bring the history and the selection up to the weights."""
        if self.unconcluded and not self.finished:
            self._conclude(self.unconcluded)
        self.unconcluded = None

    def _train_epoch(self) -> Epoch:
        """On a GPU this only queues work."""
        self.epoch += 1
        problem, weights = self.problem, self.weights()
        figures = self._step(send(weights.detach()[self.leaders].float(), problem.device))
        previous = self.latest.embeddings if self.latest and problem.measures.extra else None
        self.latest = None
        logits, embeddings, _ = self.evaluate()
        outputs = logits.index_select(1, self.evaluation.rows["validation"])
        figures |= {f"val/{k}": v for k, v in problem.task.validate(outputs).items()}
        state = None
        if self.runs_ahead:
            state = {name: value.clone() for name, value in self.model.state_dict().items()}
        keeps = self.embeddings is not None
        return Epoch(
            number=self.epoch,
            weights=weights,
            names=list(figures),
            figures=fetch(torch.stack(list(figures.values()))),
            measures=self.measuring.start(embeddings, self.evaluation.host_rows, previous),
            snapshot=partial(self.model.snapshot, state=state),
            embeddings=fetch(embeddings[:, self.evaluation.rows["graph"]]) if keeps else None,
        )

    def _conclude(self, epoch: Epoch) -> None:
        row = dict(zip(epoch.names, epoch.figures().astype(np.float64), strict=True))
        row = {name: value[self.trajectory_of] for name, value in (row | epoch.measures()).items()}
        finite = np.isfinite(row["train/total"] + row["val/loss"])
        row |= self._objectives(epoch.weights, row.pop("train/total"), row)
        self.selection.update(epoch.number, self._criterion(row), finite, epoch.snapshot)
        for name, value in row.items():
            self.history.setdefault(name, []).append(value)
        if self.embeddings is not None and epoch.embeddings:
            self.embeddings.append(epoch.embeddings().copy())  # pinned memory is scarce

    @torch.no_grad()
    def evaluate(self) -> Output:
        output: Output = self.model(self.evaluation.field)
        # A view of the weights would change at the next step, while it is still being measured.
        if _storage(output.embeddings) in map(_storage, self._state):
            output = output._replace(embeddings=output.embeddings.clone())
        self.latest = output
        return self.latest

    def _step(self, weights: Tensor) -> dict[str, Tensor]:
        """One update. The runs' losses are summed, so that each gets its own gradient."""
        problem, task, view = self.problem, self.problem.task, self.problem.view
        count, on_graph = len(task.train_nodes), problem.training_pass(task.graph)
        rng, second_rng = (
            DropoutRng(self.seeds, self.epoch),
            DropoutRng(self.seeds, self.epoch, view=1),
        )
        earlier = self.latest if self.model.reuses_evaluation else None
        first: Output = self.model(on_graph.field, rng, earlier)
        outputs = first.logits[:, :count]
        total = problem.task_loss(task.graph)(outputs, rng)
        figures = {"loss": total, **task.train_metrics(outputs.detach())}

        step = Step(first, count)
        if view:
            second = self.model(problem.training_pass(view.graph).field, second_rng)
            loss = partial(problem.task_loss(view.graph), second.logits[:, :count], second_rng)
            step = Step(first, count, SecondView(second, loss))
        ramp = min(1.0, self.epoch / max(problem.loss.warmup, 1))
        for name, (weight, term) in problem.terms.items():
            figures[name] = term(step)
            total = total + ramp * weight * figures[name]

        objective = weights[:, 0] * total
        if problem.loss.gradient:
            names = self.members[0].loss_measures
            logits_if_classes = first.logits if task.has_classes else None
            values = problem.scope("train").differentiable(
                first.embeddings, on_graph.rows["train"], names, logits_if_classes
            )
            zero = torch.zeros_like(total)
            measures = torch.stack([values.get(name, zero) for name in MEASURES], 1)
            objective = combine(weights, total, ramp * measures)
        self.adam.step(objective.sum())
        return {f"train/{name}": value for name, value in (figures | {"total": total}).items()}

    def _objectives(self, weights: Tensor, train_total: np.ndarray, row: Row) -> Row:
        """L^e on both scopes, and the learned weights' own step."""
        zero = np.zeros_like(train_total)
        objectives = {}
        for scope, loss in (("train", train_total), ("val", row["val/loss"])):
            measures = np.stack([row.get(f"{scope}/{name}", zero) for name in MEASURES], 1)
            objectives[scope] = combine(weights, torch.from_numpy(loss), torch.from_numpy(measures))
        figures = {f"{scope}/objective": v.detach().numpy() for scope, v in objectives.items()}
        if self.problem.loss.learnable:
            self.weights_adam.step(objectives["train"].sum())
            figures |= zip(LAMBDA_NAMES, self.weights().detach().numpy().T, strict=True)
        return figures

    def _criterion(self, row: Row) -> np.ndarray:
        select = self.problem.train.select
        if select == "val_accuracy":
            return -row["val/accuracy"]
        return row["val/loss" if select == "val_loss" else "val/objective"]
