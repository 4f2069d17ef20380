"""From a cell's settings back to a short command that trains it."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

from gnnsna.cli.compose import expand
from gnnsna.cli.recipes import choices, read_named
from gnnsna.errors import InputError
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.spec import SPEC_KEYS
from gnnsna.experiment.store import Store, flatten
from gnnsna.report.cells import FILE_SETTINGS
from gnnsna.report.grouping import Settings, under, without
from gnnsna.report.versions import Attempt
from gnnsna.report.wanted import Wanted
from gnnsna.settings import PAPER_TERMS, lam_of

# The file of conf/ that takes any `_target_`.
OPEN_ENDED = {"dataset": "pyg", "model": "own", "task": "node"}
COMMAND_KEYS = {spec_key: key for key, spec_key in SPEC_KEYS.items()}
NO_COMMAND = "# gnnsna's own files cannot give these settings; repeat your own command for them."
MOST_ROUNDS = 4  # an override can change which case of a recipe applies
LONGEST_LIST = 6


def command_for(store: Store, wanted: Wanted) -> str:
    """A shell command that adds the wanted runs to `store`.

    It is composed here as `train` would compose it, so it is known to give those settings.
    """
    words = _under_a_recipe(wanted.settings)
    if words is None:
        return NO_COMMAND
    splits, seeds = (sorted(set(numbers)) for numbers in zip(*wanted.pairs, strict=True))
    words += [
        _indices(key, each) for key, each in (("splits", splits), ("seeds", seeds)) if any(each)
    ]
    if store.root != Path(RunOptions().output_dir).resolve():
        words.append(f"output_dir={_written(_from_here(store.root))}")
    return shlex.join(["gnnsna", *words])


def after_a_move(wanted: Wanted, attempts: Iterable[Attempt]) -> Wanted:
    """`wanted`, where each file that is no longer in its place is named as `attempts` typed it."""
    typed = {
        f"dataset.{key}": attempt.settings["dataset"][key]
        for attempt in attempts
        for key, path in attempt.files.items()
        if wanted.settings.get(f"dataset.{key}") == path and not Path(path).exists()
    }
    return replace(wanted, settings=wanted.settings | typed)


def _under_a_recipe(settings: Settings) -> list[str] | None:
    """The overrides under the cell's own recipe, or else with all its values typed.

    A user's recipe is stored without its path, and a tuned one may have no case for a control.
    """
    with suppress(InputError):
        name = settings["recipe"]
        (usual,) = expand([*_groups(settings), *_required(settings).values()])
        if name != usual.recipe and name in choices("recipe"):
            return _overrides(settings, [f"recipe={name}"])
    with suppress(InputError):
        return _overrides(settings, [])
    return None


def _groups(settings: Settings) -> list[str]:
    """The files of conf/ that the settings start from."""
    base = settings["loss.name"].partition("+")[0]
    words = [f"{group}={_file(group, settings)}" for group in OPEN_ENDED]
    words.append(f"loss={base if base in choices('loss') else 'baseline'}")
    return [word for word in words if word != "task=node"]


def _overrides(settings: Settings, recipe: list[str]) -> list[str]:
    """Choose the files of conf/, then override whatever still differs."""
    groups, typed = [*_groups(settings), *recipe], _required(settings)
    for _ in range(MOST_ROUNDS):
        words = [*groups, *typed.values()]
        (spec,) = expand(words)
        composed = flatten(spec.to_dict())
        searched = set(settings["tuned"]) & set(spec.tuned)
        differing = _differences(without(settings, searched), composed)
        if under(composed, "task.").keys() - settings.keys():  # an own task would refuse them
            break
        if not differing:
            return words
        typed |= dict(_override(key, settings, composed) for key in differing)
    raise InputError(NO_COMMAND)


def _file(group: str, settings: Settings) -> str:
    """The file of that name, or else one with that `_target_`."""
    name, target = settings[f"{group}.name"], settings.get(f"{group}._target_")
    if name in choices(group):
        return name
    alike = (each for each in choices(group) if read_named(group, each).get("_target_") == target)
    return next(alike, OPEN_ENDED[group])


def _required(settings: Settings) -> dict[str, str]:
    """The overrides without which nothing composes, and those that name files."""
    typed = {}
    if _file("model", settings) == OPEN_ENDED["model"]:
        typed["model._target_"] = f"model._target_={_written(settings['model._target_'])}"
    known = read_named("dataset", _file("dataset", settings))
    for key in FILE_SETTINGS:
        if isinstance(path := settings.get(key), str):
            plus = "" if key.removeprefix("dataset.") in known else "+"
            typed[key] = f"{plus}{key}={_written(_from_here(Path(path)))}"
    return typed


def _differences(wanted: Settings, composed: Settings) -> list[str]:
    wanted = without(wanted, ["recipe", "tuned", "loss.name", *under(wanted, "score.")])
    keys = [
        key
        for key, value in wanted.items()
        if not (key in FILE_SETTINGS and isinstance(value, str))
        and (key not in composed or composed[key] != value)
    ]
    unwanted = [term for term in PAPER_TERMS if not under(wanted, f"loss.terms.{term}.")]
    keys += [key for term in unwanted if (key := f"loss.terms.{term}.weight") in composed]
    # A paper's term has its class from its weight.
    return [k for k in keys if k not in [f"loss.terms.{term}._target_" for term in PAPER_TERMS]]


def _override(key: str, settings: Settings, composed: Settings) -> tuple[str, str]:
    """The key to type, and the override, that give a spec's `key` its value in `settings`."""
    value, plus = settings.get(key, 0), ""
    if key == "loss.weights" and len(set(value[1:])) <= 1:
        lam, count = lam_of(value), len(value) - 1
        if all(round(lam / count, 6) == weight for weight in value[1:]):
            key, value = "loss.lam", lam
    elif key in COMMAND_KEYS and key != "loss.weights":
        key = COMMAND_KEYS[key]
    elif key.startswith("loss.terms."):
        terms = _nested(under(settings, "loss.terms."))["loss"]["terms"]
        key, value = "loss.terms", without(terms, PAPER_TERMS)
    elif key not in composed:
        plus = "++"
    return key, f"{plus}{key}={_written(value)}"


def _nested(settings: Settings) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        *path, last = key.split(".")
        branch = tree
        for name in path:
            branch = branch.setdefault(name, {})
        branch[last] = value
    return tree


def _written(value: Any) -> str:
    """A value in Hydra's grammar."""
    if isinstance(value, list):
        return f"[{','.join(map(_written, value))}]"
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_written(each)}" for key, each in value.items()) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    plain = re.fullmatch(r"[A-Za-z_/][\w./-]*", value, re.ASCII)
    if plain and value.lower() not in ("true", "false", "null", "inf", "nan"):
        return value
    return QuotedString(value.replace("${", r"\${"), Quote.double).with_quotes()


def _from_here(path: Path) -> str:
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def _indices(key: str, numbers: list[int]) -> str:
    if len(numbers) > LONGEST_LIST and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"{key}=range({numbers[0]},{numbers[-1] + 1})"
    return f"{key}={_written(numbers)}"
