"""A run's folder may come from anyone, so it does not get to choose code to run."""

import re
from collections.abc import Collection

from gnnsna.errors import require
from gnnsna.support.imports import locate

Kinds = type | tuple[type, ...]
# model=sage and model=gin. Their arguments can name only torch's and PyG's own layers.
PYG_MODELS = ("torch_geometric.nn.GraphSAGE", "torch_geometric.nn.GIN")


def is_shipped(target: object, kind: Kinds) -> bool:
    """Whether `target` names a subclass or an instance of `kind` that gnnsna itself defines.

    Nothing outside gnnsna is imported to find out.
    """
    if not isinstance(target, str) or not re.fullmatch(r"gnnsna(\.\w+)+", target):
        return False
    found = locate(target)
    is_kind = issubclass(found, kind) if isinstance(found, type) else isinstance(found, kind)
    return is_kind and name_of(found) == target  # not something that its module imports


def name_of(code: object) -> str:
    """The import path of a class or function. Text is taken to be one."""
    if isinstance(code, str):
        return code
    return f"{getattr(code, '__module__', '')}.{getattr(code, '__qualname__', '')}"


def require_trusted(target: str, kind: Kinds, allowed: Collection[str]) -> None:
    """Refuse a stored `target` unless it is gnnsna's own `kind`, or the caller has `allowed` it."""
    require(
        target in (*allowed, *PYG_MODELS) or is_shipped(target, kind),
        f"This run needs {target}, which only you can choose to call; if you trust it, add "
        f"--allow {target}, or in Python allow=[{target!r}].",
    )
