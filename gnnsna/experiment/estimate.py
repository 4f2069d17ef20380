"""How much memory training will take, beyond what the loaded dataset already does.

The constants were fitted to measured peaks; `scripts/bench_memory.py` compares the two.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from gnnsna.models.base import Init, Model
from gnnsna.models.build import build_model
from gnnsna.support.imports import locate
from gnnsna.training.setup import Setup

# What torch, numba and Matplotlib map when they are first used; `ulimit -v` counts all of it.
LIBRARY_BYTES = 200 << 20
PREPARING_BYTES_PER_ARC = 145  # the adjacency, its blocks for each pass, and their transposes
SAMPLING_BYTES_PER_ARC = 10  # the adjacency alone, where neighbours are sampled
DEVICE_BYTES_PER_ARC = 48  # what a GPU holds of the blocks
MEASURING_BYTES_PER_ARC = 60  # the scopes' edges, cosines, communities and triangles
BYTES_PER_NODE = 200
BYTES_PER_FEATURE = 12  # a copy for each pass, or under dropout
FLOATS_PER_WEIGHT = 6  # itself, its gradient, Adam's two moments and the snapshots kept
FLOATS_PER_OUTPUT = 6  # the logits of training and validation, their softmax and their gradient
KEPT_BYTES_PER_OUTPUT = 28  # a kept run's probabilities and confidence, in float64
FLOATS_PER_SAMPLED_ARC = 20  # where the loss draws negatives for each arc


class MemoryEstimate(NamedTuple):
    """Bytes that a group needs on the `host` and on its `device`, and for `each` trajectory.

    Trajectories lie on the device. On the CPU all three come from the same memory.
    """

    host: int
    device: int
    each: int

    @property
    def on_device(self) -> int:
        """For one trajectory, without the host's part."""
        return self.device + self.each

    @property
    def total(self) -> int:
        """For one trajectory."""
        return self.host + self.device + self.each


def estimate(setup: Setup, keep: str, on_gpu: bool, view_arcs: int = 0) -> MemoryEstimate:
    """For training `setup` with `keep`, where its second graph, if it has one, has `view_arcs`."""
    model, task, features = setup.model, setup.task, setup.task.inputs.features
    nodes, arcs = task.graph.num_nodes, task.graph.num_arcs + view_arcs
    passes = 2 if setup.loss.view else 1

    per_node = model.floats_per_node + FLOATS_PER_OUTPUT * task.num_outputs
    per_arc = model.floats_per_arc + (model.gpu_floats_per_arc if on_gpu else 0)
    per_arc += 0 if task.outputs_are_predictions else FLOATS_PER_SAMPLED_ARC
    # Models give each node a self-loop.
    floats = _weight_floats(model) + passes * nodes * (per_node + per_arc) + arcs * per_arc

    if keep == "epochs":
        floats += nodes * model.floats_per_node // 3 * setup.train.epochs
    step = setup.batching.step_floats
    kept = 0 if keep == "none" else KEPT_BYTES_PER_OUTPUT * nodes * task.num_outputs

    if setup.train.samples_neighbours:  # the graph, the features and inference stay on the host
        weights = _weight_floats(model)
        layers, measuring = 4 * (floats - weights), _for_measuring(setup)
        # All layers but the embeddings, about a third, are freed before they are measured.
        host = least_when_sampled(setup) + kept + max(layers // 3, layers - measuring)
        return MemoryEstimate(host, 0, 4 * (weights + step))
    host = _for_any_training(setup) + kept + PREPARING_BYTES_PER_ARC * arcs
    # A sparse matrix's size counts its non-zeros, and a user's model is given it dense.
    device = BYTES_PER_FEATURE * (features.size if model.batched else math.prod(features.shape))
    device += DEVICE_BYTES_PER_ARC * arcs if on_gpu else 0
    return MemoryEstimate(host, device, 4 * (floats + step))


def least_when_sampled(setup: Setup) -> int:
    """The host's bytes if `setup` trained on sampled neighbours, whatever the model."""
    return _for_any_training(setup) + SAMPLING_BYTES_PER_ARC * setup.task.graph.num_arcs


def _for_any_training(setup: Setup) -> int:
    return LIBRARY_BYTES + BYTES_PER_NODE * setup.task.graph.num_nodes + _for_measuring(setup)


def _for_measuring(setup: Setup) -> int:
    is_measured = setup.measures.scopes or setup.loss.measures
    return MEASURING_BYTES_PER_ARC * setup.task.graph.num_arcs if is_measured else 0


def weight_bytes(model: Mapping[str, Any], num_features: int) -> int:
    """The least that the weights of a model's config need, found without making them.

    0 for a user's module, whose shapes are not known until it is made.
    """
    target = locate(model["_target_"])
    if not (isinstance(target, type) and issubclass(target, Model)):
        return 0
    return 4 * _weight_floats(build_model(model, _ShapesOnly(num_features, 1, [0])))


class _ShapesOnly(Init):
    def uniform(self, name: str, bound: float, *shape: int) -> torch.nn.Parameter:
        return torch.nn.Parameter(torch.empty(1, *shape, device="meta"))


def _weight_floats(model: torch.nn.Module) -> int:
    return FLOATS_PER_WEIGHT * sum(parameter.numel() for parameter in model.parameters())
