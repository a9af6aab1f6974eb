"""A report as files: one HTML page that needs no network or script, LaTeX tables and PDFs."""

import base64
import functools
import os
from collections.abc import Container, Sequence
from pathlib import Path

import jinja2
import markupsafe

from sorites.base.errors import InputError
from sorites.base.files import write_output
from sorites.report.comparison import comparison
from sorites.report.document import SIGNS, Document, Entry, Heading, Pictures, Table, as_entry
from sorites.report.paired import Paired
from sorites.report.paper.report import paper_report
from sorites.report.reach import reach_comparison, reach_page
from sorites.report.study_page import study_page
from sorites.report.wording import printable, printable_lines
from sorites.study.folder import Folder
from sorites.study.grading import Graded

_WRITTEN = ".report-files"
# One hue, from light to dark, reads the same to every eye and in grey.
_LIGHTEST, _DARKEST = (247, 251, 255), (8, 69, 148)
_WHITE_TEXT_FROM = 0.68
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row these would be read as options of the `\\` before it.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "–": "--",
        "“": "``",
        "”": "''",
        "−": "$-$",
        "…": r"\ldots{}",
        "·": r"$\cdot$",
        "†": r"\dag{}",
    }
)
_WORDS_FOR = {"good": "+", "mixed": "$\\sim$", "bad": "$\\times$", "open": "?"}
_SENTENCE = 40


def write_report(graded: Graded) -> Path:
    """Write report.html, figures/*.pdf and tables/*.tex into the study's folder."""
    pages = {"test": study_page, "reproduce": paper_report, "reach": reach_page}
    document = pages[graded.manifest.kind](graded)
    return write_folder(document, graded.folder)


def write_folder(document: Document, folder: Folder, page: str = "report.html") -> Path:
    files: dict[str, str | bytes] = {}
    for block in (block for section in document.sections for block in section.blocks):
        if isinstance(block, Table):
            files[f"tables/{block.name}.tex"] = as_latex(block)
        elif isinstance(block, Pictures):
            files |= {f"figures/{p.name}.pdf": p.pdf for p in block.items if p.pdf}
    _delete_outdated(folder.path, files)
    folder.write(_WRITTEN, "\n".join(files) + "\n")
    for name, content in files.items():
        folder.write(name, content)
    folder.write(page, as_html(document))
    return folder.path / page


def _delete_outdated(folder: Path, current: Container[str]) -> None:
    """Only what the last report wrote: a user may keep files of their own there."""
    listing = folder / _WRITTEN
    written = listing.read_text("utf-8", "replace").splitlines() if listing.is_file() else []
    for file in [*folder.glob("tables/*.tex"), *folder.glob("figures/*.pdf")]:
        name = file.relative_to(folder).as_posix()
        if name in written and name not in current:
            file.unlink()


def write_comparison(
    gradeds: Sequence[Graded], path: str | os.PathLike[str], paired: Sequence[Paired] = ()
) -> Path:
    """Write one page that sets several studies side by side."""
    are_reach = {graded.manifest.kind == "reach" for graded in gradeds}
    if len(are_reach) > 1:
        raise InputError("A folder of `sorites reach` can be compared only with others like it.")
    page = reach_comparison(gradeds) if are_reach.pop() else comparison(gradeds, paired)
    write_output(Path(path), as_html(page))
    return Path(path)


def as_html(document: Document) -> str:
    return _environment().get_template("page.html.j2").render(document=document, signs=SIGNS)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sorites.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(
        kind=lambda block: type(block).__name__, entry=as_entry, image=_image, shading=_shading
    )
    environment.filters["lines"] = lambda text: markupsafe.escape(printable_lines(text))
    return environment


def _image(svg: bytes) -> str:
    """As an image, an SVG shares no ids or styles with the page."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _shading(shade: float) -> str:
    channels = (round(a + shade * (b - a)) for a, b in zip(_LIGHTEST, _DARKEST, strict=True))
    text = "#fff" if shade >= _WHITE_TEXT_FROM else "#000"
    return f"background:#{bytes(channels).hex()};color:{text}"


def as_latex(table: Table) -> str:
    width = len(table.columns)
    lines = [
        *(f"% {printable(text)}" for text in (table.caption, table.note) if text),
        rf"\begin{{tabular}}{{{''.join(_alignment(table, c) for c in range(width))}}}",
        r"\toprule",
    ]
    if table.groups:
        spans = (rf"\multicolumn{{{n}}}{{c}}{{{escape(text)}}}" for text, n in table.groups)
        lines.append(" & ".join(spans) + r" \\")
    lines += [" & ".join(map(escape, table.columns)) + r" \\", r"\midrule"]
    for row in table.rows:
        if isinstance(row, Heading):
            lines.append(rf"\multicolumn{{{width}}}{{l}}{{\textbf{{{escape(row.text)}}}}} \\")
        else:
            lines.append(" & ".join(_cell(as_entry(cell)) for cell in row) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def escape(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _alignment(table: Table, column: int) -> str:
    if column not in table.words:
        return "r"
    texts = (as_entry(row[column]).text for row in table.rows if not isinstance(row, Heading))
    return r"p{0.3\linewidth}" if any(len(text) > _SENTENCE for text in texts) else "l"


def _cell(entry: Entry) -> str:
    sign = f"{_WORDS_FOR[entry.tone]} " if entry.tone else ""
    note = rf" {{\scriptsize ({escape(entry.note.strip('()'))})}}" if entry.note else ""
    return sign + escape(entry.text) + note
