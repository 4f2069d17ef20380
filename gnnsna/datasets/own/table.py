"""A table from a user's file, which knows how to point at a bad cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.errors import InputError, require

ROW_NUMBERS = ("Unnamed: 0", "index", "__index_level_0__")  # what pandas adds


def name_key(name: object) -> str:
    """Column names match whatever their case, spaces, dashes and underscores."""
    return re.sub(r"[\s_\-#%]+", "", str(name).casefold())


def name_words(name: str) -> list[str]:
    """The words of a column's name, in lower case: `userId` and `user_id` have the same two."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def listed(names: Iterable[object], most: int = 8) -> str:
    """For a message: the first `most` names, each on one short line, and a count of the rest."""
    shown = [" ".join(str(name).split())[:40] for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which of the `cells` [N] match the regular expression whole, whatever their case."""
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True))


@dataclass(frozen=True, eq=False)
class FileTable:
    """The named columns of the file `path`, all of one length."""

    path: Path
    names: list[str]
    columns: list[pa.Array]  # text without outer spaces, or numbers where the format has them
    rows: np.ndarray  # each row's number in the file
    has_header: bool | None = True  # None: the first row was taken as data, but may be a header
    row_word: str = "row"
    separator: str | None = None  # of a text file without a header
    aliases: dict[str, str] = field(default_factory=dict)  # other names that settings may use
    bipartite: bool = False  # the file says that an edge's two ends are different kinds of node
    is_drawable: bool = False  # the format is one that drawing programs add their attributes to

    @staticmethod
    def of(path: Path, columns: Mapping[str, pa.Array], row_word: str = "row") -> "FileTable":
        """A table of these `columns`, whose rows count from 1 and are called `row_word`."""
        rows = np.arange(max(map(len, columns.values()), default=0)) + 1
        return FileTable(path, list(columns), list(columns.values()), rows, row_word=row_word)

    def __post_init__(self) -> None:
        repeated = [name for name, count in Counter(self.names).items() if count > 1]
        require(not repeated, f"{self.path} has two columns named {listed(repeated)}; rename one.")

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> pa.Array:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, pa.Array]:
        return dict(zip(self.names, self.columns, strict=True))

    def text(self, name: str) -> pa.Array:
        """A column as text, with "" for an empty cell."""
        cells = self[name]
        if pa.types.is_floating(cells.type):
            cells = pc.if_else(pc.is_nan(cells), None, cells)
        return cells.cast(pa.large_string()).fill_null("")

    def _own_name(self, name: object) -> object:
        return name if str(name) in self._by_name else self.aliases.get(str(name), name)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.names:
            names[name_key(name)].append(name)
        return dict(names)

    def has(self, name: object) -> bool:
        """Whether a column goes by this name."""
        return name is not None and name_key(self._own_name(name)) in self._by_key

    def without(self, names: Iterable[object]) -> "FileTable":
        """Less the columns that go by these names, if there are any."""
        keys = {name_key(self._own_name(name)) for name in names if name is not None}
        return self.only([name for name in self.names if name_key(name) not in keys])

    def without_empty(self, names: Iterable[str]) -> "FileTable":
        """Less those of the columns `names` that have no text in any cell."""
        present = filter(self._by_name.__contains__, names)
        return self.without(n for n in present if not pc.any(pc.not_equal(self[n], "")).as_py())

    def only(self, names: list[str]) -> "FileTable":
        """The columns with exactly these names."""
        return replace(self, names=names, columns=[self[name] for name in names])

    def with_columns(self, changed: Mapping[str, pa.Array]) -> "FileTable":
        """With other cells in some of its columns."""
        return replace(self, columns=[changed.get(name, self[name]) for name in self.names])

    def renamed(self, names: list[str]) -> "FileTable":
        """With these names as its header. A setting may still use the former ones."""
        aliases = self.aliases | dict(zip(self.names, names, strict=True))
        return replace(self, names=names, has_header=True, aliases=aliases)

    def find(self, setting: str, given: object, usual: Sequence[str] = ()) -> str | None:
        """The column `given` as `dataset.setting`, or else the first with a `usual` name."""
        given = self._own_name(given) if given is not None else None
        if given is not None and str(given) in self._by_name:
            return str(given)
        for wanted in usual if given is None else [given]:
            found = self._by_key.get(name_key(wanted), [])
            require(
                len(found) < 2,
                f"{self.path} has the columns {listed(found)}; choose one with dataset.{setting}.",
            )
            if found:
                return found[0]
        require(
            given is None,
            f"dataset.{setting}={given} is no column of {self.path}; "
            f"choose from {listed(self.names, 20)}.",
        )
        return None

    def refuse(self, bad: np.ndarray, name: str, problem: str) -> None:
        """Stop at the first cell of the column `name` that the mask `bad` marks."""
        if bad.any():
            first, others = int(bad.argmax()), int(bad.sum()) - 1
            value = self.text(name)[first].as_py()
            more = f" (and {others:,} more)" if others else ""
            raise InputError(
                f"{self.path}, {self.row_word} {self.rows[first]}{more}: "
                f"{value[:60]!r} in column {listed([name])} {problem}."
            )
