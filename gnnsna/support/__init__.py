"""Plumbing that knows nothing of graphs: caches, seeds, imports and memory hints."""
