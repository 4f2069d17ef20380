"""The peer for many graphs: a careful PyG loop, with GIN on a TU folder's folds.

    python scripts/peer_graphs.py FOLDER FOLDS.json --epochs 10

It is the model of `task=graph model=gin`: PyG's GIN, a sum, batch norm, a ReLU and a linear layer.
The graphs are read once into a list, the validation batch is collated once, and Adam is fused.
An epoch is the training steps and a validation pass. One JSON line gives all folds' seconds.
"""

import argparse
import json
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from torch_geometric.data import Batch, InMemoryDataset
from torch_geometric.io import read_tu_data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GIN, global_add_pool


class Classifier(torch.nn.Module):
    def __init__(self, features, classes, args):
        super().__init__()
        self.gin = GIN(features, args.hidden, args.layers, dropout=args.dropout)
        self.norm = torch.nn.BatchNorm1d(args.hidden)
        self.head = torch.nn.Linear(args.hidden, classes)

    def forward(self, batch):
        x = self.gin(batch.x, batch.edge_index)
        return self.head(self.norm(global_add_pool(x, batch.batch, batch.num_graphs)).relu())


def read_graphs(folder):
    dataset = InMemoryDataset()
    dataset.data, dataset.slices, _ = read_tu_data(str(folder), folder.name)
    return list(dataset)


def best_validation_accuracy(graphs, fold, args):
    (parts,) = fold["model_selection"]
    # NCI1's last batch would be one graph, which batch norm refuses.
    loader = DataLoader([graphs[i] for i in parts["train"]], args.batch, True, drop_last=True)
    validation = Batch.from_data_list([graphs[i] for i in parts["validation"]])
    model = Classifier(validation.num_features, int(validation.y.max()) + 1, args)
    optimizer, best = torch.optim.Adam(model.parameters(), args.lr, fused=True), 0.0
    for _ in range(args.epochs):
        model.train()
        for batch in loader:
            optimizer.zero_grad()
            F.cross_entropy(model(batch), batch.y).backward()
            optimizer.step()
        with torch.no_grad():
            predicted = model.eval()(validation).argmax(1)
        best = max(best, (predicted == validation.y).float().mean().item())
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("folds", type=Path)
    parser.add_argument("--cpu-seconds", action="store_true", help="in place of the wall clock")
    sizes = {"splits": 10, "epochs": 10, "layers": 2, "hidden": 64, "batch": 64}
    for name, value in (sizes | {"dropout": 0.5, "lr": 0.001}).items():
        parser.add_argument(f"--{name}", type=type(value), default=value)
    args = parser.parse_args()
    torch.manual_seed(0)
    graphs, folds = read_graphs(args.folder), json.loads(args.folds.read_text())
    clock = time.process_time if args.cpu_seconds else time.perf_counter
    start = clock()
    scores = [best_validation_accuracy(graphs, fold, args) for fold in folds[: args.splits]]
    print(json.dumps({"seconds": clock() - start, "val": sum(scores) / len(scores)}))


if __name__ == "__main__":
    main()
