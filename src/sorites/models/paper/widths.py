"""How many bits a formula takes: two constants one-hot, and then its kind, if it has one."""

KINDS = 4


def formula_width(constants: int, columns: int) -> int:
    return 2 * constants + KINDS * (columns - 2)


def constants_in(width: int, columns: int) -> int:
    """The size of the vocabulary of formulas that take `width` bits."""
    return (width - KINDS * (columns - 2)) // 2
