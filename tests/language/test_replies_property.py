"""In any style and with any names, a reply gets the verdict of the answer that it renders."""

import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sorites.api.replies import grade_reply
from sorites.logic.implication.kb import ImplicationKB
from sorites.logic.syntax import get_syntax
from sorites.text.reading import read_reply
from sorites.text.sentences import sentence, shown

WORDS = r"""
    a A b I 1 2 03 x1 X1 x_1 P1 H0 N2 é É ß ss 猫 all are if then not no some and or is
    none None invalid answer wait sorry yes the it cat cats given because instead
    -> → , . : ; " \ [ ] [] { * ** ~~ ` $ # | ( ? ' </think> <think> \boxed
"""
AWKWARD = [
    *WORDS.split(),
    *["", " ", "\n", ", ", "a b", "b a", "a, b", "a -> b", "no proof", "Answer: 1", "1. a"],
    *["Premise 2", "all a are b", "not b", "a and b", "scratch that", '{"answer": []}', "a."],
    *["heart", "heart valve", "valve", "Crohn's disease", "T-cell", "GO:0008150", "C++", "C"],
    *["http://example.org/a#b", "α-helix (protein)", "a\u200bb", "e\u0301", "ｃａｔ", "a_", "_a_"],
]
NAMES = st.lists(
    st.sampled_from(AWKWARD) | st.text(max_size=6), min_size=7, max_size=7, unique=True
)

LISTS = {
    "commas": ", ".join,
    "semicolons": "; ".join,
    "and": " and ".join,
    "lines": "\n".join,
    "sentences": lambda items: " ".join(f"{item}." for item in items),
    "bullets": lambda items: "".join(f"\n- {item}" for item in items),
    "numbered": lambda items: "".join(f"\n{n}. {item}" for n, item in enumerate(items, 1)),
    "bold": lambda items: ", ".join(f"**{item}**" for item in items),
    "code": lambda items: "\n```\n" + "\n".join(items) + "\n```",
    "json list": json.dumps,
    "json object": lambda items: json.dumps({"reasoning": "No proof?", "answer": items}, indent=1),
}
FRAMES = [
    "{answer}",
    "Answer: {answer}",
    "Let me think. We have {decoy}.\n\n**Final answer:** {answer}",
    "<think>Answer: {decoy}</think>\n{answer}",
    "Answer: no proof\n</think>\n{answer}",
    "Hypothesis: {hypothesis}\nAnswer: {answer}\n\nExplanation: one might have tried {decoy}.",
    "Premises:\n{kb}\n\nAnswer: {answer}",
    "Answer: {decoy}. Wait, that is wrong.\nAnswer: {answer}",
    "Answer: no proof. Actually, {answer}",
]
NO_PROOF = ["no proof", "No proof.", "None", "It does not follow.", '{"proof": []}', "[]"]


@st.composite
def cases(draw, logic):
    """A KB, a hypothesis, some rows that are cited, and a reply that cites them."""
    names, grammar = draw(NAMES), get_syntax(logic)
    kinds = len(next(iter(grammar.forms.values())))
    order = draw(st.permutations(range(len(names))))
    pairs = st.permutations(range(len(names))).map(lambda order: tuple(order[:2]))
    rows = st.tuples(pairs, st.integers(0, kinds - 1)).map(lambda row: (*row[0], row[1]))
    path = [(order[n], order[n + 1], 0) for n in range(draw(st.integers(1, 4)))]
    extra = draw(st.lists(rows, min_size=1, max_size=6))
    kb = draw(st.permutations(list({frozenset(r[:2]): r for r in extra + path}.values())))
    hypothesis = draw(st.just((path[0][0], path[-1][1], 0)) | rows)
    cited = draw(
        st.sampled_from([path, [], path[1:], kb, path + kb[:1]])
        | st.lists(st.sampled_from(kb) | rows, max_size=4)
    )

    def written(row):
        return sentence(row, names, logic, draw(st.sampled_from(list(grammar.forms))))

    way = draw(st.sampled_from(["text", "chain", "number", "named number", "both"]))
    if way == "chain" and cited == path:
        items = [" → ".join(shown(names[constant]) for constant in order[: len(path) + 1])]
    elif way in ("number", "named number", "both") and set(cited) <= set(kb):
        shape = {"number": "{0}", "named number": "Premise {0}", "both": "{1} (premise {0})"}[way]
        items = [shape.format(kb.index(row) + 1, written(row)) for row in cited]
    else:
        items = list(map(written, cited))
    listing = draw(st.sampled_from(sorted(LISTS)))
    # "3. 5." is also a list whose third item is 5, and in JSON a string may be a name.
    if way == "number" and (listing == "sentences" or "json" in listing):
        listing = "commas"
    reply = draw(st.sampled_from(FRAMES)).format(
        answer=LISTS[listing](items) if items else draw(st.sampled_from(NO_PROOF)),
        decoy=written(draw(st.sampled_from(kb))),
        hypothesis=written(hypothesis),
        kb=LISTS["numbered"](map(written, kb)),
    )
    return names, kb, hypothesis, cited, reply


@settings(max_examples=600)
@given(cases("implication"))
def test_the_reader_never_changes_a_verdict(case):
    names, rows, hypothesis, cited, reply = case
    kb = ImplicationKB(names, np.array(rows)[:, :2])
    goal = kb.formula(hypothesis)
    assert grade_reply(kb, goal, reply) == kb.check(goal, map(kb.formula, cited))


@settings(max_examples=200)
@given(cases("syllogistic"))
def test_formulas_of_several_kinds_are_read_as_they_were_written(case):
    names, rows, hypothesis, cited, reply = case
    positions = {row: position for position, row in enumerate(rows)}
    positions |= {(b, a, kind): at for (a, b, kind), at in positions.items() if kind in (1, 2)}
    read = read_reply(reply, np.array(rows), names, "syllogistic", np.array(hypothesis))
    assert read is not None
    assert set(read.tolist()) == {positions.get(row, -1) for row in cited}


PIECES = [*AWKWARD, *FRAMES, *NO_PROOF, "a -> b", "1.", "9" * 30, "[[", '{"', "\\to", "\ud800", "²"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25), st.booleans())
def test_any_text_gets_a_verdict(pieces, is_spaced):
    kb = ImplicationKB(["a", "b", "1"], np.array([[0, 1], [1, 2]]))
    verdict = grade_reply(kb, "a -> 1", (" " if is_spaced else "").join(pieces))
    assert verdict not in ("spurious", "truncated", "failed")
