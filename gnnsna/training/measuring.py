"""An epoch's measures on every scope, on spare cores while the next epoch trains."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from gnnsna.measures.scope import Scope
from gnnsna.training.problem import Problem

Row = dict[str, np.ndarray]
OVERLAP_EDGES = 5_000  # on a CPU, fewer are measured in less time than threads take turns


class Measuring:
    def __init__(self, problem: Problem, measured: Mapping[str, list[str]]) -> None:
        self.measured = measured
        self.scopes = {name: problem.scope(name) for name in measured}
        cores, edges = torch.get_num_threads(), sum(s.num_edges for s in self.scopes.values())
        worthwhile = problem.device.type != "cpu" or (cores > 1 and edges >= OVERLAP_EDGES)
        # A user's own measure may count on being called in order, and alone.
        self.overlaps = worthwhile and not problem.measures.extra
        self.pool = ThreadPoolExecutor(cores)  # it starts no thread until it has work
        for name in problem.measures.scopes if self.overlaps else ():
            self.pool.submit(self.scopes[name].jaccard_floor)  # while the model's fields are made

    def start(
        self, embeddings: Tensor, rows: Mapping[str, np.ndarray], previous: Tensor | None
    ) -> Callable[[], Row]:
        """The function returned gives a value [T] for each "scope/measure"."""
        mapper: Callable = self.pool.map if self.overlaps else map
        jobs = {name: (self.scopes[name], tuple(each)) for name, each in self.measured.items()}
        started: dict[tuple[Scope, tuple[str, ...]], Callable[[], Row]] = {}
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

    def close(self) -> None:
        self.pool.shutdown(wait=False, cancel_futures=True)
