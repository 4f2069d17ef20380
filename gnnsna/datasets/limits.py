"""Sizes past which a graph is refused before memory is spent on it."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from gnnsna.errors import require
from gnnsna.support.memory import free_memory

LIMITS = {
    "nodes": 50_000_000,
    "edges": 200_000_000,
    "feature values": 2_000_000_000,
    "bytes": 8_000_000_000,
}
MOST_FEATURES = 10_000_000
# The least memory that loading takes for one of each, in bytes.
COSTS = {"nodes": 150, "edges": 80, "feature values": 5, "bytes": 2}
NEGLIGIBLE = 10_000_000  # bytes; asking what is free would take longer than loading

Piece = TypeVar("Piece")


def require_within_limit(what: str, count: float, unit: str) -> None:
    """Refuse `what` if its `count` of `unit` is past the limit, or cannot fit in memory."""
    require(
        count <= LIMITS[unit],
        f"{what} has {count:,.0f} {unit}, and the limit is {LIMITS[unit]:,}; use a smaller graph.",
    )
    require_memory(f"{what}, with {count:,.0f} {unit},", count * COSTS[unit])


def require_memory(what: str, needed: float, held: int = 0) -> None:
    """Refuse `what` unless `needed` bytes are free, of which it has `held` some already."""
    if needed < NEGLIGIBLE:
        return
    free = free_memory() + held
    require(
        needed <= free,
        f"{what} needs at least {needed / 1e9:,.1f} GB to load, and {free / 1e9:,.1f} GB are "
        "free; use a smaller graph, or more memory.",
    )


def while_they_fit(
    what: str, pieces: Iterable[Piece], size: Callable[[Piece], int], copies: int
) -> Iterator[Piece]:
    """The `pieces` that a file unpacks to, until `copies` times their `size` cannot be held."""
    total, next_check = 0, 0.0
    for piece in pieces:
        total += size(piece)
        if total > LIMITS["bytes"]:
            require_within_limit(what, total, "bytes")
        if total >= next_check:
            require_memory(f"{what}, at {total:,} bytes or more unpacked,", total * copies, total)
            next_check = 1.2 * total
        yield piece
