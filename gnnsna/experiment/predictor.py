"""predictor.json: all that a kept run needs, beside its weights, to be used on another graph."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from gnnsna.datasets.encoding import Encoding
from gnnsna.datasets.known_nodes import known_nodes_of, only_names_nodes
from gnnsna.datasets.structure import Scaling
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
        encoding: From a graph's files to its features.
        decoder: From the model's outputs to answers.
        scaling: Of the structural features, if the model has them.
        num_features, num_outputs: The model's sizes.
        published: As the training data had it, since FSGNN follows such arcs backwards.
        edges: The `edges_digest` of the training data, if some of its edges were held out or its
            structural features shuffled. Only then must the same graph be recognised.
    """

    encoding: Encoding
    decoder: Decoder
    scaling: Scaling | None
    num_features: int
    num_outputs: int
    published: bool
    edges: str | None

    @staticmethod
    def fitted(
        task: Task, structure: object, scaling: Scaling | None, outputs: Tensor
    ) -> "Predictor":
        """For a run of `task` with `dataset.structure=structure` and outputs [1, N, O]."""
        dataset = task.data.dataset
        assert dataset.encoding is not None  # loading gives every dataset one
        encoding = dataset.encoding
        if structure == "with_ids" and only_names_nodes(dataset):  # `auto` may have kept them
            encoding = replace(encoding, known_nodes=known_nodes_of(dataset))
        needs_edges = structure == "shuffled" or task.graph is not dataset.graph
        return Predictor(
            encoding=encoding,
            decoder=task.decoder(outputs),
            scaling=scaling,
            num_features=task.inputs.features.shape[1],
            num_outputs=task.num_outputs,
            published=dataset.published,
            edges=edges_digest(dataset.clean_graph or dataset.graph) if needs_edges else None,
        )

    def write(self, folder: Path) -> None:
        """Write the file into a run's folder."""
        kind = type(self.decoder)
        fields = vars(self) | {
            "encoding": self.encoding.to_dict(),
            "decoder": {"_target_": f"{kind.__module__}.{kind.__qualname__}"}
            | asdict(self.decoder),
            "scaling": self.scaling and asdict(self.scaling),
        }
        (folder / PREDICTOR).write_text(json.dumps(fields, default=np.ndarray.tolist), "utf-8")

    @staticmethod
    def read(folder: Path, locate_decoder: Callable[[str], Any]) -> "Predictor":
        """From a run's folder. `locate_decoder` gives the class that the file names, or refuses."""
        fields = json.loads((folder / PREDICTOR).read_bytes())
        decoder, scaling = fields["decoder"], fields["scaling"]
        fields["decoder"] = locate_decoder(decoder["_target_"])(**arguments_of(decoder))
        fields["encoding"] = Encoding.from_dict(fields["encoding"])
        if scaling is not None:
            fields["scaling"] = Scaling(np.array(scaling["means"]), np.array(scaling["scales"]))
        return Predictor(**fields)


def edges_digest(graph: Graph) -> str:
    """Equal for graphs with the same arcs, in any order and with any weights."""
    return digest(graph.num_nodes, Graph(graph.num_nodes, graph.arcs).merged().arcs)
