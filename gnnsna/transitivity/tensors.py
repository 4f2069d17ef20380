"""Exact iterations in plain torch, for a GPU."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F

from gnnsna.transitivity.definition import ABSOLUTE_TOLERANCE, DECAY, RELATIVE_TOLERANCE

# Columns at a time, which keeps the temporaries small beside the two full matrices.
STRIP = 1024
BYTES_PER_ENTRY = 8


def fits(entries: int, device: str) -> bool:
    """Whether so many scores leave half of a GPU's free memory to others."""
    return entries * BYTES_PER_ENTRY < torch.cuda.mem_get_info(device)[0] / 2


class TensorBlock:
    """The scores T among some whole components."""

    def __init__(self, walk: sp.csr_array, sizes: np.ndarray, device: str) -> None:
        self.offsets = torch.tensor(walk.indptr[:-1], dtype=torch.int64, device=device)
        self.indices = torch.tensor(walk.indices, dtype=torch.int64, device=device)
        self.weights = torch.tensor(walk.data, device=device)
        self.sizes = torch.tensor(sizes, device=device)
        self.scores = torch.zeros(len(sizes), len(sizes), device=device)

    def _walk(self, matrix: torch.Tensor) -> torch.Tensor:
        return F.embedding_bag(
            self.indices, matrix, self.offsets, mode="sum", per_sample_weights=self.weights
        )

    def step(self) -> bool:
        """Iterate once; tell whether a score moved by more than the tolerance."""
        diagonal = self.scores.diagonal()
        twin_scores = diagonal.clone()
        diagonal += (1 - twin_scores) / self.sizes
        half = self._walk(self.scores)
        diagonal.copy_(twin_scores)
        moved = []
        for start in range(0, len(half), STRIP):
            columns = slice(start, start + STRIP)
            new, old = DECAY * self._walk(half[columns].T.contiguous()), self.scores[:, columns]
            new.diagonal(-start).mul_(self.sizes[columns] > 1)
            moved.append(((new - old).abs() > ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * new).any())
            old.copy_(new)
        return bool(torch.stack(moved).any())

    def strips(self) -> Iterator[tuple[int, np.ndarray]]:
        """(start, T[start:, start : start + STRIP]) on the CPU, covering the lower triangle."""
        for start in range(0, len(self.scores), STRIP):
            yield start, self.scores[start:, start : start + STRIP].cpu().numpy()
