"""The user's cache, content digests, and writes that are whole or absent."""

import hashlib
import json
import os
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

Arrays = dict[str, np.ndarray]
_NAMES = "_names"  # stored with the arrays, since a zip file's own listing has no checksum


def cache_folder(name: str) -> Path:
    """The folder `name` in GNNSNA_CACHE or else in the user's cache, made if it is absent."""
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
    """A hash of the text of files, and of the Python files under folders."""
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
    """Wait until a file's content would survive a power cut."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def cached_arrays(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Compute once for all processes, and again if the file is damaged.

    `kind` names a folder of the cache. `key` must cover the inputs and the code.
    """
    path = cache_folder(kind) / f"{key}.npz"
    if (arrays := _read_arrays(path)) is not None:
        return arrays
    with FileLock(path.with_suffix(".lock")):
        if (arrays := _read_arrays(path)) is not None:  # another process was first
            return arrays
        arrays = {name: np.asarray(value) for name, value in compute().items()}
        members: dict[str, Any] = arrays | {_NAMES: np.array(list(arrays), str)}
        with replacing(path) as draft:
            np.savez(draft, **members)
    return arrays


def _read_arrays(path: Path) -> Arrays | None:
    def read(name: str) -> np.ndarray:
        with archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member)
            member.read()  # its checksum is tested at its end, which a damaged header could hide
        return array

    try:
        with zipfile.ZipFile(path) as archive:
            return {name: read(name) for name in read(_NAMES).tolist()}
    except Exception:  # absent; or damaged, which zipfile and NumPy report in a dozen ways
        return None


def cached_json(kind: str, key: str, compute: Callable[[], Any]) -> Any:
    """Like `cached_arrays`, for a JSON value that is quick to compute and is never None."""
    value = read_cached_json(kind, key)
    if value is None:
        value = compute()
        write_cached_json(kind, key, value)
    return value


def read_cached_json(kind: str, key: str) -> Any:
    """What `write_cached_json` kept, or None if it is absent or damaged."""
    with suppress(OSError):
        checksum, _, text = (cache_folder(kind) / f"{key}.txt").read_bytes().partition(b"\n")
        if checksum == digest(text).encode():
            return json.loads(text)
    return None


def write_cached_json(kind: str, key: str, value: Any) -> None:
    """Keep a JSON value under its checksum, in the cache's folder `kind`."""
    text = json.dumps(value).encode()
    with replacing(cache_folder(kind) / f"{key}.txt") as draft:
        draft.write_bytes(digest(text).encode() + b"\n" + text)
