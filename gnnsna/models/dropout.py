"""Dropout from a hash of (run, epoch, purpose, element).

An element's fate does not depend on the batch, the device or which other nodes are computed,
and there is no generator state to checkpoint.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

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


@numba.njit(cache=True, nogil=True)
def _fill(keys: Any, ids: Any, cutoff: int, scale: float, out: Any) -> None:
    runs, rows, width = out.shape
    kept, dropped = np.float32(scale), np.float32(0)
    for run in range(runs):
        key = keys[run]
        if width == 1:  # its own loop, so that it is vectorised along the rows
            column_zero = out[run].reshape(rows)
            for row in range(rows):
                draw = _compiled_mix(_compiled_mix(ids[row] + key))
                column_zero[row] = kept if draw >= cutoff else dropped
            continue
        for row in range(rows):
            start = _compiled_mix(ids[row] + key)
            for column in range(width):
                draw = _compiled_mix(start + column * _COLUMN_STRIDE)
                out[run, row, column] = kept if draw >= cutoff else dropped


def _factors_in_torch(keys: Tensor, ids: Tensor, width: int, cutoff: int, scale: float) -> Tensor:
    columns = torch.arange(width, device=ids.device) * _COLUMN_STRIDE
    return (_mix(_mix(ids + keys[:, None])[..., None] + columns) >= cutoff) * scale


@dataclass(frozen=True)
class DropoutRng:
    """The randomness of one training pass."""

    seeds: Sequence[int]  # one for each run
    epoch: int
    view: int = 0

    def keys(self, purpose: str) -> list[int]:
        return [derive_seed(seed, self.epoch, self.view, purpose) for seed in self.seeds]

    def dropout(self, purpose: str, ids: Tensor, width: int, rate: float) -> Tensor:
        """Factors [R, len(ids), width], each 0 or 1 / (1 - rate). `ids` name the rows."""
        keys, cutoff, scale = self.keys(purpose), int(rate * 2**32), 1 / (1 - rate)
        if not ids.is_cpu:
            return _factors_in_torch(send(np.array(keys), ids.device), ids, width, cutoff, scale)
        factors = torch.empty(len(keys), len(ids), width)
        _fill(np.array(keys), ids.numpy(), cutoff, scale, factors.numpy())
        return factors


def dropout(x: Tensor, rng: DropoutRng | None, purpose: str, ids: Tensor, rate: float) -> Tensor:
    """`x` [R, len(ids), D] with dropout, or unchanged without `rng`."""
    return x * rng.dropout(purpose, ids, x.shape[-1], rate) if rng and rate else x
