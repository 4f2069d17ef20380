"""Command-line overrides -> configs -> run specs.

Sweeps are expanded here, and not by Hydra's launcher, so that their runs can share batches.
"""

import difflib
import inspect
import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from gnnsna.cache import cache_folder, digest, replacing, source_digest
from gnnsna.cli.recipes import GROUPS, apply_recipe, choices, experiment_sweeps
from gnnsna.cli.schema import CONF
from gnnsna.cli.specs import MAX_RUNS, Values, as_list, check_size, dataset_of, specs_of
from gnnsna.errors import InputError, require, require_choice
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import flatten
from gnnsna.settings import TrainSettings

LIST_KEYS = ("seeds", "splits", "loss.lam")  # a sweep over one of these is just its list
MAX_COMBINATIONS = 20_000
_SCHEMA_FILES = [Path(inspect.getfile(schema)) for schema in (RunOptions, TrainSettings)]
Choices = dict[str, list[str]]  # for each key, the overrides that a sweep takes in turn


@dataclass(frozen=True)
class Command:
    specs: list[RunSpec]
    options: RunOptions
    mlflow: bool


def expand(overrides: Sequence[str]) -> list[RunSpec]:
    return read_command(overrides).specs


def single_config(overrides: Sequence[str]) -> Values:
    config, *others = itertools.islice(_configs(overrides), 2)
    require(not others, "This command takes one value for each key, not a sweep.")
    return config


def dataset_config(overrides: Sequence[str]) -> Values:
    return dataset_of(single_config(overrides))


def read_command(overrides: Sequence[str]) -> Command:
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
            require_choice("datasets", name, choices("dataset"))
    options = RunOptions(**{key: first[key] for key in keys[:-1]})
    return Command(list(specs.values()), options, first["mlflow"])


def _hydra() -> AbstractContextManager[Any]:
    if GlobalHydra.instance().is_initialized():  # inside a launcher's job
        return nullcontext()
    return initialize_config_dir(str(CONF), version_base="1.3")


def _configs(overrides: Sequence[str]) -> Iterator[Values]:
    own = _choices(overrides)
    names = [str(_parse(text).value()) for text in own.pop("experiment", [])]
    sweeps = [tuple(sweep) for name in names for sweep in experiment_sweeps(name)]
    files = [*sorted(CONF.rglob("*.yaml")), Path(__file__).parent, *_SCHEMA_FILES]
    conf_digest, seen = source_digest(*files), set()
    for sweep in dict.fromkeys(sweeps) or [()]:
        merged = _choices(sweep) | own
        require(
            math.prod(map(len, merged.values())) <= MAX_COMBINATIONS,
            f"That is over {MAX_COMBINATIONS:,} combinations; split the sweep into commands.",
        )
        for combination in itertools.product(*merged.values()):
            if combination not in seen:
                seen.add(combination)
                config = _compose(dict(zip(merged, combination, strict=True)), conf_digest)
                # An experiment with no sweep, such as a table of datasets, trains nothing.
                yield config | {"datasets": []} if names and not sweeps else config


@cache
def _parse(text: str) -> Override:
    key, equals, value = text.partition("=")
    require(equals or key.startswith("~"), f"Cannot read '{text}'; write key=value (see --help).")
    # Hydra wants quotes round a path with accents or brackets. Where it is no list, add them.
    quoted = f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    for attempt in [text] if re.match(r"[\[{'\"]|\w+\(|.*,", value) else [text, quoted]:
        try:
            return OverridesParser.create().parse_overrides([attempt])[0]
        except HydraException:
            continue
    raise InputError(
        f"Cannot read '{text}'; write a list as 'key=[a,b]', a sweep as key=a,b and text with "
        "commas as \"key='a,b'\"."
    )


def _choices(overrides: Sequence[str]) -> Choices:
    found: Choices = {}
    for text in overrides:
        override = _parse(str(text))
        key, left = override.key_or_group, text.partition("=")[0]
        values = None
        if override.is_choice_sweep() or override.is_range_sweep():
            values = list(itertools.islice(override.sweep_string_iterator(), MAX_RUNS + 1))
            check_size(len(values))
        require(
            values or not override.is_sweep_override(),
            f"Cannot sweep '{text}'; use key=a,b or a range(start,stop) that is not empty.",
        )
        if values is None:
            found[key] = [str(override.input_line)]
        elif key in LIST_KEYS and not any("[" in value for value in values):
            found[key] = [f"{left}=[{','.join(values)}]"]
        else:
            found[key] = [f"{left}={value}" for value in values]
    return found


def _compose(overrides: dict[str, str], conf_digest: str) -> Values:
    """Hydra takes 60 ms for each config, so one that rests on our files alone is kept on disk."""
    path = cache_folder("configs") / f"{digest(conf_digest, list(overrides.values()))}.json"
    if path.exists():
        return json.loads(path.read_text())
    written, values = _ask_hydra(overrides)
    users_files = "hydra.searchpath" in overrides or "." in overrides.get("recipe", "")
    if written == values and not users_files:  # else it has interpolations, or files that change
        with replacing(path) as draft:
            draft.write_text(json.dumps(values))
    return values


def _ask_hydra(overrides: dict[str, str]) -> tuple[Any, Any]:
    """The config as written, and with its interpolations resolved."""
    try:
        with _hydra():
            config = compose("config", [v for key, v in overrides.items() if key != "recipe"])
        if "recipe" in overrides:  # Hydra would take it for a config group
            config.recipe = _parse(overrides["recipe"]).value()
        apply_recipe(config, overrides.keys())
        resolved = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        return OmegaConf.to_container(config), resolved
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is required; add {error.full_key}=VALUE.") from error
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_explain(error, overrides)) from error


def _explain(error: Exception, overrides: dict[str, str]) -> str:
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).partition("/")
        return f"{group}={name} is unknown; choose from {', '.join(error.options)}."
    if unknown := re.match(r"Could not override '([^']+)'", str(error)):
        with _hydra():
            config: DictConfig = compose("config", [overrides[g] for g in GROUPS if g in overrides])
        known = list(flatten(OmegaConf.to_container(config)))  # type: ignore[arg-type]
        key = unknown[1]
        near = [name for name in known if name.endswith(f".{key}")]
        near = near or difflib.get_close_matches(key, [*known, *GROUPS], n=1)
        remedy = f"did you mean {near[0]}?" if near else "`--cfg job` lists the keys."
        if key.startswith("model.") and not near:
            remedy = f"add an argument of your own model with +{key}=VALUE."
        return f"{key} is not a setting; {remedy}"
    cause = error.__cause__ or error
    key = getattr(cause, "full_key", None)
    reason = str(cause).partition("\n")[0].rstrip(".")
    return f"{overrides.get(key or '', key or 'The config')}: {reason}; see docs/configuration.md."
