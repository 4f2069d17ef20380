"""`gnnsna.load`: a kept run, or the best runs of an output_dir, ready to be applied."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from gnnsna.datasets.load import DEFAULTS
from gnnsna.datasets.loader import Loader
from gnnsna.errors import require
from gnnsna.experiment.machine import devices_for
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.spec import PATH_KEYS
from gnnsna.experiment.store import RECORD, read_record
from gnnsna.library.trained import Trained
from gnnsna.library.trained_run import TrainedRun
from gnnsna.library.trust import name_of, require_trusted

# These were for the training data, and say nothing about how another graph is to be read.
OF_TRAINING = ("split", "add_edges", "remove_edges")


def load(
    path: str | PathLike[str],
    *,
    allow: Any = (),
    where: Mapping[str, Any] | None = None,
    device: str = "auto",
    trained_on: Sequence[str] = (),
    say: Callable[[str], None] | None = None,
) -> Trained:
    """A trained model, with `predict(data)` and `embed(data)`. See docs/predict.md.

    Args:
        path: A kept run's folder, or an output_dir. Of that, the settings that are best on
            validation are taken, and their runs averaged. Runs without weights are trained again.
        allow: Your own code that the runs may call: classes, functions or their import paths.
        where: For an output_dir, the runs to choose among, as in {"dataset": "cora"}.
        device: auto, cpu, cuda or cuda:N.
        trained_on: Dataset settings that name the training data, if its files have moved.
        say: Is given each note once. By default they go to standard error.
    """
    folder, say = Path(path).expanduser(), cache(say or partial(print, file=sys.stderr))
    is_many = isinstance(allow, Iterable) and not isinstance(allow, str)
    allowed = {name_of(code) for code in (allow if is_many else [allow])}
    (chosen_device,) = devices_for(RunOptions(device=str(device), workers=1))
    if (folder / RECORD).exists():
        require(not where, f"{folder} is one run, so there is no choice to narrow; leave that out.")
        folders = [folder]
    else:
        from gnnsna.cli.best import best_runs  # the report's statistics are slow to import

        filters = {key: str(value) for key, value in (where or {}).items()}
        folders = best_runs(folder, filters, trained_on, allowed, str(device), say)
    read_settings = partial(settings_for, read_record(folders[0]).settings["dataset"], allowed)
    features = [text for text in trained_on if text.startswith("dataset.features=")]
    elsewhere = [read_settings(each, as_trained=True) for each in (trained_on, features) if each]
    runs = [TrainedRun(each, allowed, torch.device(chosen_device), elsewhere) for each in folders]
    for run in runs:
        for note in run.predictor.decoder.notes():
            say(note)
    return Trained(runs, read_settings, say)


def settings_for(
    own: Mapping[str, Any],
    allowed: Collection[str],
    overrides: Sequence[str],
    as_trained: bool = False,
) -> dict[str, Any]:
    """The config of the dataset that `overrides` name, for a run whose `own` config is given.

    Other files are read as the run's own were, but for the keys that `overrides` set. Naming one
    file drops all of the run's, so that two graphs are never mixed. `as_trained` keeps the run's
    split and noise too, for finding its training data.
    """
    from gnnsna.cli.compose import dataset_config  # Hydra is slow to import
    from gnnsna.cli.overrides import keys_set_by, parse

    for text in overrides:
        require(
            text.lstrip("+").startswith(("dataset=", "dataset.")),
            f"A trained model takes no {text}; name its graph with dataset settings alone.",
        )
        require(
            not parse(text).is_sweep_override(),
            f"{text} is a sweep; name one dataset, and write text with commas as \"key='a,b'\".",
        )
    files = [key for key in PATH_KEYS if isinstance(own.get(key), str)]
    typed = {key.partition(".")[2].partition(".")[0] for key in keys_set_by(overrides)}
    inherited = dict(own) if as_trained else {**own, **{key: DEFAULTS[key] for key in OF_TRAINING}}
    if "" in typed:  # dataset=NAME
        config = dataset_config(overrides)
        if not files or config["_target_"] != own["_target_"]:
            return config
        return config | {k: v for k, v in inherited.items() if k not in {*typed, *PATH_KEYS}}

    from omegaconf import OmegaConf

    if "_target_" not in typed:
        require_trusted(own["_target_"], Loader, allowed)
    if typed & set(PATH_KEYS):
        require(
            files or "edges" not in typed,
            f"The run was trained on dataset={own['name']}; add dataset=csv to read files.",
        )
        inherited |= dict.fromkeys(files)
    tree = OmegaConf.create({"dataset": inherited})
    for override in map(parse, overrides):
        OmegaConf.update(tree, override.key_or_group, override.value(), merge=False)
    # Unresolved, or a stored "${oc.env:NAME}" would read the caller's environment.
    plain: Any = OmegaConf.to_container(tree.dataset, resolve=False)
    return dict(plain)
