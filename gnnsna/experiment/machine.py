"""The cores, GPUs and memory at hand, and setting a process up to use its share."""

import ctypes
import math
import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress

import torch
from threadpoolctl import threadpool_limits

from gnnsna.errors import require
from gnnsna.experiment.options import RunOptions
from gnnsna.support.memory import cgroup_folders, free_memory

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


def devices_for(options: RunOptions) -> list[str]:
    """A device for each worker."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if options.device == "cpu" or (options.device == "auto" and not gpus):
        return ["cpu"] * (options.workers or core_count())
    require(gpus, f"device={options.device}, but torch finds no GPU; use device=cpu or auto.")
    if ":" in options.device:
        require(options.device in gpus, f"There is no {options.device}; use {', '.join(gpus)}.")
        gpus = [options.device]
    return [gpus[slot % len(gpus)] for slot in range(options.workers or len(gpus))]


def free_bytes(device: str) -> int:
    return free_memory() if device == "cpu" else torch.cuda.mem_get_info(device)[0]


def make_deterministic() -> None:
    """Before the process first uses a GPU, because cuBLAS reads its setting once."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)


def set_up_process(threads: int, deterministic: bool) -> None:
    torch.set_num_threads(threads)
    threadpool_limits(threads)
    if deterministic:
        make_deterministic()
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is unmapped when freed, and paged in again the next epoch.
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_ARENA_MAX, 1)  # other threads' arenas would map large blocks regardless
        libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)


def is_out_of_memory(error: BaseException) -> bool:
    on_cpu = isinstance(error, RuntimeError) and "can't allocate memory" in str(error)
    return on_cpu or isinstance(error, MemoryError | torch.OutOfMemoryError)


def is_device_fault(error: BaseException) -> bool:
    """Whether a GPU raised this, so that the same work might succeed on another."""
    cause = error.__cause__ or error
    from_cuda = re.search("CUDA|CUBLAS|CUSPARSE|cuDNN", str(cause)) is not None
    return (
        isinstance(cause, torch.OutOfMemoryError) or isinstance(cause, RuntimeError) and from_cuda
    )
