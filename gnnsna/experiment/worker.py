"""Training one group, from its checkpoint if it has one, and saving its runs."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import torch

from gnnsna.errors import InputError, describe, require
from gnnsna.experiment.artifacts import write_artifacts
from gnnsna.experiment.events import Event, Failed, Note, Progress, Reporter, Saved
from gnnsna.experiment.identity import Run, code_digest, model_code_digest, versions
from gnnsna.experiment.live import LiveCurves
from gnnsna.experiment.machine import is_device_fault, is_out_of_memory
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.plan import RunGroup
from gnnsna.experiment.setups import setup_of
from gnnsna.experiment.store import KEPT_FILE, RunRecord, Store, write_run
from gnnsna.experiment.threads import limited_to, threads_for
from gnnsna.support.cache import replacing
from gnnsna.training.checkpoint import DamagedCheckpoint, load_checkpoint, save_checkpoint
from gnnsna.training.loop import Training
from gnnsna.training.members import Member
from gnnsna.training.results import RunResult, histories_of, results_of
from gnnsna.training.setup import Setup

PROGRESS_SECONDS = 0.2


class CannotStore(OSError):
    """A full disk, or the like: it would fail every run, so the command stops."""


@contextmanager
def _storing(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:  # NumPy's, on a full disk, has no errno
        raise CannotStore(f"Cannot write to {store.root} ({error.strerror or error})") from error


def work(group: RunGroup, device: str, options: RunOptions, report: Reporter) -> None:
    """Reports each run as saved or failed. Only CannotStore is raised."""
    settled = set()

    def relay(event: Event) -> None:
        if isinstance(event, Saved | Failed):
            settled.add(event.run_id)
        report(event)

    try:
        GroupJob(group, device, options, relay).run()
        return
    except CannotStore:
        raise
    except Exception as error:
        out_of_memory, shared = is_out_of_memory(error), isinstance(error, InputError)
        reason = "out of memory" if out_of_memory else describe(error)
        device_fault = is_device_fault(error)
    # Outside the handler, whose traceback would hold the failed group's tensors.
    rest = RunGroup([run for run in group.runs if run.id not in settled])
    if not shared and rest.halves():  # until it fits, or the run at fault is alone
        if out_of_memory:
            report(Note("Out of memory: training fewer runs at a time."))
        for half in rest.halves():
            work(half, device, options, report)
    else:
        for run in rest.runs:
            report(Failed(run.id, reason, device_fault))


class GroupJob:
    """One attempt at a group's runs, on one device."""

    def __init__(self, group: RunGroup, device: str, options: RunOptions, report: Reporter) -> None:
        self.runs, self.device, self.options, self.report = group.runs, device, options, report
        self.store = Store(options.output_dir)
        self.keep = [self._files_to_keep(run) for run in self.runs]
        self.checkpoint = group.checkpoint(self.store, "epochs" if "epochs" in self.keep else "")

    def _files_to_keep(self, run: Run) -> str:
        """A run that is trained again renews the files that it had, so that none is stale."""
        for keep in ("epochs", "best"):
            if self.options.keep == keep or (self.store.folder(run.id) / KEPT_FILE[keep]).exists():
                return keep
        return "none"

    def run(self) -> None:
        """Train, report each run that diverges, and save the others."""
        started, first = time.perf_counter(), self.runs[0]
        setup, cores = setup_of(first.spec, self.device), torch.get_num_threads()
        changed = "changed after the command started; run the command again."
        require(setup.dataset.digest == first.data, f"its data {changed}")
        require(code_digest(first.spec) == first.code, f"its code {changed}")
        members = [Member(run.spec.seed, run.spec.loss) for run in self.runs]
        with limited_to(self.options.threads or threads_for(setup, cores)):
            training = Training(setup, members, "epochs" in self.keep, cores)
            with closing(training.measuring):
                self._resume(training)
                self._run_epochs(training)
            seconds = (time.perf_counter() - started) / len(self.runs)
            for place, result in results_of(training):
                self._save(place, setup, result, seconds)
        self.store.remove_checkpoint(self.checkpoint)

    def _resume(self, training: Training) -> None:
        if self.checkpoint.exists() and not self.options.force:
            name = self.runs[0].spec
            try:
                load_checkpoint(training, self.checkpoint)
                self.report(Note(f"Continuing {name} from epoch {training.epoch}."))
            except DamagedCheckpoint:
                self.report(Note(f"Starting {name} again: its checkpoint cannot be read."))

    def _run_epochs(self, training: Training) -> None:
        saved = shown = time.perf_counter()
        told = np.zeros(len(self.runs), bool)
        state = training.selection.state
        curves = LiveCurves(self.runs, self.store, self.options.force)
        while True:
            for place in np.flatnonzero(state["diverged"] & ~told).tolist():
                told[place] = True
                reason = f"its loss is not finite at epoch {state['last_epoch'][place]}"
                self.report(Failed(self.runs[place].id, f"{reason}; try a lower train.lr."))
            if training.finished:
                return
            training.run_epoch()
            curves.update(lambda: histories_of(training))
            now = time.perf_counter()
            if now - shown > PROGRESS_SECONDS:
                shown = now
                self.report(_progress(training))
            if now - saved > self.options.checkpoint_seconds and not training.finished:
                self._save_checkpoint(training, self.checkpoint)
                saved = time.perf_counter()

    def _save_checkpoint(self, training: Training, path: Path) -> None:
        with _storing(self.store):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path.with_suffix(".json")) as listing:
                listing.write_text(json.dumps([run.id for run in self.runs]))
            save_checkpoint(training, path)

    def _save(self, place: int, setup: Setup, result: RunResult, seconds: float) -> None:
        run, store = self.runs[place], self.store
        record = _record(run, setup, result, seconds)
        # Training again for its files can end elsewhere, on other threads or another device.
        replace = self.options.force or (store.has_whole(run.id) and self._differs(record))
        with _storing(store), store.adding(run.id, replace=replace) as folder:
            write_run(folder, record, result.history)
            if self.keep[place] != "none":
                write_artifacts(folder, str(run.spec), setup, result, self.keep[place] == "epochs")
        self.report(Saved(record))

    def _differs(self, record: RunRecord) -> bool:
        stored = self.store.record(record.id)
        return repr((stored.scores, stored.best_epoch)) != repr((record.scores, record.best_epoch))


