"""The files whose code decides what a `_target_` does."""

import site
import sys
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from gnnsna.errors import require
from gnnsna.support.syntax import imports_of


class _Module(NamedTuple):
    name: str
    package: str | None  # where its relative imports start
    file: Path

    @property
    def top(self) -> str:
        return self.name.partition(".")[0]


def source_files(name: str, target: object, covered: Collection[str]) -> list[Path]:
    """The file that `name` points into, the one that defines `target`, and what they import.

    Imports are followed through the user's own files, and through the installed package that
    holds the target, if one does. The standard library and the packages in `covered` are left out.
    """
    path = name.partition(":")[0]
    named = list(_modules_along(path))
    require(
        named or path.partition(".")[0] in sys.stdlib_module_names,
        f"{name} is defined in no file, so a run's id cannot follow its code; "
        "move it to a module in the current folder, and name it as module.Name.",
    )
    defining = list(_modules_along(getattr(target, "__module__", None) or path))
    homes = {module.top for module in named + defining}

    found: dict[Path, None] = {}
    waiting = named + defining
    while waiting:
        module = waiting.pop(0)
        counts = module.top in homes if _is_installed(module.file) else not _is_pythons(module.file)
        if counts and module.top not in covered and module.file not in found:
            found[module.file] = None
            waiting += _imported_by(module)
    return list(found)


def _is_installed(file: Path) -> bool:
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
    if name == "__main__":  # a script has no spec, and a notebook no file either
        if file := getattr(sys.modules[name], "__file__", None):
            yield from [_Module(name, None, Path(file))] if Path(file).is_file() else []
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
