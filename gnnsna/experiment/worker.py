"""Training one batch, from its checkpoint if it has one, and saving its runs."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
from safetensors import SafetensorError

from gnnsna.errors import InputError, describe, require
from gnnsna.experiment.artifacts import write_artifacts
from gnnsna.experiment.events import Event, Failed, Note, Progress, Reporter, Saved
from gnnsna.experiment.identity import code_digest, versions
from gnnsna.experiment.machine import is_out_of_memory
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.plan import RunGroup
from gnnsna.experiment.problems import problem_of
from gnnsna.experiment.store import RunRecord, Store, write_run
from gnnsna.scores.scale import Scale
from gnnsna.support.cache import replacing
from gnnsna.training.checkpoint import load_checkpoint, save_checkpoint
from gnnsna.training.loop import Training
from gnnsna.training.members import Member
from gnnsna.training.results import results_of

PROGRESS_SECONDS = 0.2


class CannotStore(OSError):
    """A full disk, or the like: it would fail every run, so the command stops."""


@contextmanager
def _storing(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:  # NumPy's, on a full disk, has no errno
        raise CannotStore(f"Cannot write to {store.root} ({error.strerror or error})") from error


def work(batch: RunGroup, device: str, options: RunOptions, report: Reporter) -> None:
    """Reports each run as saved or failed. Only CannotStore is raised."""
    settled = set()

    def relay(event: Event) -> None:
        if isinstance(event, Saved | Failed):
            settled.add(event.run_id)
        report(event)

    try:
        _train(batch, device, options, relay)
        return
    except CannotStore:
        raise
    except Exception as error:
        out_of_memory, shared = is_out_of_memory(error), isinstance(error, InputError)
        reason = "out of memory" if out_of_memory else describe(error)
    # Outside the handler, whose traceback would hold the failed batch's tensors.
    rest = RunGroup([run for run in batch.runs if run.id not in settled])
    if not shared and rest.halves():  # until it fits, or the run at fault is alone
        if out_of_memory:
            report(Note("Out of memory: training smaller batches."))
        for half in rest.halves():
            work(half, device, options, report)
    else:
        for run in rest.runs:
            report(Failed(run.id, reason))


def _train(batch: RunGroup, device: str, options: RunOptions, report: Reporter) -> None:
    started, store, first = time.perf_counter(), Store(options.output_dir), batch.runs[0]
    problem = problem_of(first.spec, device)
    require(
        (problem.dataset.digest, code_digest(first.spec)) == (first.data, first.code),
        "its data or code changed after the command started; run the command again.",
    )
    members = [Member(run.spec.seed, run.spec.loss) for run in batch.runs]
    training = Training(problem, members, keep_embeddings=options.keep == "epochs")
    checkpoint = batch.checkpoint(store, options.keep)
    if not options.force and checkpoint.exists():
        try:
            load_checkpoint(training, checkpoint)
            report(Note(f"Continuing {first.spec} from epoch {training.epoch}."))
        except (FileNotFoundError, SafetensorError):  # just finished elsewhere, or copied in part
            report(Note(f"Starting {first.spec} again: its checkpoint cannot be read."))
    with closing(training.measuring):
        _run_epochs(training, batch, store, options, report)

    seconds = (time.perf_counter() - started) / len(batch.runs)
    for place, result in results_of(training):
        run = batch.runs[place]
        record = RunRecord(
            id=run.id, key=run.spec.key, data=run.data, code=run.code,
            settings=run.spec.to_dict(), scores=result.kept.scores, best_epoch=result.best_epoch,
            epochs=result.epochs, lambdas=result.lambdas, facts=problem.facts, notes=result.notes,
            versions=versions() | {"device": problem.device.type}, seconds=round(seconds, 3),
            finished=round(time.time(), 3), files=run.spec.files,
            score="auc" if run.spec.task["name"] == "link" else "accuracy",
            scales={n: Scale(n) for n in (key.partition("/")[2] for key in result.kept.scores)},
        )  # fmt: skip
        with _storing(store), store.adding(run.id, replace=options.force) as folder:
            write_run(folder, record, result.history)
            if options.keep != "none":
                write_artifacts(folder, str(run.spec), problem, result)
        report(Saved(record))
    store.remove_checkpoint(checkpoint)


def _run_epochs(
    training: Training, batch: RunGroup, store: Store, options: RunOptions, report: Reporter
) -> None:
    saved = shown = time.perf_counter()
    told = np.zeros(len(batch.runs), bool)
    state = training.selection.state
    while True:
        for place in np.flatnonzero(state["diverged"] & ~told).tolist():
            told[place] = True
            reason = f"its loss is not finite at epoch {state['last_epoch'][place]}"
            report(Failed(batch.runs[place].id, f"{reason}; try a lower train.lr."))
        if training.finished:
            return
        training.run_epoch()
        now = time.perf_counter()
        if now - shown > PROGRESS_SECONDS:
            shown = now
            report(Progress(len(batch.runs) * training.epoch / training.problem.train.epochs))
        if now - saved > options.checkpoint_seconds and not training.finished:
            checkpoint = batch.checkpoint(store, options.keep)
            with _storing(store):
                checkpoint.parent.mkdir(parents=True, exist_ok=True)
                with replacing(checkpoint.with_suffix(".json")) as listing:
                    listing.write_text(json.dumps([run.id for run in batch.runs]))
                save_checkpoint(training, checkpoint)
            saved = time.perf_counter()
