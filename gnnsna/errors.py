"""The error that users can mend."""

from collections.abc import Collection


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def require_choice(key: str, value: object, choices: Collection[str]) -> None:
    require(value in choices, f"{key}={value} is unknown; choose from {', '.join(choices)}.")
