"""From an experiment's `report` node to its report, and from a paper's results to its summary."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import median

from gnnsna.errors import require_choice
from gnnsna.report import entries
from gnnsna.report.cells import Cell
from gnnsna.report.document import Chart, Number, Report, Row, Table
from gnnsna.report.labels import CellLabels
from gnnsna.report.notes import caveats, run_notes
from gnnsna.report.papers import graphs, network_analysis, transgnn
from gnnsna.report.papers.published import PAPER_NAMES
from gnnsna.report.papers.result import PaperResult, Source, without_columns

# These describe what the runs use, so it does not matter whether any has been made.
WITHOUT_RUNS: dict[str, Callable[[Source], PaperResult]] = {
    "datasets": graphs.datasets,
    "transitivity": graphs.transitivity,
    "hyperparameters": network_analysis.hyperparameters,
}
BUILDERS = WITHOUT_RUNS | {
    "lambdas": network_analysis.lambdas,
    "subsets": network_analysis.subsets,
    "curves": network_analysis.curves,
    "models": transgnn.models,
    "noise": transgnn.noise,
    "ablation": transgnn.ablation,
}


def build(source: Source) -> PaperResult:
    """The table or figure of the kind that `source.options` names."""
    kind = source.options["kind"]
    require_choice("report.kind", kind, BUILDERS)
    result = BUILDERS[kind](source)
    if kind in WITHOUT_RUNS:
        return result
    return replace(result, notes=result.notes + _about_runs(source.cells))


def _about_runs(cells: Sequence[Cell]) -> list[str]:
    counts = sorted({len(cell.runs) for cell in cells})
    span = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0])
    return [f"Runs a cell: {span}.", *caveats(cells, CellLabels(cells)), *run_notes(cells)]


def as_report(result: PaperResult, options: Mapping[str, str], description: str) -> Report:
    """A result as a page, under the title in `options`. It opens with its verdicts' tallies."""
    paper = PAPER_NAMES.get(options["paper"], options["paper"])
    answer = [description]
    if result.agreements:
        tally = entries.tally(row["Agreement"] for row in result.agreements)
        answer.append(f"The published accuracies beside ours: {tally}.")
    if result.verdicts:
        tally = entries.tally(row["Effect"] for row in result.verdicts)
        answer.append(f"The methods' effects on accuracy: {tally}.")
    return Report(f"{paper}: {options['title']}", result.parts, answer, result.notes)


def summarise(results: Sequence[tuple[Source, PaperResult]]) -> PaperResult:
    """Accuracy alone. Each verdict is the one that its own table gives."""
    tallies: list[Row] = [
        {
            "Result": source.options["title"],
            "Effect": entries.tally(row["Effect"] for row in result.verdicts),
            **_agreement(result.agreements),
        }
        for source, result in results
        if result.verdicts
    ]
    headlines = [row for _, result in results for row in result.headlines]
    headlines = without_columns(headlines, "p, baseline", "p, control")
    cells = [cell for source, result in results if result.verdicts for cell in source.cells]
    caption = (
        "Test accuracy (%), and paired differences in points, with 95% intervals. An effect is "
        "judged after Holm's correction across the row's own table; the intervals are uncorrected."
    )
    tally_caption = (
        "Every verdict on accuracy. Agreement counts each published cell, baselines included; "
        "the gap is the distance in points between its figure and our mean."
    )
    parts: list[Table | Chart] = [
        Table("summary", caption, headlines, "Main results"),
        Table("tally", tally_caption, tallies, "Every result"),
    ]
    notes = _about_runs(cells) if cells else []
    return PaperResult(parts, notes, verdicts=headlines, agreements=headlines)


def _agreement(rows: Sequence[Row]) -> Row:
    def numbers(column: str) -> list[Number]:
        return [entry for row in rows if isinstance(entry := row[column], Number)]

    def points(values: list[float], summary: Callable[[list[float]], float]) -> Number:
        known = [value / 100 for value in values if not math.isnan(value)]
        return entries.percent(summary(known) if known else None)

    gaps = [abs(gap.value) for gap in numbers("Gap")]
    return {
        "Agreement": entries.tally(row["Agreement"] for row in rows) if rows else entries.ABSENT,
        "Median gap": points(gaps, median),
        "Largest gap": points(gaps, max),
        "Median half-width": points([(n.high - n.low) / 2 for n in numbers("Ours")], median),
    }
