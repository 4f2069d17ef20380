"""A model from its config."""

from collections.abc import Mapping
from typing import Any

from gnnsna.errors import InputError, describe
from gnnsna.models.base import Init, Model
from gnnsna.models.own import OwnModel
from gnnsna.support.imports import arguments_of, locate


def build_model(config: Mapping[str, Any], init: Init) -> Model:
    """`config` is a file of conf/model as a plain dict. A plain torch module is wrapped."""
    target = locate(config["_target_"])
    arguments = arguments_of(config, "embedding")
    try:
        if isinstance(target, type) and issubclass(target, Model):
            return target(init, **arguments)
        return OwnModel(init, target, config.get("embedding"), **arguments)
    except TypeError as error:
        raise InputError(
            f"Cannot build {config['_target_']}: {error}. Add an argument with +model.NAME=VALUE, "
            "or remove one with ~model.NAME."
        ) from error
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot build {config['_target_']}: {describe(error)}.") from error
