"""Settings as options. Commands import their work late, so that --help is quick."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import Field
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

from cyclopts import Group, Parameter, validators

from sorites.api import InputError, Selection, chosen, excerpt, listed, settings, signature_with

F = TypeVar("F", bound=Callable[..., Any])

KBFile = Annotated[Path, Parameter(help="A knowledge base in any format, or the word default.")]
StudyFolder = Annotated[Path, Parameter(help="A study folder.")]
Hypothesis = Annotated[
    str, Parameter(help="Such as 'cat -> animal' or '-red(bob)'.", allow_leading_hyphen=True)
]
Json = Annotated[bool, Parameter(help="Print only JSON.")]
Seed = Annotated[
    int, Parameter(help="The same seed gives the same bytes.", validator=validators.Number(gte=0))
]


def options(*selections: Selection) -> Callable[[F], F]:
    """Give a command an option for each of these settings. Only those used reach `**settings`."""
    parameters = [_option(home, each) for home, each in chosen(selections).values()]
    return lambda command: signature_with(command, parameters)


def numbers(text: str | None, option: str) -> tuple[int, ...]:
    try:
        return () if text is None else tuple(map(int, listed(text)))
    except ValueError:
        raise InputError(
            f"{option} takes whole numbers and commas, as in 2,5, not {excerpt(text or '')}."
        ) from None


@functools.cache
def _option(home: type, setting: Field[Any]) -> inspect.Parameter:
    shown = Parameter(help=setting.metadata["help"], group=_group(str(home.__doc__)))
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if isinstance(setting.default, tuple) else setting.default,
        annotation=Annotated[_token_type(setting), shown],
    )


@functools.cache
def _group(heading: str) -> Group:
    declared = [getattr(each, "__doc__", None) for each in vars(settings).values()]
    return Group(heading, sort_key=declared.index(heading))


def _token_type(setting: Field[Any]) -> Any:
    """Anything but a flag, a number or a path stays text, which the setting's check converts."""
    if setting.metadata["repeated"]:
        return tuple[str, ...] | None
    kind = setting.type
    while get_args(kind) and get_origin(kind) is not tuple:
        kind = get_args(kind)[0]
    return bool if setting.type is bool else (kind if kind in (int, float, Path) else str) | None
