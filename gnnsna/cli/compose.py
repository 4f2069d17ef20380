"""Command-line overrides -> configs -> run specs.

Sweeps are expanded here, and not by Hydra's launcher, so that their runs can share batches.
"""

import difflib
import inspect
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from hydra import compose
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from gnnsna.cli.experiments import experiment_sweeps
from gnnsna.cli.hydra_keys import (
    SEARCH_PATH,
    check_resolvers,
    config_folders,
    own_hydra,
    to_compose,
)
from gnnsna.cli.overrides import choices_of, keys_set_by, parse, unused_keys
from gnnsna.cli.recipes import GROUPS, apply_recipe, choices
from gnnsna.cli.schema import CONF, Config, LossConfig, as_list
from gnnsna.cli.specs import Values, check_size, dataset_of, specs_of
from gnnsna.errors import InputError, require, require_choice
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import flatten
from gnnsna.settings import MeasureSettings, TrainSettings
from gnnsna.support.cache import digest, read_cached_json, source_digest, write_cached_json

MAX_COMBINATIONS = 20_000
_SCHEMA_FILES = [Path(inspect.getfile(schema)) for schema in (RunOptions, TrainSettings)]


@dataclass(frozen=True)
class Command:
    """What a command line asks for: its distinct runs, how to run them, and notes for the user."""

    specs: list[RunSpec]
    options: RunOptions
    mlflow: bool
    notes: list[str]


def expand(overrides: Sequence[str]) -> list[RunSpec]:
    """The distinct runs that `overrides` describe, in the order of their sweeps."""
    return read_command(overrides).specs


def single_config(overrides: Sequence[str]) -> Values:
    """The resolved config of `overrides`, which may not hold a sweep."""
    config, *others = itertools.islice(_configs(overrides), 2)
    require(not others, "This command takes one value for each key, not a sweep.")
    return config


def dataset_config(overrides: Sequence[str]) -> Values:
    """The settings of the one dataset that `overrides` describe."""
    return dataset_of(single_config(overrides))


def read_command(overrides: Sequence[str]) -> Command:
    """Compose every combination of `overrides`. Raises InputError for any that is bad."""
    specs: dict[str, RunSpec] = {}
    keys = [field.name for field in fields(RunOptions)] + ["mlflow"]
    first: Values = {}
    for config in _configs(overrides):
        first = first or config
        for key in keys:
            require(config[key] == first[key], f"{key} cannot be swept; run a command for each.")
        specs |= {spec.key: spec for spec in specs_of(config)}
        check_size(len(specs))
    for name in as_list(first["datasets"] or []):
        if not any(spec.dataset["name"] == name for spec in specs.values()):
            require_choice("datasets", name, choices("dataset", folders_of(overrides)))
    options = RunOptions(**{key: first[key] for key in keys[:-1]})
    distinct = list(specs.values())
    return Command(distinct, options, first["mlflow"], unused_keys(overrides, distinct))


def folders_of(overrides: Sequence[str]) -> list[Path]:
    """The user's config folders, which --config-dir adds to `overrides`."""
    return config_folders({parse(text).key_or_group: text for text in overrides}.get(SEARCH_PATH))


def _configs(overrides: Sequence[str]) -> Iterator[Values]:
    folders = folders_of(overrides)
    own = choices_of(overrides, folders)
    names = [str(parse(text).value()) for text in own.pop("experiment", [])]
    sweeps = [tuple(sweep) for name in names for sweep in experiment_sweeps(name, folders)]
    composer, seen = _Composer(folders), set()
    for sweep in dict.fromkeys(sweeps) or [()]:
        merged = choices_of(sweep, folders) | own
        require(
            math.prod(map(len, merged.values())) <= MAX_COMBINATIONS,
            f"That is over {MAX_COMBINATIONS:,} combinations; split the sweep into commands.",
        )
        for combination in itertools.product(*merged.values()):
            if combination not in seen:
                seen.add(combination)
                config = composer(to_compose(dict(zip(merged, combination, strict=True))))
                config["folders"] = folders
                # An experiment with no sweep, such as a table of datasets, trains nothing.
                yield config | {"datasets": []} if names and not sweeps else config


