"""Show what TransGNN's released code gains by training on held-out labels.

    python scripts/audit_leak.py --seeds 10

Its cluster loader sorts the nodes of G' by METIS part, and its loss applies the original training
mask to the sorted labels. This script does the same ON PURPOSE, in a loop of its own, so that
nothing in the package can. It prints a Markdown table of means over the seeds.
"""

import argparse
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
import yaml
from torch_geometric.nn import GCNConv
from torch_geometric.utils import index_sort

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


def variants(dataset: Dataset, threshold: float, seed: int) -> dict[str, list[Supervised]]:
    train, stored = dataset.split(0).train, np.arange(dataset.num_nodes)
    second = second_view(dataset.graph, "transitivity", threshold, dataset.num_classes).graph
    # As PyG's ClusterData and a shuffling ClusterLoader do: an unstable sort, then parts shuffled.
    parts = dataset.num_classes + 1
    part, nodes = index_sort(torch.tensor(partition(second, parts)), max_value=parts)
    by_part = np.concatenate(
        [nodes[part == p] for p in np.random.default_rng(seed).permutation(parts)]
    )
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
    print("| Dataset | Training | Test accuracy, % | Non-training labels used | Of them, test |")
    print("|---|---|---|---|---|")
    for name in ("cora", "citeseer"):
        config = yaml.safe_load((CONF / f"{name}.yaml").read_text())
        dataset = load_dataset(config)
        split = dataset.split(0)
        runs = defaultdict(list)
        for seed in range(seeds):
            for title, views in variants(dataset, config["threshold"], seed).items():
                read = views[-1].nodes
                held_out, tested = ~np.isin(read, split.train), np.isin(read, split.test)
                accuracy = 100 * accuracy_on_test(dataset, views, seed)
                runs[title].append((accuracy, held_out.sum(), tested.sum()))
        for title, rows in runs.items():
            accuracies, held_out, tested = np.array(rows).T
            cells = [
                name.title(),
                title,
                f"{accuracies.mean():.1f} ± {accuracies.std(ddof=1):.1f}",
                f"{held_out.mean():.0f} of {len(split.train)}",
                f"{tested.mean():.0f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
