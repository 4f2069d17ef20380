"""predictor.json: all that a kept run needs, beside its weights, to be used on another graph."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from gnnsna.datasets.structure import Scaling, is_identity
from gnnsna.graph import Graph
from gnnsna.support.cache import digest
from gnnsna.support.imports import arguments_of
from gnnsna.tasks.base import Task
from gnnsna.tasks.decoders import Decoder

PREDICTOR = "predictor.json"


@dataclass(frozen=True)
class Predictor:
    """What was fitted around one run's model.

    Args:
        decoder: From the model's outputs to answers.
        scaling: Of the structural features, if the model has them.
        num_features, num_outputs: The model's sizes.
        data_width: The number of the dataset's own features, which structural ones join or replace.
        bag_of_words, published: As the training data had them, since the model depends on both.
        featureless: Whether the training data's features only named its nodes, as one-hot ids do.
        knows_nodes: Whether the model was given such names, and so is of no use on another graph.
        edges: The `edges_digest` of the training data, where `knows_nodes` or where edges were
            held out. Only then does it matter whether another dataset is that same graph.
    """

    decoder: Decoder
    scaling: Scaling | None
    num_features: int
    num_outputs: int
    data_width: int
    bag_of_words: bool
    published: bool
    featureless: bool
    knows_nodes: bool
    edges: str | None

    @staticmethod
    def fitted(
        task: Task, structure: object, scaling: Scaling | None, outputs: Tensor
    ) -> "Predictor":
        """For a run of `task` with `dataset.structure=structure` and outputs [1, N, O]."""
        dataset = task.data.dataset
        featureless = getattr(dataset, "featureless", False) or is_identity(dataset.features)
        knows_nodes = structure == "shuffled" or (featureless and scaling is None)
        needs_edges = knows_nodes or task.graph is not dataset.graph
        return Predictor(
            decoder=task.decoder(outputs),
            scaling=scaling,
            num_features=task.inputs.features.shape[1],
            num_outputs=task.num_outputs,
            data_width=dataset.features.shape[1],
            bag_of_words=dataset.bag_of_words,
            published=dataset.published,
            featureless=featureless,
            knows_nodes=knows_nodes,
            edges=edges_digest(dataset.clean_graph or dataset.graph) if needs_edges else None,
        )

    def write(self, folder: Path) -> None:
        """Write the file into a run's folder."""
        kind = type(self.decoder)
        fields = asdict(self)
        fields["decoder"]["_target_"] = f"{kind.__module__}.{kind.__qualname__}"
        (folder / PREDICTOR).write_text(json.dumps(fields, default=np.ndarray.tolist), "utf-8")

    @staticmethod
    def read(folder: Path, locate_decoder: Callable[[str], Any]) -> "Predictor":
        """From a run's folder. `locate_decoder` gives the class that the file names, or refuses."""
        fields = json.loads((folder / PREDICTOR).read_bytes())
        decoder, scaling = fields["decoder"], fields["scaling"]
        fields["decoder"] = locate_decoder(decoder["_target_"])(**arguments_of(decoder))
        if scaling is not None:
            fields["scaling"] = Scaling(np.array(scaling["means"]), np.array(scaling["scales"]))
        return Predictor(**fields)


def edges_digest(graph: Graph) -> str:
    """Equal for graphs with the same arcs, in any order and with any weights."""
    return digest(graph.num_nodes, Graph(graph.num_nodes, graph.arcs).merged().arcs)
