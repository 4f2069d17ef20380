"""Models whose parameters carry a leading run axis."""
