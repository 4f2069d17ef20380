"""From a group's training to each run's result. Test labels are read here and nowhere before."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from gnnsna.models.base import Output
from gnnsna.settings import MEASURES, logged_name
from gnnsna.training.history import History
from gnnsna.training.loop import Training
from gnnsna.training.measuring import all_measures, measures_in_losses
from gnnsna.training.members import Member
from gnnsna.training.selection import StateDict
from gnnsna.training.setup import Setup

FEW_EDGES = 30


@dataclass(frozen=True)
class Kept:
    """The epoch that a run keeps. Its outputs are [1, N, ...], for all nodes."""

    parameters: StateDict
    output: Output  # on the graph of the test
    training_output: Output  # on the graph of training, which is the same but under edge noise
    scores: dict[str, float]
    is_constant: bool  # whether it predicts the same for all validation targets


@dataclass(frozen=True)
class RunResult:
    """All that one run leaves. The fields are those of its record."""

    kept: Kept
    best_epoch: int
    epochs: int
    history: History
    measures: dict[str, float]
    lambdas: dict[str, float]
    notes: list[str]
    embeddings_by_epoch: np.ndarray | None  # [epochs, N, D]


def results_of(training: Training) -> Iterator[tuple[int, RunResult]]:
    """Each run of a finished training that did not diverge, with its place among the members."""
    state, setup, histories = training.selection.state, training.setup, histories_of(training)
    training.latest = None  # on a large graph, scoring needs the room of its embeddings
    for (trajectory, epoch), parameters in training.selection.snapshots.items():
        keepers = (training.trajectory_of == trajectory) & (state["kept_epoch"] == epoch)
        kept = _score(setup, parameters)
        for run in np.flatnonzero(keepers & ~state["diverged"]).tolist():
            member, last, history = training.members[run], state["last_epoch"][run], histories[run]
            by_epoch = None
            if training.embeddings:
                by_epoch = np.stack([each[trajectory] for each in training.embeddings[:last]])
            result = RunResult(
                kept=kept,
                best_epoch=epoch,
                epochs=int(last),
                history=history,
                measures=_kept_measures(setup, member, history, epoch, kept),
                lambdas=_last_lambdas(member, history),
                notes=_notes(setup, member, history),
                embeddings_by_epoch=by_epoch,
            )
            yield run, result


@torch.no_grad()
def _score(setup: Setup, parameters: StateDict) -> Kept:
    model, task, scoring = setup.model, setup.task, setup.scoring
    model.load_state_dict(parameters)
    output = tested = model(task.everyone.prepared(model))
    if task.test_graph:
        tested = model(task.everyone.on(task.test_graph).prepared(model))
    validated = task.predict(output.logits, "val")
    scores = scoring.of_part("val", validated)
    if setup.train.test:
        scores |= scoring.of_part("test", task.predict(tested.logits, "test"))
    return Kept(parameters, tested, output, scores, task.is_constant(validated))


def histories_of(training: Training) -> list[History]:
    """What each member would have logged alone so far, with G itself as each measure's step 0."""
    columns, last_epochs = training.log.columns(), training.selection.state["last_epoch"]
    histories = []
    for run, member in enumerate(training.members):
        logged = {key: (epochs, values[:, run]) for key, (epochs, values) in columns.items()}
        own = _own_part(training, member, logged, last_epochs[run] or training.epoch)
        for scope, names in all_measures(training.setup, [member]).items():
            for name, value in training.setup.scopes.reference(scope, names).items():
                epochs, values = own.get(f"{scope}/{name}", (np.empty(0, int), np.empty(0)))
                own[f"{scope}/{name}"] = (np.append(0, epochs), np.append(value, values))
        histories.append(own)
    return histories


def _own_part(training: Training, member: Member, logged: History, last_epoch: int) -> History:
    """Without the epochs after this run stopped, and what only other runs' losses needed."""
    setup = training.setup
    for_others = _keys(training.measuring.always) - _keys(measures_in_losses([member]))
    unused = for_others - _keys(all_measures(setup, [member]))
    unused |= {f"lambda/{name}" for name in member.columns if name not in member.loss.measures}
    if member.loss.lam == 0:  # the objective is then only the sum of losses that are logged
        unused |= {"train/objective", "val/objective"}
    own = {}
    for key, (epochs, values) in logged.items():
        wanted = epochs <= last_epoch
        if key in for_others:
            wanted &= epochs % setup.measures.every == 0
        if key not in unused and wanted.any():
            own[key] = (epochs[wanted], values[wanted])
    return own


def _keys(schedule: dict[str, list[str]]) -> set[str]:
    return {f"{scope}/{logged_name(name)}" for scope, names in schedule.items() for name in names}


def _kept_measures(
    setup: Setup, member: Member, history: History, epoch: int, kept: Kept
) -> dict[str, float]:
    """The kept epoch's. Where `measures.every` passed over it, the paper's four are taken now."""
    of_training = {score.name for score in setup.scoring.watched} | set(setup.loss.terms)
    of_training |= {"loss", "objective"}
    schedule, found = all_measures(setup, [member]), {}
    for key, (epochs, values) in history.items():
        scope, name = key.split("/", 1)
        if scope in schedule and name not in of_training and epoch in epochs:
            found[key] = float(values[epochs == epoch][0])
    for scope, names in schedule.items():
        if missing := [
            name for name in MEASURES if name in names and f"{scope}/{name}" not in found
        ]:
            embeddings, nodes = kept.training_output.embeddings, setup.scopes.nodes(scope)
            taken = setup.scopes[scope](embeddings, nodes, missing)
            found |= {f"{scope}/{name}": float(values[0]) for name, values in taken.items()}
    return found


def _last_lambdas(member: Member, history: History) -> dict[str, float]:
    names = ["task", *member.loss.measures]
    if member.loss.learnable:
        return {name: float(history[f"lambda/{logged_name(name)}"][1][-1]) for name in names}
    return dict(zip(names, member.loss.weights, strict=True))


def _notes(setup: Setup, member: Member, history: History) -> list[str]:
    notes, dataset = list(setup.notes), setup.dataset.name
    for name in all_measures(setup, [member]):
        scope = setup.scopes[name]
        notes += scope.notes
        if member.loss.measures and name != "graph" and scope.num_edges < FEW_EDGES:
            notes.append(
                f"The {name} scope of {dataset} has fewer than {FEW_EDGES} edges, so the measures "
                "in the loss say little about the graph."
            )
        for key in (f"{name}/{measure}" for measure in MEASURES):
            if key in history and np.isnan(history[key][1]).any():
                notes.append(
                    f"{key} is undefined at some epochs on {dataset} (no edges, no weight or "
                    "constant ranks): it is logged as NaN and adds 0 to a loss."
                )
    return list(dict.fromkeys(notes))
