"""A user's torch.nn.Module with PyG's `forward(x, edge_index)`, as a group of one run."""

import inspect
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gnnsna.errors import InputError, require
from gnnsna.graph import Graph
from gnnsna.models.base import Init, Model, Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs, dense
from gnnsna.models.notes import ignored_weights
from gnnsna.models.own_propagation import pyg_layers, speed_up
from gnnsna.support.randomness import derive_seed
from gnnsna.support.seeding import seeded

# Arguments that are filled in from the dataset, unless the config sets them.
INPUT_SIZE_NAMES = ("in_channels", "in_features", "num_features")
OUTPUT_SIZE_NAMES = ("out_channels", "out_features", "num_classes")
CPU = torch.device("cpu")
TRIAL_ARCS = 1000  # of a large graph, on which `notes` tries the model
RANDOM_IN_EVALUATION = (
    "This model's outputs are random even in eval(), so its scores are those of one draw. If that "
    "is dropout, call F.dropout(x, p, training=self.training), or use torch.nn.Dropout."
)


@dataclass(frozen=True)
class PreparedData:
    """A graph as PyG takes it, and the `nodes` whose outputs are wanted."""

    x: Tensor  # [N, features]
    edge_index: Tensor  # [2, E]
    keywords: dict[str, Tensor]  # `edge_weight` [E] and `batch` [N], where they apply
    nodes: Tensor
    num_graphs: int | None = None  # if the module pools its nodes, and returns a row for each graph


class OwnModel(Model):
    """The module that `target(**arguments)` gives. `embedding` names one of its layers.

    Python's, NumPy's and torch's generators are seeded while it is built and in every pass.
    """

    batched = False
    signed_embeddings = True
    floats_per_arc = 32  # a guess: the module is not ours to size

    def __init__(self, init: Init, target: Any, embedding: str | None, **arguments: Any) -> None:
        super().__init__()
        self.another = partial(OwnModel, init, target, embedding, **arguments)
        accepted = inspect.signature(target).parameters
        sizes = dict.fromkeys(INPUT_SIZE_NAMES, init.num_features)
        sizes |= dict.fromkeys(OUTPUT_SIZE_NAMES, init.num_outputs)
        sizes = {name: size for name, size in sizes.items() if name in accepted}
        with seeded(derive_seed(init.seeds[0], "init"), CPU):
            self.module = target(**(sizes | arguments))
        _check_module(self.module, embedding)
        self.embedding = str(embedding)
        self.borrowers = _borrowers(self.module, self.embedding)
        self.num_features, self.num_outputs = init.num_features, init.num_outputs
        # A matrix's shorter side is usually a hidden width, and each leaves about four activations.
        widths = sum(min(each.shape) for each in self.module.parameters() if each.ndim == 2)
        self.floats_per_node, self.gpu_floats_per_arc = max(256, 4 * widths), widths
        speed_up(self.module)
        for layer in self.module.modules():
            if getattr(layer, "cached", False) is True:  # it would feed G to the G' branch
                layer.cached = False

    def prepare(self, inputs: Inputs, nodes: np.ndarray) -> PreparedData:
        """The whole graph, with dense features."""
        keywords, signature = {}, inspect.signature(self.module.forward)
        if _needs_batch(signature):
            keywords["batch"] = inputs.ids(np.zeros(inputs.graph.num_nodes, np.int64))
        if "edge_weight" in signature.parameters and inputs.graph.weights is not None:
            keywords["edge_weight"] = torch.tensor(inputs.graph.weights).float().to(inputs.device)
        x = torch.tensor(dense(inputs.features), device=inputs.device)
        return PreparedData(x, inputs.ids(inputs.graph.arcs), keywords, inputs.ids(nodes))

    def forward(
        self, graph: PreparedData, rng: DropoutRng | None = None, earlier: Output | None = None
    ) -> Output:
        """Outputs of the prepared nodes. With `rng` the module is in train(), else in eval()."""
        self.module.train(rng is not None)
        return self._outputs(graph, rng.keys("module")[0] if rng else 0)

    def layers(self, graph: PreparedData) -> list[Tensor]:
        """Each call of the embedding layer, [1, nodes, width], if a pass makes several.

        Otherwise the outputs of the message-passing layers before it. The embedding stands in for
        the last of these if it has the same width, since it is then usually that one's activation.
        """
        self.module.eval()
        embedding = self.module.get_submodule(self.embedding)
        _, calls = self._run(graph, 0, list({embedding, *pyg_layers(self.module)}))
        own = [place for place, (layer, _) in enumerate(calls) if layer is embedding]
        if len(own) > 1:
            return [calls[place][1] for place in own]
        *before, last = (output for _, output in calls[: own[0] + 1])
        repeats = (
            embedding not in pyg_layers(self.module) and before and before[-1].shape == last.shape
        )
        return [*before[: -1 if repeats else None], last]

    @torch.no_grad()
    def notes(self, graph: Graph) -> list[str]:
        """Whether the module ignores the weights of `graph`, or stays random in eval().

        A new copy of it is tried on made-up features, so that this one keeps no trace of them.
        """
        notes = ignored_weights(graph)
        if graph.num_nodes + graph.num_arcs > 10 * TRIAL_ARCS:
            part = graph.select(np.arange(min(TRIAL_ARCS, graph.num_arcs)))
            graph = part.induced(part.linked)
        trial, rng = self.another().eval(), np.random.default_rng(0)
        shapes = ((graph.num_nodes, 1), (1, self.num_features))
        features = np.multiply(*(rng.random(shape, np.float32) for shape in shapes))
        data = trial.prepare(Inputs(graph, features, CPU), np.arange(graph.num_nodes))
        try:
            first = trial._outputs(data, seed=0)
            if notes and "edge_weight" in data.keywords:
                weights = torch.from_numpy(rng.random(graph.num_arcs, np.float32))
                others = data.keywords | {"edge_weight": weights}
                if not _same(first, trial._outputs(replace(data, keywords=others), seed=0)):
                    notes = []
            return notes + (
                [] if _same(first, trial._outputs(data, seed=1)) else [RANDOM_IN_EVALUATION]
            )
        except Exception:  # it may need its real features or device; training reports real faults
            return [] if "edge_weight" in data.keywords else notes

    def _outputs(self, graph: PreparedData, seed: int) -> Output:
        logits, calls = self._run(graph, seed, [self.module.get_submodule(self.embedding)])
        if isinstance(logits, tuple | list | dict):
            raise InputError(
                f"The model returned a {type(logits).__name__} of {len(logits)} values; return the "
                "logits alone. The embedding is taken from the layer that model.embedding names."
            )
        require(
            calls,
            f"model.embedding={self.embedding} gave no row for each node; name another layer.",
        )
        shape = (graph.num_graphs or len(graph.x), self.num_outputs)
        require(
            isinstance(logits, Tensor) and logits.shape == shape,
            f"The model must return one tensor of shape {list(shape)}; size its last layer by an "
            "`out_channels` argument.",
        )
        rows = logits.clone() if graph.num_graphs else logits.index_select(0, graph.nodes)
        return Output(rows[None], calls[-1][1])

    def _run(
        self, graph: PreparedData, seed: int, watched: Sequence[nn.Module]
    ) -> tuple[Any, list[tuple[nn.Module, Tensor]]]:
        """What the module returns, and the watched layers' outputs that have a row a node."""
        calls: list[tuple[nn.Module, Tensor]] = []
        borrowed: list[tuple[nn.Module, Tensor]] = []  # the embedding layer's, inside a borrower
        inside: list[nn.Module] = []
        embedding = self.module.get_submodule(self.embedding)

        def leave(*_: Any) -> None:
            inside.pop()

        def capture(layer: nn.Module, _inputs: Any, output: Any) -> None:
            if isinstance(output, Tensor) and output.shape[:1] == graph.x.shape[:1]:
                # A copy, so that a later in-place dropout cannot reach it.
                rows = output.index_select(0, graph.nodes)
                found = borrowed if inside and layer is embedding else calls
                found.append((layer, rows.reshape(1, len(graph.nodes), -1)))

        with ExitStack() as hooks, seeded(seed, graph.x.device):
            for layer in self.borrowers:
                enter = layer.register_forward_pre_hook(lambda each, _: inside.append(each))
                hooks.enter_context(enter)
                hooks.enter_context(layer.register_forward_hook(leave))
            for layer in watched:
                hooks.enter_context(layer.register_forward_hook(capture))
            # Copies, or a model that works in place would change the dataset for later runs.
            # The features, which can be gigabytes, are copied only if the model writes to them.
            keywords = {name: value.clone() for name, value in graph.keywords.items()}
            x = torch._lazy_clone(graph.x)
            returned = self.module(x, graph.edge_index.clone(), **keywords)
        has_own_call = any(layer is embedding for layer, _ in calls)
        return returned, calls if has_own_call else calls + borrowed


