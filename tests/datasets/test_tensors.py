"""A caller's tensors and PyG `Data`."""

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from gnnsna.library.inputs import as_array, read_graph

ARCS = torch.tensor(list(nx.karate_club_graph().edges)).T
WEIGHTS = torch.arange(78.0) % 5 + 1


class OnMps(torch.Tensor):
    """Like Apple's tensors, it has no float64 until it is moved to the CPU."""

    def double(self):
        raise TypeError("Cannot convert a MPS Tensor to float64 dtype")

    def cpu(self):
        return self.as_subclass(torch.Tensor)


def test_a_tensor_on_a_device_without_float64():
    array = as_array(WEIGHTS.as_subclass(OnMps))
    assert (array.dtype, array.tolist()) == (np.float64, WEIGHTS.tolist())


@pytest.mark.parametrize(
    "fields",
    [
        {"weight": WEIGHTS},
        {"edge_attr": WEIGHTS.bfloat16()},
        {"edge_attr": WEIGHTS[:, None]},
        {"edge_weight": WEIGHTS, "edge_attr": 2 * WEIGHTS},
        {"weight": torch.ones(34), "edge_attr": WEIGHTS},
    ],
)
def test_weights_under_any_of_pygs_names(fields):
    assert read_graph(Data(edge_index=ARCS, **fields)).weights.tolist() == WEIGHTS.tolist()


def test_attributes_that_are_no_weights(refusal):
    assert read_graph(Data(edge_index=ARCS, edge_attr=torch.ones(78, 2))).weights is None
    assert "edge_attr[0] = -1" in refusal(read_graph, Data(edge_index=ARCS, edge_attr=-WEIGHTS))
