"""Which GPUs work, and how much room each has.

A process that has used a GPU holds half a gigabyte of it until it ends. So the command itself
touches a GPU only if it is to train there, and otherwise asks short-lived children.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from gnnsna.errors import InputError, require
from gnnsna.experiment.children import call_in_children


class Probe(NamedTuple):
    """A GPU's `free` bytes, or the `fault` that keeps torch from using it."""

    free: int = 0
    fault: str | None = None


_latest: dict[str, Probe] = {}  # from choosing the GPUs, for the plan that follows


def probe(gpu: str) -> Probe:
    """Try a small kernel, in this process. torch also lists a card or driver that is too old."""
    try:
        with warnings.catch_warnings(action="ignore"):  # pages about supported versions
            ones = torch.ones(2, 2, device=gpu)
            (ones @ ones).sum().item()
            torch.cuda.empty_cache()
            return Probe(free=torch.cuda.mem_get_info(gpu)[0])
    except Exception as error:  # torch raises several kinds, AssertionError among them
        return Probe(fault=str(error).strip().partition("\n")[0].partition(". ")[0].rstrip("."))


def usable_gpus(device: str, in_this_process: bool, tell: Callable[[str], None]) -> list[str]:
    """The GPUs among those that `device` (auto, cuda or cuda:N) allows which run a kernel.

    With `in_this_process`, the first that works is enough. Otherwise the roomiest comes first.
    Those that are left out are told in one line. Only `auto` may end with none.
    """
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    require(
        gpus or device == "auto",
        f"device={device}, but torch finds no GPU; use device=cpu or auto.",
    )
    if ":" in device:
        require(device in gpus, f"There is no {device}; use {', '.join(gpus)}.")
        gpus = [device]
    _latest.clear()
    if in_this_process:
        for gpu in gpus:
            _latest[gpu] = probe(gpu)
            if _latest[gpu].fault is None:
                break
    else:
        answers = call_in_children(probe, [(gpu,) for gpu in gpus])
        for gpu, answer in zip(gpus, answers, strict=True):
            _latest[gpu] = answer or Probe(fault="it crashed the process that tried it")

    usable = [gpu for gpu, found in _latest.items() if found.fault is None]
    if faults := {gpu: found.fault for gpu, found in _latest.items() if gpu not in usable}:
        cannot = f"torch cannot use {', '.join(faults)} ({next(iter(faults.values()))})"
        if not usable and device != "auto":
            raise InputError(f"device={device}, but {cannot}; use device=cpu or auto.")
        tell(f"Training on {', '.join(usable) or 'the CPU'}: {cannot}.")
    return sorted(usable, key=lambda gpu: -_latest[gpu].free)


def free_on(gpus: Sequence[str]) -> dict[str, int]:
    """The bytes that were free on each of these when `usable_gpus` chose it."""
    return {gpu: _latest[gpu].free for gpu in gpus}
