"""Exact iterations on the CPU, with one pass over memory for each.

The state is H = W S, half of the next iteration. S is symmetric, so a panel of columns of the
next S is W times the matching rows of H, transposed, and W times that panel is a panel of the
next H. Both products run in cache, and the result overwrites the tiles that were just read.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from numba import njit

from gnnsna.transitivity.cores import on_all_cores
from gnnsna.transitivity.definition import ABSOLUTE_TOLERANCE, DECAY, RELATIVE_TOLERANCE

WIDTH = 64


class PanelBlock:
    """The scores among some whole components: H, and the lower triangle of T."""

    def __init__(self, walk: sp.csr_array, sizes: np.ndarray) -> None:
        self.count = len(sizes)
        panels = -(-self.count // WIDTH)
        padding = (0, panels * WIDTH - self.count)
        self.walk = (np.pad(walk.indptr, padding, "edge"), walk.indices, walk.data)
        self.sizes = np.pad(sizes, padding, constant_values=1)
        self.offsets = np.r_[0, np.cumsum(np.arange(panels, 0, -1) * WIDTH)]
        self.scores = np.zeros((self.offsets[-1], WIDTH), np.float32)
        # tiles[i, j] is the tile of H in the i-th band of rows and the j-th panel of columns.
        self.tiles = np.zeros((panels, panels, WIDTH, WIDTH), np.float32)
        self.flipped = False  # each step swaps the meaning of i and j
        arcs = walk.tocoo()
        (band, row), (panel, column) = np.divmod(arcs.row, WIDTH), np.divmod(arcs.col, WIDTH)
        self.tiles[band, panel, row, column] = arcs.data / sizes[arcs.col]

    def step(self) -> bool:
        """Iterate once; tell whether a score moved by more than the tolerance."""
        state = (self.tiles, self.flipped, self.scores, self.offsets)
        self.flipped = not self.flipped
        return any(on_all_cores(_step, self.walk, self.sizes, *state))

    def strips(self) -> Iterator[tuple[int, np.ndarray]]:
        for panel, start in enumerate(range(0, self.count, WIDTH)):
            yield start, self.scores[self.offsets[panel] :][: self.count - start]


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _multiply(
    walk: tuple, start: int, scale: np.float32, panel: np.ndarray, out: np.ndarray
) -> None:
    indptr, indices, weights = walk
    for offset in range(len(out)):
        row = out[offset]
        for column in range(WIDTH):
            row[column] = 0
        for arc in range(indptr[start + offset], indptr[start + offset + 1]):
            weight, source = scale * weights[arc], panel[indices[arc]]
            for column in range(WIDTH):
                row[column] += weight * source[column]


@njit(cache=True, nogil=True, fastmath=True)
def _step(share, shares, walk, sizes, tiles, flipped, scores, offsets):
    panels = len(tiles)
    half = np.empty((panels * WIDTH, WIDTH), np.float32)
    fresh = np.empty_like(half)
    moved = False
    for panel in range(share, panels, shares):
        for other in range(panels):
            tile = tiles[other, panel] if flipped else tiles[panel, other]
            for i in range(WIDTH):
                for j in range(WIDTH):
                    half[other * WIDTH + i, j] = tile[j, i]
        _multiply(walk, 0, np.float32(DECAY), half, fresh)
        start = panel * WIDTH
        own = np.empty(WIDTH, np.float32)
        for i in range(WIDTH):
            size, twin_score = sizes[start + i], fresh[start + i, i]
            own[i] = twin_score + (1.0 - twin_score) / size
            if size == 1:
                fresh[start + i, i] = 0
        new, old = fresh[start:].ravel(), scores[offsets[panel] : offsets[panel + 1]].ravel()
        for i in range(len(new)):
            allowed = np.float32(ABSOLUTE_TOLERANCE) + np.float32(RELATIVE_TOLERANCE) * new[i]
            moved |= abs(new[i] - old[i]) > allowed
            old[i] = new[i]
        for i in range(WIDTH):
            fresh[start + i, i] = own[i]
        for other in range(panels):
            tile = tiles[other, panel] if flipped else tiles[panel, other]
            _multiply(walk, other * WIDTH, np.float32(1), fresh, tile)
    return moved
