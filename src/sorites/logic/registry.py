"""The logics by name.

A logic is a package of three modules: `syntax` holds `SYNTAX`, `kb` holds `KB` and `logic` holds
`LOGIC`. Each is imported only when it is needed, since the last one brings Numba.
"""

import pkgutil
from typing import Any

from sorites.base.errors import unknown_choice

DEFAULT_LOGIC = "implication"

LOGICS = {
    "implication": "sorites.logic.implication",
    "syllogistic": "sorites.logic.syllogistic",
    "horn": "sorites.logic.horn",
}


def part_of(logic: str, module: str) -> Any:
    if logic not in LOGICS:
        raise unknown_choice("logic", str(logic), LOGICS)
    return pkgutil.resolve_name(f"{LOGICS[logic]}.{module}:{module.upper()}")
