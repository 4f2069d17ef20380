"""Experiments: YAML files, named by `experiment=`, that stand for lists of overrides."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from gnnsna.cli.overrides import quoted
from gnnsna.cli.recipes import find_named, read_named
from gnnsna.errors import require
from gnnsna.experiment.store import flatten


def experiment_sweeps(
    name: str, folders: Sequence[Path] = (), including: tuple[str, ...] = ()
) -> list[list[str]]:
    """The overrides of each of an experiment's sweeps, after those of the ones that it includes.

    Args:
        name: The experiment's name or path.
        folders: The user's config folders.
        including: The experiments that led here.
    """
    require(name not in including, f"experiment={name} includes itself; remove that include.")
    experiment, path = (
        read_named("experiment", name, folders),
        find_named("experiment", name, folders),
    )
    if "sweeps" not in experiment and b"@package _global_" in path.read_bytes():
        return [list(_hydra_style(path))]
    sweeps, include = experiment.get("sweeps"), experiment.get("include", [])
    require(
        isinstance(sweeps, list) and all(map(_is_texts, sweeps)),
        f"experiment={name} needs `sweeps`: a list of lists of overrides.",
    )
    require(_is_texts(include), f"experiment={name}: `include` is a list of experiments.")
    included = (experiment_sweeps(each, folders, (*including, name)) for each in include)
    return [sweep for each in included for sweep in each] + experiment["sweeps"]


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _hydra_style(path: Path) -> Iterator[str]:
    """A file in Hydra's own pattern for experiments. As overrides, its values beat a recipe's."""
    content: Any = OmegaConf.to_container(OmegaConf.load(path))  # which reads 1e-3 as a number
    for default in content.pop("defaults", None) or []:
        if default != "_self_":
            require(
                isinstance(default, dict),
                f"{path}: write the default {default} as `- override /GROUP: NAME`.",
            )
            for group, choice in default.items():
                yield f"{group.removeprefix('override').lstrip(' /')}={choice}"
    for key, value in flatten(content).items():
        if key.startswith("hydra.sweeper.params."):
            yield f"{key.removeprefix('hydra.sweeper.params.')}={value}"
        else:  # a dataset, a model or a term may gain keys
            may_add = key.startswith(("dataset.", "model.", "loss.terms."))
            yield f"{'++' * may_add}{key}={_literal(value)}"


def _literal(value: Any) -> str:
    """A YAML value in the grammar of overrides."""
    if isinstance(value, list):
        return f"[{','.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_literal(each)}" for key, each in value.items()) + "}"
    return quoted(value) if isinstance(value, str) else json.dumps(value)
