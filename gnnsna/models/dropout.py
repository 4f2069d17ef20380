"""Dropout from a hash of (run, epoch, purpose, element).

An element's fate does not depend on the batch, the device or which other nodes are computed,
and there is no generator state to checkpoint.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from gnnsna.support.compiled import compiled
from gnnsna.support.randomness import derive_seed
from gnnsna.support.transfer import send

_WORD = 0xFFFFFFFF
_COLUMN_STRIDE = 0x61C88647  # odd, and 2^32 over the golden ratio squared


def _mix(x: Any) -> Any:
    """A 32-bit hash of an int64 or a tensor of them, with hash-prospector's constants."""
    x = x & _WORD
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) & _WORD
    x = ((x ^ (x >> 15)) * 0x735A2D97) & _WORD
    return x ^ (x >> 15)


_compiled_mix = numba.njit(inline="always")(_mix)


# numba caches a kernel by the date of its own file, so change activation.py along with these two.
@numba.njit(inline="always")
def row_hash(key: int, row_id: int) -> int:
    """For kernels: what the draws of one row start from, under one of `Mask.keys`."""
    return _compiled_mix(row_id + key)


@numba.njit(inline="always")
def is_kept(row: int, column: int, cutoff: int) -> np.bool:
    """For kernels: whether dropout spares a column of the row whose `row_hash` is `row`."""
    return np.uint32(_compiled_mix(row + column * _COLUMN_STRIDE)) >= np.uint32(cutoff)


@compiled()
def _fill(keys: Any, ids: Any, cutoff: int, scale: float, out: Any) -> None:
    runs, rows, width = out.shape
    kept, dropped = np.float32(scale), np.float32(0)
    for run in range(runs):
        key = keys[run]
        if width == 1:  # its own loop, so that it is vectorised along the rows
            column_zero = out[run].reshape(rows)
            for row in range(rows):
                column_zero[row] = kept if is_kept(row_hash(key, ids[row]), 0, cutoff) else dropped
            continue
        for row in range(rows):
            start = row_hash(key, ids[row])
            for column in range(width):
                out[run, row, column] = kept if is_kept(start, column, cutoff) else dropped


def _factors_in_torch(keys: Tensor, ids: Tensor, width: int, cutoff: int, scale: float) -> Tensor:
    columns = torch.arange(width, device=ids.device) * _COLUMN_STRIDE
    return (_mix(_mix(ids + keys[:, None])[..., None] + columns) >= cutoff) * scale


class Mask(NamedTuple):
    """One dropout, not yet drawn, so that a kernel can draw it as it goes."""

    keys: np.ndarray  # [R]
    ids: Tensor  # [N]: a name for each row
    cutoff: int  # a 32-bit draw below it drops the element
    scale: float  # of the elements kept

    def factors(self, width: int) -> Tensor:
        """[R, N, width], each 0 or `scale`, on the device of `ids`."""
        keys, ids, cutoff, scale = self
        if not ids.is_cpu:
            return _factors_in_torch(send(keys, ids.device), ids, width, cutoff, scale)
        factors = torch.empty(len(keys), len(ids), width)
        _fill(keys, ids.numpy(), cutoff, scale, factors.numpy())
        return factors


@dataclass(frozen=True)
class DropoutRng:
    """The randomness of one training pass.

    `seeds` has one for each run. `view` is 0 for an epoch's pass on G, and numbers its further
    passes, such as that on a second graph.
    """

    seeds: Sequence[int]
    epoch: int
    view: int = 0
    step: int = 0  # within the epoch

    def keys(self, purpose: str) -> list[int]:
        """A 32-bit seed for each run. `purpose` tells the draws of one pass apart."""
        purpose = f"{purpose} at step {self.step}" if self.step else purpose
        return [derive_seed(seed, self.epoch, self.view, purpose) for seed in self.seeds]

    def mask(self, purpose: str, ids: Tensor, rate: float) -> Mask:
        """Dropout of a share `rate` of the elements, in rows that `ids` [N] name."""
        return Mask(np.array(self.keys(purpose)), ids, int(rate * 2**32), 1 / (1 - rate))

    def dropout(self, purpose: str, ids: Tensor, width: int, rate: float) -> Tensor:
        """Factors [R, len(ids), width], each 0 or 1 / (1 - rate). `ids` name the rows."""
        return self.mask(purpose, ids, rate).factors(width)


def dropout(x: Tensor, rng: DropoutRng | None, purpose: str, ids: Tensor, rate: float) -> Tensor:
    """`x` [R, len(ids), D] with dropout, or unchanged without `rng`."""
    return x * rng.dropout(purpose, ids, x.shape[-1], rate) if rng and rate else x
