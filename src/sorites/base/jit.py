"""Compilation with Numba, cached on disk wherever a folder is writable."""

import functools
import multiprocessing
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from sorites.base.progress import note

F = TypeVar("F", bound=Callable[..., Any])

# Importing Numba and loading a cached kernel take as long as about this many plain loop turns.
_WORTH_COMPILING = 100_000

_unregistered: list[Callable[..., Any]] = []


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit`, cached and free of the GIL. Import modules that use it late."""
    import numba.extending

    _announce_compiling()
    while _unregistered:
        numba.extending.register_jitable(_unregistered.pop())

    def compile_lazily(function: F) -> F:
        try:
            return cast(F, numba.njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:  # neither the install folder nor the user's cache is writable
            return cast(F, numba.njit(nogil=True, **options)(function))

    return compile_lazily


@functools.cache
def _announce_compiling() -> None:
    """Once, to whoever waits at a terminal. Loading a cached kernel is no such event."""
    from numba.core import event

    note_once = functools.cache(note)

    class Notice(event.Listener):
        def on_start(self, _: object) -> None:
            note_once("Compiling, which can take a minute. Later commands reuse the result.")

        def on_end(self, _: object) -> None:
            pass

    if os.isatty(2) and multiprocessing.parent_process() is None:
        event.register("numba:compile", Notice())


def jitable(function: F) -> F:
    """Let compiled code call a function that stays plain Python. Put it above any `kernel`."""
    _unregistered.append(function)
    return function


def compiled(function: F, *, allocates: bool = True) -> F:
    """A plain function as a kernel, so that its module need not import Numba.

    One that never `allocates` counts no references and has its calls inlined, so that it can pass
    many arrays around at no cost.
    """
    return cast(F, _compiled(function, allocates))


@functools.cache
def _compiled(function: Callable[..., Any], allocates: bool) -> Callable[..., Any]:
    return (kernel() if allocates else kernel(_nrt=False, forceinline=True))(function)


def interpreted(function: F) -> F:
    """The function in plain Python, given memoryviews in place of arrays."""
    return cast(F, lambda *given: function(*map(_viewed, given)))


def sized(function: F, work: int, *, views: bool = False) -> F:
    """`function` itself for little work, else compiled, so that small commands start fast.

    It may call only `jitable` functions. With `views`, plain Python gets the arrays as
    memoryviews, which it indexes several times as fast, but which have none of their methods.
    """
    if work >= _WORTH_COMPILING:
        return compiled(function)
    return interpreted(function) if views else function


def _viewed(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_viewed, value))
    return value.data if isinstance(value, np.ndarray) else value
