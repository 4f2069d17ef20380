"""Knowing gnnsna's files by their content, in folders written before they had a listing."""

import base64
import html
import re
from collections.abc import Iterator
from pathlib import Path

_PAGE_MARK = b"<li>Click an underlined number for the ids of its runs:"
_LATEX_MARK = rb"\newcommand{\fit}[1]{\resizebox{\ifdim\width>\textwidth"
_ANALYSIS_STARTS = {
    r"measures\.csv": rb"epoch,graph/modularity,graph/jaccard,",
    r"communities\.csv": rb"id(,epoch_\d+)+\r\n",
    r"epoch_\d+\.csv": rb"id,(class,)?reference_community,community,reference_strength,",
    r"epoch_\d+\.graphml": rb'(?s)<\?xml .*<key id="reference_community" ',
}
_ANALYSIS_FIGURES = {"measures.csv": "measures.png", "communities.csv": "flow.png"}


def _read(path: Path, size: int = -1) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)


def report_files(folder: Path) -> Iterator[str]:
    """The names of a report's files in `folder`. Its page names each table and figure."""
    page = _read(folder / "report.html")
    if _PAGE_MARK not in page:
        return
    yield "report.html"
    if _LATEX_MARK in _read(folder / "report.tex"):
        yield "report.tex"
    title = page.partition(b"<h1>")[2].partition(b"</h1>")[0].decode(errors="replace")
    heading = _read(folder / "report.md").partition(b"\n")[0].decode(errors="replace")
    if re.findall(r"[^\W_]+", heading) == re.findall(r"[^\W_]+", html.unescape(title)):
        yield "report.md"
    for name in re.findall(rb'<section id="(table_[\w-]+)">', page):
        yield f"{name.decode()}.csv"
    for name in map(bytes.decode, re.findall(rb'<figure id="(figure_[\w-]+)">', page)):
        if base64.b64encode(_read(folder / f"{name}.png")) in page:
            yield f"{name}.png"
        if b"Matplotlib" in _read(folder / f"{name}.pdf"):
            yield f"{name}.pdf"


def analysis_files(folder: Path) -> Iterator[str]:
    """The names of the files of `gnnsna analyze` in `folder`, known by their first lines."""
    for file in folder.iterdir():
        for name, start in _ANALYSIS_STARTS.items():
            if re.fullmatch(name, file.name) and re.match(start, _read(file, 65536)):
                yield file.name
                figure = _ANALYSIS_FIGURES.get(file.name)
                if figure and b"Matplotlib" in _read(folder / figure, 256):
                    yield figure
