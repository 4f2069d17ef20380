"""A caller's tensors and PyG `Data` as arrays. It imports no library that the caller has not."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from gnnsna.errors import InputError


def is_a(value: Any, module: str, name: str) -> bool:
    """Whether `value` is an instance of the class `name` of `module`, which is not imported."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_sparse_tensor(value: Any) -> bool:
    """Whether `value` is a torch tensor in any sparse layout."""
    return is_a(value, "torch", "Tensor") and value.layout != sys.modules["torch"].strided


def as_array(values: Any) -> np.ndarray:
    """An array from a list, an array, or a dense tensor of any device and precision."""
    if is_a(values, "torch", "Tensor"):
        values = values.detach().cpu()  # first, since a device may lack the wider type
        is_narrow = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat
        return (values.float() if is_narrow else values).numpy(force=True)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError("A list's rows are not all the same length; pass an array.") from error


def as_matrix(values: Any) -> np.ndarray | sp.csr_array:
    """Like `as_array`, but a sparse tensor or matrix [N, F] stays sparse."""
    if is_sparse_tensor(values):
        entries = values.detach().cpu().to_sparse_coo().coalesce()
        places = tuple(as_array(entries.indices()))
        return sp.csr_array((as_array(entries.values()), places), entries.shape)
    return sp.csr_array(values) if sp.issparse(values) else as_array(values)


def weight_field(field: Callable[[str], Any]) -> str | None:
    """The name under which PyG's `Data` has its edges' weights, if it has any.

    That is `edge_weight`, or else a `weight` or `edge_attr` with one number for each edge.
    `field` gives the data's field of a name, or None.
    """
    if field("edge_weight") is not None:
        return "edge_weight"
    count = np.prod(np.shape(field("edge_index"))) // 2
    for name in ("weight", "edge_attr"):
        if tuple(getattr(field(name), "shape", ())) in ((count,), (count, 1)):
            return name
    return None
