"""The report on any set of runs."""

from collections.abc import Sequence
from dataclasses import replace

from gnnsna.experiment.store import Store
from gnnsna.report import answer, entries, leaderboard, wanted
from gnnsna.report.cells import STRUCTURE, Cell
from gnnsna.report.charts import Charts
from gnnsna.report.document import Chart, Number, Report, Row, Table
from gnnsna.report.grouping import grouped, without
from gnnsna.report.labels import CellLabels, loss_label
from gnnsna.report.notes import caveats, run_notes
from gnnsna.report.pairing import Pairing
from gnnsna.report.verdicts import Contrast, Verdict, judge
from gnnsna.report.words import counted, describe_settings

WITHOUT_STRUCTURE = {"Baseline": "without them", "Control": "shuffled"}


def sweep_report(
    title: str,
    cells: Sequence[Cell],
    store: Store,
    command_for: wanted.CommandFor,
    others: Sequence[Cell] = (),
    against: str | None = None,
) -> Report:
    """The leaderboard, verdicts, figures and scores of `cells`.

    Args:
        title: The page's heading.
        cells: What to report on.
        store: Where their histories are.
        command_for: Gives the command that trains the runs which a table lacks.
        others: Further cells, which serve only as baselines and controls.
        against: A model to test every other against.
    """
    pairing = Pairing([*cells, *others])
    contrasts = [found for found in pairing.contrasts(set(cells)) if found.method.score]
    judged = [cell for found in contrasts for cell in _cells_in(found)]
    cells_used = list(dict.fromkeys([*cells, *judged]))
    labels = CellLabels([*cells, *others])

    columns = leaderboard.columns_of(cells)
    parts: list[Table | Chart] = [leaderboard.leaderboard_table(columns, labels)]
    sentences = answer.about_failures(cells_used) + answer.about_models(columns, labels)
    if against:
        table = leaderboard.against_table(columns, against, labels)
        parts.append(table)
        sentences += answer.about_reference(table, against)

    verdicts: list[Verdict] = []
    for score, group in grouped(contrasts, lambda found: found.method.score).items():
        of_score = judge(group, score)
        parts.append(replace(verdict_table(of_score, labels), title="" if verdicts else "Verdicts"))
        verdicts += of_score
    sentences += answer.about_effects(verdicts, labels)

    charts = Charts(labels, store)
    parts += [leaderboard.choices_table(columns, labels), *charts.of(cells_used, judged)]
    by_score = grouped((cell for cell in cells if cell.score), lambda cell: cell.score)
    for place, scored in enumerate(by_score.values()):
        parts.append(replace(score_table(scored, labels), title="" if place else "Every cell"))

    lacking = [
        *wanted.for_verdicts(contrasts, cells, labels),
        *wanted.for_leaderboard(columns, labels),
    ]
    steps, more_steps = wanted.steps_of(lacking, command_for)
    runs = sum(len(cell.runs) for cell in cells)
    notes = [f"This report covers {counted(runs, 'run')} in {counted(len(cells), 'cell')}."]
    notes += caveats(cells_used, labels) + more_steps + charts.notes + run_notes(cells_used)
    return Report(title, parts, sentences, notes, steps)


def _cells_in(contrast: Contrast) -> list[Cell]:
    return [cell for cell in (contrast.baseline, contrast.method, contrast.control) if cell]


def verdict_table(verdicts: Sequence[Verdict], labels: CellLabels) -> Table:
    """A row for each of one or more verdicts on one score."""
    rows = [_verdict_row(verdict, labels) for verdict in verdicts]
    first = verdicts[0].contrast.method
    caption = (
        f"Does a method beat the same run without it, in test "
        f"{entries.titled(first.scale(first.score))}? λ is chosen on validation. "
        f"{entries.HOW_TO_READ}"
    )
    return Table(f"verdicts_{entries.file_name(first.score)}", caption, rows)


def _verdict_row(verdict: Verdict, labels: CellLabels) -> Row:
    """The means of the baseline and of the control say which cells those are."""
    compared = verdict.compared
    row = labels.columns(verdict.contrast.method) | entries.verdict_columns(verdict)
    others = {"Baseline": compared.baseline, "Control": compared.control}
    sources = {column: loss_label(cell) for column, cell in others.items() if cell}
    if compared.of_structure:
        details = without(labels.details(verdict.contrast.method), [STRUCTURE])
        row["Loss"] = f"{row['Loss']}, with structural features"
        row["Settings"] = describe_settings(details)
        sources = {column: WITHOUT_STRUCTURE[column] for column in sources}
    for column, source in sources.items():
        if source != "baseline" and isinstance(mean := row[column], Number):
            row[column] = replace(mean, source=source)
    return row


def score_table(cells: Sequence[Cell], labels: CellLabels) -> Table:
    """Every score of one or more cells that go by the same score."""
    main = cells[0].score
    rows: list[Row] = []
    for cell in cells:
        row = labels.columns(cell) | {"Runs": entries.count(len(cell.runs))}
        row["Failed"] = entries.count(len(cell.failures)) if cell.failures else ""
        row[f"Validation: {cell.scale(main).title}"] = entries.score(cell, f"val/{main}")
        for name in dict.fromkeys([main, *cell.scales]) if cell.settings["train.test"] else ():
            number = entries.score(cell, f"test/{name}", "interval" if name == main else "")
            row[f"Test: {cell.scale(name).title}"] = replace(number, remark="")
        rows.append(row)
    caption = (
        f"Mean scores, with a 95% interval on test {entries.titled(cells[0].scale(main))}. "
        "Choose by the validation column."
    )
    return Table(f"scores_{entries.file_name(main)}", caption, rows)
