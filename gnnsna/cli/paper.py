"""`gnnsna paper`: train what an experiment lacks, then build its tables and figures."""

import argparse
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gnnsna.errors import require, require_choice

if TYPE_CHECKING:
    from gnnsna.report.document import Report
    from gnnsna.report.papers.result import Result, Source

EXAMPLES = """examples:
  gnnsna paper na_table4
  gnnsna paper transgnn_table3 runs=20 'datasets=[cora,citeseer]'
  gnnsna paper paper_na --report-only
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


def main(argv: list[str]) -> int:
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

    experiment = read_experiment(args.name)
    status = 0
    if not args.report_only and (experiment.get("sweeps") or experiment.get("include")):
        status = train.main([f"experiment={args.name}", *args.overrides]) or 0
    if status <= 1:  # after a failed run too: the report names what is missing
        builder = Builder(args.overrides)
        builder.build(args.name)
        require(builder.written, f"{args.name} has none of these datasets; change datasets=.")
    return status


def read_experiment(name: str) -> dict[str, Any]:
    import yaml

    from gnnsna.cli.compose import CONF

    files = {file.stem: file for file in sorted((CONF / "experiment").glob("*.yaml"))}
    require_choice("experiment", name, files)
    return yaml.safe_load(files[name].read_text("utf-8"))


class Builder:
    def __init__(self, overrides: list[str]) -> None:
        from gnnsna.experiment.store import Store
        from gnnsna.report.cells import newest_by_key

        self.overrides = overrides
        folders = [o.split("=", 1)[1] for o in overrides if o.startswith("output_dir=")]
        self.store = Store(folders[-1].strip("'\"") if folders else "outputs")
        self.records = newest_by_key(self.store.records())
        self.written = 0

    def build(self, name: str) -> list[tuple["Source", "Result"]]:
        """Write an experiment's reports, and return its results for a summary."""
        from gnnsna.cli.compose import expand
        from gnnsna.report.cells import cells_of_specs
        from gnnsna.report.papers.build import as_report, build, summarise
        from gnnsna.report.papers.result import Source
        from gnnsna.report.sweep import sweep_report

        experiment = read_experiment(name)
        options, description = experiment.get("report"), experiment["description"]
        is_summary = options and options["kind"] == "summary"
        if is_summary or not (options or experiment.get("sweeps")):
            results = [r for part in experiment.get("include", []) for r in self.build(part)]
            if options and results:
                self.write(name, as_report(summarise(results), options, description))
            return results

        specs = expand([f"experiment={experiment.get('describes', name)}", *self.overrides])
        cells = cells_of_specs(specs, self.records)
        if not cells:
            print(f"{name}: skipped, as it has none of these datasets")
            return []
        if not options:
            report = sweep_report(name, cells, self.store)
            self.write(name, replace(report, notes=[description, *report.notes]))
            return []
        source = Source(options, cells, self.store)
        result = build(source)
        self.write(name, as_report(result, options, description))
        return [(source, result)]

    def write(self, name: str, report: "Report") -> None:
        from gnnsna.report.formats import write

        def among(keys: tuple[str, ...]) -> str:
            chosen = (o for o in self.overrides if re.split(r"[.=]", o.lstrip("+~"))[0] in keys)
            return " ".join(chosen)

        if changed := among(RUN_SETTINGS):
            report = replace(report, warning=f"Not a reproduction: run with {changed}.")
        if shrunk := among(("runs", "datasets")):
            report = replace(report, notes=[*report.notes, f"Limited to {shrunk}."])
        folder = self.store.root / "paper" / name
        write(report, folder)
        self.written += 1
        incomplete = any(note.startswith("Missing:") for note in report.notes)
        print(f"{name}: {folder / 'report.html'}{' (runs are missing)' * incomplete}", flush=True)
