"""How a setting is declared once, for the command line, study files and Python alike.

A group of settings is a frozen dataclass whose fields come from `setting`. pydantic checks the
values, but is imported only then, so that --help stays quick.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform, get_origin

from sorites.base.errors import InputError, excerpt, suggestion

F = TypeVar("F", bound=Callable[..., Any])
G = TypeVar("G")

Selection = type | tuple[type, str]
"""A whole group of settings, or a group and the names of some, with spaces between."""

_RANGE = re.compile(r"(\d{1,6})\s*-\s*(\d{1,6})")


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
        keyword = inspect.Parameter.KEYWORD_ONLY
        return signature_with(
            function,
            (
                inspect.Parameter(f.name, keyword, default=f.default, annotation=f.type)
                for f in declared
            ),
        )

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
        if isinstance(value, bool) and kind not in (bool, Any):
            raise InputError(f"{name} takes a value, and not {str(value).lower()}.")
        if get_origin(kind) is tuple:
            value = (
                [value]
                if declared[name].metadata["repeated"] and isinstance(value, str)
                else listed(value)
            )
        try:
            converted[name] = TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Input ")
            raise InputError(f"{name} {cause}, and is {excerpt(str(first['input']))}.") from None
    return group(**converted)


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
