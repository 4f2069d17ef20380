"""How much memory this process may still take. It imports neither torch nor NumPy."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For cgroups of version 2 and 1: the limit, the use, and the prefix of memory.stat's entries.
_CGROUP_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def free_memory() -> int:
    """The bytes that this process can still allocate, under every limit that applies to it."""
    return min([free_machine_memory(), *_free_under_rlimits()])


def free_machine_memory() -> int:
    """The free bytes that all of a command's processes share: the machine's, or its cgroup's."""
    return min([psutil.virtual_memory().available, *_free_in_cgroups()])


def gigabytes(size: float) -> str:
    """A number of bytes, for a message."""
    return f"{size / 2**30:.1f} GB"


def cgroup_folders() -> Iterator[Path]:
    """Where a container or a scheduler sets limits: this process's cgroups, and those above."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            yield CGROUPS / controller / folder


def _free_in_cgroups() -> Iterator[int]:
    for folder in cgroup_folders():
        for limit_file, use_file, prefix in _CGROUP_FILES:
            with suppress(OSError, ValueError):  # absent, or "max"
                limit = int((folder / limit_file).read_text())
                yield max(0, limit - _held_bytes(folder, use_file, prefix))


def _held_bytes(cgroup: Path, use_file: str, prefix: str) -> int:
    """A cgroup's use, less the cached files that the kernel drops when memory runs short."""
    try:
        used = int((cgroup / use_file).read_text())
        stat = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
    except OSError:  # some sandboxes show only the limit
        return 0
    return used - sum(int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))


def _free_under_rlimits() -> Iterator[int]:
    """`ulimit -v` and `ulimit -d`, which bind each process apart, and only on Linux."""
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit, _ = process.rlimit(kind)
            if limit != psutil.RLIM_INFINITY:
                yield max(0, limit - taken)
