"""A hash of a class or function that a notebook or a script defines in `__main__`.

No file says what such an object does now: cells run in any order, and a script may take its
constants from its arguments. So the object itself is read, with all of `__main__` that it names.
"""

import dis
import re
from collections.abc import Iterator, Mapping
from functools import partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gnnsna.support.cache import digest

_NOT_BEHAVIOUR = {"__doc__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}


def read_object(target: object) -> tuple[str, set[str]]:
    """A hash of `target`, and the names of the other modules that it draws on."""
    words, modules = [], set[str]()
    seen: dict[int, tuple[int, object]] = {}  # holds each, so that its address is not used again
    waiting = [target]
    while waiting:
        item = waiting.pop()
        if item is None or isinstance(item, str | bytes | int | float | complex):
            words.append(ascii(item))
        elif id(item) in seen:
            words.append(f"again {seen[id(item)][0]}")
        elif home := _home_elsewhere(item):
            modules.add(home)
            words.append(f"{home}.{getattr(item, '__qualname__', '')}")
        else:
            if not isinstance(item, tuple | frozenset):  # Python shares equal ones at will
                seen[id(item)] = len(seen), item
            parts = _parts(item)
            words.append(f"{type(item).__name__} {len(parts)}")
            waiting += parts
    return digest(words), modules


def _home_elsewhere(item: Any) -> str | None:
    """The module of a module, class or function that its name is enough to find."""
    if isinstance(item, ModuleType):
        return item.__name__
    if isinstance(item, type | FunctionType | BuiltinFunctionType):
        made_by_a_call = "<locals>" in item.__qualname__
        if item.__module__ != "__main__" and not made_by_a_call:
            return item.__module__
    return None


def _parts(item: Any) -> list[Any]:
    """All that decides what `item` does."""
    match item:
        case FunctionType():
            cells = [cell.cell_contents for cell in item.__closure__ or ()]
            known = item.__globals__ if item.__globals__["__name__"] == "__main__" else {}
            used = {name: known[name] for name in _globals_in(item.__code__) if name in known}
            return [item.__code__, item.__defaults__, item.__kwdefaults__, cells, used]
        case CodeType():
            # Instructions, and not the table of constants, which holds the docstring.
            steps = [(step.opname, step.argval) for step in dis.get_instructions(item)]
            return [item.co_argcount, item.co_varnames, steps]
        case type():
            own = {name: value for name, value in vars(item).items() if name not in _NOT_BEHAVIOUR}
            return [item.__bases__, own]
        case partial():
            return [item.func, item.args, item.keywords]
        case staticmethod() | classmethod():
            return [item.__func__]
        case MethodType():
            return [item.__func__, item.__self__]
        case property():
            return [item.fget, item.fset]
        case Mapping():
            return list(item.items())
        case list() | tuple():
            return list(item)
        case set() | frozenset():
            return sorted(item, key=repr)
    if hasattr(item, "__array__"):  # NumPy's, torch's or pandas's
        values = item.detach().cpu().to_dense() if hasattr(item, "detach") else item
        array = np.asarray(values)
        return [array.tolist() if array.dtype == object else digest(array.shape, array.tobytes())]
    if hasattr(item, "__dict__"):
        return [type(item), vars(item)]
    return [re.sub(r"0x\w+", "", repr(item))]  # without an address


def _globals_in(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals_in(step.argval)
