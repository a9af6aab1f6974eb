"""Tables for the terminal."""

from collections.abc import Sequence

from rich.cells import cell_len

from sorites.analysis.intervals import Estimate
from sorites.report.wording import points


def share_text(share: Estimate | None, with_interval: bool = True) -> str:
    if share is None:
        return "-"
    if share.interval is None or not with_interval:
        return points(share.mean)
    interval = f"({'-'.join(map(points, share.interval))})"
    return f"{points(share.mean)} {interval:>13}"


def aligned(rows: Sequence[Sequence[str]], words: Sequence[int]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        pads = (" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        cells = zip(row, pads, strict=True)
        lines.append("  ".join(t + p if c in words else p + t for c, (t, p) in enumerate(cells)))
    return lines
