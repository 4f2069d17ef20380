"""Scores: how good predictions are, and which way is better. NumPy only."""
