"""The logics by name. Each is imported when it is first needed, since it brings Numba."""

import functools
import pkgutil

from sorites.base.errors import unknown_choice
from sorites.logic.interface import Logic

DEFAULT_LOGIC = "implication"

_LOGICS = {
    "implication": "sorites.logic.implication.logic:ImplicationLogic",
    "syllogistic": "sorites.logic.syllogistic.logic:SyllogisticLogic",
}


@functools.cache
def get_logic(name: str) -> Logic:
    if name not in _LOGICS:
        raise unknown_choice("logic", name, _LOGICS)
    return pkgutil.resolve_name(_LOGICS[name])()
