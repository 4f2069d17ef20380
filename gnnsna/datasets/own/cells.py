"""The one call of Arrow's CSV parser, with messages that name the row at fault."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gnnsna.datasets.limits import require_memory
from gnnsna.errors import InputError, require

CELL_BYTES, COLUMN_BYTES = 32, 2000  # the least that parsing takes, besides the text


def parse_cells(
    path: Path, text: str, separator: str, start: int
) -> tuple[list[pa.Array], np.ndarray]:
    """The columns of `text` from the offset `start` on, as text, and their rows' numbers.

    Comments and empty rows are left out.
    """
    first_row = text.count("\n", 0, start) + 1
    most_columns = text.count(separator, start, text.index("\n", start)) + 1
    cells = text.count("\n") * most_columns  # an empty line is parsed as a row too
    needed = 2 * len(text) + CELL_BYTES * cells + COLUMN_BYTES * most_columns
    require_memory(f"{path}, with about {cells:,} cells,", needed)
    text = text[start:]
    if "\n#" in text or "\n%" in text:
        text = re.sub(r"\n[#%]+([ \t].*)?(?=\n)", "\n", text)
    if "\n " in text or "\n\t" in text:
        text = re.sub(r"\n[ \t]+(?=\n)", "\n", text)
    skipped: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(separator, "").strip():
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(
                autogenerate_column_names=True, use_threads=False, block_size=2**26
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={f"f{place}": pa.large_string() for place in range(most_columns)}
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"{path} is no table that can be read; close its quotes.") from error
        row = ragged[0]
        raise InputError(
            f"{path}, row {first_row + row.number - 1}: {row.text[:60]!r} has "
            f"{row.actual_columns} cells, but row {first_row} has {row.expected_columns} "
            f"(separator {separator!r}); mend or delete one of them, or set dataset.separator."
        ) from error

    raw = [column.combine_chunks() for column in parsed.columns]
    rows = first_row + np.delete(np.arange(len(parsed) + len(skipped)), skipped)
    # The text ends in a line break, so its last cell does only if a quote swallowed the rest.
    require(
        not raw[-1][-1].as_py().endswith("\n"),
        f"{path}, row {rows[-1]}: a quote is opened and never closed; close or remove it.",
    )
    columns = list(map(pc.utf8_trim_whitespace, raw))
    filled = np.zeros(len(rows), bool)
    for column in columns:
        filled |= np.asarray(pc.not_equal(column, ""))
    return [column.filter(filled) for column in columns], rows[filled]
