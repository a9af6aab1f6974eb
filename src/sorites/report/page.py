"""A document as one HTML page that needs no network and runs no script."""

import base64
import functools

import jinja2

from sorites.report.document import SIGNS, Document, as_entry
from sorites.report.wording import printable

# One hue, from light to dark, reads the same to every eye and in grey.
_LIGHTEST, _DARKEST = (247, 251, 255), (8, 69, 148)
_WHITE_TEXT_FROM = 0.68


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
    return environment


def _image(svg: bytes) -> str:
    """As an image, an SVG shares no ids or styles with the page."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _shading(shade: float) -> str:
    channels = (round(a + shade * (b - a)) for a, b in zip(_LIGHTEST, _DARKEST, strict=True))
    text = "#fff" if shade >= _WHITE_TEXT_FROM else "#000"
    return f"background:#{bytes(channels).hex()};color:{text}"
