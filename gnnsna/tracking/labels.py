"""The names by which MLflow tells runs apart, and which runs a later version has superseded."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from gnnsna.experiment.ledger import Ledger
from gnnsna.experiment.live import LiveRun
from gnnsna.experiment.results_csv import flat_parameters
from gnnsna.experiment.store import RunRecord
from gnnsna.support.cache import digest

AnyRun = RunRecord | LiveRun
LONGEST_NAME = 200  # MLflow's column holds 250 characters
SHORT_DIGEST = 6
# Either changes many other settings, and explains them all.
_FIRST_KEYS = ("task", "recipe")


class Label(NamedTuple):
    """What may change about a finished run in MLflow, as other runs join the store."""

    name: str
    superseded: bool = False

    @property
    def digest(self) -> str:
        """Equal for equal labels, and short."""
        return digest(*self)


def _plain_name(parameters: Mapping[str, Any]) -> tuple[str, str]:
    start = "{dataset} {model} {loss} lam={lam:g}".format_map(parameters)
    return start, "split={split} seed={seed}".format_map(parameters)


def namesakes_key(run: AnyRun) -> str:
    """A digest that runs share if their dataset, model, loss, λ, split and seed read the same."""
    return digest(_plain_name(flat_parameters(run.settings)))


class Namesakes:
    """Runs that share a `namesakes_key`. Their names gain the settings that tell them apart."""

    def __init__(self) -> None:
        self.first: dict[str, str] = {}
        self.plain_name = "", ""
        self.changes: dict[str, dict[str, str | None]] = {}  # by run id, where it is not as `first`

    def add(self, run: AnyRun) -> None:
        """Count `run` among them."""
        parameters = flat_parameters(run.settings)
        parameters.pop("tuned", None)  # who chose a value does not change the run
        versions = {"data": run.data[:SHORT_DIGEST], "code": run.code[:SHORT_DIGEST]}
        own = {key: str(value) for key, value in (parameters | versions).items()}
        if not self.first:
            self.first, self.plain_name = own, _plain_name(parameters)
        self.changes[run.id] = {
            key: own.get(key) for key in self.first | own if own.get(key) != self.first.get(key)
        }

    def names(self, with_id: bool) -> dict[str, str]:
        """Each run's name, by id. `with_id` ends it in the id, against namesakes elsewhere."""
        keys, names = self._telling_keys(), {}
        for run_id in self.changes:
            values = {key: self._value(run_id, key) for key in keys}
            settings = [f"{key}={value}" for key, value in values.items() if value is not None]
            name = " ".join([self.plain_name[0], *settings, self.plain_name[1]])
            if with_id or len(name) > LONGEST_NAME:
                name = f"{name[:LONGEST_NAME]} #{run_id[:SHORT_DIGEST]}"
            names[run_id] = name
        return names

    def _value(self, run_id: str, key: str) -> str | None:
        return self.changes[run_id].get(key, self.first.get(key))

    def _telling_keys(self) -> list[str]:
        """The keys that vary, less each that tells no more runs apart than those before it."""

        def rank(key: str) -> tuple[bool, bool, bool, str]:
            rarely_set = any(self._value(run_id, key) in (None, "None") for run_id in self.changes)
            return key not in _FIRST_KEYS, key in ("data", "code"), rarely_set, key

        keys: list[str] = []
        kinds: dict[str, tuple[str | None, ...]] = dict.fromkeys(self.changes, ())
        for key in sorted({key for changes in self.changes.values() for key in changes}, key=rank):
            finer = {run_id: (*kind, self._value(run_id, key)) for run_id, kind in kinds.items()}
            if len(set(finer.values())) > len(set(kinds.values())):
                keys, kinds = [*keys, key], finer
        return keys


def superseded(runs: Mapping[str, tuple[str, float]], ledger: Ledger) -> Collection[str]:
    """The ids of the runs whose settings were asked for again with other data or code.

    `runs` gives each stored run's `key` and `finished`, by id.
    """
    versions: dict[str, dict[str, float]] = {}
    for run_id, (key, finished) in runs.items():
        versions.setdefault(key, {})[run_id] = finished
    for failure in ledger.failures():
        versions.setdefault(failure.key, {})[failure.id] = failure.finished
    several = [times for times in versions.values() if len(times) > 1]
    asked = ledger.asked() if several else {}
    earlier: set[str] = set()
    for times in several:
        _, latest = max((asked.get(run_id, time), run_id) for run_id, time in times.items())
        earlier |= times.keys() - {latest}
    return earlier
