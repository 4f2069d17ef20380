"""The files whose code decides what a `_target_` does."""

import site
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from gnnsna.support.syntax import imports_of


class _Module(NamedTuple):
    name: str
    package: str | None  # where its relative imports start
    file: Path

    @property
    def top(self) -> str:
        return self.name.partition(".")[0]


def source_files(
    paths: Iterable[str], covered: Collection[str], follow_installed: bool = True
) -> dict[str, Path]:
    """The files, by module, of the modules along these dotted `paths` and of what they import.

    Imports are followed through the user's own files and, with `follow_installed`, through an
    installed package that a path points into. The standard library and `covered` are left out.
    """
    waiting = [module for path in paths for module in _modules_along(path)]
    homes = {module.top for module in waiting if follow_installed}
    found: dict[str, Path] = {}
    while waiting:
        module = waiting.pop(0)
        counts = module.top in homes if is_installed(module.file) else not _is_pythons(module.file)
        if counts and module.top not in covered and module.name not in found:
            found[module.name] = module.file
            waiting += _imported_by(module)
    return found


def is_installed(file: Path) -> bool:
    """Whether a file belongs to an installed package, and so is not one that its user edits."""
    return any(map(file.is_relative_to, [site.getusersitepackages(), *site.getsitepackages()]))


def _is_pythons(file: Path) -> bool:
    return file.is_relative_to(sysconfig.get_path("stdlib"))


def _imported_by(module: _Module) -> Iterator[_Module]:
    for name in imports_of(module.file):
        with suppress(ImportError):  # a relative import with no package to start from
            yield from _modules_along(resolve_name(name, module.package))


def _modules_along(path: str) -> Iterator[_Module]:
    """Of a, a.b and a.b.c, found without importing: an import in a function may not have run."""
    name, *parts = path.split(".")
    if name == "__main__":  # it is read as objects, and not as a file
        return
    with suppress(ValueError, KeyError):  # no spec, or a namespace package not yet imported
        spec = find_spec(name)
        while spec is not None:
            if spec.origin and Path(spec.origin).is_file():
                yield _Module(spec.name, spec.parent, Path(spec.origin))
            folders = spec.submodule_search_locations
            if not (parts and folders):
                return
            spec = PathFinder.find_spec(f"{spec.name}.{parts.pop(0)}", folders)
