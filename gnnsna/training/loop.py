"""The one loop. It trains a group's T trajectories, which serve one or more of its M runs each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from gnnsna.losses.step import Step
from gnnsna.models.base import Output
from gnnsna.models.dropout import DropoutRng
from gnnsna.support.transfer import fetch
from gnnsna.tasks.batch import Batch
from gnnsna.training.history import GroupLog, Row
from gnnsna.training.measuring import Measuring
from gnnsna.training.members import Member, trajectories_of
from gnnsna.training.objective import GroupObjective
from gnnsna.training.optimizer import lr_factor, optimizer_for
from gnnsna.training.selection import Selection, StateDict
from gnnsna.training.setup import Setup
from gnnsna.training.tally import Tally

Pending = Callable[[], Row]  # waits for metrics [T] that a GPU or another thread is computing


@dataclass(frozen=True)
class TrainedEpoch:
    """An epoch whose steps are taken, and whose metrics may still be on their way."""

    number: int
    training: Pending
    validation: Pending
    measures: Pending
    snapshot: Callable[[int], StateDict]  # one trajectory's parameters after this epoch
    embeddings: Callable[[], np.ndarray] | None


class Training:
    """One group's model, optimiser and log. Call `run_epoch` until it is `finished`.

    `keep_embeddings` keeps those of all nodes after every epoch. `cores` may measure beside the
    training; by default they are as many as torch's threads.
    """

    def __init__(
        self,
        setup: Setup,
        members: Sequence[Member],
        keep_embeddings: bool = False,
        cores: int | None = None,
    ) -> None:
        self.setup, self.task, self.members = setup, setup.task, members
        trajectory_of, leaders = trajectories_of(members)
        self.trajectory_of = np.array(trajectory_of)
        seeds = [members[leader].seed for leader in leaders]
        self.seeds, self.model = setup.run_seeds(seeds), setup.new_model(seeds)
        self.optimizer = optimizer_for(self.model, setup.train, len(seeds))
        self.objective = GroupObjective(setup, members)
        self.selection = Selection(self.trajectory_of, setup.train, setup.scoring)
        self.measuring = Measuring(setup, members, cores or torch.get_num_threads())
        scopes = {*self.measuring.scopes, "graph"} if keep_embeddings else {*self.measuring.scopes}
        self.evaluation = setup.evaluation(scopes)
        self.runs_ahead = self.measuring.overlaps and not self.objective.waits_for_measures

        self.epoch = 0
        self.log = GroupLog()
        self.embeddings: list[np.ndarray] | None = [] if keep_embeddings else None
        self.latest: Output | None = None  # the evaluation of the present parameters
        self._unconcluded: TrainedEpoch | None = None

    @property
    def finished(self) -> bool:
        """Whether every run has stopped."""
        return not self.selection.running.any()

    def run_epoch(self) -> None:
        """Train an epoch. Where measuring overlaps training, the next call concludes it."""
        earlier, self._unconcluded = self._unconcluded, self._train_epoch()
        if earlier:
            self._conclude(earlier)
        if not self.runs_ahead or self.epoch == self.setup.train.epochs:
            self.catch_up()

    def catch_up(self) -> None:
        """Bring the log and the selection up to the parameters."""
        if self._unconcluded and not self.finished:
            self._conclude(self._unconcluded)
        self._unconcluded = None

    def _train_epoch(self) -> TrainedEpoch:
        """On a GPU this only queues work."""
        self.epoch += 1
        previous = self.latest.embeddings if self.latest and self.measuring.has_optional else None
        training, validation = Tally("train", self.setup.scoring), Tally("val", self.setup.scoring)
        for batch, rng in self.setup.batching.steps(DropoutRng(self.seeds, self.epoch)):
            self._step(batch, rng, training)
        self.latest = output = self.evaluation(self.model)
        loss, readout = self.evaluation.validate(output)
        validation.add({"loss": loss}, readout, self.task.batch("val"))
        rows, state = self.evaluation.rows, None
        if self.runs_ahead:
            state = {name: value.clone() for name, value in self.model.state_dict().items()}
        keeps = self.embeddings is not None
        return TrainedEpoch(
            number=self.epoch,
            training=training,
            validation=validation,
            measures=self.measuring.start(self.epoch, output.embeddings, rows, previous),
            snapshot=partial(self.model.snapshot, state=state),
            embeddings=fetch(output.embeddings[:, rows["graph"]]) if keeps else None,
        )

    def _step(self, batch: Batch, rng: DropoutRng, tally: Tally) -> None:
        """One update. The objectives are summed, so that each trajectory gets its own gradient."""
        reuses = self.model.reuses_evaluation and batch is self.task.batch("train")
        earlier, self.latest = self.latest if reuses else None, None
        if self.setup.trains_all_nodes:
            batch = batch.with_all_nodes
        output: Output = self.model(batch.prepared(self.model), rng, earlier)
        readout = self._readout(output, batch)
        step = Step(self.model, batch, rng, output, self._task_loss, self.setup.second_graph)
        objective, metrics = self.objective.for_step(step, self.task.loss(readout, batch, rng))
        tally.add(metrics, readout, batch)
        self.optimizer.step(objective.sum(), lr_factor(self.setup.train, self.epoch))

    def _readout(self, output: Output, batch: Batch) -> Tensor:
        return self.task.readout(output.logits[:, : batch.num_targets], batch)

    def _task_loss(self, output: Output, batch: Batch, rng: DropoutRng) -> Tensor:
        return self.task.loss(self._readout(output, batch), batch, rng)

    def _conclude(self, epoch: TrainedEpoch) -> None:
        row = epoch.training() | epoch.validation() | epoch.measures()
        row = {name: values[self.trajectory_of] for name, values in row.items()}
        row |= self.objective.conclude(row)
        finite = np.isfinite(row.pop("train/total") + row["val/loss"])
        self.selection.update(epoch.number, row, finite, epoch.snapshot)
        self.log.add(epoch.number, row)
        if self.embeddings is not None and epoch.embeddings:
            self.embeddings.append(epoch.embeddings().copy())  # pinned memory is scarce
