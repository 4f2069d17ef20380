"""Grouping things, and telling flat settings apart."""

import json
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from typing import Any, TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Settings = dict[str, Any]  # under dotted keys


def fingerprint(*values: Any) -> str:
    """A text that is equal for equal JSON values."""
    return json.dumps(values, sort_keys=True)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """`items` by their `key`, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def under(settings: Mapping[str, Any], *prefixes: str) -> Settings:
    """The settings whose keys begin with one of `prefixes`."""
    return {key: value for key, value in settings.items() if key.startswith(prefixes)}


def without(settings: Mapping[str, Any], keys: Container[str]) -> Settings:
    """The settings other than `keys`."""
    return {key: value for key, value in settings.items() if key not in keys}


def varying_keys(group: Iterable[Mapping[str, Any]]) -> list[str]:
    """The keys that have more than one value among one or more settings, sorted."""
    first, *others = group
    keys: set[str] = set()
    for other in others:
        keys.update(k for k in first.keys() | other.keys() if first.get(k) != other.get(k))
    return sorted(keys)
