"""A run has the same bits alone and in a group, even where its arrays have odd sizes."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from models.graphs import CPU

from gnnsna.graph import Graph
from gnnsna.models.base import Init
from gnnsna.models.convolution import GCN
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.fsgnn import FSGNN
from gnnsna.models.gat import GAT, GATv2
from gnnsna.models.grand import GRAND
from gnnsna.models.grand_published import PublishedGRAND
from gnnsna.models.inputs import Inputs
from gnnsna.models.residual import ResidualGNN

NODES, FEATURES, CLASSES = 183, 37, 5
MODELS = {
    "gcn": (GCN, {"dropout": 0.5, "input_dropout": 0.5}),
    "fsgnn": (FSGNN, {}),
    "gat": (GAT, {"heads": 3}),
    "gatv2": (GATv2, {"heads": 3}),
    "grand": (GRAND, {}),
    "grand_published": (PublishedGRAND, {"batch_norm": True}),
    "resgcn": (ResidualGNN, {"conv": "gcn", "norm": "batch"}),
    "ressage": (ResidualGNN, {"conv": "sage", "norm": "layer"}),
    "resgat": (ResidualGNN, {"conv": "gat", "norm": "none"}),
}


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("hidden", [13, 33, 64])
@pytest.mark.parametrize("name", MODELS)
def test_outputs_and_gradients_to_the_bit(name, hidden, sparse):
    rng = np.random.default_rng(0)
    x = np.maximum(rng.normal(size=(NODES, FEATURES)), 0).astype("f")
    graph = Graph(NODES, rng.integers(NODES, size=(2, 600))).merged()
    inputs = Inputs(graph, sp.csr_array(x) if sparse else x, CPU)
    weights = torch.from_numpy(rng.normal(size=(87, CLASSES))).float()

    def results(seeds):
        kind, arguments = MODELS[name]
        model = kind(Init(FEATURES, CLASSES, seeds), hidden=hidden, **arguments)
        prepared = model.prepare(inputs, np.arange(87))
        logits = model(prepared, DropoutRng(seeds, epoch=1)).logits
        gradients = torch.autograd.grad((logits * weights).sum(), list(model.parameters()))
        named = dict(zip(dict(model.named_parameters()), gradients, strict=True))
        return named | {"training": logits, "evaluation": model(prepared).logits}

    group = results([0, 1, 2])
    for run in range(3):
        alone = results([run])
        assert [key for key in alone if not torch.equal(alone[key][0], group[key][run])] == []
