"""A run's id: a hash of its settings, its data's content and the code that computes it."""

import ast
import inspect
import platform
import site
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from gnnsna.cache import digest, source_digest
from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import flatten
from gnnsna.targets import locate

PACKAGE = Path(__file__).parents[1]
# The datasets' code is absent because the content that it produces is hashed instead.
COMPUTING_CODE = (
    "graph.py", "randomness.py", "settings.py",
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
    return _code_digest(tuple(target for target in targets if not target.startswith("gnnsna.")))


@cache
def _code_digest(own_targets: tuple[str, ...]) -> str:
    # A build tag such as +cpu is left out, so that CPU and GPU machines can share a sweep.
    libraries = [versions()[name].split("+")[0] for name in COMPUTING_LIBRARIES]
    files = [file for target in own_targets for file in _source_files(target)]
    return digest(libraries, source_digest(*(PACKAGE / part for part in COMPUTING_CODE), *files))


def _source_files(target: str) -> list[Path]:
    """The file that defines a user's target, and the user's files that it imports, in turn."""
    found: dict[str, Path] = {}
    waiting = [inspect.getmodule(locate(target))]
    while waiting:
        module = waiting.pop()
        file = getattr(module, "__file__", None)
        if module is None or file is None or module.__name__ in found:
            continue
        if found and not _is_users(Path(file)):
            continue
        found[module.__name__] = Path(file)
        if _is_users(Path(file)):
            waiting += map(sys.modules.get, _imported_names(module))
    return [found[name] for name in sorted(found)]


def _is_users(file: Path) -> bool:
    installed = [PACKAGE, *map(Path, (sysconfig.get_path("stdlib"), *site.getsitepackages()))]
    return file.suffix == ".py" and not any(map(file.is_relative_to, installed))


def _imported_names(module: ModuleType) -> Iterator[str]:
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
