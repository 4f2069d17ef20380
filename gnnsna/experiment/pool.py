"""Worker processes, one for each core or GPU.

The standard library's pools cannot tell which task killed a worker, and give up on all of them.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait

from gnnsna.experiment.children import WORKER_METHOD, start_child
from gnnsna.experiment.events import Event, Failed, Note, Saved
from gnnsna.experiment.machine import core_count, set_up_process
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.plan import Plan, RunGroup
from gnnsna.experiment.worker import work

DEATHS_FORGIVEN = 1  # then a batch is halved, until the run at fault is alone
Listener = Callable[[int, Event], None]  # a worker's slot, and what it reports


def _serve(pipe: Connection, device: str, threads: int, options: RunOptions) -> None:
    set_up_process(threads, options.deterministic)
    with suppress(EOFError, ConnectionError):
        while True:
            batch = pipe.recv()
            try:
                work(batch, device, options, pipe.send)
                pipe.send(None)
            except OSError as error:
                pipe.send(error)


class _Worker:
    def __init__(self, slot: int, plan: Plan, options: RunOptions) -> None:
        self.pipe, other_end = Pipe()
        threads = max(1, core_count() // len(plan.devices))
        arguments = (other_end, plan.devices[slot], threads, options)
        self.process = start_child(_serve, *arguments, method=WORKER_METHOD)
        other_end.close()
        self.batch: RunGroup | None = None
        self.settled: set[str] = set()

    def give(self, batch: RunGroup) -> None:
        self.batch, self.settled = batch, set()
        with suppress(ConnectionError):  # its death is noticed at the next read
            self.pipe.send(batch)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def run_plan(plan: Plan, options: RunOptions, listen: Listener) -> None:
    if len(plan.devices) == 1:
        set_up_process(1 if options.workers == 1 else core_count(), options.deterministic)
        for batch in plan.batches:
            work(batch, plan.devices[0], options, partial(listen, 0))
        return
    queue = deque(plan.batches)
    workers: dict[int, _Worker] = {}
    try:
        while queue or any(worker.batch for worker in workers.values()):
            for slot in range(len(plan.devices)):
                if queue and slot not in workers:
                    workers[slot] = _Worker(slot, plan, options)
            for worker in workers.values():
                if queue and worker.batch is None:
                    worker.give(queue.popleft())
            ready = wait([worker.pipe for worker in workers.values() if worker.batch])
            for slot in [slot for slot, worker in workers.items() if worker.pipe in ready]:
                try:
                    message = workers[slot].pipe.recv()
                except (EOFError, OSError):
                    queue.extendleft(_bury(workers.pop(slot), partial(listen, slot)))
                else:
                    _receive(workers[slot], message, slot, listen)
    finally:
        for worker in workers.values():
            worker.stop()


def _receive(worker: _Worker, message: Event | OSError | None, slot: int, listen: Listener) -> None:
    if message is None:
        worker.batch = None
    elif isinstance(message, OSError):
        raise message
    else:
        if isinstance(message, Saved | Failed):
            worker.settled.add(message.run_id)
        listen(slot, message)


def _bury(worker: _Worker, report: Callable[[Event], None]) -> list[RunGroup]:
    """What is to be tried again of a dead worker's batch."""
    worker.stop()
    assert worker.batch is not None
    cause = f"its process died with exit status {worker.process.exitcode}"
    rest = replace(worker.batch, runs=[r for r in worker.batch.runs if r.id not in worker.settled])
    if not rest.runs:
        return []
    forgiven = rest.deaths < DEATHS_FORGIVEN  # whole, it can go on from its checkpoint
    if again := [rest] if forgiven else rest.halves():
        report(Note(f"Trying {rest.runs[0].spec} again: {cause}."))
        return [replace(batch, deaths=rest.deaths + 1) for batch in again]
    for run in rest.runs:
        report(Failed(run.id, f"{cause}, repeatedly; it may need more memory."))
    return []
