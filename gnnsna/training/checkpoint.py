"""A group's whole state in one safetensors file. Dropout needs none: it is a hash of the epoch."""

from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from gnnsna.support.cache import digest, replacing
from gnnsna.training.loop import Training


class DamagedCheckpoint(Exception):
    """The file is gone, cut short, or not what was written."""


def _live_state(training: Training) -> dict[str, Tensor]:
    """Tensors that share memory with the training, so that a copy into them restores it."""
    parts = {
        "model": training.model.state_dict(),
        "optimizer": training.optimizer.state,
        "objective": training.objective.state(),
        "selection": {k: torch.from_numpy(v) for k, v in training.selection.state.items()},
    }
    return {f"{part}/{name}": v for part, state in parts.items() for name, v in state.items()}


def to_bytes(tensors: dict[str, Tensor]) -> bytes:
    """The content of a safetensors file."""
    # Cloned, because safetensors refuses tied weights.
    return save({name: value.cpu().contiguous().clone() for name, value in tensors.items()})


def _checksum(tensors: dict[str, Tensor]) -> Tensor:
    """safetensors has none of its own, and reads a file of zeroed blocks without complaint."""
    parts = [
        part
        for name, tensor in sorted(tensors.items())
        for part in (name, tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy())
    ]
    return torch.tensor(list(digest(*parts).encode()), dtype=torch.uint8)


def save_checkpoint(training: Training, path: Path) -> None:
    """Write all that `load_checkpoint` needs to go on as if the training had never stopped."""
    training.catch_up()
    if training.finished:  # its parameters may be an epoch past its log
        return
    tensors = _live_state(training) | {"epoch": torch.tensor(training.epoch)}
    # Numbered, because the file does not keep the order of its keys.
    for place, (name, (epochs, values)) in enumerate(training.log.columns().items()):
        tensors[f"log/{place:04}/{name}"] = torch.from_numpy(np.column_stack([epochs, values]))
    for (trajectory, epoch), parameters in training.selection.snapshots.items():
        tensors |= {f"kept/{trajectory}/{epoch}/{name}": v for name, v in parameters.items()}
    if training.embeddings:
        tensors["embeddings"] = torch.from_numpy(np.stack(training.embeddings))
    with replacing(path) as draft:
        draft.write_bytes(to_bytes(tensors | {"checksum": _checksum(tensors)}))


def load_checkpoint(training: Training, path: Path) -> None:
    """Restore a new training. A `DamagedCheckpoint` leaves it as it was."""
    try:
        stored = load(path.read_bytes())
    except (FileNotFoundError, SafetensorError) as error:
        raise DamagedCheckpoint from error
    if not torch.equal(stored.pop("checksum", torch.empty(0)), _checksum(stored)):
        raise DamagedCheckpoint
    for name, tensor in _live_state(training).items():
        tensor.copy_(stored[name])
    training.epoch = int(stored["epoch"])
    for key, tensor in sorted(stored.items()):
        if key.startswith("log/"):
            for row in tensor.numpy().copy():
                training.log.add(int(row[0]), {key.split("/", 2)[2]: row[1:]})
        elif key.startswith("kept/"):
            _, trajectory, epoch, name = key.split("/", 3)
            kept = training.selection.snapshots.setdefault((int(trajectory), int(epoch)), {})
            kept[name] = tensor.clone()
    if training.embeddings is not None:
        training.embeddings += list(stored["embeddings"].numpy().copy())
    training.latest = training.evaluation(training.model)
