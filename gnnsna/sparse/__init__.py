"""Sparse products and attention, with a leading run axis."""
