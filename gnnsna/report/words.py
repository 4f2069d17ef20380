"""Counts, lists and settings, as they are written in a sentence."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

MOST_LISTED = 6


def counted(number: int, noun: str) -> str:
    """Such as "1 run" or "2,000 runs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """One or more names as "a, b and c". A long list ends with how many more there are."""
    if len(names) > MOST_LISTED:
        names = [*names[: MOST_LISTED - 1], f"{len(names) - MOST_LISTED + 1:,} more"]
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def shown(value: Any) -> str:
    """A setting's value as it is written on the command line."""
    if isinstance(value, list):
        return f"[{','.join(map(shown, value))}]"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def describe_settings(settings: Mapping[str, Any]) -> str:
    """Such as "train.lr=0.1 model.layers=4"."""
    return " ".join(f"{key}={shown(value)}" for key, value in settings.items())
