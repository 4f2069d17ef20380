"""The cores, GPUs and memory at hand, and setting a process up to use its share."""

import ctypes
import math
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import torch
from threadpoolctl import threadpool_limits

from gnnsna.experiment.gpus import usable_gpus
from gnnsna.experiment.options import RunOptions
from gnnsna.support.memory import cgroup_folders

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # mallopt's parameters


def _cgroup_cores() -> Iterator[int]:
    for folder in cgroup_folders():
        with suppress(OSError, ValueError):  # absent, or "max"
            quota, period = map(int, (folder / "cpu.max").read_text().split())
            yield math.ceil(quota / period)


def core_count() -> int:
    """The cores that this process may use, under its affinity, Slurm and its cgroups."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(own, int(os.environ.get("SLURM_CPUS_PER_TASK") or own), *_cgroup_cores())


def devices_for(
    options: RunOptions,
    runs: int | None = None,
    tell: Callable[[str], None] = lambda line: print(line, file=sys.stderr),
) -> list[str]:
    """A device for each worker that trains so many `runs`. GPUs that do not work are told."""
    gpus = []
    if options.device != "cpu":
        has_one = ":" in options.device or torch.cuda.device_count() == 1
        one_worker = options.workers == 1 or (options.workers is None and has_one)
        gpus = usable_gpus(options.device, one_worker or runs in (0, 1), tell)
    if not gpus:
        return ["cpu"] * (options.workers or core_count())
    return [gpus[slot % len(gpus)] for slot in range(options.workers or len(gpus))]


def make_deterministic() -> None:
    """Before the process first uses a GPU, because cuBLAS reads its setting once."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)


@contextmanager
def set_up_for_training(threads: int, deterministic: bool) -> Iterator[None]:
    """Give this process so many `threads`. It may be a user's, so it gets its own back after."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    if deterministic:
        make_deterministic()
    try:
        with threadpool_limits(threads), _keeping_freed_memory():
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _keeping_freed_memory() -> Iterator[None]:
    """By default glibc unmaps each large tensor when freed, and pages it in the next epoch."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_ARENA_MAX, 1)  # other threads' arenas would map large blocks regardless
    libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        libc.mallopt(_MMAP_MAX, 65536)  # glibc's default
        libc.mallopt(_TRIM_THRESHOLD, 64 << 20)  # the most that glibc chooses by itself
        libc.malloc_trim(0)


def is_out_of_memory(error: BaseException) -> bool:
    """Whether NumPy or torch could not allocate, on the CPU or on a GPU."""
    on_cpu = isinstance(error, RuntimeError) and "can't allocate memory" in str(error)
    return on_cpu or isinstance(error, MemoryError | torch.OutOfMemoryError)


def is_device_fault(error: BaseException) -> bool:
    """Whether a GPU raised this, so that the same work might succeed on another."""
    cause = error.__cause__ or error
    from_cuda = re.search("CUDA|CUBLAS|CUSPARSE|cuDNN", str(cause)) is not None
    return (
        isinstance(cause, torch.OutOfMemoryError) or isinstance(cause, RuntimeError) and from_cuda
    )
