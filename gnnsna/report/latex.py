"""A report as LaTeX, and its leaderboard as a table for a paper. Every text is escaped."""

import re
from collections.abc import Iterable, Sequence
from textwrap import wrap

from gnnsna.report import glossary
from gnnsna.report.document import Chart, Entry, Number, Report, Table, one_line
from gnnsna.report.leaderboard import UNTESTED

PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[a4paper,landscape,margin=12mm]{geometry}
\usepackage{array,booktabs,graphicx}
\pagestyle{empty}
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\tabcolsep}{4pt}
\newcommand{\fit}[1]{\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{\small#1}}
\interlinepenalty=10000
\raggedright
\begin{document}"""
TEXT = (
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
        "†": r"$\dagger$",
        "²": r"\textsuperscript{2}",
        "|": r"\textbar{}",
    }
)
WRAPS_AFTER = 40  # characters in a column
LINES_A_PAGE = 34
HEADING_WIDTH = 14  # characters
TEXT_POINTS = 345  # the width of an article's text


def latex_text(entry: Entry) -> str:
    """An entry as LaTeX that prints it."""

    def escaped(char: str) -> str:
        # pdflatex stops at a character that its fonts lack.
        known = " " <= char <= "~" or "À" <= char <= "ÿ"
        return TEXT.get(char, char if known else f"{{[}}U+{ord(char):04X}{{]}}")

    text = re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(escaped, one_line(entry))))  # ligatures
    if not isinstance(entry, Number):
        return text
    text = text.replace("-", "$-$")
    return rf"\textbf{{{text}}}" if entry.bold else text


def _stacked(lines: Iterable[str], level: str) -> str:
    """Lines in one entry, of which the top ("t") or the bottom ("b") is level with its row."""
    return rf"\begin{{tabular}}[{level}]{{@{{}}c@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _heading_lines(name: str) -> list[str]:
    parts = name.split(": ")
    return [line for part in parts for line in wrap(part, HEADING_WIDTH, break_long_words=False)]


def _heading(name: str) -> str:
    lines = _heading_lines(name)
    return _stacked(map(latex_text, lines), "b") if len(lines) > 1 else latex_text(name)


def _tabular(columns: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    head, *body = (" & ".join(row) + r" \\" for row in [list(map(_heading, header)), *rows])
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _small_print(entry: Entry) -> list[str]:
    texts = (entry.spread, entry.source, entry.remark) if isinstance(entry, Number) else ()
    return [text for text in texts if text]


def _entry(entry: Entry) -> str:
    """A mean has its interval and remarks in small type beneath it."""
    if not isinstance(entry, Number):
        return latex_text(entry)
    mean = latex_text(Number(entry.text, bold=entry.bold))
    mean += r"$^\dagger$" if entry.mark == UNTESTED else ""
    below = [rf"{{\scriptsize {latex_text(Number(text))}}}" for text in _small_print(entry)]
    return _stacked([mean, *below], "t") if below else mean


def _points_wide(name: str, entries: Sequence[Entry]) -> float:
    """About how wide a column is set."""
    texts = [entry.text if isinstance(entry, Number) else entry for entry in entries]
    large = max(map(len, [*_heading_lines(name), *texts]))
    small = max((len(text) for entry in entries for text in _small_print(entry)), default=0)
    return max(4.7 * large, 3.8 * small) + 12


def _grid(table: Table) -> str:
    """As many tables, one above the other, as it takes to fit the text of an article."""
    first, *others = map(_points_wide, table.header, zip(*table.body, strict=True))
    across = max(1, int((TEXT_POINTS - first) / max(others, default=1)))
    tabulars = [
        _tabular(
            "l" + "c" * (len(block.header) - 1),
            block.header,
            [list(map(_entry, row)) for row in block.body],
        )
        for block in table.blocks(across)
    ]
    return "\n\n\\medskip\n".join(tabulars)


def paper_table(table: Table) -> str:
    """A grid as a `table` environment that needs only the package booktabs."""
    lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{latex_text(table.caption)}}}"]
    lines += [rf"\label{{tab:{table.name}}}", r"\smallskip", _grid(table), r"\end{table}"]
    return "\n".join([r"% Needs \usepackage{booktabs}.", *lines]) + "\n"


def _table(table: Table) -> str:
    def alignment(numeric: bool, entries: tuple[Entry, ...]) -> str:
        long = max(len(str(entry)) for entry in entries) > WRAPS_AFTER
        return "c" if numeric else r">{\raggedright\arraybackslash}p{65mm}" if long else "l"

    def lines(entry: Entry) -> int:
        if isinstance(entry, Number):
            return 1 + len(_small_print(entry))
        return 1 + len(entry) // WRAPS_AFTER

    columns = "".join(map(alignment, table.numeric, zip(*table.body, strict=True)))
    rows = [list(map(_entry, row)) for row in table.body]
    step = max(1, LINES_A_PAGE // max(lines(entry) for row in table.body for entry in row))
    pages = [
        rf"\fit{{{_tabular(columns, table.header, rows[start : start + step])}}}"
        for start in range(0, len(rows), step)
    ]
    return latex_text(table.caption) + "\\\\*[4pt]\n" + "\n\n".join(pages) + r"\bigskip"


def _meanings(meanings: dict[str, str]) -> list[str]:
    return [
        rf"\textbf{{{latex_text(word)}}}: {latex_text(text)}" for word, text in meanings.items()
    ]


def latex(report: Report) -> str:
    """The whole report as a document. The commands to run are left to the other formats."""
    blocks = [PREAMBLE, rf"\section*{{{latex_text(report.title)}}}"]
    if report.warning:
        blocks.append(rf"\textbf{{{latex_text(report.warning)}}}")
    blocks += map(latex_text, report.answer)
    meanings: dict[str, str] = {}
    for part in report.parts:
        if part.title:
            blocks.append(rf"\subsection*{{{latex_text(part.title)}}}")
        if isinstance(part, Chart):
            size = (
                rf"width={0.23 * part.across:.2f}\textwidth,height=0.75\textheight,keepaspectratio"
            )
            blocks.append(
                rf"\parbox{{\textwidth}}{{{latex_text(part.caption)}\par"
                rf"\includegraphics[{size}]{{figure_{part.name}.pdf}}}}"
            )
        else:
            blocks.append(_table(part))
            meanings |= glossary.verdicts_in(part)
    if report.notes:
        blocks += [r"\subsection*{About these runs}", *map(latex_text, report.notes)]
    meanings = glossary.columns_in(report.tables) | meanings
    blocks += [r"\subsection*{How to read this report}", *_meanings(meanings)]
    return "\n\n".join([*blocks, r"\end{document}"]) + "\n"
