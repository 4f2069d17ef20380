"""Sentences for `Model.notes` that several models share."""

from gnnsna.graph import Graph


def ignored_weights(graph: Graph) -> list[str]:
    """For a model that reads no edge weights: a note, if those of `graph` differ at all."""
    if graph.weights is None or not (graph.weights != graph.weights[:1]).any():
        return []
    return [
        "This model ignores the graph's edge weights. resgcn, gcn and fsgnn use them, and so does "
        "a model of your own that passes `edge_weight` on to its layers."
    ]
