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
from gnnsna.support.sources import source_files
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
    settings = {key: value for key, value in spec.to_dict().items() if key != "dataset"}
    measures = [name for name in (*spec.measures.extra, *spec.loss.measures) if _package_of(name)]
    return _code_digest(_own_targets([*_targets_in(settings), *measures]))


def model_code_digest(spec: RunSpec) -> str:
    """A hash of the user's code behind `spec.model` alone; the same for every built-in model."""
    return digest(*map(_own_digest, _own_targets(_targets_in(spec.model))))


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
    return syntax_digest(source_files(own.name, own.target, COVERED_PACKAGES))
