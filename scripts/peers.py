"""The peers to beat: a deep residual GNN and neighbour sampling, on DGL and on PyG.

    python scripts/peers.py full FILE.npz --library dgl --conv gcn --layers 12 --hidden 64
    python scripts/peers.py sampled FILE.npz --conv sage --layers 3 --hidden 128 --fanout 10
    python scripts/peers.py write FILE.npz --nodes 1000000 --degree 20

FILE is one of the graphs of Platonov et al., or what `write` made, which gnnsna reads too.
An epoch is a training pass and, for `full`, a validation pass. One JSON line gives the median epoch
and, with --epochs above 50, the test score of the best validation epoch.

DGL is for benchmarks only. Keep it out of the environment: run
`pip install --no-deps --target FOLDER dgl==1.1.3`, and put FOLDER on PYTHONPATH.
`pyg-csr` is PyG on a torch CSR matrix, its fastest form on a CPU for GCN and SAGE.
"""

import argparse
import json
import os
import time

os.environ.setdefault("DGLBACKEND", "pytorch")

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.metrics import roc_auc_score
from torch_geometric import nn, utils


def write(args):
    """Heavy-tailed degrees, 16 classes, 100 dense features; 8% of the nodes train."""
    rng, n = np.random.default_rng(0), args.nodes
    y = np.arange(n) % 16
    source, target = (n * rng.random((2, n * args.degree // 2)) ** 2).astype(np.int64)
    inside = rng.random(len(source)) < 0.6
    target = np.where(inside, target // 16 * 16 + y[source], target) % n
    x = rng.standard_normal((n, 100), np.float32)
    x += 0.1 * rng.standard_normal((16, 100), np.float32)[y]
    order, part = rng.permutation(n), rng.random(n)
    place = np.argsort(order)  # ids say nothing of degree or class
    masks = {
        "train_mask": part < 0.08,
        "val_mask": (part >= 0.08) & (part < 0.1),
        "test_mask": part > 0.9,
    }
    np.savez(
        args.file, edge_index=place[np.stack([source, target])], x=x[order], y=y[order], **masks
    )


def load(file, split):
    data = np.load(file)
    if "edges" in data:
        arcs, x, y = data["edges"].T, data["node_features"], data["node_labels"]
        masks = [data[f"{part}_masks"][split] for part in ("train", "val", "test")]
    else:
        arcs, x, y = data["edge_index"], data["x"], data["y"]
        masks = [data[f"{part}_mask"] for part in ("train", "val", "test")]
    arcs = utils.to_undirected(utils.remove_self_loops(torch.tensor(arcs))[0], num_nodes=len(x))
    return arcs, torch.tensor(x), torch.tensor(y), [torch.tensor(np.flatnonzero(m)) for m in masks]


class Residual(torch.nn.Module):
    """Each layer: convolution plus a linear skip, batch norm, ReLU, dropout. Then a linear head."""

    def __init__(self, args, features, classes):
        super().__init__()
        self.on_dgl, self.dropout = args.library == "dgl", args.dropout
        widths = [features] + [args.hidden] * (args.layers - 1)
        self.convs = torch.nn.ModuleList(self.conv(args.conv, w, args.hidden) for w in widths)
        self.skips = torch.nn.ModuleList(torch.nn.Linear(w, args.hidden) for w in widths)
        self.norms = torch.nn.ModuleList(torch.nn.BatchNorm1d(args.hidden) for _ in widths)
        self.head = torch.nn.Linear(args.hidden, classes)

    def conv(self, kind, inputs, outputs):
        if self.on_dgl:
            from dgl import nn as layers

            if kind == "gat":
                return layers.GATConv(inputs, outputs, 1, allow_zero_in_degree=True)
            return (
                layers.GraphConv(inputs, outputs)
                if kind == "gcn"
                else layers.SAGEConv(inputs, outputs, "mean")
            )
        if kind == "gat":
            return nn.GATConv(inputs, outputs, add_self_loops=False)
        return (
            nn.GCNConv(inputs, outputs, normalize=False)
            if kind == "gcn"
            else nn.SAGEConv(inputs, outputs)
        )

    def forward(self, x, graphs):
        for conv, skip, norm, graph in zip(self.convs, self.skips, self.norms, graphs, strict=True):
            messages = conv(graph, x).flatten(1) if self.on_dgl else conv(x, *graph)
            x = norm(messages + skip(x[: len(messages)])).relu()
            x = F.dropout(x, self.dropout, self.training)
        return self.head(x)


class OnEdgeList(Residual):
    """The network on PyG with `forward(x, edge_index)`, as a user would give it to `model=own`."""

    def __init__(self, in_channels, out_channels, conv, layers, hidden, dropout):
        settings = {"conv": conv, "layers": layers, "hidden": hidden, "dropout": dropout}
        self.args = argparse.Namespace(library="pyg", **settings)
        super().__init__(self.args, in_channels, out_channels)

    def forward(self, x, edge_index):
        return super().forward(x, [prepared(self.args, edge_index, len(x))] * self.args.layers)


def prepared(args, arcs, n):
    if args.library == "dgl":
        import dgl

        graph = dgl.graph(tuple(arcs), num_nodes=n)
        return graph.add_self_loop() if args.conv == "gcn" else graph
    weights = None
    if args.conv == "gcn":
        arcs, weights = nn.conv.gcn_conv.gcn_norm(arcs, num_nodes=n)
    if args.library == "pyg-csr":
        return (utils.to_torch_csr_tensor(arcs, weights, (n, n)),)
    return (arcs,) if weights is None else (arcs, weights)


def score(logits, y):
    if logits.shape[1] == 2:
        return roc_auc_score(y.cpu(), (logits[:, 1] - logits[:, 0]).cpu())
    return (logits.argmax(1) == y).float().mean().item()


def train(args):
    torch.manual_seed(0)
    arcs, x, y, (training, val, test) = load(args.file, args.split)
    if args.job == "full":
        arcs, x, y = (each.to(args.device) for each in (arcs, x, y))
    graph = prepared(args, arcs, len(x))
    model = Residual(args, x.shape[1], int(y.max()) + 1).to(args.device)
    optimizer = torch.optim.Adam(model.parameters(), args.lr, weight_decay=args.decay, fused=True)

    def step(logits, labels):
        optimizer.zero_grad()
        F.cross_entropy(logits, labels.to(args.device)).backward()
        optimizer.step()

    clock = time.process_time if args.cpu_seconds else time.perf_counter
    times, scores = [], []
    for _ in range(args.epochs):
        start = clock()
        model.train()
        if args.job == "sampled":
            from dgl.dataloading import DataLoader, NeighborSampler

            sampler = NeighborSampler([args.fanout] * args.layers)
            for inputs, outputs, blocks in DataLoader(
                graph, training, sampler, batch_size=1024, shuffle=True
            ):
                step(
                    model(x[inputs].to(args.device), [b.to(args.device) for b in blocks]),
                    y[outputs],
                )
        else:
            step(model(x, [graph] * args.layers)[training], y[training])
            with torch.no_grad():
                logits = model.eval()(x, [graph] * args.layers)
            chosen_by = score(logits[val], y[val])
        times.append(clock() - start)
        if args.job == "full" and args.epochs > 50:
            scores.append((chosen_by, score(logits[test], y[test])))
    result = {"seconds_per_epoch": round(float(np.median(times)), 4)}
    if scores:
        result["val"], result["test"] = max(scores, key=lambda pair: pair[0])
    print(json.dumps(vars(args) | result))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["full", "sampled", "write"])
    parser.add_argument("file")
    parser.add_argument("--library", default="dgl", choices=["dgl", "pyg", "pyg-csr"])
    parser.add_argument("--conv", default="gcn", choices=["gcn", "sage", "gat"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--cpu-seconds", action="store_true", help="in place of the wall clock")
    defaults = {"layers": 3, "hidden": 64, "dropout": 0.2, "lr": 0.01, "decay": 0.0, "epochs": 15}
    for name, value in (
        defaults | {"split": 0, "fanout": 10, "nodes": 100_000, "degree": 20}
    ).items():
        parser.add_argument(f"--{name}", type=type(value), default=value)
    args = parser.parse_args()
    if args.job == "sampled" and args.library != "dgl":
        parser.error(
            "PyG's sampler needs pyg-lib, which pip cannot install here; use --library dgl"
        )
    (write if args.job == "write" else train)(args)


if __name__ == "__main__":
    main()
