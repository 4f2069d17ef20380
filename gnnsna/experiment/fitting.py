"""Where the runs of one setup fit, and how many at a time. What fits nowhere is refused."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gnnsna.errors import InputError
from gnnsna.experiment import gpus
from gnnsna.experiment.children import call_in_children
from gnnsna.experiment.estimate import MemoryEstimate, estimate, least_when_sampled, weight_bytes
from gnnsna.experiment.machine import is_out_of_memory
from gnnsna.experiment.setups import dataset_of, setup_of
from gnnsna.experiment.spec import RunSpec
from gnnsna.support.memory import free_machine_memory, free_memory, gigabytes
from gnnsna.training.setup import Setup

# On a CPU a group only spreads Python's overhead, and is slower once it outgrows the caches.
CPU_GROUP_BYTES, CPU_GROUP_LIMIT, GPU_GROUP_LIMIT = 64 << 20, 16, 128
WORKER_BYTES = 350 << 20  # an interpreter with its libraries imported


@dataclass(frozen=True)
class Fit:
    """What the memory allows for one setup."""

    group_size: int  # trajectories
    workers: int
    batched: bool  # False: one trajectory at a time, whatever the user asks for
    too_small: frozenset[str]  # the GPUs that cannot hold one


def fit(spec: RunSpec, devices: list[str], keep: str, in_this_process: bool) -> Fit:
    """Check `spec`'s settings, build its second graph, and size its groups.

    `devices` has one for each worker. `in_this_process`: no worker will be started.
    """
    on_gpu = devices[0] != "cpu"
    free_on_gpus = gpus.free_on(devices) if on_gpu else {}
    roomiest = max(free_on_gpus, key=free_on_gpus.__getitem__, default="cpu")

    def checked(setup: Setup, view_arcs: int = 0) -> MemoryEstimate:
        needed, free = estimate(setup, keep, on_gpu, view_arcs), free_memory()
        # Smaller batches do not help where the graph itself is too large.
        advice = setup.batching.advice if least_when_sampled(setup) < free else ""
        on_host = needed.host if on_gpu else needed.total
        if on_host > free:
            raise _too_large(spec, f"about {gigabytes(on_host)}", "cpu", free, advice)
        if on_gpu and needed.on_device > free_on_gpus[roomiest]:
            size = f"about {gigabytes(needed.on_device)}"
            raise _too_large(spec, size, roomiest, free_on_gpus[roomiest], advice)
        return needed

    weights = weight_bytes(spec.model, dataset_of(spec).features.shape[1])
    if weights > free_memory():
        raise _too_large(spec, f"over {gigabytes(weights)}", "cpu", free_memory())
    with _refusing_what_runs_out(spec):
        setup = setup_of(spec, "cpu")
        needed = checked(setup)  # before SimRank takes its time
        if setup.loss.view:
            needed = checked(setup, _view_arcs(spec, roomiest, in_this_process))

    of_a_worker = WORKER_BYTES + (needed.host if on_gpu else needed.total)
    workers = max(1, free_machine_memory() // of_a_worker)
    too_small = {gpu for gpu, free in free_on_gpus.items() if free < needed.on_device}
    if on_gpu:
        room = min(free_on_gpus[gpu] // devices.count(gpu) for gpu in set(devices) - too_small)
        size = min((room - needed.device) // (2 * needed.each), GPU_GROUP_LIMIT)
    else:
        size = min(CPU_GROUP_BYTES // needed.each, CPU_GROUP_LIMIT)
    return Fit(max(1, size), workers, setup.batched, frozenset(too_small))


def _view_arcs(spec: RunSpec, device: str, in_this_process: bool) -> int:
    """The second graph is cached here, once and with all the cores, for the workers to read."""
    if device != "cpu":
        # A child's memory on the GPU is freed when it ends, and the command's would not be.
        if in_this_process:
            return _build_view(spec, device)
        (arcs,) = call_in_children(_build_view, [(spec, device)])
        if arcs is not None:
            return arcs
    return _build_view(spec, "cpu")


def _build_view(spec: RunSpec, device: str) -> int:
    view = setup_of(spec, "cpu").make_view(device)
    return view.graph.num_arcs if view else 0


@contextmanager
def _refusing_what_runs_out(spec: RunSpec) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError, InputError) as error:
        if not is_out_of_memory(error.__cause__ or error):
            raise
        asked, free = re.search(r"allocate (\d+) bytes", str(error)), free_memory()
        size = max(int(asked[1]) if asked else 0, free)
        raise _too_large(spec, f"over {gigabytes(size)}", "cpu", free) from error


def _too_large(spec: RunSpec, size: str, device: str, free: int, advice: str = "") -> InputError:
    return InputError(
        f"{spec} needs {size} and {device} has {gigabytes(free)} free; use a narrower model, "
        f"a smaller graph or another device{f', or {advice}' if advice else ''}."
    )
