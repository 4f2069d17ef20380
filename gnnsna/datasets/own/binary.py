"""NumPy's and SciPy's files, and the bytes of any other, read only if they fit in memory."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gnnsna.datasets.limits import require_within_limit, while_they_fit
from gnnsna.datasets.own.arrays import NAMES
from gnnsna.errors import InputError, require

PACKED = (".gz", ".bz2", ".zst", ".lz4")
PIECE_BYTES = 2**24
COPIES_OF_TEXT = 6  # as bytes, as text, tidied, and parsed


def format_suffix(path: Path) -> str:
    """The suffix that names a file's format: `.csv` for `edges.CSV.gz`."""
    return (path.with_suffix("") if path.suffix in PACKED else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if its suffix is one of PACKED."""
    with pa.input_stream(path) as file:
        pieces = iter(lambda: file.read(PIECE_BYTES), b"")
        return b"".join(while_they_fit(str(path), pieces, len, COPIES_OF_TEXT))


def read_text(path: Path, encoding: str) -> str:
    """A file's text, without a byte-order mark, and with a line feed after every line."""
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} is not {encoding} text; save it as CSV in UTF-8, or set dataset.encoding "
            "(for example cp1252 or utf-16)."
        ) from error
    require("\0" not in text, f"{path} is not plain text (it has NUL bytes); save it as UTF-8 CSV.")
    return text.removeprefix("\ufeff") + "\n"


def read_graph_arrays(path: Path) -> dict[str, Any]:
    """The arrays of an .npz file under PyG's names, or those of a SciPy adjacency matrix."""
    stored = read_numpy(path)
    require(not isinstance(stored, np.ndarray), f"{path} is one array; write it with numpy.savez.")
    if isinstance(stored, dict):
        usual = {name: field for field, names in NAMES.items() for name in names}
        if "edges" in stored and stored["edges"].shape[1:] == (2,):
            stored["edges"] = stored["edges"].T
        return {str(usual.get(name, name)): array for name, array in stored.items()}
    size, *others = stored.shape
    require(others == [size], f"{path} is not square; save the adjacency matrix.")
    matrix = sp.coo_array(stored)
    matrix.eliminate_zeros()
    arrays = {"edge_index": np.stack(matrix.coords), "num_nodes": np.array(size)}
    return arrays if (matrix.data == 1).all() else arrays | {"edge_weight": matrix.data}


def read_numpy(path: Path) -> Any:
    """The array of an .npy file; or an .npz file's sparse matrix, or else its arrays by name."""
    with _failing_in_one_line(path):
        if not zipfile.is_zipfile(path):
            return np.array(np.lib.format.open_memmap(path, "r"))  # which checks the stated size
        with zipfile.ZipFile(path) as archive:
            require_within_limit(str(path), sum(f.file_size for f in archive.filelist), "bytes")
        with np.load(path) as stored:
            if not {"format", "shape", "data"} <= set(stored):
                return _named_arrays(stored)
        matrix = sp.load_npz(path)
        require_within_limit(str(path), matrix.shape[0], "nodes")
        if matrix.format in ("csr", "csc", "bsr"):
            matrix.check_format(full_check=True)  # SciPy's loops trust the indices
        return matrix


def _named_arrays(stored: Any) -> dict[str, np.ndarray]:
    """An array under another name than those of a graph may be a pickle, which is left unread."""
    needed = {name for names in NAMES.values() for name in names}
    arrays = {}
    for name in stored:
        try:
            arrays[name] = np.asarray(stored[name])
        except ValueError:
            if name in needed:
                raise
            arrays[name] = np.empty(0)
    return arrays


@contextmanager
def _failing_in_one_line(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"Cannot read {path} ({error}); write it with NumPy or SciPy, from numbers and text "
            "only."
        ) from error
