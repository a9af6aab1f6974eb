"""The paper's input: every premise in order, then the hypothesis, each as 2n bits."""

import numpy as np

from sorites.base.ragged import Floats, Ints
from sorites.corpus.questions import Questions


def set_bits(formulas: Ints, constants: int) -> Ints:
    """The two bits that are 1 in each formula: the antecedent's, then the consequent's."""
    return np.ascontiguousarray(formulas + np.array([0, constants]), dtype=np.int64)


def premise_inputs(premises: Ints, constants: int) -> Ints:
    """Where the premises put a 1, once the input is flattened for the MLP."""
    starts = 2 * constants * np.arange(len(premises))
    return (starts[:, None] + set_bits(premises, constants)).ravel()


def encode(questions: Questions, indices: Ints, constants: int) -> Floats:
    """The inputs of some questions, with shape (questions, premises + 1, 2 * constants)."""
    premises = questions.kbs.take(questions.kb_index[indices]).values.reshape(len(indices), -1, 2)
    formulas = np.concatenate([premises, questions.hypotheses[indices, None]], axis=1)
    bits = np.zeros((*formulas.shape[:2], 2 * constants), dtype=np.float32)
    np.put_along_axis(bits, set_bits(formulas, constants), 1, axis=2)
    return bits
