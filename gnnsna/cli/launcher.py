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

# Hydra would take `recipe` and `experiment` for config groups, so they travel under this prefix.
BY_NAME = "+by_name."


def job(_config: DictConfig) -> None:
    sys.path.append(str(Path.cwd()))
    own = HydraConfig.get()
    overrides = [word.removeprefix(BY_NAME) for word in own.overrides.task]
    # Named, so that a config that rests on the user's files is not served from the cache.
    sources = [s for s in own.runtime.config_sources if s.provider.endswith("command-line")]
    if sources:
        overrides.append(f"hydra.searchpath={[f'file://{s.path}' for s in sources]}")
    command = read_command(overrides)
    keep = "none" if command.options.keep == "auto" else command.options.keep
    outcome = run(command.specs, replace(command.options, keep=keep))
    for failed in (each for each in outcome.runs if each.id in outcome.failures):
        count, reason = len(outcome.failures), outcome.failures[failed.id]
        raise RuntimeError(f"{count} of a job's runs failed, first {failed.spec}: {reason}")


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
    words = [BY_NAME * word.startswith(("recipe=", "experiment=")) + word for word in argv]
    # Hydra's parser wants the overrides together, with no flag between them.
    sys.argv[1:] = sorted(words, key=lambda word: word.startswith("-") or "=" not in word)
    status = 0
    try:
        hydra.main(str(CONF), "config", version_base="1.3")(job)()
    except SystemExit as stop:  # Hydra has printed why
        status = 1 if stop.code else 0
    if launchers:
        ending = (
            "Not every job succeeded; repeat the command" if status else "The jobs have finished"
        )
        say(f"{ending}. `gnnsna sync {output_dir}` brings the finished runs into MLflow.")
    return status
