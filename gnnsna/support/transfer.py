"""Copies to and from a device that never make the host wait for a GPU's queue."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import torch
    from torch import Tensor


def send(values: "np.ndarray | Tensor", device: "torch.device") -> "Tensor":
    """`values` as a tensor on `device`. On the CPU it shares their memory."""
    import torch

    tensor = torch.as_tensor(values)
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def fetch(tensor: "Tensor") -> Callable[[], np.ndarray]:
    """Starts the copy. The function returned waits for it alone, and any thread may call it."""
    import torch

    if not tensor.is_cuda:
        return tensor.detach().cpu().numpy
    copy = tensor.detach().to("cpu", non_blocking=True)  # torch pins it
    arrival = torch.cuda.Event(blocking=True)  # or a thread that waits would spin on its core
    arrival.record(torch.cuda.current_stream(tensor.device))

    def wait() -> np.ndarray:
        arrival.synchronize()
        return copy.numpy()

    return wait
