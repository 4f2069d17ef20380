"""What a loss term sees of one training step. No held-out label is among it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from torch import Tensor

from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.models.base import Model, Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.tasks.batch import Batch


@dataclass(frozen=True)
class ExtraPass:
    """A further pass of the model over a step's rows. `task_loss()` gives its loss [R]."""

    output: Output
    task_loss: Callable[[], Tensor]


@dataclass(frozen=True)
class Step:
    """One training pass of R runs.

    `output.logits` [R, rows, outputs] and `output.embeddings` [R, rows, width] have a row for each
    of `batch.node_ids`. The first `num_train` rows are those of `batch.targets`, and
    `batch.edge_index` joins rows.
    """

    model: Model
    batch: Batch
    rng: DropoutRng
    output: Output
    task_loss_of: Callable[[Output, Batch, DropoutRng], Tensor]
    second_graph: Graph | None = None  # the one that `loss.view` names

    @property
    def num_train(self) -> int:
        """The number of leading rows on which the task's loss is taken."""
        return self.batch.num_targets

    def task_loss(self) -> Tensor:
        """The task's loss [R] of `output`."""
        return self.task_loss_of(self.output, self.batch, self.rng)

    def run_again(self, graph: Graph | None = None, view: int = 1) -> ExtraPass:
        """Run the model on the same rows, along `graph` if one is given.

        Each `view` from 1 up has dropout of its own.
        """
        batch, rng = self.batch.on(graph or self.batch.graph), replace(self.rng, view=view)
        output = self.model(batch.prepared(self.model), rng)
        return ExtraPass(output, partial(self.task_loss_of, output, batch, rng))

    @cached_property
    def second(self) -> ExtraPass:
        """The pass on `second_graph`, which all terms share."""
        if self.second_graph is None:
            raise InputError("This loss needs a second graph; set loss.view=transitivity.")
        return self.run_again(self.second_graph)

    @property
    def both_logits(self) -> tuple[Tensor, Tensor]:
        """The outputs [R, rows, outputs] on the graph and on `second_graph`."""
        return self.output.logits, self.second.output.logits
