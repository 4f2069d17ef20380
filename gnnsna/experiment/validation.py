"""Checks on a run folder's content, which may come from anyone or from a copy cut short.

Each raises a ValueError that says what is wrong, so that no later reader meets a surprise.
"""

import csv
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from gnnsna.experiment.spec import RunSpec

LONGEST_DIGEST = 36  # MLflow's limit for a dataset's
LATEST_TIME = 1e11  # seconds; MLflow and the calendar overflow far beyond it
_IN_A_HISTORY_ROW = b"0123456789+-.e,\r\n" + b"nan" + b"inf"
Test = Callable[[Any], bool]


@cache
def _test_for(kind: Any) -> Test:
    """A function that says whether a JSON value is of the annotated type `kind`."""
    if kind is Any:
        return lambda value: True
    if kind is float:
        return lambda value: type(value) is float or (type(value) is int and abs(value) < 2**63)
    if is_dataclass(kind):
        return lambda value: type(value) is dict and _misfit(value, kind) is None
    origin, tests = get_origin(kind), [_test_for(part) for part in get_args(kind)]
    if origin is UnionType:
        return lambda value: any(test(value) for test in tests)
    if origin is list:
        return lambda value: type(value) is list and all(map(tests[0], value))
    if origin is dict:
        return lambda value: type(value) is dict and all(map(tests[1], value.values()))
    return lambda value: type(value) is kind


@cache
def _field_tests(kind: Any) -> dict[str, Test]:
    return {name: _test_for(hint) for name, hint in get_type_hints(kind).items()}


def _misfit(values: Mapping[str, Any], kind: Any) -> str | None:
    """A field of the dataclass `kind` that is missing or mistyped, or a key that it lacks."""
    tests = _field_tests(kind)
    for name, test in tests.items():
        if name not in values or not test(values[name]):
            return name
    return next(iter(values.keys() - tests.keys()), None)


def _expect(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"run.json has no valid {what}")


def check_fields(fields: Mapping[str, Any], kind: type) -> None:
    """`fields` has the names and types of the dataclass `kind`."""
    wrong = _misfit(fields, kind)
    _expect(wrong is None, f"{wrong}")


def check_attempt(fields: Mapping[str, Any], kind: type) -> None:
    """What a run's record and a failure share. `kind` is the dataclass that `fields` is to fill."""
    check_fields(fields, kind)
    _expect(re.fullmatch(r"[\w.-]+", fields["id"]), "id")  # it goes into queries
    for name in ("key", "data", "code"):
        _expect(0 < len(fields[name]) <= LONGEST_DIGEST, name)
    settings = fields["settings"]
    wrong = _misfit(settings, RunSpec)
    _expect(wrong is None, f"settings.{wrong}")
    for group in ("dataset", "model", "task"):
        name = settings[group].get("name", [])
        _expect(not isinstance(name, list | dict), f"settings.{group}.name")
    loss = settings["loss"]
    _expect(len(loss["weights"]) == 1 + len(loss["measures"]), "settings.loss.weights")
    _expect(all(map(math.isfinite, loss["weights"])), "settings.loss.weights")
    for term in loss["terms"].values():
        _expect(_test_for(float)(term.get("weight")), "settings.loss.terms")
    _expect(0 <= fields["finished"] < LATEST_TIME, "finished")


def check_record(fields: Mapping[str, Any], kind: type) -> None:
    """`fields` is a run.json in today's format, and `kind` the dataclass that it is to fill."""
    check_attempt(fields, kind)
    measures = fields["settings"]["loss"]["measures"]
    _expect(fields["lambdas"].keys() >= {"task", *measures}, "lambdas")
    _expect(0 <= fields["best_epoch"] <= fields["epochs"], "best_epoch")
    _expect(0 <= fields["seconds"] < LATEST_TIME, "seconds")
    _expect(fields["score"] in fields["scales"], "score")
    _expect(all(key.partition("/")[2] in fields["scales"] for key in fields["scores"]), "scores")


def check_history(content: bytes, epochs: int) -> None:
    """`content` is a history.csv. Its numbers are not parsed, which would be slow."""
    first, _, rows = content.partition(b"\n")
    header = next(csv.reader([first.decode()]), [])
    if rows.count(b"\n") <= epochs:  # the rows start at epoch 0
        raise ValueError("history.csv is cut short")
    rectangular = rows.count(b",") == (len(header) - 1) * rows.count(b"\n")
    if header[:1] != ["epoch"] or not rectangular or rows.translate(None, _IN_A_HISTORY_ROW):
        raise ValueError("history.csv is not a table of numbers")
