"""Which of a store's runs count: those of the data and code that were last asked for."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import PurePath
from typing import Any

from gnnsna.experiment.ledger import Failure, Ledger
from gnnsna.experiment.spec import PATH_KEYS
from gnnsna.experiment.store import RunRecord, Store
from gnnsna.report.grouping import fingerprint, grouped
from gnnsna.report.words import counted

Attempt = RunRecord | Failure


@dataclass(frozen=True)
class Versions:
    """The attempts that count, least recently asked for first, and those that were set aside."""

    current: list[Attempt]
    other_data: list[Attempt]
    other_code: list[Attempt]

    @property
    def notes(self) -> list[str]:
        """A sentence for each version that was set aside, with the filter that shows it."""
        notes = []
        for field, attempts in (("data", self.other_data), ("code", self.other_code)):
            for digest, group in grouped(attempts, attrgetter(field)).items():
                names = ", ".join(sorted({a.settings["dataset"]["name"] for a in group}))
                notes.append(
                    f"Set aside: {counted(len(group), 'run')} on {names}, "
                    f"made with a version of the {field} other than the one last asked for. "
                    f"The filter {field}={digest} reports on that version."
                )
        return notes


def attempts_in(store: Store) -> list[Attempt]:
    """A store's runs and failures, least recently asked for first."""
    ledger = Ledger(store)
    return by_request([*store.records(), *ledger.failures()], ledger.asked())


def by_request(attempts: Iterable[Attempt], asked: Mapping[str, float]) -> list[Attempt]:
    """Least recently asked for first. `asked` has times by id; others count from their end."""
    return sorted(attempts, key=lambda a: (asked.get(a.id, a.finished), a.finished, a.id))


def last_asked(attempts: Sequence[Attempt]) -> Versions:
    """Sort out `attempts`, which come least recently asked for first.

    Each dataset has one current content, and a user's own code one current version on it. Runs
    made by different releases of gnnsna all count, unless they have the same settings.
    """
    live = _current_data(attempts)
    on_live_data = [attempt for attempt in attempts if attempt.data in live]
    kept = _of_last_version(on_live_data, _own_code_on_data, lambda attempt: attempt.code)
    kept = _of_last_version(kept, _own_model_on_data, _model_code)
    kept = _of_last_version(kept, lambda a: (a.key, a.data), lambda attempt: attempt.code)
    ids = {attempt.id for attempt in kept}
    stored = [attempt for attempt in attempts if isinstance(attempt, RunRecord)]
    return Versions(
        kept,
        other_data=[run for run in stored if run.data not in live],
        other_code=[run for run in stored if run.data in live and run.id not in ids],
    )


def _current_data(attempts: Sequence[Attempt]) -> set[str]:
    """The digest of what each source of data held when it was last read."""
    sources = [(_source(attempt), attempt.data) for attempt in attempts]
    located = [(source, data) for source, data in sources if source]
    # Nothing says that a graph from an unknown folder is a version of another, so it stays.
    unlocated = {data for _, data in sources} - {data for _, data in located}
    return set(dict(located).values()) | unlocated


def _source(attempt: Attempt) -> str | None:
    """Where the data came from and how it was read, or None if its folder was not recorded."""
    dataset = attempt.settings["dataset"] | attempt.files | {"structure": None}
    paths = [dataset[key] for key in PATH_KEYS if isinstance(dataset.get(key), str)]
    if not all(PurePath(path).is_absolute() for path in paths):
        return None
    return fingerprint(dataset, attempt.settings["task"]["name"])


def _of_last_version(
    attempts: Sequence[Attempt],
    subject: Callable[[Attempt], Hashable],
    version: Callable[[Attempt], str | None],
) -> list[Attempt]:
    """Of the attempts on each subject, those of its last version. None exempts an attempt."""
    described = [(attempt, subject(attempt), version(attempt)) for attempt in attempts]
    last = {name: made for _, name, made in described if made}
    return [
        attempt
        for attempt, name, made in described
        if name is None or made is None or made == last[name]
    ]


def _own_targets(*configs: Mapping[str, Any]) -> tuple[str, ...]:
    targets = {config["_target_"] for config in configs if "_target_" in config}
    return tuple(sorted(target for target in targets if target.partition(".")[0] != "gnnsna"))


def own_code(attempt: Attempt) -> tuple[str, ...]:
    """The import paths of the user's code that an attempt ran, all of which its `code` covers."""
    settings = attempt.settings
    parts = [settings["model"], settings["task"], settings["score"]]
    own = _own_targets(*parts, *settings["loss"]["terms"].values())
    measures = {*settings["measures"]["extra"], *settings["loss"]["measures"]}
    return own + tuple(sorted(name for name in measures if "." in name))


def _own_code_on_data(attempt: Attempt) -> Hashable:
    own = own_code(attempt)
    return (attempt.data, own) if own else None


def _own_model_on_data(attempt: Attempt) -> Hashable:
    own = _own_targets(attempt.settings["model"])
    return (attempt.data, own) if own else None


def _model_code(attempt: Attempt) -> str | None:
    return attempt.versions.get("model_code") if isinstance(attempt, RunRecord) else None
