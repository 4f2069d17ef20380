"""`gnnsna analyze`: diagnose a kept run, or measure saved embeddings, with no training."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnnsna.cli.allow import add_allow
from gnnsna.errors import InputError, require
from gnnsna.settings import MeasureSettings

if TYPE_CHECKING:
    from gnnsna.library.saved import SavedEmbeddings

Config = Mapping[str, Any]
OF_A_RUN = ("analysis.html", "findings.json", "layers.csv", "errors.csv")
EXAMPLES = """examples:
  gnnsna analyze outputs/runs/ID
  gnnsna analyze outputs/runs/ID --flow --graphml 1 100
  gnnsna analyze z.npy dataset=cora measures.detector=leiden 'measures.extra=[effective_rank]'
  gnnsna analyze z.npy dataset=csv dataset.edges=edges.csv dataset.nodes=nodes.csv"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gnnsna analyze",
        description="Diagnose a kept run, or measure saved embeddings, with no training.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a run's folder, or .npy files of [nodes, dimensions] or [epochs, nodes, dimensions] "
        "in the order of their epochs; and dataset.* and measures.* settings, as for training",
    )
    add("--out", type=Path, help="the folder to write (default: outputs/analysis/NAME)")
    add("--split", type=int, help="for .npy files: measure this split's train and val scopes too")
    add("--every", type=int, default=1, metavar="K", help="use every K-th epoch, and the last")
    add("--flow", action="store_true", help="find communities through time, and draw their flow")
    add("--coupling", type=float, help="for --flow: more makes communities steadier")
    add(
        "--graphml",
        type=int,
        nargs="*",
        metavar="EPOCH",
        help="export these epochs' graphs for Gephi (default: the epoch kept, or the last)",
    )
    add_allow(parser)
    return parser


def main(argv: list[str]) -> None:
    """Write the files that the command line's arguments ask for."""
    arguments = _parser().parse_intermixed_args(argv)
    overrides = [text for text in arguments.inputs if "=" in text and not Path(text).exists()]
    paths = [Path(text) for text in arguments.inputs if text not in overrides]
    require(paths, "Name the embeddings: a run's folder, or .npy files.")
    require(arguments.every >= 1, f"--every {arguments.every}: use 1 or more.")
    require(arguments.flow or arguments.coupling is None, "--coupling needs --flow; add it.")

    from gnnsna.library.analysis import Analysis
    from gnnsna.measures.temporal import check_temporal
    from gnnsna.support.owned import OwnedFiles
    from gnnsna.support.unlisted import analysis_files

    saved, settings, shown, data = _load(paths, overrides, arguments.split, arguments.allow)
    is_run = paths[0].is_dir()
    exported = [] if arguments.graphml is None else arguments.graphml or [shown]
    epochs = list(saved.embeddings)
    for epoch in exported:
        require(
            epoch in saved.embeddings,
            f"Epoch {epoch} was not saved; choose from {epochs[0]} to {epochs[-1]}.",
        )
    used = sorted({*epochs[:: arguments.every], epochs[-1], shown, *exported})
    saved = replace(saved, embeddings={epoch: saved.embeddings[epoch] for epoch in used})
    if arguments.flow:
        require(len(used) > 1, "--flow needs several epochs; train with keep=epochs to save them.")
        check_temporal(saved.dataset.graph.simple, len(used), arguments.coupling)
    folder = arguments.out or Path("outputs", "analysis", paths[0].resolve().stem)
    files = OwnedFiles(folder, "analyze", "choose another --out", analysis_files)
    files.check(["measures.csv", f"epoch_{shown}.csv", *(OF_A_RUN if is_run else ())])

    for note in saved.dataset.notes:
        print(note)
    analysis = Analysis(saved, settings, keep_graphs=arguments.flow)
    print(analysis.summary(shown), flush=True)
    with files.drafting() as draft:
        written = _diagnose(paths[0], settings, data, arguments.allow, draft) if is_run else []
        written += analysis.write_measures(draft)
        if arguments.flow:
            print(f"Finding communities through {len(used)} epochs...", flush=True)
            written += analysis.write_flow(draft, arguments.coupling)
        for epoch in sorted({shown, *exported}):
            written += analysis.write_epoch(draft, epoch, graphml=epoch in exported)
    print(f"\nIn {folder}: {', '.join(path.name for path in written)}")


