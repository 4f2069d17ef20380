"""A report as Markdown, CSV, LaTeX and HTML. Each format escapes every text that it is given."""

import base64
import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jinja2

from gnnsna.report.document import Chart, Entry, Number, Report, Table
from gnnsna.support.cache import replacing

LATEX_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[a4paper,landscape,margin=12mm]{geometry}
\usepackage{array,booktabs,graphicx}
\pagestyle{empty}
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\tabcolsep}{4pt}
\newcommand{\fit}[1]{\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{\small#1}}
\raggedright
\begin{document}"""
LATEX_TEXT = (
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # these would continue the \\ before them
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "`": r"\textasciigrave{}",
        "–": r"\textendash{}",
        "±": r"$\pm$",
        "λ": r"$\lambda$",
        "τ": r"$\tau$",
    }
)
LATEX_WRAPS_AFTER = 70  # characters in a column
LATEX_ROWS_A_PAGE = 36


def one_line(entry: Entry) -> str:
    return " ".join(str(entry).split())


def markdown_text(entry: Entry) -> str:
    # An underscore inside a word is no emphasis, and escaping it makes names hard to read.
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
    text = re.sub(special, r"\\\g<0>", one_line(entry))
    return f"**{text}**" if isinstance(entry, Number) and entry.bold else text


def markdown(report: Report) -> str:
    def row(entries: Iterable[Entry]) -> str:
        return f"| {' | '.join(map(markdown_text, entries))} |"

    blocks = [
        f"# {markdown_text(report.title)}",
        report.warning and f"**{markdown_text(report.warning)}**",
        "\n".join(f"- {markdown_text(note)}" for note in report.notes),
    ]
    for part in report.parts:
        blocks.append(markdown_text(part.caption))
        if isinstance(part, Chart):
            blocks.append(f"![{part.name}](figure_{part.name}.png)")
        else:
            rule = row("---:" if numeric else "---" for numeric in part.numeric)
            blocks.append("\n".join([row(part.header), rule, *map(row, part.body)]))
    return "\n\n".join(filter(None, blocks)) + "\n"


def csv_text(text: str) -> str:
    """A spreadsheet would run these as formulas."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def table_csv(table: Table) -> str:
    """Numbers unrounded, each followed by its interval and its runs' ids where it has them."""
    columns: dict[str, list[str]] = {}
    for name, entries in zip(table.header, zip(*table.body, strict=True), strict=True):
        columns[name] = [
            f"{e.value:.9g}"
            if isinstance(e, Number) and not math.isnan(e.value)
            else csv_text(str(e))
            for e in entries
        ]
        numbers = [entry if isinstance(entry, Number) else Number("") for entry in entries]
        extras = {
            "low": ["" if math.isnan(n.low) else f"{n.low:.9g}" for n in numbers],
            "high": ["" if math.isnan(n.high) else f"{n.high:.9g}" for n in numbers],
            "run ids": [csv_text(" ".join(n.runs)) for n in numbers],
        }
        columns |= {f"{name} {extra}": values for extra, values in extras.items() if any(values)}
    text = io.StringIO()
    csv.writer(text).writerows([map(csv_text, columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def latex_text(entry: Entry) -> str:
    def escaped(char: str) -> str:
        # pdflatex stops at a character that its fonts lack.
        known = " " <= char <= "~" or "À" <= char <= "ÿ"
        return LATEX_TEXT.get(char, char if known else f"{{[}}U+{ord(char):04X}{{]}}")

    text = re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(escaped, one_line(entry))))  # ligatures
    if not isinstance(entry, Number):
        return text
    text = text.replace("-", "$-$")
    return rf"\textbf{{{text}}}" if entry.bold else text


def latex_table(table: Table) -> str:
    def row(entries: Iterable[Entry]) -> str:
        return " & ".join(map(latex_text, entries)) + r" \\"

    def alignment(numeric: bool, entries: tuple[Entry, ...]) -> str:
        long = max(len(str(entry)) for entry in entries) > LATEX_WRAPS_AFTER
        return "r" if numeric else r">{\raggedright\arraybackslash}p{110mm}" if long else "l"

    def heading(name: str) -> str:
        lines = r"\\".join(map(latex_text, name.split(": ")))
        return rf"\shortstack{{{lines}}}"

    columns = "".join(map(alignment, table.numeric, zip(*table.body, strict=True)))
    head = [rf"\fit{{\begin{{tabular}}{{{columns}}}", r"\toprule"]
    head += [" & ".join(map(heading, table.header)) + r" \\", r"\midrule"]
    rows, foot = list(map(row, table.body)), [r"\bottomrule", r"\end{tabular}}"]
    pages = [
        "\n".join(head + rows[start : start + LATEX_ROWS_A_PAGE] + foot)
        for start in range(0, len(rows), LATEX_ROWS_A_PAGE)
    ]
    return latex_text(table.caption) + "\\\\*[4pt]\n" + "\n\n".join(pages) + r"\bigskip"


def latex(report: Report) -> str:
    blocks = [LATEX_PREAMBLE, rf"\section*{{{latex_text(report.title)}}}"]
    if report.warning:
        blocks.append(rf"\textbf{{{latex_text(report.warning)}}}")
    blocks += map(latex_text, report.notes)
    for part in report.parts:
        if isinstance(part, Chart):
            size = r"width=0.9\textwidth,height=0.75\textheight,keepaspectratio"
            blocks.append(
                rf"\parbox{{\textwidth}}{{{latex_text(part.caption)}\par"
                rf"\includegraphics[{size}]{{figure_{part.name}.pdf}}}}"
            )
        else:
            blocks.append(latex_table(part))
    return "\n\n".join([*blocks, r"\end{document}"]) + "\n"


def html(report: Report, images: Mapping[str, bytes]) -> str:
    source = (files("gnnsna.report") / "data" / "page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    encoded = {name: base64.b64encode(png).decode() for name, png in images.items()}
    return template.render(report=report, images=encoded)


def write(report: Report, folder: Path) -> None:
    """report.{html,md,tex}, table_NAME.csv and figure_NAME.{png,pdf}."""
    parts = [p for p in report.parts if (p.panels if isinstance(p, Chart) else p.rows)]
    report = replace(report, parts=parts)
    contents: dict[str, bytes] = {}
    images = {}
    for part in parts:
        if isinstance(part, Chart):
            from gnnsna.report.figures import draw

            drawn = draw(part, report.warning)
            images[part.name] = drawn["png"]
            contents |= {f"figure_{part.name}.{suffix}": data for suffix, data in drawn.items()}
        else:
            contents[f"table_{part.name}.csv"] = table_csv(part).encode()
    pages = {"md": markdown(report), "tex": latex(report), "html": html(report, images)}
    contents |= {f"report.{suffix}": text.encode() for suffix, text in pages.items()}

    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(content)
    for pattern in ("table_*.csv", "figure_*.png", "figure_*.pdf"):
        for file in folder.glob(pattern):
            if file.name not in contents:  # from an earlier report, so no longer true
                file.unlink(missing_ok=True)
