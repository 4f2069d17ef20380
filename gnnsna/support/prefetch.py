"""How numba kernels meet the caches: aligned arrays, and hints that ask for memory early.

On a graph that outgrows the caches, each step to a neighbour waits for memory. Asked for early,
many of those waits overlap. A hint changes no result, and one outside the array is harmless.
"""

# numba supplies the first argument of an intrinsic itself.
# mypy: disable-error-code="call-arg"

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

LINE_BYTES = 64
CACHED_NODES = 30_000  # below this, a few numbers for each node stay in a core's own cache
CACHED_FLOATS = 1 << 20  # and this many stay in the cache that cores share


def aligned_zeros(dtype: type, *shape: int) -> np.ndarray:
    """Aligned to a cache line: a vector that straddles two costs twice as much."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + LINE_BYTES, np.uint8)
    return buffer[-buffer.ctypes.data % LINE_BYTES :][:size].view(dtype).reshape(shape)


@intrinsic
def _hint(_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # read, all levels, data

    return types.void(array, types.intp), generate


@njit(inline="always")
def prefetch(array: Any, index: Any) -> None:
    """`index` counts elements from the array's start, whatever its shape."""
    _hint(array, index)


@njit(inline="always")
def prefetch_span(array: Any, start: Any, end: Any) -> None:
    """Ask for each cache line of `array[start:end]`, a flat array, before it is read."""
    for index in range(start, end, LINE_BYTES // array.itemsize):
        _hint(array, index)
    _hint(array, end - 1)


@njit(inline="always")
def prefetch_row(array: Any, row: Any, width: Any) -> None:
    """Of a contiguous array, seen as rows of `width` elements."""
    prefetch_span(array, row * width, (row + 1) * width)
