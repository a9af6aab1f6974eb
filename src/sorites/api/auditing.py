"""The audit of a split, with no model and no study folder."""

from sorites.analysis.audit import Audit, audit
from sorites.base.errors import InputError
from sorites.study.config import Study


def audit_split(study: Study, seed: int) -> Audit:
    """Of the split that `initial` and the tests that share its training set use."""
    kb, training = study.grounds[0]
    source = kb.source(training, study.design, seed)
    if not len(source.held_out):
        raise InputError(f"{kb.name} has too few hypotheses to hold any out. Use a larger KB.")
    return audit(source.initial.seen, source.held_out)
