"""A model that runs another on parts of a graph."""

from torch import Tensor

from gnnsna.graph import Graph
from gnnsna.models.base import Model


class Wrapper(Model):
    """Answers as `model` does, until a subclass says otherwise."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.batched, self.signed_embeddings = model.batched, model.signed_embeddings

    def parameter_groups(self) -> dict[str, list[Tensor]]:
        return self.model.parameter_groups()

    def notes(self, graph: Graph) -> list[str]:
        return self.model.notes(graph)
