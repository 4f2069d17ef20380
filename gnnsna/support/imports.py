"""Finding the class or function that a `_target_` names."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from gnnsna.errors import InputError, describe


def locate(target: str) -> Any:
    """Import what `target` names, as module.Name or module:Name. Any failure is an InputError."""
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import _target_={target} ({error}); give module.Name, with the module "
            "installed or in the current folder."
        ) from error
    except Exception as error:  # the user's own file ran, and failed
        raise InputError(f"Cannot import _target_={target}: {describe(error)}.") from error


def arguments_of(config: Mapping[str, Any], *reserved: str) -> dict[str, Any]:
    """The keys of a config that go to its target."""
    return {k: v for k, v in config.items() if k not in ("_target_", "name", *reserved)}
