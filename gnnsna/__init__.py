"""Watch graph neural networks through network analysis.

The public names load on first use, so `import gnnsna` costs nothing.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "run": "gnnsna.cli.api",
    "results": "gnnsna.cli.api",
    "RunsFailed": "gnnsna.cli.api",
    "load": "gnnsna.cli.load",
    "measure": "gnnsna.library.measure",
    "Tracker": "gnnsna.library.tracker",
    "Objective": "gnnsna.library.objective",
    "simrank_pairs": "gnnsna.transitivity",
    "transitivity_graph": "gnnsna.transitivity",
    "InputError": "gnnsna.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gnnsna' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
