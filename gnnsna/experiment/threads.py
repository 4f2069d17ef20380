"""How many threads train a group.

Threads split sums differently, so the rounding depends on their number, and training makes such
differences grow. On one thread a run's id has one result, whatever the workers. That is worth more
than speed on the papers' datasets, and it costs nothing on small graphs.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from gnnsna.models.own import OwnModel
from gnnsna.training.setup import Setup

FEW_FLOATS = 3_000_000  # of one run's activations in a step; a second thread gains little on fewer


def threads_for(setup: Setup, cores: int) -> int:
    """1, or on a large graph all of the worker's `cores`."""
    model, graph = setup.model, setup.task.graph
    whole = graph.num_nodes * model.floats_per_node + graph.num_arcs * model.floats_per_arc
    floats = setup.batching.step_floats or whole
    reproduces_a_paper = setup.settings.follows_papers and not isinstance(model, OwnModel)
    return 1 if reproduces_a_paper or floats < FEW_FLOATS else cores


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """torch and NumPy's linear algebra use so many threads, and afterwards as many as before."""
    before = torch.get_num_threads()
    if threads == before:
        yield
        return
    torch.set_num_threads(threads)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        torch.set_num_threads(before)
