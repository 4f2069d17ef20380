"""Tables in text files. Five rules find the table, and Arrow parses it. Every cell stays text.

1. A line that starts with `# ` or `% ` is a comment.
2. The separator is the one that cuts the most lines to one width, or else spaces.
3. The table starts at its first row with two known column names, or else at its first full row.
   What lies above is a title, unless it names a node that the rows below name too.
4. That row is a header if it has a known name or a word above numbers, and names no such node.
5. Without a header, a comment above the table is one if it has a name for each column.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from gnnsna.datasets.own.cells import parse_cells
from gnnsna.datasets.own.table import FileTable, name_key
from gnnsna.errors import require

SEPARATORS = "\t;,|"  # in order of preference
SAMPLE_LINES = 60
SAMPLE_CHARACTERS = 100_000  # of a line; below the limit of the csv module
COMMENT = re.compile(r"[#%]+([ \t]|$)|sep=.$")  # `#tag` may be an id
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
DECIMAL_COMMA = re.compile(r"^([^,\s]+ +[^,\s]+ +\d+),(?=\d+ *$)")  # as in `1 2 0,5`
LETTERS = (["u", "v"], ["i", "j"])

Rows = dict[int, list[str]]  # the cells of the first lines, by their offset in the text


def read_text_table(
    path: Path, text: str, known: Collection[str], separator: str | None, header: bool | None
) -> FileTable:
    """The table in the `text` of the file `path`, whose header may have the names `known`.

    `separator` and `header` are the user's settings; the rules decide where they are None.
    """
    keys = set(map(name_key, known))
    lines = list(_first_lines(text).values())
    require(lines, f"{path} is empty; give a table with a row for each edge or node.")
    separator = separator or _separator(lines, keys)
    text = _tidied(text, separator, lines)
    rows = {start: _cells(line, separator) for start, line in _first_lines(text).items()}
    rows = {start: cells for start, cells in rows.items() if any(cells)}
    require(rows, f"{path} holds only separators; give a row for each edge or node.")

    start, found = _layout(rows, set() if header is False else keys, text)
    columns, numbers = parse_cells(path, text, separator, start)
    places = [str(place + 1) for place in range(len(columns))]
    commented = _commented_names(text[:start], len(columns), keys)
    if commented and header is not False and found is not True:
        return FileTable(path, places, columns, numbers).renamed(commented)
    header = found if header is None else header
    if not header:
        table = FileTable(path, places, columns, numbers, header, separator=separator)
        return table.without_empty(places)
    unnamed = [f"Unnamed: {place}" for place in range(len(columns))]
    names = [cells[0].as_py() or name for cells, name in zip(columns, unnamed, strict=True)]
    return FileTable(path, names, [c[1:] for c in columns], numbers[1:]).without_empty(unnamed)


def _first_lines(text: str) -> dict[int, str]:
    """Rule 1."""
    lines = (line for line in re.finditer(r".+", text) if line[0].strip())
    kept = islice((line for line in lines if not COMMENT.match(line[0])), SAMPLE_LINES)
    return {line.start(): line[0][:SAMPLE_CHARACTERS] for line in kept}


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _count_known(cells: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(name_key, cells)))


def _separator(lines: list[str], keys: set[str]) -> str:
    """Rule 2. One that gives a row of known names comes first."""
    if name_key(lines[0]) in keys:
        return ","  # one column, whose cells may hold spaces
    lines = [DECIMAL_COMMA.sub(r"\1.", line).replace(",\t", ",") for line in lines]

    def fit(separator: str) -> tuple[bool, int]:
        rows = [_cells(line, separator) for line in lines]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        return any(_count_known(row, keys) > 1 for row in rows), max(widths.values(), default=0)

    best = max(SEPARATORS, key=fit)
    is_named, agreeing = fit(best)
    is_mixed = agreeing < len(lines) or all(map(NUMBER.fullmatch, " ".join(lines).split()))
    if best == "\t" and is_mixed and fit(" ")[1] == len(lines):
        return " "  # tabs and spaces both separate
    return best if is_named or 2 * agreeing >= len(lines) or not fit(" ")[1] else " "


def _tidied(text: str, separator: str, lines: list[str]) -> str:
    """Without the spaces that pad cells, which Arrow would take for content."""
    if separator == " ":
        text = text.replace("\t", " ")
        while "  " in text:
            text = text.replace("  ", " ")
        return text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")
    if all(line.count(separator) == line.count(separator + " ") for line in lines):
        text = text.replace(separator + ' "', separator + '"').replace('\n "', '\n"').lstrip(" ")
    return text


def _layout(rows: Rows, keys: set[str], text: str) -> tuple[int, bool | None]:
    """Rule 3: the offset at which the table starts, and whether with a header."""
    width = Counter(map(len, reversed(rows.values()))).most_common(1)[0][0]
    named = [start for start, cells in rows.items() if _count_known(cells, keys) > 1]
    named.sort(key=lambda start: len(rows[start]) != width)  # a title may have such words too
    full = [start for start, cells in rows.items() if _is_full(cells, width)]
    for start in [*named[:1], *full[:1]]:
        above = [offset for offset in rows if offset < start]
        table = [cells for offset, cells in rows.items() if offset >= start]
        header = True if start in named else _is_header(table, keys)
        nodes = _ends(table[1:] if header else table)
        is_title = not nodes & _ends([rows[offset] for offset in above if len(rows[offset]) > 1])
        is_set_apart = not above or header or text.count("\n", above[-1], start) > 1
        if is_title and is_set_apart:
            return start, header
    return min(rows), False


def _is_full(cells: list[str], width: int) -> bool:
    """A spreadsheet pads a title to the table's width with empty cells."""
    return len(cells) == width and (width == 1 or any(cells[1:]))


def _ends(rows: list[list[str]]) -> set[str]:
    """The cells that would name nodes if the rows were data."""
    return {cell for cells in rows for cell in cells[:2] if cell}


def _is_header(table: list[list[str]], keys: set[str]) -> bool | None:
    """Rule 4. None where the first row could be either."""
    first, *others = table
    if not first[0] and all(first[1:]) and len({cells[0] for cells in table}) == len(table):
        return True  # as pandas writes it, with no name above the rows' names
    if _ends([first]) & _ends(others):
        return False
    if _count_known(first, keys) and not NUMBER.fullmatch(first[0]):
        return True
    if all(map(NUMBER.fullmatch, first[:2])):
        return False
    above_numbers = any(
        not NUMBER.fullmatch(name) and all(map(NUMBER.fullmatch, cells))
        for name, *cells in zip(*table, strict=False)
    )
    return True if others and above_numbers else None


def _commented_names(above: str, width: int, keys: set[str]) -> list[str] | None:
    """Rule 5. Words may be a sentence, so they must be a plain list or start with a known name."""
    comments = re.findall(r"^[#%]+[ \t]+(?:\w+: +)?(.+)", above[-SAMPLE_CHARACTERS:], re.MULTILINE)
    for line in reversed(comments):
        mark = next((mark for mark in SEPARATORS if mark in line.strip()), " ")
        names = _cells(line, mark)
        if len(set(names)) == len(names) == width and not any(map(NUMBER.fullmatch, names)):
            is_list = mark != " " and line is comments[-1] and " " not in "".join(names)
            if is_list or name_key(names[0]) in keys or names[:2] in LETTERS:
                return names
    return None
