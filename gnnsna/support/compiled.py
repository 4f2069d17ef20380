"""numba's `njit`, with a cache on disk that makes a damaged entry again."""

import os
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps

from gnnsna.support.cache import cache_folder

# numba writes beside the source, which a shared installation does not allow.
if not os.access(Path(__file__).parent, os.W_OK):
    config.CACHE_DIR = config.CACHE_DIR or str(cache_folder("numba"))  # type: ignore[attr-defined]


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator for a kernel that releases the GIL and is cached. `options` go to `njit`."""

    def decorate(function: Callable[..., Any]) -> Any:
        kernel: Any = njit(nogil=True, **options)(function)
        kernel._cache = _MendingCache(function)  # all that cache=True does, with numba's own class
        return kernel

    return decorate


class _CheckedCode(CompileResultCacheImpl):
    """numba keeps no checksum, and damaged machine code would crash the process."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        code = dumps(super().reduce(result))
        return zlib.crc32(code), code

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, code = stored
        if zlib.crc32(code) != checksum:
            raise ValueError("damaged")
        return super().rebuild(context, pickle.loads(code))


class _MendingCache(FunctionCache):
    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            self.flush()
            return None
