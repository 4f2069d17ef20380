"""From a finished batch to each run's result. Test labels are read here and nowhere before."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from gnnsna.models.base import Output
from gnnsna.settings import MEASURES
from gnnsna.training.history import History
from gnnsna.training.loop import Training
from gnnsna.training.members import Member, measures_by_scope
from gnnsna.training.problem import Problem
from gnnsna.training.selection import StateDict

FEW_EDGES = 30


@dataclass(frozen=True)
class Kept:
    """The epoch that a run keeps."""

    weights: StateDict
    output: Output  # of all nodes
    scores: dict[str, float]


@dataclass(frozen=True)
class RunResult:
    kept: Kept
    best_epoch: int
    epochs: int
    history: History
    lambdas: dict[str, float]
    notes: list[str]
    embeddings_by_epoch: np.ndarray | None


def results_of(training: Training) -> Iterator[tuple[int, RunResult]]:
    """Each run that did not diverge, with its place among the members."""
    state, problem = training.selection.state, training.problem
    columns = {name: np.stack(rows, 1) for name, rows in training.history.items()}
    for (trajectory, epoch), weights in training.selection.snapshots.items():
        keepers = (training.trajectory_of == trajectory) & (state["kept_epoch"] == epoch)
        kept = _score(problem, weights)
        for run in np.flatnonzero(keepers & ~state["diverged"]).tolist():
            member, last = training.members[run], int(state["last_epoch"][run])
            history = _history(problem, member, {k: v[run, :last] for k, v in columns.items()})
            lambdas = dict(zip(["task", *member.loss.measures], member.loss.weights, strict=True))
            if member.loss.learnable:
                lambdas = {name: float(history[f"lambda/{name}"][1][-1]) for name in lambdas}
            by_epoch = None
            if training.embeddings:
                by_epoch = np.stack([each[trajectory] for each in training.embeddings[:last]])
            notes = _notes(problem, member, history)
            yield run, RunResult(kept, epoch, last, history, lambdas, notes, by_epoch)


@torch.no_grad()
def _score(problem: Problem, weights: StateDict) -> Kept:
    model, task = problem.single, problem.task
    model.load_state_dict(weights)
    output = model(problem.whole_field(task.graph))
    tested = model(problem.whole_field(task.test_graph)) if task.test_graph else output
    parts = {"val": output, "test": tested} if problem.train.test else {"val": output}
    scores = {
        f"{part}/{name}": value
        for part, seen in parts.items()
        for name, value in task.score(seen.logits[0].cpu().numpy(), part).items()
    }
    return Kept(weights, tested, scores)


def _history(problem: Problem, member: Member, columns: dict[str, np.ndarray]) -> History:
    """What this run would have logged alone, with G itself as each measure's step 0."""
    measured = measures_by_scope([member], problem.measures, problem.single.signed_embeddings)
    first = {
        f"{scope}/{name}": value
        for scope, names in measured.items()
        for name, value in problem.reference(scope, names).items()
    }
    own_lambdas = {f"lambda/{name}" for name in ("task", *member.loss.measures)}
    history = {}
    for key, values in columns.items():
        scope, name = key.split("/", 1)
        if scope == "lambda":
            logged = key in own_lambdas
        elif name == "objective":  # otherwise it is only the sum of losses that are logged
            logged = member.loss.lam > 0
        else:
            logged = name not in MEASURES or name in measured.get(scope, ())
        if logged:
            steps = np.arange(key not in first, len(values) + 1)
            history[key] = (steps, np.append(first[key], values) if key in first else values)
    return history


def _notes(problem: Problem, member: Member, history: History) -> list[str]:
    notes = list(problem.view.notes) if problem.view else []
    for name in measures_by_scope([member], problem.measures, False):
        scope = problem.scope(name)
        notes += scope.notes
        if member.loss.measures and name != "graph" and scope.num_edges < FEW_EDGES:
            notes.append(
                f"The {name} scope of {problem.dataset.name} has fewer than {FEW_EDGES} edges, so "
                "the measures in the loss say little about the graph."
            )
        for measure in MEASURES:
            if f"{name}/{measure}" in history and np.isnan(history[f"{name}/{measure}"][1]).any():
                notes.append(
                    f"{name}/{measure} is undefined at some epochs on {problem.dataset.name} (no "
                    "edges, no weight or constant ranks): it is logged as NaN and adds 0 to a loss."
                )
    return list(dict.fromkeys(notes))
