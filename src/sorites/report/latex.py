"""A table as a LaTeX `tabular`, for the booktabs package."""

from sorites.report.document import Entry, Heading, Table, as_entry
from sorites.report.wording import printable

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
        "−": "$-$",
        "…": r"\ldots{}",
        "·": r"$\cdot$",
        "†": r"\dag{}",
    }
)
_WORDS_FOR = {"good": "+", "mixed": "$\\sim$", "bad": "$\\times$", "open": "?"}
_SENTENCE = 40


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
