"""SimRank and the transitivity graph."""

from gnnsna.transitivity.public import simrank_pairs, transitivity_graph

__all__ = ["simrank_pairs", "transitivity_graph"]
