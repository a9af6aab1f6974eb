"""What would let a model score on a split without reasoning?"""

from dataclasses import dataclass

import numpy as np

from sorites.analysis.overlap import inside_training_proofs, is_countable
from sorites.analysis.surface import balanced_accuracy, surface_features
from sorites.data.dataset import Dataset
from sorites.data.isomorphism import item_shapes

LEAK_THRESHOLD = 0.55


@dataclass(frozen=True)
class Audit:
    train_valid: int
    train_invalid: int
    test_valid: int
    test_invalid: int
    repeats: int
    """Test items that are training items, on the original constants."""
    renamed_repeats: int
    """Of many KBs: test items that a renaming turns into a training item."""
    inside_training_proofs: int | None
    """Test proofs that are part of a training proof; None if proofs are too long to tell."""
    predictors: dict[str, float]
    """For each surface feature, its balanced accuracy at validity on the test items."""

    @property
    def leaking_predictors(self) -> list[str]:
        """Those above the threshold, and more than three standard errors above chance."""
        if not self.predictors:
            return []
        error = np.sqrt(1 / self.test_valid + 1 / self.test_invalid) / 4
        bound = max(LEAK_THRESHOLD, 0.5 + 3 * error)
        return [name for name, accuracy in self.predictors.items() if accuracy > bound]

    @property
    def findings(self) -> list[str]:
        """A sentence for each way to score without reasoning."""
        found = []
        if self.repeats:
            found.append(f"{self.repeats:,} test items are also training items.")
        if self.renamed_repeats:
            found.append(
                f"{self.renamed_repeats:,} of {self.test_valid + self.test_invalid:,} test items "
                "are training items under other names, so a name-free model has seen them."
            )
        if self.inside_training_proofs:
            found.append(
                f"{self.inside_training_proofs:,} of {self.test_valid:,} test proofs lie inside "
                "a training proof."
            )
        invalid_share = self.test_invalid / max(1, self.test_valid + self.test_invalid)
        if invalid_share > LEAK_THRESHOLD:
            found.append(f'Always answering "no proof" scores {invalid_share:.1%}.')
        return found + [
            f'"{name.capitalize()}" alone predicts validity at {self.predictors[name]:.1%}, '
            "where chance is 50%."
            for name in self.leaking_predictors
        ]


def audit(train: Dataset, test: Dataset) -> Audit:
    counts = [int((data.valid == side).sum()) for data in (train, test) for side in (True, False)]
    predictors = {}
    if all(counts):
        known, new = surface_features(train), surface_features(test)
        predictors = {
            name: balanced_accuracy(known[name], train.valid, new[name], test.valid)
            for name in known
        }
    originals = train.original, test.original
    inside = int(inside_training_proofs(*originals).sum()) if is_countable(*originals) else None
    repeats = int(np.isin(originals[1].item_hashes, originals[0].item_hashes).sum())
    renamed = 0
    if len(originals[0].kbs) > 1 and len(test):
        shapes = item_shapes(originals[0] + originals[1])
        renamed = int(np.isin(shapes[len(train) :], shapes[: len(train)]).sum())
    return Audit(counts[0], counts[1], counts[2], counts[3], repeats, renamed, inside, predictors)
