"""An epoch's measures on every scope, on spare cores while the next epoch trains."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from torch import Tensor

from gnnsna.settings import MEASURES
from gnnsna.support.randomness import derive_seed
from gnnsna.support.seeding import seeded
from gnnsna.training.history import Row
from gnnsna.training.members import Member
from gnnsna.training.setup import Setup

Schedule = dict[str, list[str]]  # for each scope, the measures to take
OVERLAP_EDGES = 5_000  # on a CPU, fewer are measured in less time than threads take turns


def measures_in_losses(members: Sequence[Member]) -> Schedule:
    """What these runs' losses need, which is measured at every epoch."""
    used = {name for member in members for name in member.loss_measures}
    needed = [name for name in MEASURES if name in used] + sorted(used.difference(MEASURES))
    return dict.fromkeys(("train", "val"), needed) if needed else {}


def all_measures(setup: Setup, members: Sequence[Member]) -> Schedule:
    """What is measured at every `measures.every`-th epoch."""
    settings, schedule = setup.measures, measures_in_losses(members)
    watched = list(MEASURES)
    if setup.model.signed_embeddings and settings.negative == "clip":
        watched.append("clipped")
    for scope in settings.scopes:
        schedule[scope] = list(dict.fromkeys([*watched, *settings.extra, *schedule.get(scope, ())]))
    return schedule


class Measuring:
    """Measures a group's embeddings after each epoch, with up to `cores` threads."""

    def __init__(self, setup: Setup, members: Sequence[Member], cores: int) -> None:
        self.setup = setup
        self.always, self.periodic = measures_in_losses(members), all_measures(setup, members)
        self.scopes = {name: setup.scopes[name] for name in self.periodic}
        names = {name for each in self.periodic.values() for name in each}
        # An optional measure may compare with the epoch before. A user's own may also count on
        # being called in order, and alone.
        self.has_optional = bool(names - {*MEASURES, "clipped"})
        edges = sum(scope.num_edges for scope in self.scopes.values())
        worthwhile = setup.device.type != "cpu" or (cores > 1 and edges >= OVERLAP_EDGES)
        self.overlaps = worthwhile and setup.scopes.use_threads and not self.has_optional
        self.pool = ThreadPoolExecutor(cores)  # it starts no thread until it has work
        for name in setup.measures.scopes if self.overlaps else ():
            self.pool.submit(self.scopes[name].jaccard_floor)  # while the batches are prepared

    def start(
        self,
        epoch: int,
        embeddings: Tensor,
        rows: Mapping[str, np.ndarray],
        previous: Tensor | None,
    ) -> Callable[[], Row]:
        """Measure `embeddings` [T, rows, D], in which `rows` finds each scope's nodes.

        The function returned waits for a value [T] of each "scope/measure".
        """
        schedule = self.always if epoch % self.setup.measures.every else self.periodic
        mapper: Callable = self.pool.map if self.overlaps else map
        if self.has_optional:
            mapper = partial(self._map_seeded, derive_seed(self.setup.measures.seed, epoch))
        jobs = {name: (self.scopes[name], tuple(each)) for name, each in schedule.items()}
        started: dict[Hashable, Callable[[], Row]] = {}
        # The largest first, so that the others fill in beside it.
        for name in sorted(jobs, key=lambda name: -self.scopes[name].num_edges):
            scope, measures = job = jobs[name]
            if job not in started:  # in link prediction, the scopes coincide
                started[job] = scope.start(embeddings, rows[name], measures, previous, mapper)

        def finish() -> Row:
            done = {job: wait() for job, wait in started.items()}
            return {
                f"{name}/{measure}": values
                for name, job in jobs.items()
                for measure, values in done[job].items()
            }

        return finish

    def _map_seeded(self, seed: int, measure: Callable, runs: Iterable[int]) -> Iterator:
        """A user's measure that draws at random gets the same draws in any group."""
        for run in runs:
            with seeded(seed, self.setup.device):
                values = measure(run)
            yield values

    def close(self) -> None:
        """Stop the threads."""
        self.pool.shutdown(wait=False, cancel_futures=True)
