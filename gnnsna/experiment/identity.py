"""A run's id: a hash of its settings, its data's content and the code that computes it."""

import platform
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

from gnnsna.experiment.spec import RunSpec
from gnnsna.support.cache import digest
from gnnsna.support.imports import locate
from gnnsna.support.interactive import read_object
from gnnsna.support.sources import is_installed, source_files
from gnnsna.support.syntax import syntax_digest

PACKAGE = Path(__file__).parents[1]
# The code that reads datasets is absent, because the content that it produces is hashed instead.
COMPUTING_CODE = (
    "graph.py", "settings.py", "datasets/structure.py", "datasets/triangles.py",
    "support/randomness.py", "support/transfer.py",
    "losses/**/*.py", "measures/**/*.py", "models/**/*.py", "scores/**/*.py", "sparse/**/*.py",
    "tasks/**/*.py", "training/**/*.py", "transitivity/**/*.py",
)  # fmt: skip
COMPUTING_LIBRARIES = ("torch", "torch-geometric", "igraph", "pymetis")
# Every id covers these packages already, so a target in one of them need not be imported.
COVERED_PACKAGES = (PACKAGE.name, *(name.replace("-", "_") for name in COMPUTING_LIBRARIES))


@dataclass(frozen=True)
class Run:
    """A run's settings, with the digests of its `data` and of its `code`."""

    spec: RunSpec
    data: str
    code: str

    @cached_property
    def id(self) -> str:
        """The name of the run's folder in a store."""
        return digest(self.spec.key, self.data, self.code)


@cache
def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that a run records, by name."""
    names = ("gnnsna", *COMPUTING_LIBRARIES, "numpy", "scipy", "numba")
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def code_digest(spec: RunSpec) -> str:
    """A hash of gnnsna's computing code, its libraries' versions, and the code that `spec` names.

    Comments, docstrings and layout are no part of it.
    """
    return _code_digest(_own_targets(named_targets(spec)))


def model_code_digest(spec: RunSpec) -> str:
    """A hash of the user's code behind `spec.model` alone; the same for every built-in model."""
    return digest(*map(_own_digest, _own_targets(_targets_in(spec.model))))


def defined_in_main(spec: RunSpec) -> bool:
    """Whether `spec` names code of a notebook or a script, which no other process can import."""
    return "__main__" in map(_package_of, named_targets(spec))


def own_modules(spec: RunSpec) -> set[str]:
    """The names of the user's modules that the run's id covers, apart from installed ones."""
    found = [_read(own)[1] for own in _own_targets(named_targets(spec))]
    return {name for files in found for name, file in files.items() if not is_installed(file)}


def forget_own_code() -> None:
    """Read the user's code again for the next id. A process otherwise reads each target once."""
    _code_digest.cache_clear()
    _own_digest.cache_clear()


def named_targets(spec: RunSpec) -> list[str]:
    """Every import path that `spec` holds outside its dataset: `_target_`s and own measures."""
    settings = {key: value for key, value in spec.to_dict().items() if key != "dataset"}
    measures = [name for name in (*spec.measures.extra, *spec.loss.measures) if _package_of(name)]
    return [*_targets_in(settings), *measures]


@dataclass(frozen=True)
class _OwnTarget:
    """Equal while a name stands for the same object, so a reloaded module is hashed again."""

    name: str
    address: int
    target: object = field(compare=False)  # it may not be hashable


def _own_targets(names: Iterable[str]) -> tuple[_OwnTarget, ...]:
    own = sorted({name for name in names if _package_of(name) not in COVERED_PACKAGES})
    return tuple(_OwnTarget(name, id(target := locate(name)), target) for name in own)


def _package_of(name: str) -> str | None:
    """The "a" of a.b.C or a:C. A built-in measure's name has none."""
    package, *rest = re.split("[.:]", name)
    return package if rest else None


def _targets_in(settings: object) -> Iterator[str]:
    if isinstance(settings, Mapping):
        if isinstance(settings.get("_target_"), str):
            yield settings["_target_"]
        settings = list(settings.values())
    if isinstance(settings, list | tuple):
        for value in settings:
            yield from _targets_in(value)


@cache
def _code_digest(own: tuple[_OwnTarget, ...]) -> str:
    # A build tag such as +cpu is left out, so that CPU and GPU machines can share a sweep.
    libraries = [versions()[name].split("+")[0] for name in COMPUTING_LIBRARIES]
    ours = [file for pattern in COMPUTING_CODE for file in sorted(PACKAGE.glob(pattern))]
    return digest(libraries, syntax_digest(ours), *map(_own_digest, own))


@cache
def _own_digest(own: _OwnTarget) -> str:
    of_objects, files = _read(own)
    return digest(of_objects, syntax_digest(list(files.values())))


def _read(own: _OwnTarget) -> tuple[str | None, dict[str, Path]]:
    """A hash of what no file holds of a target, and the files behind it, by module."""
    if _package_of(own.name) == "__main__":
        of_objects, modules = read_object(own.target)
        # Of the libraries that a notebook uses, the files would take seconds to read.
        files = source_files(sorted(modules), COVERED_PACKAGES, follow_installed=False)
        return of_objects, files
    # A re-export or a partial is named in one module, and defined in another.
    named = own.name.partition(":")[0]
    defining = getattr(own.target, "__module__", None) or named
    files = source_files([named, defining], COVERED_PACKAGES)
    return None, files
