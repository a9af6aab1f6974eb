"""The calls that do a whole job, for notebooks and the command line alike.

This module holds what the command line needs before it knows its job, so it imports nothing heavy.
"""

from sorites import settings
from sorites.base.declaring import Selection, chosen, listed, signature_with
from sorites.base.errors import InputError, counted, excerpt
from sorites.base.progress import note

__all__ = [
    "InputError",
    "Selection",
    "chosen",
    "counted",
    "excerpt",
    "listed",
    "note",
    "settings",
    "signature_with",
]
