"""`gnnsna paper`: train what an experiment lacks, then build its tables and figures."""

import argparse
import re
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gnnsna.cli.report import command_for
from gnnsna.errors import require

if TYPE_CHECKING:
    from gnnsna.report.cells import Cell
    from gnnsna.report.document import Report
    from gnnsna.report.papers.result import PaperResult, Source
    from gnnsna.report.versions import Versions

EXAMPLES = """examples:
  gnnsna paper na_table4
  gnnsna paper transgnn_table3 runs=20 'datasets=[cora,citeseer]'
  gnnsna paper paper_na --report-only
  gnnsna paper --config-dir my_conf my_experiment
"""
# An override of any of these makes other runs than the experiment's.
RUN_SETTINGS = (
    "dataset",
    "model",
    "loss",
    "train",
    "measures",
    "task",
    "recipe",
    "splits",
    "seeds",
)
# Another loss or dataset, or a sweep that would put several cells in the place of one.
CHANGES_THE_LAYOUT = re.compile(r"loss=|dataset=|(?!splits=|seeds=|loss\.lam=)[^=]*=[^\['\"]*[,(]")


def main(argv: list[str]) -> int:
    """Train and report as the command line's arguments say, and return the training's status."""
    parser = argparse.ArgumentParser(
        prog="gnnsna paper",
        description="Train the runs that an experiment lacks, then write its report under\n"
        "OUTPUT_DIR/paper/NAME/ as HTML, Markdown, LaTeX, CSV, PNG and PDF.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", help="an experiment: paper, paper_na, na_table3, ...")
    parser.add_argument(
        "overrides", nargs="*", help="runs=N, 'datasets=[a,b]', output_dir=DIR, or any setting"
    )
    parser.add_argument("--report-only", action="store_true", help="train nothing")
    args = parser.parse_intermixed_args(argv)

    from gnnsna.cli import train
    from gnnsna.cli.compose import folders_of
    from gnnsna.cli.recipes import read_named

    experiment = read_named("experiment", args.name, folders_of(args.overrides))
    if "report" in experiment or not experiment.get("sweeps"):
        for override in _among(args.overrides, RUN_SETTINGS):
            require(
                not CHANGES_THE_LAYOUT.match(override),
                f"The papers' tables have no place for {override}; shrink them with "
                f"'datasets=[a,b]', or train with experiment={args.name} and use `gnnsna report`.",
            )
    status = 0 if args.report_only else train.main([f"experiment={args.name}", *args.overrides])
    builder = Builder(args.overrides)  # after a failed run too: the report names what is missing
    builder.build(args.name)
    require(builder.written, f"{args.name} has none of these datasets; change datasets=.")
    return status


def _among(overrides: list[str], keys: tuple[str, ...]) -> list[str]:
    return [each for each in overrides if re.split(r"[.=]", each.lstrip("+~"))[0] in keys]


class Builder:
    """Writes experiments' reports from the store, under a command's `overrides`."""

    def __init__(self, overrides: list[str]) -> None:
        from gnnsna.cli.compose import folders_of, read_command
        from gnnsna.experiment.store import Store
        from gnnsna.report.versions import attempts_in

        self.overrides, self.folders = overrides, folders_of(overrides)
        self.store = Store(read_command(_among(overrides, ("output_dir",))).options.output_dir)
        self.attempts = attempts_in(self.store)
        # Expanding is slow, and tables share their sweeps.
        self.cells_by_sweeps: dict[str, tuple[list[Cell], Versions]] = {}
        self.written = 0

    def cells(self, name: str) -> tuple[list["Cell"], "Versions"]:
        """The cells that an experiment names, and the versions of their runs."""
        from gnnsna.cli.compose import expand
        from gnnsna.cli.experiments import experiment_sweeps
        from gnnsna.report.cells import cells_of_specs

        sweeps = str(experiment_sweeps(name, self.folders))
        if sweeps not in self.cells_by_sweeps:
            specs = expand([f"experiment={name}", *self.overrides])
            self.cells_by_sweeps[sweeps] = cells_of_specs(specs, self.attempts)
        return self.cells_by_sweeps[sweeps]

    def build(self, name: str) -> list[tuple["Source", "PaperResult"]]:
        """Write an experiment's reports, and return its results for a summary."""
        from gnnsna.cli.recipes import read_named
        from gnnsna.report.notes import with_versions
        from gnnsna.report.papers.build import WITHOUT_RUNS, as_report, build, summarise
        from gnnsna.report.papers.result import Source
        from gnnsna.report.sweep import sweep_report

        experiment = read_named("experiment", name, self.folders)
        options, description = experiment.get("report"), experiment.get("description", name)
        is_summary = options and options["kind"] == "summary"
        if is_summary or not (options or experiment.get("sweeps")):
            results = [r for part in experiment.get("include", []) for r in self.build(part)]
            if options and results:
                judged = [c for source, result in results if result.verdicts for c in source.cells]
                self.write(name, as_report(summarise(results), options, description), judged)
            return results

        cells, versions = self.cells(experiment.get("describes", name))
        if not cells:
            print(f"{name}: skipped, as it has none of these datasets")
            return []
        if not options:
            commands = partial(command_for, self.store, self.attempts)
            report = sweep_report(name, cells, self.store, commands)
            report = replace(report, answer=[description, *report.answer])
            self.write(name, with_versions(report, versions), cells)
            return []
        source = Source(options, cells, self.store)
        result = build(source)
        report = as_report(result, options, description)
        if options["kind"] in WITHOUT_RUNS:
            self.write(name, report, [])
        else:
            self.write(name, with_versions(report, versions), cells)
        return [(source, result)]

    def write(self, name: str, report: "Report", cells: list["Cell"]) -> None:
        """Write the report of the experiment `name`, which rests on `cells`."""
        from gnnsna.report.document import NextStep
        from gnnsna.report.formats import report_folder, write

        if changed := " ".join(_among(self.overrides, RUN_SETTINGS)):
            report = replace(report, warning=f"Not a reproduction: run with {changed}.")
        if shrunk := " ".join(_among(self.overrides, ("runs", "datasets"))):
            report = replace(report, notes=[*report.notes, f"Limited to {shrunk}."])
        folder = self.store.root / "paper" / Path(name).stem
        if any(cell.missing for cell in cells):
            command = shlex.join(["gnnsna", "paper", name, *self.overrides])
            report = replace(report, steps=[NextStep("The missing runs:", command)])
        write(report, report_folder(folder, "choose another output_dir"))
        self.written += 1
        remark = " (runs are missing)" if any(c.missing or c.failures for c in cells) else ""
        print(f"{name}: {folder / 'report.html'}{remark}", flush=True)
