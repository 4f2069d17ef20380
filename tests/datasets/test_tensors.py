"""A caller's tensors and PyG `Data`."""

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data, InMemoryDataset

from gnnsna.library.inputs import as_array, read_graph
from gnnsna.support.cache import cache_folder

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


@pytest.fixture
def pyg(load, monkeypatch):
    def pyg(target):
        monkeypatch.setattr(torch, "a_users_target", target, raising=False)
        return load("pyg", _target_="torch.a_users_target")

    return pyg


def test_a_pyg_dataset_with_bfloat16_features_and_edge_attr(pyg):
    x = torch.arange(34.0)[:, None]
    data = pyg(lambda: Data(x.bfloat16(), ARCS, WEIGHTS))
    assert data.digest == pyg(lambda: Data(x, ARCS, edge_weight=WEIGHTS)).digest
    assert "not used: edge_attr" in pyg(lambda: Data(x, ARCS, -WEIGHTS)).notes


class LikeOgb(InMemoryDataset):
    def __init__(self, root):
        super().__init__(root, log=False)
        self.load(self.processed_paths[0])

    processed_file_names = "data.pt"

    def process(self):
        data = Data(edge_index=ARCS, y=torch.arange(34)[:, None] % 2, num_nodes=34)
        self.save([data], self.processed_paths[0])

    def get_idx_split(self):
        return {"train": torch.arange(4, 34), "valid": torch.tensor([3, 0]), "test": np.array([1])}


def test_ogbs_split_is_used(pyg):
    (split,) = pyg(LikeOgb).splits
    assert (len(split.train), split.val.tolist(), split.test.tolist()) == (30, [0, 3], [1])


def test_a_damaged_file_in_our_cache_is_made_again(pyg):
    whole = pyg(LikeOgb).digest
    stored = cache_folder("pyg") / "LikeOgb" / "processed" / "data.pt"
    stored.write_bytes(stored.read_bytes()[:200])
    assert pyg(LikeOgb).digest == whole