def _check_module(module: Any, embedding: str | None) -> None:
    require(
        isinstance(module, nn.Module),
        f"model._target_ gave a {type(module).__name__}; it must give a torch.nn.Module.",
    )
    require(
        not any(map(nn.parameter.is_lazy, module.parameters())),
        "The model has lazy parameters; size its first layer by an `in_channels` argument.",
    )
    try:
        signature = inspect.signature(module.forward)
        signature.bind("x", "edge_index", **({"batch": None} if _needs_batch(signature) else {}))
    except TypeError as error:
        raise InputError(f"The model needs forward(x, edge_index): {error}.") from error
    layers = [name for name, _ in module.named_modules() if name]
    require(
        embedding in layers,
        f"model.embedding={embedding} is not a layer of the model; name the one whose output "
        f"is the embedding: {', '.join(layers[:30])}.",
    )


def _borrowers(module: nn.Module, name: str) -> list[nn.Module]:
    """The message-passing layers that use the layer `name` too, as GIN's use its `act`.

    Their calls are no embedding: the last of GIN's is as wide as the outputs.
    """
    layer, path = module.get_submodule(name), name.split(".")
    owners = [module.get_submodule(".".join(path[:end])) for end in range(len(path) + 1)]
    return [each for each in pyg_layers(module) if each not in owners and layer in each.modules()]


def _needs_batch(forward: inspect.Signature) -> bool:
    batch = forward.parameters.get("batch")
    return batch is not None and batch.default is batch.empty


def _same(first: Output, second: Output) -> bool:
    pairs = ((first.logits, second.logits), (first.embeddings, second.embeddings))
    return all(torch.allclose(*pair, atol=1e-7, equal_nan=True) for pair in pairs)
