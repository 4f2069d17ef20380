"""Worker processes, one for each core or GPU.

The standard library's pools cannot tell which task killed a worker, and give up on all of them.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait

import torch

from gnnsna.experiment import gpus
from gnnsna.experiment.backlog import Backlog
from gnnsna.experiment.children import WORKER_METHOD, start_child
from gnnsna.experiment.events import Event, Failed, Note, Saved
from gnnsna.experiment.identity import defined_in_main
from gnnsna.experiment.machine import core_count, set_up_for_training
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.plan import Plan, RunGroup
from gnnsna.experiment.setups import forget_loaded
from gnnsna.experiment.worker import work

Listener = Callable[[int, Event], None]  # a worker's slot, and what it reports


def run_plan(plan: Plan, options: RunOptions, listen: Listener) -> None:
    """Train the plan's groups. `listen` hears of each run that it is saved or has failed."""
    groups = plan.groups if len(plan.devices) > 1 else _train_here(plan, options, listen)
    if groups:
        _Pool(groups, plan.devices, options, listen).run()


def _train_here(plan: Plan, options: RunOptions, listen: Listener) -> list[RunGroup]:
    """Returns what is left after a GPU's fault, from which a process may never recover."""
    (device,) = plan.devices
    threads = 1 if options.workers == 1 else core_count()
    with set_up_for_training(threads, options.deterministic):
        for place, group in enumerate(plan.groups):
            stopped: set[str] = set()
            can_move = device != "cpu" and not defined_in_main(group.runs[0].spec)

            def report(event: Event, stopped: set[str] = stopped, held: bool = can_move) -> None:
                if held and isinstance(event, Failed) and event.device_fault:
                    stopped.add(event.run_id)
                else:
                    listen(0, event)

            work(group, device, options, report)
            if stopped:
                forget_loaded()
                with suppress(RuntimeError):
                    torch.cuda.empty_cache()
                settled = {run.id for run in group.runs} - stopped
                return [group.without(settled), *plan.groups[place + 1 :]]
    return []


@dataclass(frozen=True)
class _Unusable:
    """A new worker's only message, if its GPU runs no kernel."""

    fault: str


_Message = Event | _Unusable | OSError | None  # None: the group is done


def _serve(pipe: Connection, device: str, threads: int, options: RunOptions) -> None:
    with set_up_for_training(threads, options.deterministic), suppress(EOFError, ConnectionError):
        fault = None if device == "cpu" else gpus.probe(device).fault
        while True:
            group = pipe.recv()
            try:
                if fault is None:
                    work(group, device, options, pipe.send)
                pipe.send(None if fault is None else _Unusable(fault))
            except OSError as error:
                pipe.send(error)


class _Worker:
    def __init__(self, device: str, threads: int, options: RunOptions) -> None:
        self.device = device
        self.pipe, other_end = Pipe()
        arguments = (other_end, device, threads, options)
        self.process = start_child(_serve, *arguments, method=WORKER_METHOD)
        other_end.close()
        self.group: RunGroup | None = None  # its runs that are not yet saved or failed

    def give(self, group: RunGroup) -> None:
        self.group = group
        with suppress(ConnectionError):  # its death is noticed at the next read
            self.pipe.send(group)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class _Pool:
    """A slot has one device, and a worker that is replaced when it dies or its GPU fails it."""

    def __init__(
        self, groups: list[RunGroup], devices: list[str], options: RunOptions, listen: Listener
    ) -> None:
        self.options, self.listen = options, listen
        self.slots = dict(enumerate(devices))
        self.workers: dict[int, _Worker] = {}
        self.backlog = Backlog(groups, devices)

    def run(self) -> None:
        try:
            while busy := self._hand_out():
                ready = wait([worker.pipe for worker in busy.values()])
                for slot, worker in busy.items():
                    if worker.pipe in ready:
                        self._hear(slot, worker)
        finally:
            for worker in self.workers.values():
                worker.stop()

    def _hand_out(self) -> dict[int, _Worker]:
        """Give each idle slot a group. Returns the workers that have one."""
        given = {}
        for slot, device in self.slots.items():
            idle = slot not in self.workers or self.workers[slot].group is None
            if idle and (group := self.backlog.take(device)):
                given[slot] = group
                if slot not in self.workers:
                    threads = max(1, core_count() // len(self.slots))
                    self.workers[slot] = _Worker(device, threads, self.options)
        for slot, group in given.items():  # once all have started, since sending may wait
            self.workers[slot].give(group)
        return {slot: worker for slot, worker in self.workers.items() if worker.group}

    def _hear(self, slot: int, worker: _Worker) -> None:
        assert worker.group is not None
        try:
            message: _Message = worker.pipe.recv()
        except (EOFError, OSError):
            worker.process.join(timeout=5)
            self._replace(slot, f"its process died with exit status {worker.process.exitcode}")
            return
        match message:
            case None:
                worker.group = None
            case OSError():
                raise message
            case _Unusable(fault=fault):
                self._retire(slot, fault)
            case Failed(device_fault=True, reason=reason) if worker.device != "cpu":
                self._replace(slot, f"{worker.device} failed ({reason.rstrip('.')})")
            case _:
                if isinstance(message, Saved | Failed):
                    worker.group = worker.group.without({message.run_id})
                if isinstance(message, Saved):
                    self.backlog.note_success(worker.device)
                self.listen(slot, message)

    def _dismiss(self, slot: int) -> RunGroup:
        worker = self.workers.pop(slot)
        worker.stop()
        assert worker.group is not None
        return worker.group

    def _replace(self, slot: int, cause: str) -> None:
        if (rest := self._dismiss(slot)).runs:
            self.backlog.retry(rest, self.slots[slot], cause, partial(self.listen, slot))

    def _retire(self, slot: int, fault: str) -> None:
        """The slot's runs go to the others. After the last, `device=auto` goes on with the CPU."""
        self.backlog.waiting.appendleft(self._dismiss(slot))
        lost = f"torch can no longer use {self.slots.pop(slot)} ({fault})"
        if not self.slots and self.options.device == "auto":
            self.slots[slot] = "cpu"
        self.backlog.devices = set(self.slots.values())
        if self.slots:
            others = ", ".join(sorted(self.backlog.devices))
            self.listen(slot, Note(f"Going on with {others}: {lost}."))
        else:
            for run in (run for group in self.backlog.waiting for run in group.runs):
                self.listen(slot, Failed(run.id, f"{lost}; run the command again."))
