"""A user's torch.nn.Module with PyG's `forward(x, edge_index)`, as a batch of one run."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gnnsna.errors import InputError, require
from gnnsna.models.base import Init, Model, Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs, dense
from gnnsna.support.randomness import derive_seed

# Arguments that are filled in from the dataset, unless the config sets them.
INPUT_SIZE_NAMES = ("in_channels", "in_features", "num_features")
OUTPUT_SIZE_NAMES = ("out_channels", "out_features", "num_classes")


@dataclass(frozen=True)
class PreparedData:
    x: Tensor
    edge_index: Tensor
    keywords: dict[str, Tensor]
    nodes: Tensor


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index or 0].manual_seed(seed)
        yield


class OwnModel(Model):
    batched = False
    signed_embeddings = True
    floats_per_node = 256  # guesses: the module is not ours to size
    floats_per_arc = 32

    def __init__(self, init: Init, target: Any, embedding: str | None, **arguments: Any) -> None:
        super().__init__()
        accepted = inspect.signature(target).parameters
        sizes = dict.fromkeys(INPUT_SIZE_NAMES, init.num_features)
        sizes |= dict.fromkeys(OUTPUT_SIZE_NAMES, init.num_outputs)
        sizes = {name: size for name, size in sizes.items() if name in accepted}
        with seeded(derive_seed(init.seeds[0], "init"), torch.device("cpu")):
            self.module = target(**(sizes | arguments))
        require(
            isinstance(self.module, nn.Module),
            f"model._target_ gave a {type(self.module).__name__}; it must give a torch.nn.Module.",
        )
        require(
            not any(map(nn.parameter.is_lazy, self.module.parameters())),
            "The model has lazy parameters; size its first layer by an `in_channels` argument.",
        )
        try:
            inspect.signature(self.module.forward).bind("x", "edge_index")
        except TypeError as error:
            raise InputError(f"The model needs forward(x, edge_index): {error}.") from error
        layers = [name for name, _ in self.module.named_modules() if name]
        require(
            embedding in layers,
            f"model.embedding={embedding} is not a layer of the model; name the one whose output "
            f"is the embedding: {', '.join(layers[:30])}.",
        )
        self.embedding, self.num_outputs = str(embedding), init.num_outputs

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedData:
        keywords = {}
        weighted = "edge_weight" in inspect.signature(self.module.forward).parameters
        if weighted and inputs.graph.weights is not None:
            weights = torch.from_numpy(inputs.graph.weights)
            keywords["edge_weight"] = weights.to(inputs.device, torch.float32)
        x = torch.from_numpy(dense(inputs.features)).to(inputs.device)
        return PreparedData(x, inputs.ids(inputs.graph.arcs), keywords, inputs.ids(nodes))

    def forward(
        self, graph: PreparedData, rng: DropoutRng | None = None, earlier: Output | None = None
    ) -> Output:
        seen: list[Any] = []

        def capture(_module: nn.Module, _inputs: Any, output: Any) -> None:
            # Indexing copies, so that a later in-place dropout cannot reach the embedding.
            fits = isinstance(output, Tensor) and output.shape[:1] == graph.x.shape[:1]
            seen.append(output[graph.nodes].reshape(len(graph.nodes), -1) if fits else None)

        self.module.train(rng is not None)
        for layer in self.module.modules():
            if getattr(layer, "cached", False) is True:  # it would feed G to the G' branch
                layer.cached = False  # type: ignore[assignment]
        with (
            self.module.get_submodule(self.embedding).register_forward_hook(capture),
            seeded(rng.keys("module")[0] if rng else 0, graph.x.device),
        ):
            # Copies, or a model that works in place would change the dataset for later runs.
            keywords = {name: value.clone() for name, value in graph.keywords.items()}
            logits = self.module(graph.x.clone(), graph.edge_index.clone(), **keywords)
        if not seen or seen[-1] is None:
            raise InputError(
                f"model.embedding={self.embedding} gave no row for each node; name another layer."
            )
        shape = (len(graph.x), self.num_outputs)
        require(
            isinstance(logits, Tensor) and logits.shape == shape,
            f"The model must return one tensor of shape {list(shape)}; size its last layer by an "
            "`out_channels` argument.",
        )
        return Output(logits[graph.nodes][None], seen[-1][None])
