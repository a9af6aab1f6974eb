"""The compiled scanner for big files must agree with the plain readers, faults included."""

import random

import pytest
from support.format_samples import pairs

from sorites.base.errors import InputError
from sorites.formats import limits

NAMES = ["a", "b", "c d", "é", "東京", "x-y", "C#", "1", "2", '"q"', '"a, b"', "e"]
NOISE = [
    *' \t"#%/,;|-=<>\\\n\xa0\u3000→',
    "->",
    "=>",
    " //",
    '""',
    "all ",
    " are ",
    "child",
    "NULL",
    ".0",
]
SHAPES = [
    ("kb", "", "{} -> {}"),
    ("kb", "# note\n", "{}→{}"),
    ("csv", "child,parent\n", "{},{}"),
    ("csv", "Title\nparent;id\n", "{};{}"),
    ("tsv", "", "{}\t{}"),
    ("tsv", "", "{}\t{}\t1\tx y"),
    ("csv", "weight,target,source\n", "1,{},{}"),
    ("csv", "id,name,parent\n", "{0},the {0},{1}"),
]


@pytest.mark.parametrize(("extension", "head", "line"), SHAPES)
def test_both_ways_agree(read, monkeypatch, extension, head, line):
    rng = random.Random(line)

    def outcome(text, threshold):
        monkeypatch.setattr(limits, "SCANNED_BYTES", threshold)
        try:
            kb = read(extension, text)
        except InputError as error:
            return str(error)
        return pairs(kb), list(kb.constants), dict(kb.labels), kb.notices

    accepted = 0
    for _ in range(150):
        text = head + "\n".join(line.format(*rng.choices(NAMES, k=2)) for _ in range(8))
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(head), len(text) + 1)
            text = text[:at] + rng.choice(NOISE) + text[at:]
        plain = outcome(text, 10**9)
        assert outcome(text, 0) == plain, text
        accepted += not isinstance(plain, str)
    assert accepted > 50


def test_many_names_are_numbered_as_they_appear(read, monkeypatch):
    monkeypatch.setattr(limits, "SCANNED_BYTES", 0)
    rng = random.Random(0)
    stated = [(f"n{i}", f"n{rng.randrange(i)}") for i in range(1, 5000)]
    rng.shuffle(stated)
    kb = read("kb", "".join(f"{a} -> {b}\n" for a, b in stated))
    assert pairs(kb) == stated
    assert kb.constants == list(dict.fromkeys(name for pair in stated for name in pair))
