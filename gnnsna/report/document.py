"""What a report holds, before it takes a format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Number:
    """A table's entry that has a value, and the runs from which it comes."""

    text: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    runs: tuple[str, ...] = ()
    bold: bool = False

    def __str__(self) -> str:
        return self.text


Entry = str | Number


@dataclass(frozen=True)
class Table:
    name: str  # part of a file's name: never a user's text
    caption: str
    rows: list[dict[str, Entry]]  # by column; a column that a row lacks is blank there

    @property
    def header(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @property
    def body(self) -> list[list[Entry]]:
        header = self.header
        return [[row.get(column, "") for column in header] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        columns = zip(*self.body, strict=True)
        return [any(isinstance(entry, Number) for entry in column) for column in columns]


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
    title: str
    x_label: str
    y_label: str
    lines: list[Line]
    ticks: Sequence[str] = ()  # names for x = 0, 1, ...


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    panels: list[Panel]
    columns: int = 4


@dataclass(frozen=True)
class Report:
    title: str
    parts: list[Table | Chart]
    notes: list[str] = field(default_factory=list)
    warning: str = ""  # also printed on each figure, which may travel alone
