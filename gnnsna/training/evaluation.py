"""The pass without dropout that follows each epoch. It serves validation and the measures."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from gnnsna.models.base import Model, Output
from gnnsna.support.transfer import send
from gnnsna.tasks.base import Task
from gnnsna.tasks.batch import Batch


class Evaluation:
    """Computes only the rows that validation and the `scopes`, given by their nodes, need.

    Its rows begin with those of `leading`, so that a step on that batch can start from this pass.
    """

    def __init__(self, task: Task, scopes: Mapping[str, np.ndarray], leading: Batch) -> None:
        self.task, self.validation = task, task.batch("val")
        validated = self.validation.target_nodes
        self.batch = leading.with_nodes(np.concatenate([validated, *scopes.values()]))
        self.rows = {name: self.batch.rows_of(nodes) for name, nodes in scopes.items()}
        self._validated_rows = send(self.batch.logit_rows(self.validation), task.data.device)

    @torch.no_grad()
    def __call__(self, model: Model) -> Output:
        """The outputs and embeddings [T, rows, ...] of the present parameters."""
        output: Output = model(self.batch.prepared(model))
        # A view of the parameters would change at the next step, while it is still being measured.
        if _storage(output.embeddings) in map(_storage, (*model.parameters(), *model.buffers())):
            output = output._replace(embeddings=output.embeddings.clone())
        return output

    def validate(self, output: Output) -> tuple[Tensor, Tensor]:
        """The validation loss [T] and readout [T, targets, ...] of such a pass."""
        outputs = output.logits.index_select(1, self._validated_rows)
        readout = self.task.readout(outputs, self.validation)
        return self.task.loss(readout, self.validation, None), readout


def _storage(tensor: Tensor) -> int | None:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else None