def _diagnose(
    run: Path, settings: MeasureSettings, data: Config | None, allowed: list[str], folder: Path
) -> list[Path]:
    """Print a run's findings, and write them and its page into `folder`."""
    from gnnsna.diagnosis.examination import examine
    from gnnsna.diagnosis.files import write_diagnosis
    from gnnsna.diagnosis.findings import findings_of, opening_of

    examined = examine(run, settings, data, allowed)
    findings = findings_of(examined)
    print(f"\n{opening_of(examined, findings)}")
    for line in [*(finding.text for finding in findings), *examined.notes]:
        print(f"- {line}", flush=True)
    return write_diagnosis(examined, findings, *(folder / name for name in OF_A_RUN))


def _load(
    paths: list[Path], overrides: list[str], split: int | None, allowed: list[str]
) -> tuple[SavedEmbeddings, MeasureSettings, int, Config | None]:
    """The embeddings, how to measure them, the epoch to show, and any dataset named for them."""
    from gnnsna.cli.compose import dataset_config
    from gnnsna.cli.load import settings_for
    from gnnsna.experiment.store import read_record
    from gnnsna.library.saved import from_files, from_run, own_settings, training_data

    of_measures = [text for text in overrides if text.startswith("measures.")]
    of_dataset = [text for text in overrides if text not in of_measures]
    for text in of_dataset:
        require(
            text.lstrip("+~").startswith(("dataset=", "dataset.")),
            f"analyze does not use {text}; it takes dataset.* and measures.* settings, and --out.",
        )
    config: Config | None = None
    if paths[0].is_dir():
        require(len(paths) == 1, "Analyze one run's folder at a time.")
        require(split is None, "A run has its own split; leave out --split.")
        require(
            not (paths[0] / "runs").is_dir(),
            f"{paths[0]} is an output_dir; name one of its runs, as {paths[0] / 'runs' / 'ID'}.",
        )
        record = read_record(paths[0])
        if of_dataset:
            config = settings_for(record.settings["dataset"], allowed, of_dataset, as_trained=True)
        own = dict(record.settings["measures"])
        # A folder may come from anyone, so it does not get to name functions to call.
        own["extra"] = [name for name in own["extra"] if name.isidentifier() or name in allowed]
        if config is None and record.settings["dataset"]["_target_"] in allowed:
            config, _ = training_data(record, own_settings(record), "restore its files")
        settings = _settings(own, of_measures)
        return from_run(paths[0], record, config), settings, record.best_epoch, config
    for path in paths:
        require(path.exists(), f"{path} does not exist; name a run's folder, or .npy files.")
    require(of_dataset, "Say which graph the embeddings are of: add dataset=NAME or dataset=csv.")
    config = dataset_config(of_dataset)
    settings = _settings({}, of_measures)
    saved = from_files(paths, config, split)
    return saved, settings, max(saved.embeddings), config


def _settings(start: dict[str, Any], overrides: list[str]) -> MeasureSettings:
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException
    from yaml import YAMLError

    from gnnsna.library.inputs import OPTIONS

    config = OmegaConf.structured(MeasureSettings(**start))
    for text in overrides:
        setting = text.removeprefix("measures.")
        require(
            setting.partition("=")[0] in OPTIONS,
            f"analyze does not use {text}; the measures' settings are {', '.join(OPTIONS)}.",
        )
        try:
            config.merge_with_dotlist([setting])
        except (OmegaConfBaseException, YAMLError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"{text}: {reason}; see docs/measures.md.") from error
    return MeasureSettings(**{name: config[name] for name in OPTIONS})
