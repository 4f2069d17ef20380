"""Finding YAML files by name, and recipes: the files of settings that `recipe=` names."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from gnnsna.cli.schema import CONF, as_list
from gnnsna.errors import InputError, require, require_choice
from gnnsna.experiment.migration import SEARCHED_IN_FORMAT_1

GROUPS = ("dataset", "model", "loss", "task")
AUTO = "auto"  # the recipe that chooses another by the dataset
CASE_KEYS = {"when", "set", "found"}  # `found` is a note on how `gnnsna tune` came by the case


def choices(group: str, folders: Sequence[Path] = ()) -> list[str]:
    """The sorted names of a config group's files, in conf/ and in the user's `folders`."""
    files = (path for folder in (CONF, *folders) for path in (folder / group).glob("*.yaml"))
    return sorted({path.stem for path in files})


def find_named(group: str, name: str, folders: Sequence[Path] = ()) -> Path:
    """A group's file by its name, or any file by its path. As in Hydra, conf/ comes first."""
    if Path(name).suffix in (".yaml", ".yml"):
        return Path(name)
    paths = [folder / group / f"{name}.yaml" for folder in (CONF, *folders)]
    found = [path for path in paths if path.is_file()]
    if not found:
        require_choice(group, name, choices(group, folders))
    return (found or paths)[0]


def read_named(group: str, name: str, folders: Sequence[Path] = ()) -> dict[str, Any]:
    """The content of the file that `find_named` finds."""
    path = find_named(group, name, folders)
    try:
        content = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {group}={name}: {' '.join(str(error).split())}") from error
    require(isinstance(content, dict), f"{path} must hold keys; see docs/configuration.md.")
    return content


def apply_recipe(
    config: DictConfig, overridden: Collection[str], folders: Sequence[Path] = ()
) -> list[str]:
    """Set in `config` what its recipe's matching cases say, except the `overridden` keys.

    Returns those of the keys set whose values a search chose. `folders` are the user's.
    """
    if config.recipe == AUTO:
        config.recipe = "paper" if config.dataset.paper else "strong"
    name, cases = _matching_cases([config.recipe], config, folders)
    config.recipe = name
    deciding = {key: case for case in cases for key in case["set"] if key not in overridden}
    for key, case in deciding.items():
        OmegaConf.update(config, key, case["set"][key], merge=False)
    return sorted(key for key, case in deciding.items() if key in _searched(case))


def _searched(case: dict[str, Any]) -> Collection[str]:
    """The keys that `gnnsna tune` chose for a case, as against those that were typed for it."""
    found = case.get("found")
    return found.get("searched", SEARCHED_IN_FORMAT_1) if isinstance(found, dict) else ()


def _is_case(case: object) -> bool:
    if not isinstance(case, dict) or not case.keys() <= CASE_KEYS:
        return False
    return isinstance(case.get("set"), dict) and isinstance(case.get("when", {}), dict)


def _matching_cases(
    chain: list[str], config: DictConfig, folders: Sequence[Path]
) -> tuple[str, list[dict[str, Any]]]:
    """A recipe's name, and its cases after its base's. `chain` leads to it from base to base."""
    *earlier, name = chain
    require(
        name not in earlier,
        f"recipe={name} rests on itself ({' -> '.join(chain)}); change or remove a `base`.",
    )
    recipe = read_named("recipe", name, folders)
    cases = recipe.get("cases")
    require(
        isinstance(cases, list) and all(map(_is_case, cases)),
        f"recipe={name} needs `cases`: a list of entries with `when` and `set`.",
    )
    inherited = []
    if "base" in recipe:
        inherited = _matching_cases([*chain, str(recipe["base"])], config, folders)[1]
    matching = [case for case in recipe["cases"] if _matches(case.get("when", {}), config)]
    require(
        matching,
        f"recipe={name} has no settings for dataset={config.dataset.name} "
        f"model={config.model.name} loss={config.loss.name}; use recipe=paper, or `gnnsna tune`.",
    )
    return recipe.get("name", Path(name).stem), inherited + matching


def _matches(when: dict[str, Any], config: DictConfig) -> bool:
    return all(
        OmegaConf.select(config, f"{key}.name" if key in GROUPS else key) in as_list(wanted)
        for key, wanted in when.items()
    )