def _progress(training: Training) -> Progress:
    """With the latest means over the runs that are still training."""
    setup, running, values = training.setup, training.selection.running, training.log.values
    done = np.where(running, training.epoch / setup.train.epochs, 1).sum()
    if not values or not running.any():
        return Progress(done)
    text, score = f"loss {values['train/loss'][-1][running].mean():.3g}", setup.scoring.chosen
    if scores := values.get(f"val/{score.name}"):
        text += f", val {score.scale.title} {score.scale.show(scores[-1][running].mean())}"
    return Progress(done, text)


def _record(run: Run, setup: Setup, result: RunResult, seconds: float) -> RunRecord:
    scoring = setup.scoring
    return RunRecord(
        id=run.id,
        key=run.spec.key,
        data=run.data,
        code=run.code,
        settings=run.spec.to_dict(),
        scores=result.kept.scores,
        best_epoch=result.best_epoch,
        epochs=result.epochs,
        lambdas=result.lambdas,
        facts=setup.facts | {"constant_prediction": float(result.kept.is_constant)},
        notes=result.notes,
        versions=versions()
        | {"device": setup.device.type, "model_code": model_code_digest(run.spec)},
        seconds=round(seconds, 3),
        finished=round(time.time(), 3),
        score=scoring.chosen.name,
        scales={name: score.scale for name, score in scoring.scores.items()},
        constant_scores=scoring.of_constant,
        measures=result.measures,
        files=run.spec.files,
        threads=torch.get_num_threads(),
    )
