"""How to run. Nothing here is part of a run's identity."""

import re
from dataclasses import dataclass

from gnnsna.errors import require, require_choice


@dataclass
class RunOptions:
    """Where runs go, what trains them, and what they keep."""

    output_dir: str = "outputs"
    device: str = "auto"
    workers: int | None = None  # None: one for each core, or for each GPU
    batch_size: int | None = None  # trajectories trained together; None: from the memory
    threads: int | None = None  # for each worker; None: see threads.py
    keep: str = "auto"  # none; best; epochs; auto is best for a single run, and none in a sweep
    force: bool = False
    deterministic: bool = False
    checkpoint_seconds: float = 60.0

    def __post_init__(self) -> None:
        require(
            re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device),
            f"device={self.device} is unknown; choose from auto, cpu, cuda, cuda:N.",
        )
        require_choice("keep", self.keep, ("auto", "none", "best", "epochs"))
        seconds = self.checkpoint_seconds
        require(seconds >= 0, f"checkpoint_seconds={seconds}: use 0 or more.")
        for key in ("workers", "batch_size", "threads"):
            value = getattr(self, key)
            require(value is None or 1 <= value <= 1024, f"{key}={value}: use 1 to 1024, or null.")
