"""Hydra's flags, on a training command's line."""

import argparse
from dataclasses import dataclass
from typing import NoReturn

from gnnsna.errors import InputError, require

# The flags that make Hydra print something in place of training, and what each takes.
_SHOWING: dict[tuple[str, ...], dict] = {
    ("--cfg", "-c"): {"choices": ["job", "hydra", "all"]},
    ("--info", "-i"): {"nargs": "?", "const": "all"},
    ("--hydra-help",): {"action": "store_true"},
    ("--version",): {"action": "store_true"},
    ("--shell-completion", "-sc"): {"action": "store_true"},
}
_WITH_CFG: dict[tuple[str, ...], dict] = {
    ("--package", "-p"): {},
    ("--resolve",): {"action": "store_true"},
}


@dataclass(frozen=True)
class Flags:
    """A training command's line, sorted out."""

    overrides: list[str]  # with --config-dir among them, as hydra.searchpath
    multirun: bool
    showing: list[str]  # the flags, such as --cfg=job, by which Hydra prints and nothing trains


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}; see `gnnsna --help`.")


def read_flags(argv: list[str]) -> Flags:
    """Raises InputError for a flag of Hydra's that has no meaning here, and for any other."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    for names, keywords in (_SHOWING | _WITH_CFG).items():
        parser.add_argument(*names, dest=names[0], **keywords)
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--run", "-r", action="store_true")
    parser.add_argument("--config-name", "-cn", default="config")
    parser.add_argument("--config-path", "-cp")
    parser.add_argument("--experimental-rerun")
    given = parser.parse_intermixed_args(argv)

    require(
        given.config_name in ("config", "config.yaml") and not given.config_path,
        "--config-name and --config-path would replace gnnsna's own config, which holds the "
        "schema and the defaults; name a file of your settings with experiment=FILE.yaml, and a "
        "folder of config groups with --config-dir DIR.",
    )
    require(
        not given.experimental_rerun,
        "--experimental-rerun reads a pickle, and gnnsna keeps none; repeat the command instead.",
    )
    values = {names[0]: vars(given)[names[0]] for names in _SHOWING | _WITH_CFG}
    for flag, *_ in _WITH_CFG:
        require(values["--cfg"] or not values[flag], f"{flag} goes with --cfg job; add that.")
    showing = [flag if v is True else f"{flag}={v}" for flag, v in values.items() if v]
    return Flags(given.overrides, given.multirun, showing)
