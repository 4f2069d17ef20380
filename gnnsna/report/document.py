"""What a report holds, before it takes a format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

MOST_PANELS_ACROSS = 4


class RunValue(NamedTuple):
    """What one split and seed adds to a number, and the ids of the runs that it comes from."""

    split: int
    seed: int
    text: str
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Number:
    """A table's entry that has a value, and the runs from which it comes."""

    text: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    runs: tuple[RunValue, ...] = ()
    spread: str = ""  # such as "(79.0 to 83.1)" or "± 1.2"
    remark: str = ""  # such as "14 of 20 failed"
    source: str = ""  # the cell that it is of, where its row and column leave that open
    bold: bool = False
    mark: str = ""  # its standing in a leaderboard

    def __str__(self) -> str:
        text = " ".join(filter(None, [self.text, self.spread, self.source and f"({self.source})"]))
        return f"{text}, {self.remark}" if self.remark else text


Entry = str | Number
Row = dict[str, Entry]  # by column


def one_line(entry: Entry) -> str:
    """An entry's text, without line breaks."""
    return " ".join(str(entry).split())


@dataclass(frozen=True)
class Table:
    """Rows under a caption. A column that a row lacks is blank there; a blank one is left out."""

    name: str  # part of a file's name: letters, digits and underscores
    caption: str
    rows: list[Row]
    title: str = ""  # a heading, where a new section starts with this table
    is_grid: bool = False  # the first column names a row, and the others are alike and may wrap

    @property
    def header(self) -> list[str]:
        """The columns' names."""
        filled = {column for row in self.rows for column, entry in row.items() if entry != ""}
        return [c for c in dict.fromkeys(c for row in self.rows for c in row) if c in filled]

    @property
    def body(self) -> list[list[Entry]]:
        """The entries [rows, columns]."""
        header = self.header
        return [[row.get(column, "") for column in header] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        columns = zip(*self.body, strict=True)
        return [any(isinstance(entry, Number) for entry in column) for column in columns]

    def blocks(self, width: int) -> list["Table"]:
        """A grid cut into tables of its first column and up to `width` others; else itself."""
        first, *others = self.header
        if not self.is_grid or len(others) <= width:
            return [self]
        size = math.ceil(len(others) / math.ceil(len(others) / width))
        parts = [[first, *others[start : start + size]] for start in range(0, len(others), size)]
        return [
            Table(self.name, "", [{key: row.get(key, "") for key in part} for row in self.rows])
            for part in parts
        ]


@dataclass(frozen=True)
class Line:
    """Means [n] against x [n], with the ends of their intervals."""

    label: str
    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    color: int  # a place in the palette
    style: str = "-"  # matplotlib's; "" draws separate points with error bars


@dataclass(frozen=True)
class Panel:
    """One pair of axes."""

    title: str
    x_label: str
    y_label: str
    lines: list[Line]
    ticks: Sequence[str] = ()  # names for x = 0, 1, ...
    log_x: bool = False


@dataclass(frozen=True)
class Chart:
    """Panels with one legend. `name` and `title` are as in a table."""

    name: str
    caption: str
    panels: list[Panel]
    title: str = ""

    @property
    def across(self) -> int:
        """How many panels wide the figure is."""
        return min(max(len(self.panels), 2), MOST_PANELS_ACROSS)


@dataclass(frozen=True)
class NextStep:
    """Runs that would complete a report: what they are, and the shell command that trains them."""

    reason: str
    command: str


@dataclass(frozen=True)
class Report:
    """A page: its answer, its parts, the steps that would complete it, and notes on its runs."""

    title: str
    parts: list[Table | Chart]
    answer: list[str] = field(default_factory=list)  # a few sentences
    notes: list[str] = field(default_factory=list)
    steps: list[NextStep] = field(default_factory=list)
    warning: str = ""  # also printed on each figure, which may travel alone

    @property
    def tables(self) -> list[Table]:
        """The parts that are tables."""
        return [part for part in self.parts if isinstance(part, Table)]
