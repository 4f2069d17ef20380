"""Keeping users' text as text in the CSV files that they open in a spreadsheet."""

import re
from typing import Any

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def as_text(value: Any) -> Any:
    """`value`, with a quote before it if it is text that a spreadsheet would run as a formula.

    Numbers stay as they are, also when written as text, so the id "-1" still matches.
    """
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value
