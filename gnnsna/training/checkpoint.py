"""A batch's whole state in one safetensors file. Dropout needs none: it is a hash of the epoch."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from gnnsna.support.cache import replacing
from gnnsna.training.loop import Training


def _live_state(training: Training) -> dict[str, Tensor]:
    """Tensors that share memory with the training, so that a copy into them restores it."""
    parts = {
        "model": training.model.state_dict(),
        "adam": training.adam.state,
        "weights": training.weights.state_dict(),
        "weights_adam": training.weights_adam.state,
        "selection": {k: torch.from_numpy(v) for k, v in training.selection.state.items()},
    }
    return {f"{part}/{name}": v for part, state in parts.items() for name, v in state.items()}


def to_bytes(tensors: dict[str, Tensor]) -> bytes:
    # Cloned, because safetensors refuses tied weights.
    return save({name: value.cpu().contiguous().clone() for name, value in tensors.items()})


def save_checkpoint(training: Training, path: Path) -> None:
    training.catch_up()
    if training.finished:  # its weights may be an epoch past its history
        return
    tensors = _live_state(training)
    # Numbered, because the file does not keep the order of its keys.
    for place, (name, rows) in enumerate(training.history.items()):
        tensors[f"history/{place:04}/{name}"] = torch.from_numpy(np.stack(rows))
    for (trajectory, epoch), weights in training.selection.snapshots.items():
        tensors |= {f"kept/{trajectory}/{epoch}/{name}": v for name, v in weights.items()}
    if training.embeddings:
        tensors["embeddings"] = torch.from_numpy(np.stack(training.embeddings))
    with replacing(path) as draft:
        draft.write_bytes(to_bytes(tensors))


def load_checkpoint(training: Training, path: Path) -> None:
    stored = load_file(path)
    for name, tensor in _live_state(training).items():
        tensor.copy_(stored[name])
    for key, tensor in sorted(stored.items()):
        if key.startswith("history/"):
            training.history[key.split("/", 2)[2]] = list(tensor.numpy().copy())
            training.epoch = len(tensor)
        elif key.startswith("kept/"):
            _, trajectory, epoch, name = key.split("/", 3)
            kept = training.selection.snapshots.setdefault((int(trajectory), int(epoch)), {})
            kept[name] = tensor.clone()
    if training.embeddings is not None:
        training.embeddings += list(stored["embeddings"].numpy().copy())
    training.evaluate()
