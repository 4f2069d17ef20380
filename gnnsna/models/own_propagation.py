"""Faster message passing for PyG's stock layers inside a user's model, with the same results.

A layer whose message is its source's row times a number has its `propagate` done as a sparse
product. Subclasses, other layers and unusual calls are left to PyG.
"""

import sys
from typing import Any

import torch
from torch import Tensor, nn

from gnnsna.sparse.edge_list import EdgeList

# PyG's layers, each with the argument of its `propagate` that holds the number for each edge.
EDGE_FACTORS = {
    "APPNP": "edge_weight", "ChebConv": "norm", "GATConv": "alpha", "GATv2Conv": "alpha",
    "GCN2Conv": "edge_weight", "GCNConv": "edge_weight", "GINConv": None,
    "GraphConv": "edge_weight", "LGConv": "edge_weight", "MixHopConv": "edge_weight",
    "SAGEConv": None, "SGConv": "edge_weight", "SSGConv": "edge_weight", "TAGConv": "edge_weight",
}  # fmt: skip
HOOKS = ("propagate", "message", "aggregate")
REMEMBERED = 4  # edge lists: G and a second graph, each with and without self-loops
SMALLEST = 1 << 14  # floats in all messages, below which PyG's own way is as fast


def pyg_layers(module: nn.Module) -> list[Any]:
    """The message-passing layers of `module`."""
    pyg = sys.modules.get("torch_geometric.nn")  # slow to import, and loaded if the model uses it
    return [each for each in module.modules() if pyg and isinstance(each, pyg.MessagePassing)]


def speed_up(module: nn.Module) -> None:
    """Give each stock layer of `module` the faster `propagate`."""
    recent: list[EdgeList] = []
    for layer in pyg_layers(module):
        name = type(layer).__name__
        if name in EDGE_FACTORS and type(layer) is getattr(sys.modules["torch_geometric.nn"], name):
            layer.propagate = _Propagate(layer, EDGE_FACTORS[name], recent)


class _Propagate:
    def __init__(self, layer: Any, factors: str | None, recent: list[EdgeList]) -> None:
        self.layer, self.original = layer, layer.propagate
        self.factors, self.recent = factors, recent

    def __call__(self, edge_index: Any, **arguments: Any) -> Tensor:
        x, weights = arguments["x"], arguments.get(self.factors or "")
        x, on_targets = x if isinstance(x, tuple) else (x, x)
        one_set_of_nodes = on_targets is not None and on_targets.shape == x.shape
        if not (
            one_set_of_nodes and not arguments.get("size") and self._suits(edge_index, x, weights)
        ):
            return self.original(edge_index, **arguments)
        edges = self._edge_list(edge_index, len(x))
        # Attention heads, [N, H, D], take the place of the run axis.
        heads = x.reshape(len(x), -1, x.shape[-1]).transpose(0, 1)
        weights = None if weights is None else weights.reshape(-1, len(heads)).T
        sums = edges.sums(heads, weights)
        if self.layer.aggr == "mean":
            sums = sums / edges.in_degrees.clamp(min=1)[:, None]
        return sums.transpose(0, 1).contiguous().view(x.shape)

    def _suits(self, edge_index: Any, x: Tensor, weights: Tensor | None) -> bool:
        layer, floats = self.layer, [x] if weights is None else [x, weights]
        return (
            all(type(each) in (Tensor, nn.Parameter) for each in (edge_index, *floats))
            and all(each.layout == torch.strided and each.is_cpu for each in (edge_index, *floats))
            and all(each.dtype == torch.float32 for each in floats)
            and edge_index.dtype == torch.int64
            and edge_index.shape[-1] * x.shape[-1] >= SMALLEST
            and layer.node_dim % x.ndim == 0
            and layer.aggr in ("add", "sum", "mean")
            and layer.flow == "source_to_target"
            and not layer.explain
            and not any(getattr(layer, f"_{step}_forward_hooks") for step in HOOKS)
            and not any(getattr(layer, f"_{step}_forward_pre_hooks") for step in HOOKS)
        )

    def _edge_list(self, edge_index: Tensor, num_nodes: int) -> EdgeList:
        """Layers make their edge lists afresh in every pass, so these are known by their values."""
        for edges in self.recent:
            if edges.num_nodes == num_nodes and torch.equal(edges.edge_index, edge_index):
                self.recent.remove(edges)
                break
        else:
            edges = EdgeList(edge_index, num_nodes)
        self.recent[:] = [edges, *self.recent[: REMEMBERED - 1]]
        return edges
