"""The cores, GPUs and memory at hand, and setting a process up to use its share."""

import ctypes
import os
import platform
from contextlib import suppress
from pathlib import Path

import psutil
import torch
from threadpoolctl import threadpool_limits

from gnnsna.errors import require
from gnnsna.experiment.options import RunOptions

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's parameters


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # a container's limit, where there is one
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def set_up_process(threads: int, deterministic: bool) -> None:
    torch.set_num_threads(threads)
    threadpool_limits(threads)
    if deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is unmapped when freed, and paged in again the next epoch.
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 512 << 20)


def is_out_of_memory(error: BaseException) -> bool:
    on_cpu = isinstance(error, RuntimeError) and "can't allocate memory" in str(error)
    return on_cpu or isinstance(error, MemoryError | torch.OutOfMemoryError)
