"""Recipes and experiments: YAML files of settings, named by `recipe=` and `experiment=`."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from gnnsna.cli.schema import CONF, as_list
from gnnsna.errors import InputError, require, require_choice
from gnnsna.experiment.migration import SEARCHED_IN_FORMAT_1

GROUPS = ("dataset", "model", "loss", "task")
CASE_KEYS = {"when", "set", "found"}  # `found` is a note on how `gnnsna tune` came by the case


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def read_named(group: str, name: str) -> dict[str, Any]:
    """A file of ours by its name, or a user's by its path."""
    path = Path(name)
    if path.suffix not in (".yaml", ".yml"):
        require_choice(group, name, choices(group))
        path = CONF / group / f"{name}.yaml"
    try:
        content = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {group}={name}: {' '.join(str(error).split())}") from error
    require(isinstance(content, dict), f"{path} must hold keys; see docs/configuration.md.")
    return content


def experiment_sweeps(name: str, including: tuple[str, ...] = ()) -> list[list[str]]:
    require(name not in including, f"experiment={name} includes itself; remove that include.")
    experiment = read_named("experiment", name)
    sweeps = experiment.get("sweeps")
    require(
        isinstance(sweeps, list) and all(isinstance(sweep, list) for sweep in sweeps),
        f"experiment={name} needs `sweeps`: a list of lists of overrides.",
    )
    included = (
        experiment_sweeps(each, (*including, name)) for each in experiment.get("include", ())
    )
    return [sweep for each in included for sweep in each] + experiment["sweeps"]


def apply_recipe(config: DictConfig, overridden: Collection[str]) -> list[str]:
    """Sets what the recipe's matching cases say, except the keys that the user has set.

    Returns those of the keys set whose values a search chose.
    """
    name, cases = _matching_cases(config.recipe, config)
    config.recipe = name
    deciding = {key: case for case in cases for key in case["set"] if key not in overridden}
    for key, case in deciding.items():
        OmegaConf.update(config, key, case["set"][key], merge=False)
    return sorted(key for key, case in deciding.items() if key in _searched(case))


def _searched(case: dict[str, Any]) -> Collection[str]:
    """The keys that `gnnsna tune` chose for a case, as against those that were typed for it."""
    found = case.get("found")
    return found.get("searched", SEARCHED_IN_FORMAT_1) if isinstance(found, dict) else ()


def _matching_cases(name: str, config: DictConfig) -> tuple[str, list[dict[str, Any]]]:
    recipe = read_named("recipe", name)
    cases = recipe.get("cases")
    require(
        isinstance(cases, list)
        and all(isinstance(c, dict) and "set" in c and c.keys() <= CASE_KEYS for c in cases),
        f"recipe={name} needs `cases`: a list of entries with `when` and `set`.",
    )
    matching = [case for case in recipe["cases"] if _matches(case.get("when", {}), config)]
    require(
        matching or name == "paper",
        f"recipe={name} has no settings for dataset={config.dataset.name} "
        f"model={config.model.name} loss={config.loss.name}; use recipe=paper, or `gnnsna tune`.",
    )
    inherited = _matching_cases(recipe["base"], config)[1] if "base" in recipe else []
    return recipe.get("name", Path(name).stem), inherited + matching


def _matches(when: dict[str, Any], config: DictConfig) -> bool:
    return all(
        OmegaConf.select(config, f"{key}.name" if key in GROUPS else key) in as_list(wanted)
        for key, wanted in when.items()
    )
