"""Examples that a release saved must open in every later one. Never edit or remake the file."""

from pathlib import Path

import sorites


def test_saved_examples_open_with_their_proofs():
    examples = sorites.Examples.open(Path(__file__).parent / "format-2" / "examples.safetensors")
    grading = sorites.grade(examples, [example.proof for example in examples])
    assert len(examples) == 8 and grading.pairs_by_length == {2: 1, 3: 1}
