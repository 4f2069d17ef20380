"""Writing into a folder that may also hold the user's files, none of which is ever lost.

A hidden listing in the folder holds a digest of each file that gnnsna wrote there. A file is
replaced or deleted only while it still has that digest, so one that the user has edited is theirs.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from gnnsna.errors import InputError, require
from gnnsna.support.cache import cache_folder, digest, flush_to_disk, replacing

LISTING = ".gnnsna-files.json"


def not_ours(path: Path, remedy: str) -> InputError:
    """The refusal to replace `path`. `remedy` ends the sentence: "choose another --to"."""
    return InputError(
        f"{path} is in the way, and gnnsna did not write it as it is now; move it, or {remedy}."
    )


def _nothing(folder: Path) -> Iterable[str]:
    return ()


@dataclass(frozen=True)
class OwnedFiles:
    """The files that one command has written in one folder.

    Args:
        folder: Where the files go. It is made when the first of them is written.
        command: Whose files these are, such as "report". Commands can share a folder.
        remedy: How the user names another place, such as "choose another --to".
        unlisted: Given the folder, the names of files that are known by their content to be
            this command's (see `gnnsna.support.unlisted`). Asked while there is no listing.
    """

    folder: Path
    command: str
    remedy: str
    unlisted: Callable[[Path], Iterable[str]] = _nothing

    def check(self, names: Iterable[str] = ()) -> None:
        """Refuse now, before any long work, if one of the user's files has one of these names."""
        self._check(names, self._ours())

    def write(self, contents: Mapping[str, bytes], remove_others: bool = False) -> None:
        """Write each file, given by name, or refuse and write none. See `drafting`."""
        with self.drafting(remove_others) as draft:
            for name, content in contents.items():
                (draft / name).write_bytes(content)

    @contextmanager
    def drafting(self, remove_others: bool = False) -> Iterator[Path]:
        """Yield an empty folder. Its files then move into `folder`: all of them, or none.

        `remove_others` deletes the files that this command wrote earlier and not this time.
        """
        self.check()
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".gnnsna-draft-", dir=self.folder) as draft:
            yield Path(draft)
            with FileLock(cache_folder("locks") / digest(LISTING, str(self.folder.resolve()))):
                self._move_in(sorted(Path(draft).iterdir()), remove_others)

    def _move_in(self, files: list[Path], remove_others: bool) -> None:
        old, new = self._ours(), {file.name: _content_digest(file) for file in files}
        self._check(new, old)
        self._list([*old.items(), *new.items()])  # after a kill, either version is known
        for file in files:
            flush_to_disk(file)
            file.replace(self.folder / file.name)
        if remove_others:
            for name in old.keys() - new.keys():
                (self.folder / name).unlink()
        self._list(new.items() if remove_others else (old | new).items())

    def _check(self, names: Iterable[str], ours: Mapping[str, str]) -> None:
        require(not self.folder.is_file(), f"{self.folder} is a file, not a folder; {self.remedy}.")
        for name in names:
            if name not in ours and os.path.lexists(self.folder / name):
                raise not_ours(self.folder / name, self.remedy)

    def _ours(self) -> dict[str, str]:
        """The digest of each file here that is still as this command wrote it."""
        if not self.folder.is_dir():
            return {}
        listed = self._listing().get(self.command)
        names = set(self.unlisted(self.folder)) if listed is None else {n for n, _ in listed}
        found = {
            file.name: _content_digest(file)
            for file in self.folder.iterdir()  # so a listing cannot point outside its folder
            if file.name in names and file.is_file() and not file.is_symlink()
        }
        return found if listed is None else dict(found.items() & set(listed))

    def _listing(self) -> dict[str, list[tuple[str, str]]]:
        try:
            commands = json.loads((self.folder / LISTING).read_bytes())
            return {c: [(str(n), str(d)) for n, d in files] for c, files in commands.items()}
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return {}  # a damaged listing vouches for nothing

    def _list(self, files: Iterable[tuple[str, str]]) -> None:
        with replacing(self.folder / LISTING) as draft:
            draft.write_text(json.dumps(self._listing() | {self.command: sorted(files)}))


def _content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
