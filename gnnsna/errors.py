"""The error that users can mend."""

import traceback
from collections.abc import Collection


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def require(condition: object, message: str) -> None:
    """Raise an InputError with `message` unless `condition` is true."""
    if not condition:
        raise InputError(message)


def require_choice(key: str, value: object, choices: Collection[str]) -> None:
    """Raise an InputError that lists the `choices` of the setting `key`, unless `value` is one."""
    require(value in choices, f"{key}={value} is unknown; choose from {', '.join(choices)}.")


def describe(error: Exception) -> str:
    """One line, with the last place outside the installed libraries."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, SyntaxError):  # it names its own place
        return f"SyntaxError: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "site-packages" not in frame.filename]
    place = (own or frames)[-1]
    return f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
