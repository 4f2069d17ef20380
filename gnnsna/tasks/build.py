"""A task from its config."""

import inspect
from collections.abc import Mapping
from typing import Any

from gnnsna.errors import InputError, require
from gnnsna.support.imports import arguments_of, locate
from gnnsna.tasks.base import Task, TaskData


def build_task(config: Mapping[str, Any], data: TaskData, unsupervised: bool = False) -> Task:
    """`config` is a file of conf/task as a plain dict."""
    target, arguments = locate(config["_target_"]), arguments_of(config)
    require(
        isinstance(target, type) and issubclass(target, Task),
        f"task._target_={config['_target_']} must be a subclass of gnnsna.tasks.base.Task.",
    )
    target = target.unsupervised() if unsupervised else target
    try:
        inspect.signature(target).bind(data, **arguments)
    except TypeError as error:
        raise InputError(f"task={config['name']} {error}; check its settings.") from error
    return target(data, **arguments)
