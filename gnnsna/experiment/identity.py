"""A run's id: a hash of its settings, its data's content and the code that computes it."""

import ast
import inspect
import platform
import site
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import version
from importlib.util import find_spec, resolve_name
from pathlib import Path

from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import flatten
from gnnsna.support.cache import digest, source_digest
from gnnsna.support.imports import locate

PACKAGE = Path(__file__).parents[1]
# The datasets' code is absent because the content that it produces is hashed instead.
COMPUTING_CODE = (
    "graph.py", "settings.py", "support/randomness.py", "support/transfer.py",
    "losses", "measures", "models", "sparse", "tasks", "training", "transitivity",
)  # fmt: skip
COMPUTING_LIBRARIES = ("torch", "torch-geometric", "igraph", "pymetis")


@dataclass(frozen=True)
class Run:
    spec: RunSpec
    data: str
    code: str

    @cached_property
    def id(self) -> str:
        return digest(self.spec.key, self.data, self.code)


@cache
def versions() -> dict[str, str]:
    names = ("gnnsna", *COMPUTING_LIBRARIES, "numpy", "scipy", "numba")
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def code_digest(spec: RunSpec) -> str:
    parts = flatten({"model": spec.model, "terms": spec.loss.terms})
    targets = [value for key, value in parts.items() if key.endswith("._target_")]
    targets += [name for name in spec.measures.extra if "." in name]
    # Keyed by the objects, so that a module that is reloaded is hashed again.
    return _code_digest(tuple(locate(t) for t in targets if not t.startswith("gnnsna.")))


@cache
def _code_digest(own_targets: tuple[object, ...]) -> str:
    # A build tag such as +cpu is left out, so that CPU and GPU machines can share a sweep.
    libraries = [versions()[name].split("+")[0] for name in COMPUTING_LIBRARIES]
    files = [file for target in own_targets for file in _source_files(target)]
    return digest(libraries, source_digest(*(PACKAGE / part for part in COMPUTING_CODE), *files))


def _source_files(target: object) -> list[Path]:
    """The file that defines a user's target, and the user's files that it imports, in turn."""
    module = inspect.getmodule(target)
    if module is None or not getattr(module, "__file__", None):
        return []
    found = [(Path(str(module.__file__)), module.__package__)]
    for file, package in found:  # it grows on the way
        for name in _imported_names(file, package) if _is_users(file) else ():
            for spec in _specs_along(name):
                entry = (Path(spec.origin or ""), spec.parent)
                if _is_users(entry[0]) and entry not in found:
                    found.append(entry)
    return [file for file, _ in found]


def _is_users(file: Path) -> bool:
    folders = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    return file.suffix == ".py" and not any(map(file.is_relative_to, [str(PACKAGE), *folders]))


def _imported_names(file: Path, package: str | None) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _specs_along(name: str) -> Iterator[ModuleSpec]:
    """Of a, a.b and a.b.c, found without importing: an import in a function may not have run."""
    top, *parts = name.split(".")
    with suppress(ValueError, KeyError):  # __main__, or a namespace package not yet imported
        spec = find_spec(top)
        while spec is not None:
            yield spec
            folders = spec.submodule_search_locations
            if not (parts and folders):
                return
            spec = PathFinder.find_spec(f"{spec.name}.{parts.pop(0)}", folders)
