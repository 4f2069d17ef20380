"""The user's cache, content digests, and writes that are whole or absent."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

Arrays = dict[str, np.ndarray]


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("GNNSNA_CACHE") or user_cache_path("gnnsna")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*parts: Any) -> str:
    """A hash of arrays, bytes and JSON values."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            part = np.ascontiguousarray(part).data
        elif not isinstance(part, bytes):
            part = json.dumps(part, sort_keys=True).encode()
        state.update(hashlib.sha256(part).digest())
    return state.hexdigest()[:20]


def source_digest(*places: Path) -> str:
    """A hash of Python files, and of those under folders."""
    files = [f for p in places for f in (sorted(p.rglob("*.py")) if p.is_dir() else [p])]
    return digest(*(file.read_bytes().replace(b"\r\n", b"\n") for file in files))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once it is fully written."""
    draft = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield draft
        flush_to_disk(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def cached_arrays(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Compute once for all processes. `key` must cover the inputs and the code."""
    path = cache_folder(kind) / f"{key}.npz"
    if not path.exists():
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                arrays: dict[str, Any] = compute()
                with replacing(path) as draft:
                    np.savez(draft, **arrays)
    with np.load(path) as stored:
        return dict(stored)
