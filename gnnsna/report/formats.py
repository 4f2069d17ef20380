"""A report as Markdown, CSV and HTML, and as a folder. Each format escapes every text."""

import base64
import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from gnnsna.report import glossary
from gnnsna.report.document import Chart, Entry, Number, Report, Table, one_line
from gnnsna.report.latex import latex, paper_table
from gnnsna.report.leaderboard import UNTESTED
from gnnsna.support.owned import OwnedFiles
from gnnsna.support.spreadsheet import as_text
from gnnsna.support.unlisted import report_files

if TYPE_CHECKING:
    from gnnsna.report.figures import Drawing

GRID_COLUMNS = 9  # what fits a page 1,280 pixels wide


def markdown_text(entry: Entry) -> str:
    """An entry as Markdown that shows it."""
    # An underscore inside a word is no emphasis, and escaping it makes names hard to read.
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
    text = re.sub(special, r"\\\g<0>", one_line(entry))
    if not isinstance(entry, Number):
        return text
    return f"**{text}**" if entry.bold else f"{text} †" if entry.mark == UNTESTED else text


def markdown(report: Report) -> str:
    """The whole report as Markdown."""

    def row(entries: Iterable[Entry]) -> str:
        return f"| {' | '.join(map(markdown_text, entries))} |"

    def items(texts: Iterable[str]) -> str:
        return "\n".join(f"- {markdown_text(text)}" for text in texts)

    def meanings(found: Mapping[str, str]) -> str:
        return items(f"{word}: {text}" for word, text in found.items())

    blocks = [
        f"# {markdown_text(report.title)}",
        report.warning and f"**{markdown_text(report.warning)}**",
        *map(markdown_text, report.answer),
    ]
    for part in report.parts:
        blocks += [part.title and f"## {markdown_text(part.title)}", markdown_text(part.caption)]
        if isinstance(part, Chart):
            blocks.append(f"![{part.name}](figure_{part.name}.png)")
        else:
            rule = row("---:" if numeric else "---" for numeric in part.numeric)
            blocks.append("\n".join([row(part.header), rule, *map(row, part.body)]))
            blocks.append(meanings(glossary.verdicts_in(part)))
    if report.steps:
        blocks.append("## What to run next")
    for step in report.steps:
        blocks.append(markdown_text(step.reason))
        blocks.append("\n".join(f"    {line}" for line in step.command.splitlines()))
    if report.notes:
        blocks += ["## About these runs", items(report.notes)]
    blocks += ["## How to read this report", meanings(glossary.columns_in(report.tables))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def table_csv(table: Table) -> str:
    """Numbers unrounded, each followed by its interval, mark and runs' ids where it has them."""

    def unrounded(value: float) -> str:
        return "" if math.isnan(value) else f"{value:.9g}"

    columns: dict[str, list[str]] = {}
    for name, entries in zip(table.header, zip(*table.body, strict=True), strict=True):
        numbers = [entry if isinstance(entry, Number) else Number(entry) for entry in entries]
        columns[name] = [unrounded(number.value) or str(number) for number in numbers]
        extras = {
            "low": [unrounded(number.low) for number in numbers],
            "high": [unrounded(number.high) for number in numbers],
            "is": [number.source for number in numbers],
            "mark": [number.mark for number in numbers],
            "remark": [number.remark for number in numbers],
            "run ids": [" ".join(i for run in number.runs for i in run.ids) for number in numbers],
        }
        columns |= {f"{name} {extra}": values for extra, values in extras.items() if any(values)}
    text = io.StringIO()
    rows = [columns, *zip(*columns.values(), strict=True)]
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue()


def stylesheet() -> str:
    """The CSS of gnnsna's pages."""
    return (files("gnnsna.report") / "data" / "page.css").read_text("utf-8")


def html(report: Report, drawings: Mapping[str, "Drawing"]) -> str:
    """The whole report as one page, with `drawings` for its charts, by name."""
    source = (files("gnnsna.report") / "data" / "page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(
        report=report,
        drawings=drawings,
        glossary=glossary,
        stylesheet=stylesheet(),
        encoded=lambda png: base64.b64encode(png).decode(),
        grid_columns=GRID_COLUMNS,
        untested=UNTESTED,
    )


def report_folder(folder: Path, remedy: str) -> OwnedFiles:
    """The reports' own files in `folder`. `remedy` says how a user names another folder."""
    return OwnedFiles(folder, "report", remedy, unlisted=report_files)


def write(report: Report, folder: OwnedFiles) -> None:
    """Write report.{html,md,tex}, table_NAME.csv and figure_NAME.{png,pdf}.

    An earlier report's other files go, since they are no longer true.
    """
    parts = [p for p in report.parts if (p.panels if isinstance(p, Chart) else p.rows)]
    report = replace(report, parts=parts)
    contents: dict[str, bytes] = {}
    drawings = {}
    for part in parts:
        if isinstance(part, Chart):
            from gnnsna.report.figures import draw

            drawing = drawings[part.name] = draw(part, report.warning)
            contents[f"figure_{part.name}.png"] = drawing.png
            contents[f"figure_{part.name}.pdf"] = drawing.pdf
        else:
            contents[f"table_{part.name}.csv"] = table_csv(part).encode()
            if part.is_grid:
                contents[f"table_{part.name}.tex"] = paper_table(part).encode()
    pages = {"md": markdown(report), "tex": latex(report), "html": html(report, drawings)}
    contents |= {f"report.{suffix}": text.encode() for suffix, text in pages.items()}
    folder.write(contents, remove_others=True)
