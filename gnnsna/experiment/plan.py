"""Runs -> groups, sized from the memory. Whatever cannot work is refused before any training."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from gnnsna.experiment.fitting import fit
from gnnsna.experiment.identity import Run
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.setups import dataset_key, setup_key
from gnnsna.experiment.store import Store
from gnnsna.support.cache import digest
from gnnsna.training.members import Member


@dataclass(frozen=True)
class RunGroup:
    """Runs that one worker trains together."""

    runs: Sequence[Run]
    avoids: frozenset[str] = frozenset()  # devices that are too small for it, or that failed it
    setbacks: int = 0  # deaths of workers and faults of GPUs, while they trained these runs

    def halves(self) -> list["RunGroup"]:
        """Two smaller groups, or none where it has only one trajectory."""
        trajectories = _trajectories(self.runs)
        if len(trajectories) < 2:
            return []
        parts = _divided(trajectories, math.ceil(len(trajectories) / 2))
        return [replace(self, runs=runs) for runs in parts]

    def without(self, ids: Collection[str]) -> "RunGroup":
        """The same group, less the runs that have these ids."""
        return replace(self, runs=[run for run in self.runs if run.id not in ids])

    def checkpoint(self, store: Store, keep: str) -> Path:
        """Where its state is saved. One that holds every epoch's embeddings has another name."""
        name = digest([run.id for run in self.runs], keep == "epochs")
        return store.checkpoints / f"{name}.safetensors"


@dataclass(frozen=True)
class Plan:
    """The `groups` to train, in order, and the `devices`: one for each worker."""

    groups: list[RunGroup]
    devices: list[str]


def make_plan(
    runs: Sequence[Run],
    stored: Sequence[Run],
    store: Store,
    options: RunOptions,
    devices: list[str],
) -> Plan:
    """Group the `runs` for workers on `devices`. `stored` are the command's finished runs."""
    waiting = {run.id: run for run in runs}
    groups = [] if options.force else _interrupted(waiting, stored, store)
    alike = _by_setup(waiting.values())
    in_this_process = len(devices) == 1 or len(runs) == 1
    fits = [fit(each[0].spec, devices, options.keep, in_this_process) for each in alike]
    workers = min([len(devices), *(each.workers for each in fits)])

    for of_a_setup, fitted in zip(alike, fits, strict=True):
        trajectories = _trajectories(of_a_setup)
        size = (options.batch_size or fitted.group_size) if fitted.batched else 1
        if len(alike) < 2 * workers and not options.batch_size:  # an equal share for each worker
            rounds = math.ceil(len(trajectories) / (size * workers))
            size = math.ceil(len(trajectories) / (rounds * workers))
        groups += [RunGroup(part, fitted.too_small) for part in _divided(trajectories, size)]
    return Plan(groups, devices[: min(workers, len(groups))])


def _by_setup(runs: Iterable[Run]) -> list[list[Run]]:
    """The runs of each setup, with the setups of a dataset side by side, so it is loaded once."""
    datasets: dict[str, dict[str, list[Run]]] = {}
    for run in runs:
        setups = datasets.setdefault(dataset_key(run.spec), {})
        setups.setdefault(setup_key(run.spec), []).append(run)
    return [alike for setups in datasets.values() for alike in setups.values()]


def _trajectories(runs: Iterable[Run]) -> list[list[Run]]:
    found: dict[Hashable, list[Run]] = {}
    for run in runs:
        found.setdefault(Member(run.spec.seed, run.spec.loss).trajectory, []).append(run)
    return list(found.values())


def _divided(trajectories: list[list[Run]], size: int) -> list[list[Run]]:
    """The runs of as few, and as equal, parts as have at most `size` trajectories."""
    count = math.ceil(len(trajectories) / size)
    ends = [len(trajectories) * part // count for part in range(count + 1)]
    return [
        [run for runs in trajectories[start:end] for run in runs] for start, end in pairwise(ends)
    ]


def _interrupted(waiting: dict[str, Run], stored: Sequence[Run], store: Store) -> list[RunGroup]:
    """The groups that have a checkpoint, as they were. Their runs leave `waiting`.

    One that was stopped while saving has some of its runs stored.
    """
    groups, free = [], waiting | {run.id: run for run in stored}
    for _, ids in store.checkpointed():
        if free.keys() >= set(ids) and waiting.keys() & ids:
            groups.append(RunGroup([free.pop(run_id) for run_id in ids]))
            for run_id in ids:
                waiting.pop(run_id, None)
    return groups
