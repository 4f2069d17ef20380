"""Sparse products and dropout, with a leading run axis."""
