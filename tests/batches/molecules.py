"""Small datasets of many graphs, in each form that gnnsna reads."""

from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv, global_mean_pool
from torch_geometric.utils import to_undirected


def graphs(count=40, seed=0):
    """Rings, with chords that make triangles in class 1. `x` is a one-hot kind, and a mass."""
    rng, found = np.random.default_rng(seed), []
    for number in range(count):
        size, label = int(rng.integers(6, 12)), number % 2
        ring = np.arange(size)
        arcs = [np.stack([ring, np.roll(ring, step)]) for step in range(1, 2 + label)]
        arcs = np.hstack(arcs)[:, : size + label * int(rng.integers(2, size))]
        x = np.column_stack([np.eye(3)[rng.integers(3, size=size)], rng.integers(50, 90, size)])
        edge_index = to_undirected(torch.tensor(arcs))
        found.append(Data(torch.tensor(x).float(), edge_index, y=torch.tensor([label])))
    return found


def write_tu(folder, data, features=True):
    folder, sizes = Path(folder), [graph.num_nodes for graph in data]
    folder.mkdir(parents=True, exist_ok=True)
    x, firsts = torch.cat([graph.x for graph in data]), np.cumsum([1, *sizes[:-1]])
    files = {
        "A": np.vstack([g.edge_index.T + first for g, first in zip(data, firsts, strict=True)]),
        "graph_indicator": np.repeat(np.arange(len(data)) + 1, sizes),
        "graph_labels": [2 * int(graph.y) - 1 for graph in data],
    }
    if features:
        files |= {"node_labels": x[:, :3].argmax(1), "node_attributes": x[:, 3]}
    for kind, values in files.items():
        np.savetxt(folder / f"{folder.name}_{kind}.txt", values, "%d", ", ")
    return f"dataset=tu dataset.folder={folder}"


def write_csv(folder, data, ids_within_graphs=True):
    """The nodes come in no order, and only a graph's first has its label."""
    nodes, edges = [], ["molecule,source,target" if ids_within_graphs else "source,target"]
    for number, graph in enumerate(data):
        name = f"m{number}"
        prefix = "" if ids_within_graphs else f"{name}-"
        for node, row in enumerate(graph.x):
            label = "" if node else ("inert", "toxic")[int(graph.y)]
            nodes.append(f"{name},{prefix}{node},{'CNO'[row[:3].argmax()]},{row[3]:.0f},{label}")
        for source, target in graph.edge_index.T.tolist():
            edges.append(f"{name}," * ids_within_graphs + f"{prefix}{source},{prefix}{target}")
    nodes.sort(key=lambda line: int(line.split(",")[1].rpartition("-")[2]))
    Path(folder, "atoms.csv").write_text("\n".join(["molecule,id,element,mass,label", *nodes]))
    Path(folder, "bonds.csv").write_text("\n".join(edges))
    files = f"dataset.edges={folder}/bonds.csv dataset.nodes={folder}/atoms.csv"
    return f"dataset=csv {files} dataset.graph_column=molecule"


class PoolsItself(torch.nn.Module):
    """A graph classifier as PyG's tutorial writes one."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.conv, self.head = GCNConv(in_channels, 8), torch.nn.Linear(8, out_channels)

    def forward(self, x, edge_index, batch):
        return self.head(global_mean_pool(self.conv(x, edge_index).relu(), batch))
