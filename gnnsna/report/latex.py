"""A report as LaTeX, and its leaderboard as a table for a paper. Every text is escaped."""

import re
from collections.abc import Iterable, Sequence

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
ROWS_A_PAGE = 36
DATASETS_ACROSS = 4  # what fits the text of an article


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


def _stacked(lines: Iterable[str], side: str = "c") -> str:
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _heading(name: str) -> str:
    lines = re.split(r": | (?=\()", name)
    return _stacked(map(latex_text, lines)) if len(lines) > 1 else latex_text(name)


def _tabular(columns: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    head, *body = (" & ".join(row) + r" \\" for row in [list(map(_heading, header)), *rows])
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _standing(entry: Entry) -> str:
    """A leaderboard's entry: the mean, with its interval in small type beneath."""
    if not isinstance(entry, Number):
        return latex_text(entry)
    mean = latex_text(Number(entry.text, bold=entry.bold))
    mean += r"$^\dagger$" if entry.mark == UNTESTED else ""
    below = [latex_text(Number(text)) for text in (entry.spread, entry.remark) if text]
    return _stacked([mean, *(rf"{{\scriptsize {text}}}" for text in below)]) if below else mean


def _grid(table: Table) -> str:
    tabulars = [
        _tabular(
            "l" + "c" * (len(block.header) - 1),
            block.header,
            [list(map(_standing, row)) for row in block.body],
        )
        for block in table.blocks(DATASETS_ACROSS)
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
        return "r" if numeric else r">{\raggedright\arraybackslash}p{65mm}" if long else "l"

    def entry_text(entry: Entry) -> str:
        untested = isinstance(entry, Number) and entry.mark == UNTESTED
        return latex_text(entry) + (r"$^\dagger$" if untested else "")

    columns = "".join(map(alignment, table.numeric, zip(*table.body, strict=True)))
    rows = [list(map(entry_text, row)) for row in table.body]
    step = ROWS_A_PAGE // 2 if "p{" in columns else ROWS_A_PAGE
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
