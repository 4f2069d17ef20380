"""One table or figure of a paper: what its builder is given, gives back, and shares with others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gnnsna.experiment.store import Store
from gnnsna.report import entries
from gnnsna.report.cells import Cell
from gnnsna.report.document import Chart, Number, Row, Table
from gnnsna.report.grouping import grouped
from gnnsna.report.papers.published import published_score
from gnnsna.report.verdicts import Contrast, agreement, judge

# The scores that the papers report.
METRIC_NAMES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "weighted_f1": "weighted F1",
}
# Places in the palette, the same in all of the papers' figures.
BASELINE_COLOR, METHOD_COLOR, CONTROL_COLOR, PUBLISHED_COLOR = 0, 1, 2, 6


@dataclass(frozen=True)
class Source:
    """What a table or figure is built from."""

    options: Mapping[str, str]  # the experiment's `report` node
    cells: Sequence[Cell]
    store: Store

    @property
    def by_dataset(self) -> dict[str, list[Cell]]:
        """The cells, by their dataset's name."""
        return grouped(self.cells, lambda cell: cell.dataset)

    def published(self, cell: Cell | None, metric: str, table_loss: str = "") -> float | None:
        """The paper's figure for a cell; see `published_score`."""
        return published_score(self.options["paper"], cell, metric, table_loss) if cell else None


@dataclass(frozen=True)
class PaperResult:
    """The parts of one table's or figure's page, and the notes on it."""

    parts: list[Table | Chart]
    notes: list[str] = field(default_factory=list)
    # For the paper's summary, on accuracy alone:
    verdicts: list[Row] = field(default_factory=list)
    headlines: list[Row] = field(default_factory=list)  # some of the verdicts
    agreements: list[Row] = field(default_factory=list)


def with_best_in_bold(rows: Sequence[Row], columns: Iterable[str]) -> None:
    """Set the highest mean of each of `columns` in bold, in place."""
    for column in columns:
        numbers = [(row, n) for row in rows if isinstance(n := row.get(column), Number) and n.runs]
        best = max((round(number.value, 4) for _, number in numbers), default=None)
        for row, number in numbers:
            row[column] = replace(number, bold=round(number.value, 4) == best)


def verdict_table(
    source: Source,
    labelled: Sequence[tuple[Row, Contrast]],
    metric: str,
    remark: str = "",
    table_loss: str = "",
) -> Table:
    """Agreement and effect on the test `metric`, for each contrast after its row's labels."""
    verdicts = judge([contrast for _, contrast in labelled], metric)
    rows = []
    for (labels, contrast), verdict in zip(labelled, verdicts, strict=True):
        published = source.published(contrast.method, metric, table_loss)
        ours = entries.verdict_columns(verdict)
        rows.append(
            {
                **labels,
                "Published": entries.percent(published),
                "Ours": ours.pop("Ours"),
                "Agreement": agreement(published, verdict.compared.method, f"test/{metric}"),
                "Effect": ours.pop("Effect"),
                "Published: baseline": entries.percent(
                    source.published(contrast.baseline, metric, table_loss)
                ),
                **ours,
            }
        )
    caption = f"Verdicts on test {METRIC_NAMES[metric]} (%). {remark} {entries.HOW_TO_READ}"
    return Table(f"verdicts_{metric}", caption, rows, f"Verdicts on {METRIC_NAMES[metric]}")


def agreement_table(
    source: Source, labelled: Sequence[tuple[Row, Cell]], metric: str, table_loss: str = ""
) -> Table:
    """Each cell that has a published `metric`, beside that figure."""
    rows: list[Row] = []
    for labels, cell in labelled:
        published = source.published(cell, metric, table_loss)
        if published is not None:
            ours = cell.estimate(f"test/{metric}")
            rows.append(
                {
                    **labels,
                    "Published": entries.percent(published),
                    "Ours": entries.score(cell, f"test/{metric}", "interval"),
                    "Gap": entries.percent(ours.mean - published if ours else None),
                    "Agreement": agreement(published, cell, f"test/{metric}"),
                }
            )
    caption = f"Every published {METRIC_NAMES[metric]} (%) beside ours, with its 95% interval."
    return Table(f"agreement_{metric}", caption, rows, f"Agreement on {METRIC_NAMES[metric]}")


def without_columns(rows: Iterable[Row], *columns: str) -> list[Row]:
    """The rows, less those columns."""
    return [{key: entry for key, entry in row.items() if key not in columns} for row in rows]
