"""Compilation with Numba, cached on disk wherever a folder is writable."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

# Importing Numba and loading a cached kernel take as long as about this many plain loop turns.
_WORTH_COMPILING = 100_000


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit`, cached and free of the GIL. Import modules that use it late."""
    import numba

    def compile_lazily(function: F) -> F:
        try:
            return cast(F, numba.njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:  # neither the install folder nor the user's cache is writable
            return cast(F, numba.njit(nogil=True, **options)(function))

    return compile_lazily


@functools.cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return kernel()(function)


def sized(function: F, work: int) -> F:
    """`function` itself for little work, else compiled, so that small commands start fast.

    It must call no other kernel.
    """
    return function if work < _WORTH_COMPILING else cast(F, _compiled(function))
