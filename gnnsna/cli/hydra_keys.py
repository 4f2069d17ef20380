"""Hydra's own keys and resolvers. gnnsna composes with Hydra, but runs sweeps and writes itself.

So each of them either holds as it does in Hydra, or is refused with gnnsna's equivalent.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig

from gnnsna.cli.overrides import parse, quoted
from gnnsna.cli.schema import CONF, as_list
from gnnsna.errors import InputError, require

SEARCH_PATH, LAUNCHER = "hydra.searchpath", "hydra/launcher"
_COMPOSED = (SEARCH_PATH, "hydra.job.name")
# The values that say what gnnsna does in any case.
_ALREADY_SO: dict[str, tuple[Any, ...]] = {
    LAUNCHER: ("basic",),
    "hydra/sweeper": ("basic",),
    "hydra/job_logging": ("disabled", "none"),
    "hydra/hydra_logging": ("disabled", "none"),
    "hydra.mode": ("RUN", "MULTIRUN"),
    "hydra.output_subdir": (None,),
    "hydra.job.chdir": (False,),
    "hydra.verbose": (False,),
}
_BY_ID = "a run's folder is named by its id, so that a command can resume; use output_dir=DIR"
_NO_LOGGING = "gnnsna does not use Python's logging; to keep its messages, add 2> FILE"
# By the start of the key. These hold under a launcher too.
_ALWAYS_REFUSED = {
    "hydra.run.": _BY_ID,
    "hydra.job.chdir": "runs share a process, and stay in the working folder; use output_dir=DIR",
}
_REFUSED = _ALWAYS_REFUSED | {
    "hydra.sweep.": _BY_ID,
    "hydra.output_subdir": "each run's settings are in its run.json, under output_dir",
    "hydra.sweeper": "gnnsna sweeps by itself; write key=a,b, or list sweeps in an experiment",
    "hydra/sweeper": "gnnsna sweeps by itself; to search, use `gnnsna tune`",
    "hydra.launcher": "no launcher is chosen; add -m hydra/launcher=submitit_slurm",
    LAUNCHER: "only a training command's own line can choose a launcher",
    "hydra/job_logging": _NO_LOGGING,
    "hydra/hydra_logging": _NO_LOGGING,
    "hydra.job_logging": _NO_LOGGING,
    "hydra.hydra_logging": _NO_LOGGING,
    "hydra.verbose": _NO_LOGGING,
    "hydra.job.env": "runs share a process; set the variable in the shell",
    "hydra": "it is for Hydra's jobs, and without a launcher there are none; leave it out",
}
_RESOLVABLE = re.compile(r"runtime\.(cwd|version|choices\.\w+)|job\.name")


def is_hydras(key: str) -> bool:
    """Whether `key`, without its + or ~, is one of Hydra's own."""
    return key == "hydra" or key.startswith(("hydra.", "hydra/"))


def is_already_so(text: str) -> bool:
    """Whether the override `text` asks Hydra for what gnnsna does in any case."""
    override = parse(text)
    return override.value() in _ALREADY_SO.get(override.key_or_group, ())


def check_hydras_key(text: str, launching: bool = False) -> None:
    """Refuse the override `text` if it is Hydra's own, and would be ignored."""
    key = parse(text).key_or_group
    if key not in _COMPOSED and is_hydras(key) and not is_already_so(text):
        for start, reason in (_ALWAYS_REFUSED if launching else _REFUSED).items():
            require(not key.startswith(start), f"{text} is not used: {reason}.")


def to_compose(overrides: Mapping[str, str]) -> dict[str, str]:
    """Check `overrides`, which are by key, and drop those of Hydra's that change nothing."""
    for key in filter(is_hydras, overrides):
        check_hydras_key(overrides[key])
    return {key: text for key, text in overrides.items() if key in _COMPOSED or not is_hydras(key)}


def search_path_of(folders: Iterable[Path]) -> str:
    """The override that adds the user's `folders`, which are absolute, to Hydra's search path."""
    places = (quoted(f"file://{folder}") for folder in folders)
    return f"{SEARCH_PATH}=[{','.join(places)}]"


def config_folders(search_path: str | None) -> list[Path]:
    """The user's folders in an override of hydra.searchpath, which --config-dir becomes."""
    places = map(str, as_list(parse(search_path).value()) if search_path else [])
    return [Path(place.removeprefix("file://")) for place in places if "pkg://" not in place]


def check_resolvers(written: Any) -> None:
    """Refuse each ${hydra:...} in a config's plain values that only a job of Hydra's has."""
    for path in re.findall(r"\$\{hydra:([^}]*)\}", json.dumps(written, default=str)):
        if not _RESOLVABLE.fullmatch(path.strip()):
            raise InputError(
                f"${{hydra:{path}}} has no value, since runs are not Hydra's jobs; use "
                "${output_dir}, ${hydra:runtime.cwd} or ${hydra:runtime.choices.GROUP}."
            )


@contextmanager
def own_hydra() -> Iterator[None]:
    """Compose from gnnsna's files, even inside a launcher's job or a user's own Hydra program."""
    state, own = GlobalHydra.instance(), HydraConfig.instance()
    outer = state.hydra, own.cfg
    state.clear()
    try:
        with initialize_config_dir(str(CONF), job_name="gnnsna", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = outer
