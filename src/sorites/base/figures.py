"""Matplotlib figures as files: the same bytes every time, whatever the user's settings."""

import io
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FONT = "DejaVu Sans"  # comes with matplotlib
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sorites",
}
_METADATA: dict[str, Any] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}
_DPI, _MOST_PIXELS = 144, 5760


def rendered(
    draw: Callable[["Figure"], None], formats: Iterable[str], text: str = ""
) -> list[bytes]:
    """What `draw` puts on a blank figure, in each format. `text` is the user's words in it."""
    import matplotlib
    from matplotlib.figure import Figure

    settings: Any = {k: v for k, v in matplotlib.rcParamsDefault.items() if "backend" not in k}
    settings |= _STYLE | {"font.family": [*fonts_for(text)[0], "sans-serif"]}
    # Publishers ask for Type 42 fonts, but embedding a fallback font that way takes seconds.
    settings["pdf.fonttype"] = 42 if text.replace("…", "").isascii() else 3
    files = []
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure()
        draw(figure)
        dpi = min(_DPI, _MOST_PIXELS / max(figure.get_size_inches()))
        for format in formats:
            file = io.BytesIO()
            figure.savefig(file, format=format, dpi=dpi, metadata=_METADATA.get(format))
            files.append(file.getvalue())
    return files


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The installed font families that `text` needs, and the characters that none of them has."""
    from matplotlib.font_manager import fontManager
    from matplotlib.ft2font import FT2Font

    families, lacking = [_FONT], {c for c in text if not c.isascii()}
    upright = (f for f in fontManager.ttflist if (f.style, f.weight) == ("normal", 400))
    for entry in sorted(upright, key=lambda f: (f.name != _FONT, "Sans" not in f.name, f.name)):
        # Last Resort has a box for every character.
        if lacking and not entry.name.startswith("Last Resort") and Path(entry.fname).exists():
            font = FT2Font(entry.fname)
            if found := {c for c in lacking if font.get_char_index(ord(c))}:
                families.append(entry.name)
                lacking -= found
    return list(dict.fromkeys(families)), lacking
