"""The figures of Vargas Guzmán, Boritchev, Szymanik and Malicki (2022). Scores are in percent."""

CITATION = (
    "Vargas Guzmán, Boritchev, Szymanik and Malicki, “Compositionality in a simple corpus”, "
    "LIFT-TAL 2022"
)

EPOCHS = {"mlp": 200, "rnn": 250}

# By length, from 0 to 10.
ALL = (4299, 82, 75, 63, 60, 51, 54, 41, 42, 35, 28)
TRAIN = (3224, 62, 56, 47, 45, 38, 40, 31, 32, 26, 21)
TEST = (1075, 20, 19, 16, 15, 13, 14, 10, 10, 9, 7)
SUBPROOFS = (0, 62, 138, 202, 331, 416, 640, 645, 839, 845, 827)
FORMULAS = (0, 62, 194, 362, 695, 1017, 1756, 2002, 2869, 3178, 3384)
BY_LENGTH = {
    "mlp": (99.91, 40.0, 57.89, 68.75, 93.33, 100.0, 100.0, 100.0, 100.0, 100.0, 100.0),
    "rnn": (99.81, 50.0, 63.16, 75.0, 93.33, 100.0, 100.0, 100.0, 90.0, 100.0, 100.0),
}
OVERALL = {"mlp": 97.76, "rnn": 97.93}
VALID = {"mlp": 80.45, "rnn": 82.71}

_RANGES = ("0-9", "0-8", "0-7", "0-6", "0-5", "1-10", "2-10", "3-10", "4-10", "5-10")
UNSEEN = {
    model: dict(zip(_RANGES, figures, strict=True))
    for model, figures in {
        "mlp": (100.0, 92.06, 73.33, 45.89, 17.0, 44.1, 40.95, 37.5, 7.37, 1.81),
        "rnn": (100.0, 93.65, 82.86, 65.07, 46.0, 48.08, 41.61, 40.13, 11.06, 2.16),
    }.items()
}
PERMUTED = {"mlp": (17.84, *[0.0] * 10), "rnn": (66.43, 0.0, 1.33, *[0.0] * 8)}
PERMUTED_VALID = {
    model: sum(n * score for n, score in zip(ALL[1:], scores[1:], strict=True)) / sum(ALL[1:])
    for model, scores in PERMUTED.items()
}

# Other KBs can have the same Table 1, so the authors' own is also told by its shape: how many of
# its constants are the antecedent of 0, 1, 2, ... premises, and how many the consequent.
DEGREES = ((37, 15, 2, 8, 3, 3, 2), (6, 55, 3, 3, 3))
