"""A cached property for objects that threads share."""

from collections.abc import Callable
from threading import Lock
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class once(Generic[T]):
    """`functools.cached_property` locks every instance at once in 3.11, and none from 3.12."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: Any, _owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        known, lock = vars(instance), f"{self.name} lock"
        with known.setdefault(lock, Lock()):
            if self.name not in known:
                known[self.name] = self.compute(instance)
            known.pop(lock, None)  # or the instance could not be copied or pickled
        return known[self.name]
