"""A table from a user's file, which knows how to point at a bad cell."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnsna.errors import InputError, require


def name_key(name: object) -> str:
    """Column names match whatever their case, spaces, dashes and underscores."""
    return re.sub(r"[\s_\-#]+", "", str(name).casefold())


def listed(names: Iterable[object], most: int = 8) -> str:
    shown = [" ".join(str(name).split())[:40] for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True))


@dataclass(frozen=True, eq=False)
class FileTable:
    path: Path
    names: list[str]
    columns: list[pa.Array]  # text without outer spaces, or numbers where the format has them
    rows: np.ndarray  # each row's number in the file
    has_header: bool | None = True  # None: the first row was taken as data, but may be a header
    row_word: str = "row"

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

    def without(self, names: Iterable[object]) -> "FileTable":
        keys = set(map(name_key, names))
        return self.only([name for name in self.names if name_key(name) not in keys])

    def only(self, names: list[str]) -> "FileTable":
        return replace(self, names=names, columns=[self[name] for name in names])

    def find(self, setting: str, given: object, usual: Sequence[str] = ()) -> str | None:
        """The column that the user named, or else the first with a usual name."""
        if given is not None and str(given) in self.names:
            return str(given)
        for wanted in usual if given is None else [given]:
            found = [name for name in self.names if name_key(name) == name_key(wanted)]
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
        """Stop at the first cell of a column that the mask `bad` marks."""
        if bad.any():
            first, others = int(bad.argmax()), int(bad.sum()) - 1
            value = self.text(name)[first].as_py()
            more = f" (and {others:,} more)" if others else ""
            raise InputError(
                f"{self.path}, {self.row_word} {self.rows[first]}{more}: "
                f"{value[:60]!r} in column {listed([name])} {problem}."
            )
