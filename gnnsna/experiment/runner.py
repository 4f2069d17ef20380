"""Running specs: skip what the store has, train the rest, and tell the user how it goes."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from tqdm import tqdm

from gnnsna.errors import InputError
from gnnsna.experiment.children import prepare_workers
from gnnsna.experiment.events import Event, Failed, Note, Progress, Saved
from gnnsna.experiment.identity import Run, code_digest
from gnnsna.experiment.ledger import Failure, Ledger
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.setups import dataset_key, dataset_of, forget_loaded
from gnnsna.experiment.spec import RunSpec
from gnnsna.experiment.store import KEPT_FILE, Store, flatten

if TYPE_CHECKING:
    from gnnsna.experiment.plan import Plan


@dataclass
class Outcome:
    """What became of a command's runs."""

    runs: list[Run]  # in the order of the specs
    skipped: int
    failures: dict[str, str] = field(default_factory=dict)  # by run id

    @property
    def finished(self) -> list[Run]:
        """The runs that the store now holds."""
        return [run for run in self.runs if run.id not in self.failures]


def say(text: str) -> None:
    """Tell the user, above the progress bar."""
    tqdm.write(text, file=sys.stderr)


def run(
    specs: Sequence[RunSpec],
    options: RunOptions,
    on_start: Callable[[], None] = lambda: None,
    on_saved: Callable[[str], None] = lambda run_id: None,
    quiet: bool = False,
) -> Outcome:
    """`on_start` is called once the input is known to be good. `quiet` still tells failures."""
    if options.keep == "auto":
        options = replace(options, keep="best" if len(specs) == 1 else "none")
    store, told = Store(options.output_dir), set()

    def tell(note: str) -> None:
        if not quiet and note not in told:
            told.add(note)
            say(note)

    forget_loaded()  # a user's files may have changed since the last call
    runs, notes = _identify(specs)
    stored, pending = list[Run](), list[Run]()
    for each in runs:
        (stored if _is_stored(each, store, options) else pending).append(each)
    outcome = Outcome(runs, skipped=len(stored))
    plan = None
    if len(pending) > 1 and options.workers != 1:
        prepare_workers()
    if pending or options.device.startswith("cuda"):
        from gnnsna.experiment import machine  # these import torch
        from gnnsna.experiment.plan import make_plan

        if options.deterministic:
            machine.make_deterministic()
        devices = machine.devices_for(options, len(pending), tell)
        plan = make_plan(pending, stored, store, options, devices)
    try:
        store.runs.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to {store.root} ({error.strerror}); choose another output_dir."
        ) from error
    store.remove_abandoned_drafts()
    Ledger(store).note_request(run.id for run in runs)
    on_start()
    for note in notes:
        tell(note)
    if outcome.skipped:
        tell(
            f"Skipping {outcome.skipped} of {len(runs)} runs: already finished (force=true reruns)."
        )
    if plan is not None and plan.groups:
        _train(plan, pending, options, outcome, tell, on_saved, quiet)
    store.remove_spent_checkpoints({run.id for run in outcome.finished})
    return outcome


def _train(
    plan: "Plan",
    pending: Sequence[Run],
    options: RunOptions,
    outcome: Outcome,
    tell: Callable[[str], None],
    on_saved: Callable[[str], None],
    quiet: bool,
) -> None:
    from gnnsna.experiment.pool import run_plan

    if len(plan.devices) > 1:
        forget_loaded()  # the workers load their own
    unsettled = {run.id: run for run in pending}
    namesakes: dict[str, list[RunSpec]] = {}
    for run in outcome.runs:
        namesakes.setdefault(str(run.spec), []).append(run.spec)
    under_way: dict[int, float] = {}
    with _progress_bar(len(pending), quiet) as bar:

        def listen(slot: int, event: Event) -> None:
            match event:
                case Progress(runs=amount, text=text):
                    under_way[slot] = amount
                    bar.set_postfix_str(text, refresh=False)
                case Note(text=text):
                    tell(text)
                # A resumed group may hold runs that were stored already.
                case Saved(record=record) if unsettled.pop(record.id, None):
                    under_way[slot] = 0
                    for note in record.notes:
                        tell(note)
                    on_saved(record.id)
                case Failed(run_id=run_id, reason=reason) if failed := unsettled.pop(run_id, None):
                    under_way[slot] = 0
                    outcome.failures[run_id] = reason
                    Ledger(Store(options.output_dir)).note_failure(_failure(failed, reason))
                    name = _set_apart(failed.spec, namesakes[str(failed.spec)])
                    say(f"Failed: {name}: {reason}")
            done = len(pending) - len(unsettled)
            bar.set_description_str(f"{done}/{len(pending)} runs", refresh=False)
            bar.n = min(len(pending), done + sum(under_way.values()))
            bar.update(0)

        run_plan(plan, options, listen)


def _failure(run: Run, reason: str) -> Failure:
    spec, now = run.spec, round(time.time(), 3)
    return Failure(run.id, spec.key, run.data, run.code, spec.to_dict(), reason, now, spec.files)


def _set_apart(spec: RunSpec, namesakes: Sequence[RunSpec]) -> str:
    """A run's name, and the settings that tell it from the sweep's others of that name."""
    own, others = flatten(spec.to_dict()), [flatten(other.to_dict()) for other in namesakes]
    swept = [key for key in own if any(other.get(key) != own[key] for other in others)]
    return " ".join([str(spec), *(f"{key}={own[key]}" for key in swept)])


def _progress_bar(runs: int, quiet: bool) -> tqdm:
    return tqdm(
        total=runs,
        desc=f"0/{runs} runs",
        bar_format="{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}{postfix}]",
        mininterval=0.1 if sys.stderr.isatty() else 30,  # a log file needs few lines
        maxinterval=60,
        miniters=0,
        smoothing=0.02,
        disable=quiet,
    )


def _identify(specs: Sequence[RunSpec]) -> tuple[list[Run], list[str]]:
    """Each spec's run, and the datasets' notes. Each dataset is loaded once."""
    keys = [dataset_key(spec) for spec in specs]
    digests, notes = {}, list[str]()
    for key, spec in dict(zip(keys, specs, strict=True)).items():
        dataset = dataset_of(spec)
        digests[key] = dataset.digest
        notes += dataset.notes
    runs = [Run(s, digests[key], code_digest(s)) for key, s in zip(keys, specs, strict=True)]
    return list({run.id: run for run in runs}.values()), notes


def _is_stored(run: Run, store: Store, options: RunOptions) -> bool:
    kept = options.keep == "none" or (store.folder(run.id) / KEPT_FILE[options.keep]).exists()
    return not options.force and kept and store.has_whole(run.id)
