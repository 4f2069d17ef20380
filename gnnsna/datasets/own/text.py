"""Tables in text files, as people save them. Every cell stays text, as typed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice, product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gnnsna.datasets.limits import LIMITS, require_within_limit
from gnnsna.datasets.own.table import FileTable, name_key
from gnnsna.errors import InputError, require

SEPARATORS = "\t;,|"  # in order of preference
SAMPLE_LINES = 60
TITLE_LINES = 20
SAMPLE_CHARACTERS = 100_000  # of a line; below the limit of the csv module
COMMENT = re.compile(r"[#%]+( |$)|sep=.$")  # `#tag` may be an id
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
# A line of words and spaces, in which any comma is a weight's decimal one.
SPACED = re.compile(r"[^,;|\t]+|[^,;|\t ]+ +[^,;|\t ]+ +\d+,\d+ *")
NETWORKX_DATA = re.compile(r" \{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$", re.MULTILINE)


def read_text_table(
    path: Path,
    header_names: Collection[str],
    separator: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
) -> FileTable:
    """The header is the first row with one of `header_names`; what lies above it is a title."""
    text = _read(path, encoding)
    keys = set(map(name_key, header_names))
    lines = _first_lines(text)
    require(lines, f"{path} is empty; give a table with a row for each edge or node.")
    if all(re.fullmatch(r"\S+ \S+ \{.*\}", line) for line in lines.values()):
        text = NETWORKX_DATA.sub(r" \1", text)  # what networkx's write_edgelist adds
        lines = _first_lines(text)
    separator = separator or _separator(list(lines.values()), keys)
    text = _tidy(text, separator, list(lines.values()))
    sample = {row: _cells(line, separator) for row, line in _first_lines(text).items()}
    sample = {row: cells for row, cells in sample.items() if any(cells)}
    require(sample, f"{path} holds only separators; give a row for each edge or node.")

    start = None if header is False else _header_row(sample, keys)
    if start is not None:
        header = True
    else:
        sample = _without_title(sample, text)
        start = min(sample)
        header = _starts_with_header(list(sample.values())) if header is None else header
    columns, rows = _parse(path, text, separator, start)

    names = [str(place + 1) for place in range(len(columns))]
    if header:
        names = [cells[0].as_py() or f"Unnamed: {place}" for place, cells in enumerate(columns)]
        columns, rows = [cells[1:] for cells in columns], rows[1:]
    table = FileTable(path, names, columns, rows, header)
    unnamed = [name for name in names if not header or name.startswith("Unnamed")]
    return table.without(name for name in unnamed if not _filled(table[name]).any())


def _read(path: Path, encoding: str) -> str:
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding) as file:  # unpacks .gz and the like
            text = "".join(islice(iter(lambda: file.read(10**6), ""), LIMITS["bytes"] // 10**6 + 1))
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} is not {encoding} text; save it as CSV in UTF-8, or set dataset.encoding "
            "(for example cp1252 or utf-16)."
        ) from error
    require_within_limit(str(path), len(text), "bytes")
    require("\0" not in text, f"{path} is not plain text (it has NUL bytes); save it as UTF-8 CSV.")
    return text.removeprefix("\ufeff") + "\n"


def _first_lines(text: str) -> dict[int, str]:
    """By offset in the text, leaving out empty lines and comments."""
    lines = (line for line in re.finditer(r".+", text) if line[0].strip())
    kept = islice((line for line in lines if not COMMENT.match(line[0])), SAMPLE_LINES)
    return {line.start(): line[0][:SAMPLE_CHARACTERS] for line in kept}


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _separator(lines: list[str], keys: set[str]) -> str:
    """The header's separator, or else the one that cuts the most lines to one width."""
    for line, separator in product(lines[:TITLE_LINES], SEPARATORS):
        if _count_known(_cells(line, separator), keys) > 1:
            return separator
    if name_key(lines[0]) in keys:
        return ","  # one column, whose cells may hold spaces
    plain = [line.replace("\t", " ") for line in lines]
    widths = {len(line.split()) for line in plain[1:] or plain}
    if all(map(SPACED.fullmatch, plain)) and len(widths) == 1 and widths != {1}:
        return "\t" if all("\t" in line for line in lines[1:] or lines) else " "

    def agreeing(separator: str) -> int:
        cut = (_cells(line.replace(",\t", ","), separator) for line in lines)
        return max(Counter(len(cells) for cells in cut if len(cells) > 1).values(), default=0)

    best = max(SEPARATORS, key=agreeing)
    return best if 2 * agreeing(best) >= len(lines) or not agreeing(" ") else " "


