"""Kendall's tau-b between the centralities of G's top nodes in G and in G^e."""

import numpy as np

from gnnsna.support.compiled import compiled

TOP_SHARE = 5  # one node in five
TIE = 1e-10  # centralities closer than this share of the largest differ only by rounding


def dense_ranks(values: np.ndarray) -> np.ndarray:
    """0 for the least value, and one more for each greater one."""
    return _dense_ranks(values, values.argsort())


class Ranking:
    """G's most central fifth, ties by node order, from most to least central."""

    def __init__(self, centralities: np.ndarray) -> None:
        ranks = dense_ranks(centralities)
        self.top = np.argsort(-ranks, kind="stable")[: max(2, len(ranks) // TOP_SHARE)]
        self.ranks = ranks[self.top]

    def tau(self, centralities: np.ndarray) -> float:
        """Kendall's tau-b of the top nodes, between G's centralities and these [N]."""
        return _tau_b(self.ranks, dense_ranks(centralities[self.top]))


@compiled()
def _dense_ranks(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    ranks = np.zeros(len(values), np.int64)
    for i in range(1, len(order)):
        rises = values[order[i]] - values[order[i - 1]] > TIE * values[order[-1]]
        ranks[order[i]] = ranks[order[i - 1]] + rises
    return ranks


@compiled()
def _tau_b(x: np.ndarray, y: np.ndarray) -> float:
    """For descending x and dense ranks y, in O(n log n): a Fenwick tree counts the y's passed."""
    count = len(x)
    tree, passed = np.zeros(count + 1, np.int64), np.zeros(count, np.int64)
    balance = 0  # concordant pairs, less discordant ones
    untied_x = tied_y = start = 0
    while start < count:  # one stretch of equal x at a time, against all that came before it
        end = start
        while end < count and x[end] == x[start]:
            lower, node = 0, y[end]
            while node:
                lower += tree[node]
                node -= node & -node
            higher = start - int(passed[y[end]]) - lower
            balance += higher - lower
            end += 1
        untied_x += start * (end - start)
        for rank in y[start:end]:
            tied_y += int(passed[rank])
            passed[rank] += 1
            node = rank + 1
            while node <= count:
                tree[node] += 1
                node += node & -node
        start = end
    pairs = float(untied_x) * (count * (count - 1) // 2 - tied_y)
    return balance / np.sqrt(pairs) if pairs else np.nan
