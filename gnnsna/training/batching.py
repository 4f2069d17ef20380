"""How an epoch is divided into steps: one on the whole graph, or many on mini-batches."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from gnnsna.errors import require
from gnnsna.losses.build import WeightedTerm
from gnnsna.models.base import Model
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.norms import BatchNorm
from gnnsna.models.pooled import GraphModel, Pooled
from gnnsna.models.sampled import Sampled
from gnnsna.settings import ALL_NEIGHBOURS, LossSettings, TrainSettings
from gnnsna.tasks.base import Task
from gnnsna.tasks.batch import Batch
from gnnsna.tasks.graph import GraphPrediction
from gnnsna.tasks.node_level import NodeLevelTask
from gnnsna.training.architecture import can_sample

BATCH_NODES, BATCH_GRAPHS = 1024, 64  # where `train` leaves them out

Steps = Iterator[tuple[Batch, DropoutRng]]


class Batching:
    """The steps of a `task` with `size` targets in each, or with None all of them.

    `step_floats` is about how many numbers a mini-batch's step holds. `advice` says how to need
    less memory, if there is a way.
    """

    def __init__(
        self, task: Task, size: int | None = None, step_floats: int = 0, advice: str = ""
    ) -> None:
        self.task, self.size, self.step_floats, self.advice = task, size, step_floats, advice

    @property
    def is_shared(self) -> bool:
        """Whether all runs take the same steps. Otherwise each draws its own, and trains alone."""
        return self.size is None

    def steps(self, rng: DropoutRng) -> Steps:
        """Each step's batch and randomness, in the epoch that `rng` names."""
        for number, batch in enumerate(self.task.training_batches(rng, self.size)):
            yield batch, replace(rng, step=number) if number else rng


class SampledBatching(Batching):
    """Another thread draws the next step's sample for `model` while this step trains."""

    def __init__(self, task: Task, size: int, model: Sampled) -> None:
        advice = "use a smaller train.fanout or train.batch_nodes"
        super().__init__(task, size, _sampled_floats(task, size, model), advice)
        self.model = model

    def steps(self, rng: DropoutRng) -> Steps:
        def drawn(batch: Batch, rng: DropoutRng) -> tuple[Batch, DropoutRng]:
            self.model.draw_ahead(batch.prepared(self.model), rng)
            return batch, rng

        with ThreadPoolExecutor(1) as thread:
            started = (thread.submit(drawn, *step) for step in Batching.steps(self, rng))
            current = next(started)
            for following in started:
                yield current.result()
                current = following
            yield current.result()


def batching_for(task: Task, model: Model, train: TrainSettings) -> Batching:
    """The batching that `train` describes, for a `model` that `model_for` has made."""
    if isinstance(model, Sampled):
        return SampledBatching(task, train.batch_nodes or BATCH_NODES, model)
    if isinstance(model, GraphModel):
        size = train.batch_graphs or BATCH_GRAPHS
        require(
            size > 1 or not (isinstance(model, Pooled) and isinstance(model.norm, BatchNorm)),
            "Batch norm cannot standardise one graph; raise train.batch_graphs, or set "
            "task.norm=none.",
        )
        share = min(1.0, size / task.facts["num_train"])
        floats = _floats(model.model, share * task.graph.num_nodes, share * task.graph.num_arcs)
        return Batching(task, size, floats, "use a smaller train.batch_graphs")
    if not _has_node_targets(task):
        return Batching(task)
    other_model = "" if can_sample(model) else "model=ressage "
    advice = f"sample neighbours with {other_model}train.fanout=10 train.batch_nodes={BATCH_NODES}"
    return Batching(task, advice=advice)


def _floats(model: Model, nodes: float, arcs: float) -> int:
    return int(nodes * model.floats_per_node + arcs * model.floats_per_arc)


def _sampled_floats(task: Task, size: int, model: Sampled) -> int:
    """Of two steps' features and one's activations, if no two nodes shared a neighbour."""
    graph, hops = task.graph, len(model.fanouts)
    nodes = [min(size, task.facts["num_train"])]
    for fanout in model.fanouts:
        degree = graph.num_arcs / graph.num_nodes
        drawn = degree if fanout == ALL_NEIGHBOURS else min(fanout, degree)
        nodes.append(min(graph.num_nodes, nodes[-1] * (1 + drawn)))
    width = task.inputs.features.size / graph.num_nodes
    return _floats(model.model, sum(nodes) / hops, sum(nodes)) + int(2 * nodes[-1] * width)


def _has_node_targets(task: Task) -> bool:
    return isinstance(task, NodeLevelTask) and task.outputs_are_predictions


def as_trained(train: TrainSettings, task: Task) -> TrainSettings:
    """`train`, without its sampling if that leaves nothing out.

    One batch with every neighbour is a full-batch step. It is taken as one, since batch norm
    takes its statistics, and PyG's GCNConv its degrees, from whatever nodes a step has.
    """
    if not train.samples_neighbours or (train.batch_nodes or BATCH_NODES) < task.facts["num_train"]:
        return train
    most = np.bincount(task.graph.arcs[1]).max(initial=0)
    fanouts = np.ravel(train.fanout or ALL_NEIGHBOURS)
    if ((fanouts == ALL_NEIGHBOURS) | (fanouts >= most)).all():
        return replace(train, fanout=None, batch_nodes=None)
    return train


def check_batching(
    train: TrainSettings, loss: LossSettings, terms: Sequence[WeightedTerm], task: Task
) -> None:
    """Refuse mini-batches that this task or this loss cannot have."""
    has_graphs = isinstance(task, GraphPrediction)
    require(
        train.batch_graphs is None or has_graphs,
        "train.batch_graphs is for task=graph; on one graph, use train.batch_nodes.",
    )
    require(
        not has_graphs or loss.view != "random",
        "loss.view=random would join the graphs of task=graph; use another view.",
    )
    if not train.samples_neighbours:
        return
    require(
        _has_node_targets(task),
        "train.fanout and train.batch_nodes are for supervised node tasks; leave them out"
        f"{', and use train.batch_graphs' if has_graphs else ''}.",
    )
    require(
        not loss.gradient,
        "loss.gradient=true needs all training nodes in one pass; set it to false, or leave out "
        "train.fanout and train.batch_nodes.",
    )
    for each in terms:
        require(
            not each.term.all_nodes,
            f"The loss term {each.name} needs every node's output, and a sampled step has only its "
            "targets'; leave the term out, or give a term of your own `all_nodes = False`.",
        )
