"""Show what TransGNN's released code gains by training on held-out labels.

    python scripts/audit_leak.py --seeds 10

Its cluster loader sorts the nodes of G' by METIS part, and its loss applies the original training
mask to the sorted labels. This script does the same ON PURPOSE, in a loop of its own, so that
nothing in the package can. It prints a Markdown table.
"""

import argparse
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
import yaml
from torch_geometric.nn import GCNConv

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.load import load_dataset
from gnnsna.graph import Graph
from gnnsna.transitivity.view import partition, second_view

CONF = Path(__file__).resolve().parent.parent / "conf" / "dataset"


@dataclass
class Supervised:
    """A graph with its nodes in some order, and the places in that order that the loss reads."""

    features: torch.Tensor
    arcs: torch.Tensor
    places: np.ndarray
    nodes: np.ndarray  # the original ids of the nodes at those places


def supervised(dataset: Dataset, graph: Graph, order: np.ndarray, places: np.ndarray) -> Supervised:
    x = sp.csr_array(dataset.features)[order]
    features = torch.sparse_csr_tensor(x.indptr, x.indices, x.data, x.shape)
    return Supervised(features, torch.tensor(graph.induced(order).arcs), places, order[places])


def variants(dataset: Dataset, threshold: float) -> dict[str, list[Supervised]]:
    train, stored = dataset.split(0).train, np.arange(dataset.num_nodes)
    second = second_view(dataset.graph, "transitivity", threshold, dataset.num_classes).graph
    by_part = np.argsort(partition(second, dataset.num_classes + 1), kind="stable")
    moved = np.flatnonzero(np.isin(by_part, train))
    first = supervised(dataset, dataset.graph, stored, train)
    return {
        "Plain GCN": [first],
        "TransGCN": [first, supervised(dataset, second, stored, train)],
        "G' reordered, mask not moved": [first, supervised(dataset, second, by_part, train)],
        "G' reordered, mask moved along": [first, supervised(dataset, second, by_part, moved)],
    }


def accuracy_on_test(dataset: Dataset, views: list[Supervised], seed: int) -> float:
    """The paper's recipe; the last epoch predicts on G."""
    torch.manual_seed(seed)
    hidden, output = GCNConv(dataset.features.shape[1], 32), GCNConv(32, dataset.num_classes)
    parameters = [*hidden.parameters(), *output.parameters()]
    optimizer = torch.optim.Adam(parameters, lr=0.01, weight_decay=0.005)
    labels, test = torch.tensor(dataset.labels), dataset.split(0).test

    def logits(view: Supervised) -> torch.Tensor:
        return output(hidden(view.features, view.arcs).relu(), view.arcs)

    for _ in range(100):
        optimizer.zero_grad()
        for view in views:
            F.cross_entropy(logits(view)[view.places], labels[view.nodes]).backward()
        optimizer.step()
    return (logits(views[0]).argmax(1) == labels)[test].float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=10)
    seeds = parser.parse_args().seeds
    if seeds < 2:
        parser.error("--seeds: use 2 or more, for a standard deviation")
    warnings.filterwarnings("ignore", "Sparse (CSR|invariant)")
    print("| Dataset | Training | Test accuracy, % | Labels not for training | Of them, test |")
    print("|---|---|---|---|---|")
    for name in ("cora", "citeseer"):
        config = yaml.safe_load((CONF / f"{name}.yaml").read_text())
        dataset = load_dataset(config)
        split = dataset.split(0)
        for title, views in variants(dataset, config["threshold"]).items():
            scores = [100 * accuracy_on_test(dataset, views, seed) for seed in range(seeds)]
            read = views[-1].nodes
            cells = [
                name.title(),
                title,
                f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}",
                f"{np.isin(read, split.train, invert=True).sum()} of {len(read)}",
                str(np.isin(read, split.test).sum()),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
