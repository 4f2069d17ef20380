"""Reading overrides, in Hydra's grammar."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException

from gnnsna.cli.main import COMMANDS
from gnnsna.cli.recipes import GROUPS, choices
from gnnsna.cli.specs import MAX_RUNS, check_size
from gnnsna.errors import InputError, require
from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import flatten
from gnnsna.support.imports import locate

LIST_KEYS = ("seeds", "splits", "loss.lam")  # a sweep over one of these is just its list
NAME_KEYS = (*GROUPS, "recipe", "experiment")  # a list of these is a sweep; Hydra would merge it
Choices = dict[str, list[str]]  # for each key, the overrides that a sweep takes in turn


def _has_output_group(spec: RunSpec) -> bool:
    from gnnsna.models.base import Model  # torch is loaded only if the key was typed

    return _model_is(spec, Model)


def _is_fsgnn(spec: RunSpec) -> bool:
    from gnnsna.models.fsgnn import FSGNN

    return _model_is(spec, FSGNN)


def _model_is(spec: RunSpec, kind: type) -> bool:
    target = locate(spec.model["_target_"])
    return isinstance(target, type) and issubclass(target, kind)


# Keys that only some runs use: which runs, in words and as a test.
PARTLY_USED: dict[str, tuple[str, Callable[[RunSpec], object]]] = {
    "loss.lam": ("a loss with measures, or rescaled", lambda s: s.loss.lam or s.loss.measures),
    "loss.gradient": ("a loss with measures", lambda s: s.loss.measures),
    "loss.view": ("a loss on a second graph, such as transgnn", lambda s: s.loss.view),
    "loss.threshold": ("a loss on the transitivity graph", lambda s: s.loss.threshold),
    "loss.warmup": ("a loss with terms or a gradient", lambda s: s.loss.terms or s.loss.gradient),
    "loss.temperature": ("loss=consistency", lambda s: "consistency_loss" in s.loss.terms),
    "train.output_weight_decay": ("the built-in models", _has_output_group),
    "train.selection_lr": ("FSGNN", _is_fsgnn),
    "train.selection_weight_decay": ("FSGNN", _is_fsgnn),
}


def quoted(text: str) -> str:
    """`text` as one value of an override, whatever characters it holds."""
    return QuotedString(text, Quote.single).with_quotes()


@cache
def parse(text: str) -> Override:
    """One override, as Hydra reads it. Raises InputError if it cannot be read."""
    key, equals, value = text.partition("=")
    require(
        equals or key.startswith("~"),
        f"Cannot read '{text}'; write key=value, or begin with a command: {', '.join(COMMANDS)}.",
    )
    # Hydra wants quotes round a path with accents or brackets. Where it is no list, add them.
    as_text = f"{key}={quoted(value)}"
    for attempt in [text] if re.match(r"[\[{'\"]|\w+\(|.*,", value) else [text, as_text]:
        try:
            return OverridesParser.create().parse_overrides([attempt])[0]
        except HydraException:
            continue
    raise InputError(
        f"Cannot read '{text}'; write a list as 'key=[a,b]', a sweep as key=a,b and text with "
        "commas as \"key='a,b'\"."
    )


def glob_names(override: Override, folders: Sequence[Path]) -> list[str]:
    """The names that key=glob(...) matches, in conf/ and the user's `folders`; [] for no glob."""
    pattern, key = override.value(), override.key_or_group
    if not isinstance(pattern, Glob):
        return []
    require(
        key in NAME_KEYS,
        f"{override.input_line}: glob chooses among the files of {', '.join(NAME_KEYS)}; "
        f"sweep this as {key}=a,b.",
    )
    known = choices(key, folders)
    names = pattern.filter(known)
    require(names, f"{override.input_line} matches none of {', '.join(known)}.")
    return names


def choices_of(overrides: Sequence[str], folders: Sequence[Path] = ()) -> Choices:
    """For each key, the overrides that its sweep takes in turn. A later key replaces an earlier."""
    found: Choices = {}
    for text in overrides:
        override = parse(str(text))
        key, left = override.key_or_group, text.partition("=")[0]
        values = None
        if matched := glob_names(override, folders):
            values = matched
        elif override.is_choice_sweep() or override.is_range_sweep():
            values = list(itertools.islice(override.sweep_string_iterator(), MAX_RUNS + 1))
            check_size(len(values))
        elif key in NAME_KEYS and isinstance(names := override.value(), list):
            values = [str(name) for name in names]
            require(values, f"{text} names nothing; give one name or more.")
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


def keys_set_by(overrides: Iterable[str]) -> set[str]:
    """Dotted keys, with `train={lr: 1}` read as `train.lr`."""
    keys: set[str] = set()
    for override in (parse(text) for text in overrides):
        value = None if override.is_sweep_override() else override.value()
        keys |= flatten({override.key_or_group: value}).keys()
    return keys


def unused_keys(overrides: Sequence[str], specs: Sequence[RunSpec]) -> list[str]:
    """A note for each key that was typed and changes no run."""
    return [
        f"{key} has no effect here: it is for {PARTLY_USED[key][0]}."
        for key in sorted(keys_set_by(overrides) & PARTLY_USED.keys())
        if not any(map(PARTLY_USED[key][1], specs))
    ]
