"""What the solvers share for long jobs: every core, and a progress line."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
from tqdm import tqdm

CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def on_all_cores(kernel: Callable[..., Any], *arguments: Any) -> list[Any]:
    """Call kernel(share, shares, *arguments) once for each share; it must release the GIL.

    Plain threads, because numba's own pool does not survive a fork and competes with torch's.
    """
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(lambda share: kernel(share, CORES, *arguments), range(CORES)))


def progress(title: str, steps: Iterable[int]) -> Iterable[int]:
    """Count the steps on stderr, once they have taken a second."""
    return tqdm(steps, title, unit="step", leave=False, delay=1, mininterval=1)
