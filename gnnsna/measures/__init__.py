"""Network measures of the embedding graph."""