class _Composer:
    """Makes one command's configs, each from overrides by key. `folders` are the user's."""

    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders
        files = [*sorted(CONF.rglob("*.yaml")), Path(__file__).parent, *_SCHEMA_FILES]
        self.digest = source_digest(*files)
        # OmegaConf's cache, shared so that ${now:...} is one moment for the whole sweep.
        self.resolved: dict[str, Any] = defaultdict(dict)

    def __call__(self, overrides: dict[str, str]) -> Values:
        """Hydra takes 60 ms for each config, so one that rests on our files alone is cached."""
        key = digest(self.digest, list(overrides.values()))
        if (values := read_cached_json("configs", key)) is not None:
            return values
        try:
            with own_hydra():
                written, values = self._ask_hydra(overrides)
        except MissingMandatoryValue as error:
            missing = error.full_key
            raise InputError(f"{missing} is required; add {missing}=VALUE.") from error
        except (HydraException, OmegaConfBaseException) as error:
            raise InputError(_explain(error, overrides)) from error
        users_files = SEARCH_PATH in overrides or "." in overrides.get("recipe", "")
        if written == values and not users_files:  # else it has interpolations, or files change
            write_cached_json("configs", key, values)
        return values

    def _ask_hydra(self, overrides: dict[str, str]) -> tuple[Values, Values]:
        """The config as written, and with its interpolations resolved."""
        words = [text for key, text in overrides.items() if key != "recipe"]
        config = compose("config", words, return_hydra_config=True)
        HydraConfig.instance().set_config(config)  # for ${hydra:...}
        with open_dict(config):
            del config["hydra"]
        if "recipe" in overrides:  # Hydra would take it for a config group
            config.recipe = parse(overrides["recipe"]).value()
        OmegaConf.set_cache(config, self.resolved)
        tuned = {"tuned": apply_recipe(config, keys_set_by(overrides.values()), self.folders)}
        written: Any = OmegaConf.to_container(config)
        check_resolvers(written)
        resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        self.resolved = OmegaConf.get_cache(config)
        _refuse_added_keys(resolved)
        return written | tuned, resolved | tuned


def _refuse_added_keys(values: Any) -> None:
    """`+key=value` gets past the schema, and only a dataset and a model take further keys."""
    schemas = {"": Config, "loss": LossConfig, "train": TrainSettings, "measures": MeasureSettings}
    for group, schema in schemas.items():
        given = values[group] if group else values
        for key in given.keys() ^ {field.name for field in fields(schema)}:
            name = f"{group}.{key}".lstrip(".")
            raise InputError(f"{name} cannot be added or removed; `--cfg job` lists the keys.")


def _explain(error: Exception, overrides: dict[str, str]) -> str:
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).partition("/")
        return f"{group}={name} is unknown; choose from {', '.join(error.options)}."
    if unknown := re.match(r"Could not override '([^']+)'", str(error)):
        chosen = [overrides[key] for key in (*GROUPS, SEARCH_PATH) if key in overrides]
        with own_hydra():
            config: DictConfig = compose("config", chosen)
        known = list(flatten(OmegaConf.to_container(config)))  # type: ignore[arg-type]
        key = unknown[1]
        near = [name for name in known if name.endswith(f".{key}")]
        group, dot, name = key.rpartition(".")
        siblings = [
            each.removeprefix(group + dot) for each in known if each.startswith(group + dot)
        ]
        alike = difflib.get_close_matches(name, siblings if group else [*known, *GROUPS], n=1)
        near = near or [group + dot + each for each in alike]
        if group not in ("dataset", "model", "task"):
            near = near or difflib.get_close_matches(key, known, n=1)
        remedy = f"did you mean {near[0]}?" if near else "`--cfg job` lists the keys."
        if key.startswith("model.") and not near:
            remedy = f"add an argument of your own model with +{key}=VALUE."
        return f"{key} is not a setting; {remedy}"
    cause = error.__cause__ or error
    key = getattr(cause, "full_key", None)
    reason = str(cause).partition("\n")[0].rstrip(".")
    typed = overrides.get(key or "", key or "The config")
    remedy = (
        f"sweep it as {key}=a,b"
        if "'ListConfig'" in reason or "'list'" in reason
        else "see docs/configuration.md"
    )
    return f"{typed}: {reason}; {remedy}."
