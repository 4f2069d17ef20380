"""`gnnsna report`: a leaderboard, verdicts and curves for the runs in a store."""

import argparse
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gnnsna.errors import require, require_choice

if TYPE_CHECKING:
    from gnnsna.experiment.store import Store
    from gnnsna.report.versions import Attempt
    from gnnsna.report.wanted import Wanted

EXAMPLES = """examples:
  gnnsna report
  gnnsna report --against gcn
  gnnsna report outputs dataset=cora,texas train.lr=0.01
"""
LONGEST_FOLDER_NAME = 60


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gnnsna report",
        description="Rank the models, and compare each loss with its baseline and its control.\n"
        "Writes report.html, and the same as Markdown, LaTeX, CSV, PNG and PDF.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("output_dir", nargs="?", help="the runs' folder (default: outputs)")
    parser.add_argument(
        "filters",
        nargs="*",
        metavar="KEY=A,B",
        help="keep such runs; KEY is a column of results.csv",
    )
    parser.add_argument(
        "--against", metavar="MODEL", help="test every other model against this one"
    )
    parser.add_argument(
        "--to",
        type=Path,
        help="where to write (default: OUTPUT_DIR/report, or with filters a folder beside it)",
    )
    return parser


def main(argv: list[str]) -> None:
    """Write the report that the command line's arguments ask for, and print its answer."""
    args = _parser().parse_intermixed_args(argv)
    root, words = args.output_dir or "outputs", args.filters
    if "=" in root and not Path(root).is_dir():
        root, words = "outputs", [root, *words]
    for word in words:
        require("=" in word, f"{word} is no filter; write KEY=VALUE, such as dataset=cora.")
    filters = dict(word.split("=", 1) for word in words)
    root = filters.pop("output_dir", root)

    from gnnsna.experiment.store import Store
    from gnnsna.report.filters import filtered_cells
    from gnnsna.report.formats import report_folder, write
    from gnnsna.report.notes import with_versions
    from gnnsna.report.sweep import sweep_report
    from gnnsna.report.versions import attempts_in
    from gnnsna.report.words import describe_settings

    store = Store(root)
    attempts = attempts_in(store)
    require(
        attempts, f"{store.root} holds no runs; train first, or name the output_dir that has them."
    )
    cells, others, versions = filtered_cells(attempts, filters, store)
    if args.against is not None:
        require_choice("--against", args.against, sorted({cell.model for cell in cells}))
    folder = report_folder(args.to or store.root / _folder_name(filters), "choose another --to")

    title = f"Runs in {store.root.name} {describe_settings(filters)}".strip()
    commands = partial(command_for, store, attempts)
    report = sweep_report(title, cells, store, commands, others, args.against)
    report = with_versions(report, versions)
    write(report, folder)
    steps = [f"{step.reason}\n  {step.command}" for step in report.steps]
    print(*report.answer, *report.notes, *steps, f"Wrote {folder.folder / 'report.html'}", sep="\n")


def command_for(store: "Store", attempts: Sequence["Attempt"], wanted: "Wanted") -> str:
    """The command that trains the wanted runs. A report that wants none is spared Hydra."""
    from gnnsna.cli import command_line

    return command_line.command_for(store, command_line.after_a_move(wanted, attempts))


def _folder_name(filters: Mapping[str, str]) -> str:
    """A filtered report has a folder of its own, so that the full one stays."""
    from gnnsna.support.cache import digest

    words = re.findall(r"[\w.]+", " ".join(f"{k} {v}" for k, v in filters.items()), re.ASCII)
    name = "-".join(["report", *words])
    if filters and (len(name) > LONGEST_FOLDER_NAME or not str(filters).isascii()):
        return f"{name[:LONGEST_FOLDER_NAME]}-{digest(dict(filters))[:8]}"
    return name
