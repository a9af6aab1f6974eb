"""How a setting is declared once and read, for the command line, study files and Python alike.

A group of settings is a frozen dataclass whose fields come from `setting`. pydantic checks the
values, but is imported only then, so that --help stays quick.
"""

import ast
import inspect
import math
import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import Field, dataclass, field, fields
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any, TypeVar, dataclass_transform, get_origin

from sorites.base.errors import InputError, excerpt, suggestion

F = TypeVar("F", bound=Callable[..., Any])
G = TypeVar("G")

Selection = type | tuple[type, str]
"""A whole group of settings, or a group and the names of some, with spaces between."""

_MOST_COMBINATIONS = 2_000
_RANGE = re.compile(r"(\d{1,6})\s*-\s*(\d{1,6})")
_WITH_SETTINGS = re.compile(r"(.*?[^\s(])\s*\((\s*\w+\s*=.*|\s*)\)", re.DOTALL)
_OPENS_SETTINGS = re.compile(r"""\(\s*(\w+\s*=|[{"'])""")
_BARE_WORD = re.compile(r"[A-Za-z][\w.-]*")
_JSON_WORDS = {"true": True, "false": False, "null": None}
# A quotation mark opens text only where a value can start, so a path may hold an apostrophe.
_PIECE = re.compile(r"""(?<=[=:,(\[{])\s*(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|.""", re.DOTALL)


def setting(help: str, default: Any = None, *, repeated: bool = False) -> Any:
    """A `repeated` one may hold commas, so the command line takes it once for each value."""
    return field(default=default, metadata={"help": help, "repeated": repeated})


@dataclass_transform(kw_only_default=True, frozen_default=True)
def part(group: type[G]) -> type[G]:
    """A group that is only inherited. It gets no methods, since making them slows every command."""
    return dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)(group)


def chosen(choices: Iterable[Selection]) -> dict[str, tuple[type, Field[Any]]]:
    """By name, each chosen setting with the group that declares it."""
    found = {}
    for choice in choices:
        group, names = choice if isinstance(choice, tuple) else (choice, None)
        for each in fields(group):
            if names is None or each.name in names.split():
                home = next(c for c in group.__mro__ if each.name in inspect.get_annotations(c))
                found[each.name] = home, each
    return found


def signature_with(function: F, parameters: Iterable[inspect.Parameter]) -> F:
    """Show `parameters` in place of the function's `**settings`."""
    signature = inspect.signature(function)
    own = {n: p for n, p in signature.parameters.items() if p.kind != p.VAR_KEYWORD}
    shown = [*own.values(), *(p for p in parameters if p.name not in own)]
    function.__signature__ = signature.replace(parameters=shown)  # type: ignore[attr-defined]
    function.__annotations__ = {p.name: p.annotation for p in shown}
    return function


def takes(*choices: Selection) -> Callable[[F], F]:
    """Put the settings into a function's signature, and after the `Args` of its docstring."""
    declared = [each for _, each in chosen(choices).values()]

    def describe(function: F) -> F:
        own = inspect.signature(function).parameters
        lines = [f"{f.name}: {f.metadata['help']}" for f in declared if f.name not in own]
        wrapped = (
            textwrap.fill(line, 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for line in lines
        )
        function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), *wrapped])
        keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        parameters = (keyword(f.name, default=f.default, annotation=f.type) for f in declared)
        return signature_with(function, parameters)

    return describe


def require_known(names: Iterable[str], known: Iterable[str]) -> None:
    choices = list(known)
    for name in names:
        if name not in choices:
            raise InputError(
                f"There is no setting {excerpt(name)}.{suggestion(name, choices)} "
                f"The settings are: {', '.join(choices)}."
            )


def checked(group: type[G], values: Mapping[str, Any]) -> G:
    """The group with these values. None means the default, and text is converted as needed."""
    from pydantic import TypeAdapter, ValidationError

    declared = {name: each for name, (_, each) in chosen([group]).items()}
    require_known(values, declared)
    converted = {}
    for name, value in values.items():
        if value is None:
            continue
        kind: Any = declared[name].type
        if isinstance(value, bool) and kind not in (bool, bool | None, Any):
            raise InputError(f"{name} takes a value, and not {str(value).lower()}.")
        if get_origin(kind) is tuple:
            is_one = declared[name].metadata.get("repeated") and isinstance(value, str)
            value = [value] if is_one else listed(value)
        try:
            converted[name] = TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Input ")
            raise InputError(f"{name} {cause}, and is {excerpt(str(first['input']))}.") from None
    return group(**converted)


