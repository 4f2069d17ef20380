"""Choosing how a model of the user's choice answers for whole graphs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from gnnsna.errors import InputError, describe
from gnnsna.graph import Graph
from gnnsna.models.base import Init, Model
from gnnsna.models.many_graphs import ManyGraphs
from gnnsna.models.pooled import GraphModel, Pooled, PooledResidual
from gnnsna.models.pooled_gin import PooledGIN, is_plain_gin
from gnnsna.models.residual import ResidualGNN

TRIAL_SIZES = (4, 5)


def model_of_graphs(
    build: Callable[[Init], Model], init: Init, readout: str, width: int, norm: str
) -> GraphModel:
    """The model that `build` makes, with a readout and a head unless it pools by itself."""
    model = build(replace(init, num_outputs=width))
    if type(model) is ResidualGNN:
        return PooledResidual(model, init, readout, width, norm)
    if is_plain_gin(model):
        return PooledGIN(model, init, readout, width, norm)
    pooled = Pooled(model, init, readout, width, norm)
    if pooled.takes_batch and _pools_itself(GraphModel(build(init)), init.num_features):
        return GraphModel(build(init))
    return pooled


@torch.no_grad()
def _pools_itself(trial: GraphModel, num_features: int) -> bool:
    """Whether a user's module answers two made-up rings with two rows."""
    starts = np.append(0, np.cumsum(TRIAL_SIZES))
    rings = [np.arange(start, end) for start, end in zip(starts, starts[1:], strict=False)]
    arcs = np.hstack([np.stack([ring, np.roll(ring, 1)]) for ring in rings])
    graph = Graph(int(starts[-1]), arcs).undirected()
    features = np.ones((graph.num_nodes, num_features), np.float32)
    inputs = ManyGraphs(graph, features, torch.device("cpu"), starts=starts)
    try:
        trial(trial.prepare(inputs, np.arange(graph.num_nodes)))
    except InputError:  # other rows, or a fault that its first real pass will report
        return False
    except Exception as error:
        raise InputError(
            f"The model fails on a batch of two small graphs: {describe(error)}."
        ) from error
    return True
