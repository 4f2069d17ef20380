"""Small random inputs for the models' tests."""

import numpy as np
import torch

from gnnsna.graph import Graph

NODES, FEATURES, CLASSES = 30, 9, 4
CPU = torch.device("cpu")


def random_graph(kind, seed):
    """The last three nodes are isolated, and some nodes have self-loops."""
    rng = np.random.default_rng(seed)
    count = 0 if kind == "empty" else 70
    arcs = np.hstack([rng.integers(NODES - 3, size=(2, count)), [[1, 5], [1, 5]]])
    weights = rng.uniform(0.1, 3, arcs.shape[1]) if kind == "weighted" else None
    graph = Graph(NODES, arcs, weights).merged()
    return graph.undirected() if kind == "undirected" else graph


def random_features(seed):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(NODES, FEATURES)) * (rng.random((NODES, FEATURES)) < 0.4)).astype("f")


def call(layer, parameters, *inputs):
    return torch.func.functional_call(layer, parameters, inputs, strict=True)


def perturbed(model):
    """So that no bias is 0 and no two shares are equal."""
    with torch.no_grad():
        for parameter in model.parameters():
            noise = torch.randn(parameter.shape[1:], generator=torch.Generator().manual_seed(0))
            parameter += 0.2 * noise
    return model
