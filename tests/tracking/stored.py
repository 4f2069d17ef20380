"""Stored runs with chosen settings, made without training."""

import shutil
from dataclasses import replace
from pathlib import Path

from gnnsna.cli.main import dispatch
from gnnsna.experiment.spec import settings_key
from gnnsna.experiment.store import Store, write_run
from gnnsna.support.cache import digest

SAMPLE = Store(Path(__file__).parents[1] / "experiment/format_1")
(SAMPLE_ID,) = SAMPLE.ids()


def add(folder, changes=None, figure=False, **fields):
    """The sample run with other settings, given under dotted keys, or other fields."""
    record = replace(SAMPLE.record(SAMPLE_ID), format=2, **fields)
    for key, value in (changes or {}).items():
        group, _, name = key.rpartition(".")
        (record.settings[group] if group else record.settings)[name] = value
    key = settings_key(record.settings)
    record = replace(record, key=key, id=digest(key, record.data, record.code))
    with Store(folder).adding(record.id, replace=True) as draft:
        write_run(draft, record, SAMPLE.history(SAMPLE_ID))
        if figure:
            (draft / "curves.png").write_text(record.id)
    return record.id


def copy_sample(to):
    return Path(shutil.copytree(SAMPLE.folder(SAMPLE_ID), to))


def sync(folder, *words):
    return dispatch(["sync", str(folder), *map(str, words)])
