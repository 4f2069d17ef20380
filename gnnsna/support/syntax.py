"""Hashes of Python code that comments, docstrings, layout and Python's version do not change."""

import ast
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from gnnsna.support.cache import cached_json, digest, source_digest

_IGNORED_FIELDS = ("kind", "type_comment", "type_ignores")  # a string's u prefix, and comments


def syntax_digest(files: Sequence[Path]) -> str:
    """A hash of what the files do, in their order. They are parsed once for each content."""
    key = source_digest(Path(__file__), *files)
    return cached_json("code", key, lambda: digest(*(_essence(f.read_bytes()) for f in files)))


def imports_of(file: Path) -> list[str]:
    """What a file imports anywhere, as dotted names: `from ..a import b` gives "..a.b"."""
    key = source_digest(Path(__file__), file)
    return cached_json("imports", key, lambda: list(_imported_names(file.read_bytes())))


def _parse(source: bytes) -> ast.Module | None:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # a compiled module, or a broken file that nothing runs
        return None


def _imported_names(source: bytes) -> Iterator[str]:
    for node in ast.walk(_parse(source) or ast.Pass()):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (base + alias.name for alias in node.names)


def _essence(source: bytes) -> bytes:
    """The syntax tree in prefix notation. `ast.dump` would differ between versions of Python."""
    tree = _parse(source)
    if tree is None:
        return source
    words = []
    waiting: list[Any] = [tree]  # no recursion: a long sum is a deep tree
    while waiting:
        item = waiting.pop()
        if isinstance(item, ast.AST):
            fields = _fields(item)
            words.append(f"{type(item).__name__}({','.join(fields)})")
            waiting.extend(reversed(fields.values()))
        elif isinstance(item, list):
            words.append(f"[{len(item)}]")
            waiting.extend(reversed(item))
        else:
            words.append(ascii(item))
    return " ".join(words).encode()


def _fields(node: ast.AST) -> dict[str, Any]:
    """Without the empty ones, which is what the fields that a newer Python adds are in old code."""
    if isinstance(node, ast.JoinedStr):
        return {"values": _joined_text(node.values)}
    fields = {}
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            value = [item for item in value if not _does_nothing(item)] or None
        if value is not None and name not in _IGNORED_FIELDS:
            fields[name] = value
    return fields


def _does_nothing(item: object) -> bool:
    """A docstring, or the `...` or `pass` that one replaces."""
    is_constant = isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant)
    return is_constant or isinstance(item, ast.Pass)


def _joined_text(parts: list[Any]) -> list[Any]:
    """An f-string's parts, with each stretch of text whole: versions split it differently."""
    joined: list[Any] = []
    for is_text, stretch in groupby(parts, lambda part: isinstance(part, ast.Constant)):
        if not is_text:
            joined.extend(stretch)
        elif text := "".join(part.value for part in stretch):
            joined.append(text)
    return joined