def whole(name: str, value: Any, least: int, most: int) -> int:
    """`value` as an `int`, if it is a whole number within the bounds. It needs no pydantic."""
    if isinstance(value, bool) or not isinstance(value, int | Integral):
        raise InputError(f"{name} must be a whole number, not {excerpt(repr(value))}.")
    if not least <= (number := int(value)) <= most:
        raise InputError(f"{name} must be from {least:,} to {most:,}, not {number:,}.")
    return number


def given(values: Any, *choices: Selection) -> dict[str, Any]:
    """Those of the chosen settings that are not at their default in `values`."""
    pairs = ((each, getattr(values, name)) for name, (_, each) in chosen(choices).items())
    return {each.name: value for each, value in pairs if value != each.default}


def listed(value: Any) -> list[Any]:
    """One value, several, or text such as `2,5-7`."""
    if not isinstance(value, str):
        return list(value) if isinstance(value, Iterable) else [value]
    values: list[Any] = []
    for entry in filter(None, map(str.strip, value.split(","))):
        span = _RANGE.fullmatch(entry)
        values += (span and range(int(span[1]), int(span[2]) + 1)) or [entry]
    return values or [value]


def split_list(text: str) -> list[str]:
    """Split at the commas that stand outside brackets and quotation marks."""
    parts, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        if piece == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]


def parse_label(text: str) -> tuple[str, dict[str, Any]]:
    """A model or a family with its settings, from `name` or `name(setting=value, ...)`."""
    match = _WITH_SETTINGS.fullmatch(text.strip())
    if match is None:
        if opening := _OPENS_SETTINGS.search(text):
            raise _unreadable(text[: opening.start()], "its brackets and its first setting's name")
        return text.strip(), {}
    settings = {}
    for number, entry in enumerate(split_list(match[2]), 1):
        name, equals, value = (side.strip() for side in entry.partition("="))
        if not equals or not name.isidentifier() or name in settings:
            raise _unreadable(match[1], f"setting {number}, which has no name or a repeated one")
        settings[name] = _value(value)
    return match[1], settings


def _unreadable(name: str, where: str) -> InputError:
    """The settings are not repeated, since a secret may be among them."""
    return InputError(
        f"{excerpt(name)}: check {where}. "
        "Write settings as in transformer(layers=2,positions=rotary)."
    )


def label_of(name: str, settings: Mapping[str, Any]) -> str:
    """The text that `parse_label` reads back, with the settings in alphabetical order."""
    inside = ",".join(f"{key}={_text(value)}" for key, value in sorted(settings.items()))
    return f"{name}({inside})" if inside else name


class _WithJsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_JSON_WORDS[node.id]) if node.id in _JSON_WORDS else node


def _value(text: str) -> Any:
    """A literal of Python or JSON. Anything else is text."""
    try:
        return ast.literal_eval(_WithJsonWords().visit(ast.parse(text, mode="eval")))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def _text(value: Any) -> str:
    is_bare = isinstance(value, str) and _BARE_WORD.fullmatch(value) and _value(value) == value
    return value if is_bare else repr(value)


def as_table(value: Any) -> Mapping[str, Any] | None:
    """A mapping, or text that is an inline table of TOML. None for anything else."""
    if isinstance(value, str) and value.startswith("{") and value.endswith("}"):
        return parse_toml(f"table = {value}", "A table in braces")["table"]
    return value if isinstance(value, Mapping) else None


def grid(table: Mapping[str, Any], unsplit: Collection[str] = ()) -> Iterator[dict[str, Any]]:
    """Every combination of the values that are lists, apart from those named in `unsplit`."""
    axes = [v if isinstance(v, list) and n not in unsplit else [v] for n, v in table.items()]
    count = math.prod(map(len, axes))
    if not 1 <= count <= _MOST_COMBINATIONS:
        raise InputError(
            f"The lists of one table give {count:,} combinations. "
            f"Keep it to between 1 and {_MOST_COMBINATIONS:,}."
        )
    return (dict(zip(table, values, strict=True)) for values in product(*axes))


def parse_toml(text: str, subject: str) -> dict[str, Any]:
    """An error does not repeat the text, since a secret may be in it."""
    import tomllib

    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{subject} nests its lists too deeply. Two levels are enough.") from None
    except ValueError as error:
        message = f"{subject} is not valid TOML: {error}. Check the quotes and brackets there."
        raise InputError(message) from None
