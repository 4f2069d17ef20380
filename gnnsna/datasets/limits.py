"""Sizes past which a graph is refused before memory is spent on it."""

from gnnsna.errors import require

LIMITS = {
    "nodes": 50_000_000,
    "edges": 200_000_000,
    "feature values": 2_000_000_000,
    "bytes": 8_000_000_000,
}


def require_within_limit(what: str, count: float, unit: str) -> None:
    require(
        count <= LIMITS[unit],
        f"{what} has {count:,.0f} {unit}, and the limit is {LIMITS[unit]:,}; use a smaller graph.",
    )
