"""Copying run folders from anywhere into a store. Nothing comes in before it is checked."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from gnnsna.errors import InputError, require
from gnnsna.experiment import ledger
from gnnsna.experiment.store import (
    HISTORY,
    RECORD,
    RUN_ID,
    Store,
    not_whole,
    read_history,
    read_whole,
)


def import_runs(source: Path, store: Store, say: Callable[[str], None]) -> int:
    """Copy in the runs under `source` that `store` lacks, and their stores' ledgers.

    Each folder or file that is left out is named to `say`. Returns how many those are.
    """
    folders = sorted(_run_folders(source, store))
    # Without the failures and the requests, a report would judge survivors and abandoned runs.
    ledgers = [folder for folder in _ledgers(source) if folder.is_dir() and not folder.is_symlink()]
    require(folders or ledgers, f"{source} holds no run folder; give one, or a folder above some.")
    for folder in ledgers:
        ledger.Ledger(store).copy_from(ledger.Ledger(Store(folder.parent)))
    problems = 0
    for folder in folders:
        try:
            if folder != source and folder.is_symlink():
                raise not_whole(folder, "it is a symbolic link")
            left_out = _copy(folder, store)
        except InputError as error:
            left_out = [str(error)]
        problems += len(left_out)
        for text in left_out:
            say(text)
    return problems


def _ledgers(source: Path) -> list[Path]:
    """Those under `source`, and the one beside it if it is a store's runs/."""
    beside = Store(source.resolve().parent)
    own = [beside.root / ledger.FOLDER] if beside.runs == source.resolve() else []
    return [*own, *source.rglob(ledger.FOLDER)]


def _run_folders(source: Path, store: Store) -> Iterator[Path]:
    if os.path.lexists(source / RECORD):
        yield source
    for parent, names, _ in os.walk(source):  # which lists links to folders, and enters none
        names[:] = [name for name in names if name != store.drafts.name]
        yield from (Path(parent, n) for n in names if os.path.lexists(Path(parent, n, RECORD)))


def _is_plain(file: Path) -> bool:
    """A link could lead to any file of this machine, which would then go to MLflow too."""
    return file.is_file() and not file.is_symlink()


def _copy(folder: Path, store: Store) -> list[str]:
    """Returns a message for each file that stays behind."""
    for name in (RECORD, HISTORY):
        if not _is_plain(folder / name):
            raise not_whole(folder, f"{name} is missing, or is a symbolic link")
    run_id = read_whole(folder).id
    if not RUN_ID.fullmatch(run_id):  # it is about to name a folder
        raise not_whole(folder, f"{RECORD} has no valid id")
    if store.has_whole(run_id):
        return []
    read_history(folder)
    files = sorted(folder.iterdir())
    for file in filter(_is_plain, files):
        if not os.access(file, os.R_OK):
            raise not_whole(folder, f"{file.name} may not be read")
    with store.adding(run_id) as draft:
        for file in filter(_is_plain, files):
            shutil.copyfile(file, draft / file.name)
    return [f"{file} is a symbolic link, so it is left out." for file in files if file.is_symlink()]
