"""Exact iterations on the CPU, with one pass over memory for each.

The state is H = W S, half of the next iteration. S is symmetric, so a panel of columns of the
next S is W times the matching rows of H, transposed, and W times that panel is a panel of the
next H. Both products run in cache, and the result overwrites the tiles that were just read.
"""

# numba supplies the first argument of an intrinsic itself.
# mypy: disable-error-code="call-arg"

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gnnsna.support.compiled import compiled
from gnnsna.support.prefetch import aligned_zeros
from gnnsna.transitivity.cores import CORES, on_all_cores
from gnnsna.transitivity.definition import ABSOLUTE_TOLERANCE, DECAY, RELATIVE_TOLERANCE

WIDTH = 32
_SQUARE = 16


class PanelBlock:
    """The scores among some whole components: H, and the lower triangle of T."""

    def __init__(self, walk: sp.csr_array, sizes: np.ndarray) -> None:
        self.count = len(sizes)
        panels = math.ceil(self.count / WIDTH)
        padding = (0, panels * WIDTH - self.count)
        self.walk = (np.pad(walk.indptr, padding, "edge"), walk.indices, walk.data)
        self.sizes = np.pad(sizes, padding, constant_values=1)
        self.offsets = np.r_[0, np.cumsum(np.arange(panels, 0, -1) * WIDTH)]
        self.scores = aligned_zeros(np.float32, self.offsets[-1], WIDTH)
        # tiles[i, j] is the tile of H in the i-th band of rows and the j-th panel of columns.
        self.tiles = aligned_zeros(np.float32, panels, panels, WIDTH, WIDTH)
        self.flipped = False  # each step swaps the meaning of i and j
        arcs = walk.tocoo()
        (band, row), (panel, column) = np.divmod(arcs.row, WIDTH), np.divmod(arcs.col, WIDTH)
        self.tiles[band, panel, row, column] = arcs.data / sizes[arcs.col]

    def step(self) -> bool:
        """Iterate once; tell whether a score moved by more than the tolerance."""
        scratch = aligned_zeros(np.float32, CORES, 2, len(self.sizes), WIDTH)
        state = (self.tiles, self.flipped, self.scores, self.offsets, scratch)
        self.flipped = not self.flipped
        return any(on_all_cores(_step, self.walk, self.sizes, *state))

    def strips(self) -> Iterator[tuple[int, np.ndarray]]:
        """(start, T[start:, start : start + WIDTH]), covering the lower triangle."""
        for panel, start in enumerate(range(0, self.count, WIDTH)):
            yield start, self.scores[self.offsets[panel] :][: self.count - start]


@compiled(fastmath=True)
def _step(
    share: int,
    shares: int,
    walk: tuple[np.ndarray, np.ndarray, np.ndarray],
    sizes: np.ndarray,
    tiles: np.ndarray,
    flipped: bool,
    scores: np.ndarray,
    offsets: np.ndarray,
    scratch: np.ndarray,
) -> bool:
    indptr, indices, weights = walk
    decayed = (DECAY * weights).astype(np.float32)
    half, fresh = scratch[share, 0], scratch[share, 1]
    moved = False
    for panel in range(share, len(tiles), shares):
        for other in range(len(tiles)):
            tile = tiles[other, panel] if flipped else tiles[panel, other]
            _transpose(half[other * WIDTH :], tile)
        for row in range(len(fresh)):
            _sum_rows(fresh, row, half, indices, decayed, indptr[row], indptr[row + 1])

        lower, own_sizes = fresh[panel * WIDTH :], sizes[panel * WIDTH :]
        for i in range(WIDTH):
            lower[i, i] *= own_sizes[i] > 1  # a lone node has no twin to score against
        new, old = lower.ravel(), scores[offsets[panel] : offsets[panel + 1]].ravel()
        for i in range(len(new)):
            allowed = np.float32(ABSOLUTE_TOLERANCE) + np.float32(RELATIVE_TOLERANCE) * new[i]
            moved |= abs(new[i] - old[i]) > allowed
            old[i] = new[i]
        for i in range(WIDTH):
            lower[i, i] += (1.0 - lower[i, i]) / own_sizes[i]

        for other in range(len(tiles)):
            tile = tiles[other, panel] if flipped else tiles[panel, other]
            for i in range(WIDTH):
                row = other * WIDTH + i
                _sum_rows(tile, i, fresh, indices, weights, indptr[row], indptr[row + 1])
    return moved


# numba neither keeps a row's running sum in registers nor vectorises a transpose. The primitives
# below do, with LLVM's portable vectors, on contiguous float32 arrays of WIDTH columns. They stay
# in this file because numba's cache would not notice a change in another.


def _pointer(builder: Any, array: Any, offset: Any, length: int) -> Any:
    vector = ir.VectorType(ir.FloatType(), length)
    return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    return builder.shuffle_vector(left, right, mask)


def _array(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return context.make_array(kind)(context, builder, value)


@intrinsic
def _sum_rows(
    typing: Any, out: Any, row: Any, panel: Any, indices: Any, weights: Any, start: Any, stop: Any
) -> Any:
    """out[row] = weights[start:stop] @ panel[indices[start:stop]]"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, row, panel, indices, weights, start, stop = (
            _array(context, builder, kind, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, values, strict=True)
        )
        zeros = ir.Constant(ir.VectorType(ir.FloatType(), WIDTH), None)
        total = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range_slice(builder, start, stop, start.type(1)) as (arc, _):
            index = builder.sext(builder.load(builder.gep(indices.data, [arc])), arc.type)
            source = _pointer(builder, panel, builder.mul(index, arc.type(WIDTH)), WIDTH)
            weight = builder.load(_pointer(builder, weights, arc, 1), align=4)
            weight = _shuffle(builder, weight, weight, [0] * WIDTH)
            term = builder.fmul(weight, builder.load(source, align=4), flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        target = _pointer(builder, out, builder.mul(row, row.type(WIDTH)), WIDTH)
        builder.store(builder.load(total), target, align=4)

    return types.void(out, types.int64, panel, indices, weights, types.int64, types.int64), generate


@intrinsic
def _transpose(typing: Any, out: Any, tile: Any) -> Any:
    """out[:WIDTH] = tile.T"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, tile = (
            _array(context, builder, *pair) for pair in zip(signature.args, values, strict=True)
        )
        half = _SQUARE // 2
        zips = [[base + i // 2 + i % 2 * _SQUARE for i in range(_SQUARE)] for base in (0, half)]

        def at(array: Any, row: int, column: int) -> Any:
            return _pointer(builder, array, ir.IntType(64)(row * WIDTH + column), _SQUARE)

        for top in range(0, WIDTH, _SQUARE):
            for left in range(0, WIDTH, _SQUARE):
                rows = [builder.load(at(tile, top + i, left), align=4) for i in range(_SQUARE)]
                # Interleaving the two halves log2(side) times transposes a square.
                for _ in range(half.bit_length()):
                    rows = [
                        _shuffle(builder, rows[i], rows[half + i], picks)
                        for i in range(half)
                        for picks in zips
                    ]
                for i, vector in enumerate(rows):
                    builder.store(vector, at(out, left + i, top), align=4)

    return types.void(out, tile), generate
