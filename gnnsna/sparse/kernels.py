"""What the CPU kernels share."""

import numba
import numpy as np
from torch import Tensor

# Sums may be reordered, but NaN must still reach the loss, where divergence is noticed.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


def arrays(*tensors: Tensor | None) -> list[np.ndarray | None]:
    """NumPy views of CPU tensors."""
    return [None if tensor is None else tensor.detach().numpy() for tensor in tensors]
