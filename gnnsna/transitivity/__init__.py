"""SimRank and the transitivity graph."""
