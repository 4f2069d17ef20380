"""Handing a sweep to a Hydra launcher, such as Slurm's. Its jobs write run folders only."""

import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from gnnsna.cli.compose import read_command
from gnnsna.cli.schema import CONF
from gnnsna.errors import require
from gnnsna.experiment.runner import run, say


def job(_config: DictConfig) -> None:
    sys.path.append(str(Path.cwd()))
    command = read_command(list(HydraConfig.get().overrides.task))
    keep = "none" if command.options.keep == "auto" else command.options.keep
    if failures := run(command.specs, replace(command.options, keep=keep)).failures:
        raise RuntimeError(f"{len(failures)} runs failed: {next(iter(failures.values()))}")


def launch(argv: list[str], overrides: list[str]) -> int:
    launchers = [word for word in overrides if word.startswith("hydra/launcher=")]
    if launchers:
        require({"-m", "--multirun"} & set(argv), "A launcher runs sweeps only; add -m.")
        require(
            "submitit" not in launchers[0] or find_spec("submitit"),
            'The Slurm launcher is not installed; run pip install ".[slurm]" in the clone.',
        )
        # Bad input is refused here, and not an hour later in the queue.
        own = [w for w in overrides if not w.lstrip("+").startswith("hydra") or "searchpath" in w]
        output_dir = read_command(own).options.output_dir
    sys.argv[1:] = argv
    hydra.main(str(CONF), "config", version_base="1.3")(job)()
    if launchers:
        say(f"The jobs have finished. `gnnsna sync {output_dir}` brings their runs into MLflow.")
    return 0
