"""Run a kernel that releases the GIL on every core."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba

CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def on_all_cores(kernel: Callable[..., Any], *arguments: Any) -> list[Any]:
    """Call kernel(share, shares, *arguments) once for each share.

    Plain threads, because numba's own pool does not survive a fork and competes with torch's.
    """
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(lambda share: kernel(share, CORES, *arguments), range(CORES)))
