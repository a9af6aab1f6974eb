"""XML made safe for any parser: no DTD, no entities of its own, bounded nesting.

Ontologies use entities as abbreviations (`&owl;`), so refusing them all would refuse real files.
"""

import re
from collections import Counter
from contextlib import suppress
from xml.parsers import expat

from sorites.base import decoding
from sorites.base.errors import InputError, excerpt
from sorites.formats import limits
from sorites.formats.interface import InputFile

_REFERENCE = re.compile(r"&([^\s&;#]{1,200}+);")
_DECLARATION = re.compile(r"\s*+<\?xml\s[^>]*+>")
_CDATA_OR_REFERENCE = re.compile(rf"<!\[CDATA\[.*?(?:\]\]>|\Z)|{_REFERENCE.pattern}", re.DOTALL)
_BUILT_IN = ("amp", "lt", "gt", "quot", "apos")


class _PrologEnded(Exception):
    pass


def safe_xml(file: InputFile) -> tuple[str, str]:
    """The root element's name with its namespace, and the document with its lines in place."""
    text = file.text
    # The text is decoded already, so the encoding that it declares is no longer true.
    if declaration := _DECLARATION.match(text):
        text = "\n" * declaration[0].count("\n") + text[declaration.end() :]
    if "<!DOCTYPE" in text:
        text = _without_dtd(file, text)
    parser = expat.ParserCreate(namespace_separator=" ")
    root, depth = "", 0

    def enter(name: str, _: object) -> None:
        nonlocal root, depth
        root, depth = root or name, depth + 1
        if depth > limits.NESTING:
            raise file.error(
                parser.CurrentLineNumber,
                f"elements are nested past the limit of {limits.NESTING}. Flatten the file.",
            )

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def second_dtd(*_: object) -> None:
        raise file.error(parser.CurrentLineNumber, "has a second DOCTYPE. Remove it.")

    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.StartDoctypeDeclHandler = second_dtd
    _parse(file, parser, text)
    return root, text


def _without_dtd(file: InputFile, text: str) -> str:
    parser = expat.ParserCreate()
    uses = Counter(match[1] for match in _REFERENCE.finditer(text))
    room = decoding.room(len(text), limits.ENTITY_GROWTH)
    entities: dict[str, str] = {}
    end = 0

    def refuse(name: str, cause: str) -> InputError:
        return file.error(
            parser.CurrentLineNumber,
            f"the entity {excerpt(name)} {cause}. Write out its text in place.",
        )

    def declare(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        nonlocal room
        if is_parameter or value is None:
            raise refuse(name, "is external or a parameter, and those are never read")
        if "<" in value:
            raise refuse(name, "holds markup, and only text is expanded")
        inner = _REFERENCE.findall(value)
        if any(other not in entities and other not in _BUILT_IN for other in inner):
            raise refuse(name, "uses one that is not declared before it")
        size = len(value) + sum(len(entities.get(other, "")) for other in inner)
        if size > limits.ENTITY_CHARACTERS:
            raise refuse(name, f"expands past the limit of {limits.ENTITY_CHARACTERS:,} characters")
        room -= size * uses[name]
        if room < 0:
            raise refuse(
                name, f"makes the file grow past the limit of {limits.ENTITY_GROWTH} times"
            )
        expanded = _REFERENCE.sub(lambda match: entities.get(match[1], match[0]), value)
        entities[name] = expanded.replace('"', "&quot;").replace("'", "&apos;")

    def close() -> None:
        nonlocal end
        end = parser.CurrentByteIndex + 1
        raise _PrologEnded

    def stop(*_: object) -> None:
        raise _PrologEnded

    parser.EntityDeclHandler = declare
    parser.EndDoctypeDeclHandler, parser.StartElementHandler = close, stop
    with suppress(_PrologEnded):
        _parse(file, parser, text)
    data = text.encode()
    body = "\n" * data.count(b"\n", 0, end) + data[end:].decode()
    return _CDATA_OR_REFERENCE.sub(lambda match: entities.get(match[1], match[0]), body)


def _parse(file: InputFile, parser: "expat.XMLParserType", text: str) -> None:
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise file.error(
            error.lineno,
            f"is not well-formed XML at column {error.offset + 1} "
            f"({expat.ErrorString(error.code)}). Fix it there, or export it again.",
        ) from None
