"""What is left to Hydra itself: printing its configs, and handing a sweep to a launcher.

A launcher's jobs, such as Slurm's, write run folders only.
"""

import io
import os
import sys
from contextlib import redirect_stderr
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import ConfigCompositionException
from omegaconf import DictConfig

from gnnsna.cli.compose import folders_of, read_command
from gnnsna.cli.flags import Flags
from gnnsna.cli.hydra_keys import SEARCH_PATH, check_hydras_key, is_hydras
from gnnsna.cli.overrides import glob_names, parse
from gnnsna.cli.schema import CONF
from gnnsna.errors import InputError, require
from gnnsna.experiment.runner import run, say
from gnnsna.experiment.store import Store

# Hydra would take `recipe` and `experiment` for config groups, so they travel under this prefix.
BY_NAME = "+by_name."


def job(_config: DictConfig) -> None:
    """One of a launcher's jobs. It composes again, by gnnsna's rules, from the job's overrides."""
    sys.path.append(str(Path.cwd()))
    own = HydraConfig.get()
    overrides = [word.removeprefix(BY_NAME) for word in own.overrides.task]
    overrides += [word for word in own.overrides.hydra if parse(word).key_or_group == SEARCH_PATH]
    command = read_command(overrides)
    keep = "none" if command.options.keep == "auto" else command.options.keep
    outcome = run(command.specs, replace(command.options, keep=keep))
    for failed in (each for each in outcome.runs if each.id in outcome.failures):
        count, reason = len(outcome.failures), outcome.failures[failed.id]
        raise RuntimeError(f"{count} of its runs failed, first {failed.spec}: {reason}")


def show(flags: Flags) -> int:
    """Let Hydra print what --cfg, --info and the like ask for. Returns the exit status."""
    if failure := _call_hydra(flags.showing, flags.overrides):
        raise InputError(failure)
    return 0


def launch(flags: Flags, launcher: str) -> int:
    """Run a sweep's jobs through the launcher of that name. Returns the exit status."""
    multirun = flags.multirun or "hydra.mode=MULTIRUN" in flags.overrides
    require(multirun, "A launcher runs sweeps only; add -m.")
    require(
        "submitit" not in launcher or find_spec("submitit"),
        'The Slurm launcher is not installed; run pip install ".[slurm]" in the clone.',
    )
    # Bad input is refused here, and not an hour later in the queue.
    for text in flags.overrides:
        check_hydras_key(text, launching=True)
    keys = {text: parse(text).key_or_group for text in flags.overrides}
    own = [text for text, key in keys.items() if key == SEARCH_PATH or not is_hydras(key)]
    output_dir = read_command(own).options.output_dir
    Store(output_dir).check_folders()
    if failure := _call_hydra(["--multirun"], flags.overrides):
        say(f"A job failed: {failure}")
    ending = "Not every job succeeded; repeat the command" if failure else "The jobs have finished"
    say(f"{ending}. `gnnsna sync {output_dir}` brings the finished runs into MLflow.")
    return 1 if failure else 0


def _for_hydra(overrides: list[str]) -> list[str]:
    words = []
    for text in overrides:
        override = parse(text)
        key = override.key_or_group
        if key in ("recipe", "experiment"):
            names = glob_names(override, folders_of(overrides))
            value = ",".join(names) if names else str(override.input_line).partition("=")[2]
            words.append(f"{BY_NAME}{key}={value}")
        else:
            words.append(str(override.input_line))  # with the quotes that Hydra wants
    return words


def _call_hydra(flags: list[str], overrides: list[str]) -> str | None:
    """Returns one line if it fails. Hydra would print a traceback, and takes only sys.argv."""
    sys.argv[1:], printed = [*flags, *_for_hydra(overrides)], io.StringIO()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that it raises
    try:
        with redirect_stderr(printed):
            hydra.main(str(CONF), "config", version_base="1.3")(job)()
    except SystemExit as stop:  # of its parser, whose last line says why
        return printed.getvalue().splitlines()[-1] if stop.code else None
    except ConfigCompositionException as error:  # no job has started, and a repeat cannot help
        options = getattr(error, "options", None)
        remedy = f"choose from {', '.join(options)}" if options else "`--cfg all` lists the keys"
        raise InputError(f"{_first_line(error).rstrip('.')}; {remedy}.") from error
    except Exception as error:
        return _first_line(error)
    sys.stderr.write(printed.getvalue())
    return None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
