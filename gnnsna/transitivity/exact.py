"""SimRank as networkx iterates it, on classes of twins and one block of components at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Protocol

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from gnnsna.transitivity.cores import progress
from gnnsna.transitivity.panels import PanelBlock
from gnnsna.transitivity.room import require_room
from gnnsna.transitivity.twins import ClassPairs, Twins

# Small components share blocks of about this many classes.
SMALL_BLOCK = 256
BYTES_PER_ENTRY = 6  # a PanelBlock holds one and a half float32 matrices


class ScoreBlock(Protocol):
    """The scores T among some whole components, on the CPU or on a GPU."""

    def step(self) -> bool:
        """Iterate once; tell whether a score moved by more than the tolerance."""

    def strips(self) -> Iterator[tuple[int, np.ndarray]]:
        """(start, T[start:, start : start + width]), covering the lower triangle."""


MakeBlock = Callable[[sp.csr_array, np.ndarray], ScoreBlock]


def split_into_blocks(twins: Twins) -> list[np.ndarray]:
    """Sorted class ids of whole components; nodes of different components score 0."""
    _, component = connected_components(twins.walk, directed=False)
    counts = np.bincount(component)
    small = counts < SMALL_BLOCK
    shared = np.cumsum(counts * small) // SMALL_BLOCK
    alone = -1 - np.arange(len(counts))  # negative, so that no shared block has the same number
    block = np.where(small, shared, alone)[component]
    order = np.argsort(block, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(block[order])) + 1)


def count_entries(blocks: list[np.ndarray]) -> int:
    """How many scores these blocks of classes hold."""
    return sum(len(classes) ** 2 for classes in blocks)


def block_maker(blocks: list[np.ndarray], device: str) -> MakeBlock:
    """The solver for these blocks: torch's on a GPU that has room, or else the CPU's."""
    if device.startswith("cuda"):
        from gnnsna.transitivity import tensors

        if tensors.fits(count_entries(blocks), device):
            return partial(tensors.TensorBlock, device=device)
    require_room(count_entries(blocks) * BYTES_PER_ENTRY, "Exact SimRank")
    return PanelBlock


def exact_pairs(
    twins: Twins, blocks: list[np.ndarray], floor: float, most: int, make_block: MakeBlock
) -> ClassPairs:
    """The pairs above `floor`: for each class, its `most` best among the later classes."""
    states = [make_block(twins.walk[ids][:, ids], twins.sizes[ids]) for ids in blocks]
    for _ in progress("SimRank", count()):
        moved = [state.step() for state in states]  # all go on until all settle, as in one matrix
        if not any(moved):
            break
    parts = []
    for ids, state in zip(blocks, states, strict=True):
        for start, strip in state.strips():
            rows, columns = _best_of_columns(strip, floor, most)
            parts.append(ClassPairs(ids[start + columns], ids[start + rows], strip[rows, columns]))
    return ClassPairs.joined(parts)


def _best_of_columns(strip: np.ndarray, floor: float, most: int) -> tuple[np.ndarray, np.ndarray]:
    width = strip.shape[1]
    above = strip > floor
    above[:width] = np.tril(above[:width])
    counts = np.bincount(np.flatnonzero(above) % width)
    for column in np.flatnonzero(counts > most):
        best = np.argpartition(strip[column:, column], -most)[-most:]
        above[:, column] = False
        above[column + best, column] = True
    return np.divmod(np.flatnonzero(above), width)
