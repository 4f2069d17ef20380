"""Predictions as a CSV file that is safe to open in a spreadsheet."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.support.spreadsheet import as_text
from gnnsna.tasks.decoders import Columns

ROWS_AT_ONCE = 1 << 14  # as text, a cell takes ten times the memory of a number


def write_table(path: Path, columns: Columns) -> None:
    """Write columns [n] under their names. Real numbers keep the 7 digits that a model has."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, columns))
        for start in range(0, len(next(iter(columns.values()))), ROWS_AT_ONCE):
            cells = (_cells(column[start : start + ROWS_AT_ONCE]) for column in columns.values())
            writer.writerows(zip(*cells, strict=True))


def _cells(values: np.ndarray) -> list[Any]:
    if values.dtype.kind == "f":
        return [f"{value:.7g}" for value in values.tolist()]
    return [as_text(value) for value in values.tolist()]
