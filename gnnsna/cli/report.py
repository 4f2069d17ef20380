"""`gnnsna report`: tables, curves and verdicts for the runs in a store."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gnnsna.errors import require

if TYPE_CHECKING:
    from gnnsna.report.cells import Cell

EXAMPLES = """examples:
  gnnsna report
  gnnsna report outputs dataset=cora,texas train.lr=0.01
"""


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="gnnsna report",
        description="Compare each loss with its baseline and its control, from stored runs.\n"
        "Writes report.html, and the same as Markdown, LaTeX, CSV, PNG and PDF.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("output_dir", nargs="?", help="the runs' folder (default: outputs)")
    parser.add_argument("filters", nargs="*", metavar="KEY=A,B", help="keep only such runs")
    parser.add_argument("--to", type=Path, help="where to write (default: OUTPUT_DIR/report)")
    args = parser.parse_intermixed_args(argv)
    root, filters = args.output_dir or "outputs", args.filters
    if "=" in root and not Path(root).is_dir():
        root, filters = "outputs", [root, *filters]
    for item in filters:
        require("=" in item, f"{item} is no filter; write KEY=VALUE, such as dataset=cora.")
    wanted = dict(item.split("=", 1) for item in filters)
    root = wanted.pop("output_dir", root)

    from gnnsna.experiment.store import Store
    from gnnsna.report.cells import cells_of_records
    from gnnsna.report.formats import write
    from gnnsna.report.sweep import sweep_report

    store = Store(root)
    cells = cells_of_records(store.records())
    require(
        cells, f"{store.root} holds no runs; train first, or name the output_dir that has them."
    )
    for key, values in wanted.items():
        cells = _matching(cells, key, values)
    report = sweep_report(" ".join([f"Runs in {store.root.name}", *filters]), cells, store)
    folder = args.to or store.root / "report"
    write(report, folder)
    print(*report.notes, f"Wrote {folder / 'report.html'}", sep="\n")


def _matching(cells: list["Cell"], key: str, values: str) -> list["Cell"]:
    from gnnsna.report.cells import shown

    def value_of(cell: "Cell") -> str | None:
        settings = cell.settings | {"loss.lam": cell.lam}
        name = f"{key}.name" if f"{key}.name" in settings else key
        return shown(settings[name]) if name in settings else None

    found = [value_of(cell) for cell in cells]
    known = sorted(set(filter(None, found)))
    require(known, f"Runs cannot be filtered by {key}; use a setting such as dataset or train.lr.")
    accepted = {values, *values.split(",")}
    kept = [cell for cell, value in zip(cells, found, strict=True) if value in accepted]
    require(kept, f"No run has {key}={values}; choose from {', '.join(known[:20])}.")
    return kept
