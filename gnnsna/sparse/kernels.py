"""What the CPU kernels share."""

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numba
import torch
from torch import Tensor

from gnnsna.support.compiled import compiled

VECTOR_FLOATS = 16  # in the widest vector instruction
# Sums may be reordered, but NaN must still reach the loss, where divergence is noticed.
_compiler = partial(compiled, error_model="numpy", fastmath={"reassoc", "contract"})
kernel = _compiler()

FLOATS_FOR_THREADS = 1 << 18  # less work than this is done before a second thread has started


class ParallelKernel:
    """A kernel whose outer loop is a `numba.prange`, run on as many threads as torch has.

    These kernels last about a millisecond, too short to start plain threads for; with OpenMP they
    borrow torch's own. Small work and single-threaded processes get a serial build, and never start
    numba's pool.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        # numba's cache tells functions apart by name, not by their options.
        twin = FunctionType(function.__code__, function.__globals__)
        twin.__qualname__ += "_parallel"
        self.serial, self.parallel = kernel(function), _compiler(parallel=True)(twin)

    def __call__(self, floats: int, *arguments: Any) -> None:
        """Call the kernel with `arguments`. `floats` is about how many it visits."""
        threads = torch.get_num_threads()
        if threads == 1 or floats < FLOATS_FOR_THREADS:
            self.serial(*arguments)
            return
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
        if torch.get_num_threads() != threads:  # starting numba's pool resets OpenMP's count
            torch.set_num_threads(threads)
        self.parallel(*arguments)


def arrays(*tensors: Tensor | None) -> list[Any]:
    """NumPy views of CPU tensors. None stays None."""
    return [None if tensor is None else tensor.detach().numpy() for tensor in tensors]
