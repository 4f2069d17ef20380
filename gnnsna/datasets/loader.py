"""The type of gnnsna's own dataset targets."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Generic, ParamSpec

from gnnsna.datasets.dataset import Dataset

Arguments = ParamSpec("Arguments")


class Loader(Generic[Arguments]):
    """Decorates a `function` that makes a `Dataset` from settings alone.

    It needs no torch and no seeding, and runs no code that its settings name, so a stored run may
    ask for it. Any other `_target_` is treated as a PyG dataset is.
    """

    def __init__(self, function: Callable[Arguments, Dataset]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Dataset:
        return self._function(*args, **kwargs)
