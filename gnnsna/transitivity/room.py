"""Refusing a step of SimRank that the free memory cannot hold, before it is begun."""

from gnnsna.errors import require
from gnnsna.support.memory import free_memory, gigabytes

BYTES_PER_CANDIDATE = 60  # a pair of nodes, its score, and the search for it among G's edges
BYTES_PER_KEPT_PAIR = 200  # both arcs, with METIS's copies of them
BYTES_PER_SAMPLED_CLASS = 2_000


def require_room(size: float, what: str) -> None:
    """`size` is in bytes. `what` needs them, and begins the message."""
    free = free_memory()
    require(
        size <= free,
        f"{what} needs about {gigabytes(size)} and {gigabytes(free)} is free; "
        "use a smaller graph, or a machine with more memory.",
    )
