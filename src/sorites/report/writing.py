"""Reports as files."""

import os
from collections.abc import Container, Sequence
from pathlib import Path

from sorites.base.files import write_output
from sorites.report.battery.report import battery_report
from sorites.report.comparison import comparison
from sorites.report.document import Pictures, Table
from sorites.report.latex import as_latex
from sorites.report.page import as_html
from sorites.report.paper.report import paper_report
from sorites.study.grading import Graded

_WRITTEN = ".report-files"


def write_report(graded: Graded) -> Path:
    """Write report.html, figures/*.pdf and tables/*.tex into the study's folder."""
    document = (paper_report if graded.manifest.kind == "reproduce" else battery_report)(graded)
    files: dict[str, str | bytes] = {}
    for block in document.blocks():
        if isinstance(block, Table):
            files[f"tables/{block.name}.tex"] = as_latex(block)
        elif isinstance(block, Pictures):
            files |= {f"figures/{p.name}.pdf": p.pdf for p in block.items if p.pdf}
    _delete_outdated(graded.folder.path, files)
    graded.folder.write(_WRITTEN, "\n".join(files) + "\n")
    for name, content in files.items():
        graded.folder.write(name, content)
    graded.folder.write("report.html", as_html(document))
    return graded.folder.path / "report.html"


def _delete_outdated(folder: Path, current: Container[str]) -> None:
    """Only what the last report wrote: a user may keep files of their own there."""
    listing = folder / _WRITTEN
    written = listing.read_text("utf-8", "replace").splitlines() if listing.is_file() else []
    for file in [*folder.glob("tables/*.tex"), *folder.glob("figures/*.pdf")]:
        name = file.relative_to(folder).as_posix()
        if name in written and name not in current:
            file.unlink()


def write_comparison(gradeds: Sequence[Graded], path: str | os.PathLike[str]) -> Path:
    """Write one page that sets several studies side by side."""
    write_output(Path(path), as_html(comparison(gradeds)))
    return Path(path)
