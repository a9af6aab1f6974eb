"""Reports as files."""

import os
from collections.abc import Sequence
from pathlib import Path

from sorites.base.files import write_output
from sorites.report.battery.report import battery_report
from sorites.report.comparison import comparison
from sorites.report.document import Pictures, Table
from sorites.report.latex import as_latex
from sorites.report.page import as_html
from sorites.report.paper.report import paper_report
from sorites.study.grading import Graded


def write_report(graded: Graded) -> Path:
    """Write report.html, figures/*.pdf and tables/*.tex into the study's folder."""
    document = (paper_report if graded.manifest.kind == "reproduce" else battery_report)(graded)
    for block in document.blocks():
        if isinstance(block, Table):
            graded.folder.write(f"tables/{block.name}.tex", as_latex(block))
        elif isinstance(block, Pictures):
            for picture in block.items:
                graded.folder.write(f"figures/{picture.name}.pdf", picture.pdf)
    graded.folder.write("report.html", as_html(document))
    return graded.folder.path / "report.html"


def write_comparison(gradeds: Sequence[Graded], path: str | os.PathLike[str]) -> Path:
    """Write one page that sets several studies side by side."""
    write_output(Path(path), as_html(comparison(gradeds)))
    return Path(path)
