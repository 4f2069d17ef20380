"""Runs -> batches, sized from the memory. Whatever cannot work is refused before any training."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from gnnsna.errors import InputError
from gnnsna.experiment.identity import Run
from gnnsna.experiment.machine import free_bytes, is_out_of_memory
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.setups import dataset_key, dataset_of, setup_key, setup_of
from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import Store
from gnnsna.models.base import Init
from gnnsna.models.build import build_model
from gnnsna.support.cache import digest
from gnnsna.training.members import Member
from gnnsna.training.setup import Setup

# On a CPU a batch only spreads Python's overhead, and is slower once it outgrows the caches.
CPU_BATCH_BYTES, CPU_BATCH_LIMIT, GPU_BATCH_LIMIT = 64 << 20, 16, 128
WORKER_BYTES = 500 << 20  # an interpreter with its libraries
BYTES_PER_ARC = 200  # the adjacency, its fields and their transposes, and the measures' arrays


@dataclass(frozen=True)
class RunGroup:
    runs: Sequence[Run]
    deaths: int = 0  # of workers, while they trained these runs

    def halves(self) -> list["RunGroup"]:
        """Two smaller batches, or none where it has only one trajectory."""
        groups = _trajectories(self.runs)
        return _batches(groups, math.ceil(len(groups) / 2)) if len(groups) > 1 else []

    def checkpoint(self, store: Store, keep: str) -> Path:
        name = digest([run.id for run in self.runs], keep == "epochs")
        return store.checkpoints / f"{name}.safetensors"


@dataclass(frozen=True)
class Plan:
    batches: list[RunGroup]
    devices: list[str]  # one for each worker


def _trajectories(runs: Iterable[Run]) -> list[list[Run]]:
    groups: dict[Hashable, list[Run]] = {}
    for run in runs:
        groups.setdefault(Member(run.spec.seed, run.spec.loss).trajectory, []).append(run)
    return list(groups.values())


def _batches(groups: list[list[Run]], size: int) -> list[RunGroup]:
    count = math.ceil(len(groups) / size)
    ends = [len(groups) * part // count for part in range(count + 1)]
    return [
        RunGroup([run for group in groups[start:end] for run in group])
        for start, end in zip(ends, ends[1:], strict=False)
    ]


def _interrupted(waiting: dict[str, Run], stored: Sequence[Run], store: Store) -> list[RunGroup]:
    """The batches that have a checkpoint, as they were. Their runs leave `waiting`.

    One that was stopped while saving has some of its runs stored.
    """
    batches, free = [], waiting | {run.id: run for run in stored}
    for _, ids in store.checkpointed():
        if free.keys() >= set(ids) and waiting.keys() & ids:
            batches.append(RunGroup([free.pop(run_id) for run_id in ids]))
            for run_id in ids:
                waiting.pop(run_id, None)
    return batches


class _ShapesOnly(Init):
    def uniform(self, name: str, bound: float, *shape: int) -> torch.nn.Parameter:
        return torch.nn.Parameter(torch.empty(1, *shape, device="meta"))


def _weight_floats(model: torch.nn.Module) -> int:
    """Weights, gradient, Adam's two moments and the snapshots kept."""
    return 6 * sum(parameter.numel() for parameter in model.parameters())


def _setup_that_fits(spec: RunSpec, device: str) -> Setup:
    """A setup holds a model, and the weights alone may be too many to make."""
    if spec.model["_target_"].startswith("gnnsna."):
        shapes = _ShapesOnly(dataset_of(spec).features.shape[1], 1, [0])
        if (size := 4 * _weight_floats(build_model(spec.model, shapes))) > free_bytes(device):
            raise _too_large(spec, f"over {size / 2**30:.1f}", device)
    try:
        return setup_of(spec, "cpu")
    except (RuntimeError, MemoryError, InputError) as error:
        if not is_out_of_memory(error.__cause__ or error):
            raise
        asked = re.search(r"allocate (\d+) bytes", str(error))
        size = max(int(asked[1]) if asked else 0, free_bytes("cpu"))
        raise _too_large(spec, f"over {size / 2**30:.1f}", "cpu") from error


def _too_large(spec: RunSpec, gigabytes: str, device: str) -> InputError:
    return InputError(
        f"{spec} needs {gigabytes} GB and {device} has {free_bytes(device) / 2**30:.1f} GB free; "
        "use a narrower model, a smaller graph or another device."
    )


def estimate_bytes(setup: Setup, keep: str) -> tuple[int, int]:
    """What a batch needs in any case, and what each of its trajectories adds."""
    model, graph, features = setup.model, setup.task.graph, setup.task.inputs.features
    floats = _weight_floats(model)
    activations = graph.num_nodes * model.floats_per_node + graph.num_arcs * model.floats_per_arc
    floats += activations * (2 if setup.loss.view else 1)
    if keep == "epochs":
        floats += graph.num_nodes * model.floats_per_node // 3 * setup.train.epochs
    feature_floats = features.size if model.batched else math.prod(features.shape)
    return BYTES_PER_ARC * graph.num_arcs + 12 * feature_floats, 4 * floats


def make_plan(
    runs: Sequence[Run],
    stored: Sequence[Run],
    store: Store,
    options: RunOptions,
    devices: list[str],
) -> Plan:
    waiting = {run.id: run for run in runs}
    resumed = [] if options.force else _interrupted(waiting, stored, store)
    groups: dict[str, dict[str, list[Run]]] = {}
    for run in waiting.values():
        setups = groups.setdefault(dataset_key(run.spec), {})
        setups.setdefault(setup_key(run.spec), []).append(run)
    alike = [group for setups in groups.values() for group in setups.values()]

    device, workers = devices[0], len(devices)
    free = free_bytes(device)
    sizes = []
    for group in alike:
        spec = group[0].spec
        setup = _setup_that_fits(spec, device)
        shared, each = estimate_bytes(setup, options.keep)
        if shared + each > free:
            raise _too_large(spec, f"about {(shared + each) / 2**30:.1f}", device)
        setup.make_view(device)  # cached here, with all the cores, for the workers to read
        if device == "cpu":
            workers = max(1, min(workers, free // (shared + each + WORKER_BYTES)))
            size = min(CPU_BATCH_BYTES // each, CPU_BATCH_LIMIT)
        else:
            size = min((free // devices.count(device) - shared) // (2 * each), GPU_BATCH_LIMIT)
        sizes.append(max(1, options.batch_size or size) if setup.batched else 1)

    batches = resumed
    for group, size in zip(alike, sizes, strict=True):
        trajectories = _trajectories(group)
        if len(alike) < 2 * workers and not options.batch_size:  # an equal share for each worker
            rounds = math.ceil(len(trajectories) / (size * workers))
            size = math.ceil(len(trajectories) / (rounds * workers))
        batches += _batches(trajectories, size)
    return Plan(batches, devices[: min(workers, len(batches))])
