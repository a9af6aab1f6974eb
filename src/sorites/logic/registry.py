"""The logics by name. Each is imported when it is first needed, since it brings Numba."""

import functools
import pkgutil

from sorites.logic.interface import Logic

DEFAULT_LOGIC = "implication"

_LOGICS = {"implication": "sorites.logic.implication.logic:ImplicationLogic"}


@functools.cache
def get_logic(name: str) -> Logic:
    return pkgutil.resolve_name(_LOGICS[name])()
