"""The cores, GPUs and memory at hand, and setting a process up to use its share."""

import ctypes
import math
import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import torch
from threadpoolctl import threadpool_limits

from gnnsna.errors import require
from gnnsna.experiment.options import RunOptions

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # mallopt's parameters
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _limits(name: str) -> Iterator[list[int]]:
    """What a container or a scheduler has set, on this process's cgroups or above them."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # absent, or "max"
                yield [int(n) for n in (CGROUPS / controller / folder / name).read_text().split()]


def core_count() -> int:
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [math.ceil(quota / period) for quota, period in _limits("cpu.max")]
    return min(own, int(os.environ.get("SLURM_CPUS_PER_TASK") or own), *quotas)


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
    if device != "cpu":
        return torch.cuda.mem_get_info(device)[0]
    limits = [
        limit for name in ("memory.max", "memory.limit_in_bytes") for (limit,) in _limits(name)
    ]
    return min([psutil.virtual_memory().available, *limits])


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