def _count_known(cells: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(name_key, cells)))


def _usual_width(sample: dict[int, list[str]]) -> int:
    return Counter(map(len, reversed(sample.values()))).most_common(1)[0][0]


def _tidy(text: str, separator: str, lines: list[str]) -> str:
    if separator == " ":
        text = text.replace("\t", " ")
        while "  " in text:
            text = text.replace("  ", " ")
        return text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")
    padded = all(line.count(separator) == line.count(separator + " ") for line in lines)
    if padded:  # a quote counts only at the very start of a cell
        text = text.replace(separator + ' "', separator + '"').replace('\n "', '\n"').lstrip(" ")
    return text


def _header_row(sample: dict[int, list[str]], keys: set[str]) -> int | None:
    """Of the first rows, the one with the most known names."""
    width = _usual_width(sample)
    best = max(islice(sample, TITLE_LINES), key=lambda start: _count_known(sample[start], keys))
    if _count_known(sample[best], keys) > 1:
        # In a flow network, the edge from "source" to "target" may follow other edges.
        above = [cells[:2] for start, cells in sample.items() if start < best]
        below = {cell for start, cells in sample.items() if start > best for cell in cells[:2]}
        has_edges_above = any(len(ends) == 2 and all(ends) and below & {*ends} for ends in above)
        return None if has_edges_above else best

    # One known name may be a title's word, or a node that is called "to".
    for start, cells in islice(sample.items(), TITLE_LINES):
        full = len(cells) >= width and sum(map(bool, cells)) >= min(2, width)
        if full and _count_known(cells, keys):
            below = {cell for at, others in sample.items() if at > start for cell in others[:2]}
            return None if below.intersection(filter(None, cells[:2])) else start
        if len(cells) == width and all(cells) and " " not in cells[0]:
            break  # data
    return None


def _without_title(sample: dict[int, list[str]], text: str) -> dict[int, list[str]]:
    """Above unknown names, a title is a first row of another width and then an empty row."""
    first, *others = sample
    is_apart = others and text.count("\n", first, others[0]) > 1
    is_other = len(sample[first]) != _usual_width(sample)
    if is_apart and is_other and not NUMBER.fullmatch(sample[first][0]):
        return {start: sample[start] for start in others}
    return sample


def _starts_with_header(sample: list[list[str]]) -> bool | None:
    """For a first row without a known name. None where it could be either."""
    first, *others = sample
    if any(cell in cells for cell in first[:2] for cells in others if cell):
        return False
    if all(map(NUMBER.fullmatch, first[:2])):
        return False
    above_numbers = any(
        not NUMBER.fullmatch(name) and all(map(NUMBER.fullmatch, cells))
        for name, *cells in zip(*sample, strict=False)
    )
    return True if others and above_numbers else None


def _parse(path: Path, text: str, separator: str, start: int) -> tuple[list[pa.Array], np.ndarray]:
    """The columns from the offset `start` on, without empty rows, and the rows' numbers."""
    first_row = text.count("\n", 0, start) + 1
    text = text[start:]
    if "\n#" in text or "\n%" in text:
        text = re.sub(r"\n[#%]+( .*)?(?=\n)", "\n", text)
    text = re.sub(r"\n[ \t]+(?=\n)", "\n", text) if "\n " in text or "\n\t" in text else text
    most_columns = text.count(separator, 0, text.index("\n")) + 1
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
    for cells in columns:
        filled |= _filled(cells)
    return [cells.filter(filled) for cells in columns], rows[filled]


def _filled(cells: pa.Array) -> np.ndarray:
    return np.asarray(pc.not_equal(cells, ""))
