"""`gnnsna.run` and `gnnsna.results`: the command and its table, for scripts and notebooks."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gnnsna.errors import require
from gnnsna.experiment.results_csv import row_of
from gnnsna.experiment.store import RunRecord, Store

if TYPE_CHECKING:
    from pandas import DataFrame

    from gnnsna.experiment.spec import RunSpec


class RunsFailed(RuntimeError):
    """Some runs failed. `failures` has each reason by run id, and `results` the others' rows."""

    def __init__(self, failures: dict[str, str], results: DataFrame) -> None:
        total, reason = len(failures) + len(results), next(iter(failures.values()))
        super().__init__(f"{len(failures)} of {total} runs failed, the first because {reason}")
        self.failures, self.results = failures, results


def run(*overrides: str, quiet: bool = False) -> DataFrame:
    """Train as the command does, and return these runs' rows of results.csv.

    Each argument is one override: `run("dataset=texas", "loss=baseline,full", "splits=[0,1]")`.
    `"--config-dir=DIR"` adds your own YAML files.
    Finished runs are not trained again. `quiet` hides the progress bar and the notes.
    Raises `InputError` for bad input, and `RunsFailed` once the other runs have finished.
    """
    from gnnsna.cli.compose import read_command
    from gnnsna.cli.flags import read_flags
    from gnnsna.cli.main import with_search_path
    from gnnsna.cli.train import train_and_publish
    from gnnsna.experiment.identity import defined_in_main
    from gnnsna.experiment.runner import say

    require(
        all(isinstance(override, str) for override in overrides),
        'Give each override as a string of its own: gnnsna.run("dataset=texas", "seeds=[0,1]").',
    )
    flags = read_flags(with_search_path(list(overrides)))
    require(not flags.showing, "gnnsna.run trains; print the config with the command instead.")
    with _importing_from(Path.cwd()):
        command = read_command(flags.overrides)
        for note in () if quiet else command.notes:
            say(note)
        store = Store(command.options.output_dir)
        if not command.specs:
            return _frame([], store)
        with _as_on_disk(command.specs):
            if any(map(defined_in_main, command.specs)):  # no other process can import it
                command = replace(command, options=replace(command.options, workers=1))
            outcome = train_and_publish(command, quiet)
    frame = _frame((store.record(each.id) for each in outcome.finished), store)
    if outcome.failures:
        raise RunsFailed(outcome.failures, frame)
    return frame


def results(output_dir: str | Path = "outputs") -> DataFrame:
    """The rows of results.csv: one for each run in `output_dir`, the oldest first.

    They are read from the run folders, and nothing is written.
    """
    store = Store(output_dir)
    require(store.runs.is_dir(), f"{store.root} has no runs/; train first, or name another folder.")
    return _frame(sorted(store.records(), key=lambda record: record.finished), store)


def _frame(records: Iterable[RunRecord], store: Store) -> DataFrame:
    from pandas import DataFrame

    return DataFrame([row_of(record, store) for record in records])


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """As the command does, for a `_target_` in the user's own file."""
    sys.path.append(str(folder))
    importlib.invalidate_caches()  # the file may be newer than Python's listing of its folder
    try:
        yield
    finally:
        sys.path.remove(str(folder))


@contextmanager
def _as_on_disk(specs: Sequence[RunSpec]) -> Iterator[None]:
    """Import the user's modules afresh, and give the caller theirs back afterwards.

    A run's id hashes the files, so a module that was imported before an edit must not train it.
    """
    from gnnsna.experiment.identity import forget_own_code, own_modules

    names = {name for spec in specs for name in own_modules(spec)} - {"__main__"}
    theirs = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    for module in theirs.values():  # Python's bytecode misses an edit within the same second
        if cached := getattr(module, "__cached__", None):
            with suppress(OSError):
                Path(cached).unlink()
    forget_own_code()
    try:
        yield
    finally:
        sys.modules.update(theirs)
