"""Replies in Datalog, as models write them and as they are taught. The cases are model-labelled."""

import re
from itertools import combinations, product

import clingo
import numpy as np
import pytest

import sorites
from sorites.export.tasks import worded
from sorites.text import grounding
from sorites.text.prompts import Style, lesson


def parse(text):
    return sorites.parse(text.replace(". ", ".\n"), logic="datalog")


KB = parse(
    """
    red(bob). big(bob). red(ann). follow(cy,bob). -cold(cy). cold(ann).
    kind(X) :- red(X), big(X).
    -like(Y,X) :- kind(X), follow(Y,X).
    wumpus(X) :- -like(X,Y), -cold(X).
    warm(X) :- red(X).
    """
)
STEPS = "kind(bob), -like(cy,bob), wumpus(cy)"
STRICT = [
    f"Answer: {STEPS}",
    "Answer:kind( bob ),-like(cy, bob) and wumpus (cy).",
    f"Answer: red(bob), big(bob), {STEPS}",
    "Answer: kind(bob); ¬like(cy,bob); wumpus(cy)",
    f"<think>warm(ann)? Answer: no proof</think>\nWe try warm(bob).\nAnswer: {STEPS}<|im_end|>",
    "Answer: Bob is kind, Cy does not like Bob, Cy is a wumpus",
    "Answer: bob is kind, Cy doesn't like Bob, and Cy is wumpus.",
]
LENIENT = [
    STEPS,
    f"**Answer:** `{STEPS}`\n\nNote that warm(ann) is not needed for wumpus(cy).",
    f"Answer: {STEPS}. The atom warm(ann) is idle.",
    "Answer: kind(bob). -like(cy,bob). wumpus(cy).",
    "Answer: kind(bob), -like(cy,bob). So wumpus(cy).",
    "Answer: kind(bob) → not like(cy,bob) → wumpus(cy)",
    "Answer: kind(bob) - -like(cy,bob) - wumpus(cy)",
    "Answer:\nkind(bob)\n-like(cy,bob)\nwumpus(cy)\nThe atom warm(ann) is idle.",
    "Answer:\n- kind(bob)\n- -like(cy,bob)\n- wumpus(cy)",
    "### Final answer\n\n1. **kind(bob)**\n\n2. **−like(cy, bob)**\n\n3. **wumpus(cy)**",
    "Answer:\n```prolog\nkind(bob).\n-like(cy,bob).\nwumpus(cy).\n```",
    r"$\boxed{\text{kind}(\text{bob}),\ \neg\text{like}(cy, bob),\; \mathrm{wumpus}(cy)}$ big(cy)",
    r"Answer: \( kind\left(bob\right), -\text{like}(cy,bob), wumpus(cy) \)",
    '{"reasoning": "warm(ann)", "derivation": ["kind(bob)", "-like(cy,bob)", "wumpus(cy)"]}',
    "Answer: kind(bob) (rule 7, X=bob), -like(cy,bob) [8, from kind(bob)], wumpus(cy) by rule (19)",
    "Answer:\n1. kind(bob) — from red(bob) and big(bob), by kind(X) :- red(X), big(X).\n"
    "2. -like(cy,bob), because kind(bob) and follow(cy,bob)\n"
    "   - Rule 8 applies with X = bob.\n3. wumpus(cy), since -like(cy,bob) and -cold(cy).",
    "Answer:\nkind(bob) :- red(bob), big(bob).\n-like(cy,bob) :- kind(bob), follow(cy,bob).\n"
    "wumpus(cy) :- -like(cy,bob), -cold(cy).",
    "Answer: The hypothesis wumpus(cy) holds.\nFrom red(bob), we get kind(bob).\n"
    "That gives -like(cy,bob).\n\nTherefore wumpus(cy).\n\nWe never used warm(ann).",
    "Answer:\n| step | atom | rule |\n|---|---|---|\n| 1 | kind(bob) | 7 |\n"
    "| 2 | -like(cy,bob) | 8 |\n| 3 | wumpus(cy) | 9 |",
    "We need wumpus(cy), so -like(cy,Y). Try warm(bob).\nThe derivation is:\n"
    "Step 1: kind(bob)\nStep 2: -like(cy,bob)\nStep 3: wumpus(cy)",
    "Answer:\n1. Bob is kind, since Bob is red and Bob is big.\n2. Cy follows Bob, so Cy does not "
    "like Bob.\n3. If X does not like Y and X is not cold, then X is a wumpus. So Cy is a wumpus.",
]
WRONG = {
    "incomplete": [
        "Answer: wumpus(cy)",
        "Answer: kind(bob), -like(cy,bob)\n\nThe goal was wumpus(cy).",
        "Answer: -like(cy,bob), kind(bob), wumpus(cy)",
        "Answer: To show wumpus(cy): kind(bob), -like(cy,bob)",
        "Answer: kind(bob), like(cy,bob), wumpus(cy)",
        "Answer:\n- kind(bob)\n- like(cy,bob)\n- wumpus(cy)",
        "Answer: kind(bob), -like(bob,cy), wumpus(cy)",
        "Answer: kind(bob), -like(cy,bob), -wumpus(cy)",
        "Answer: kind(bob), -like(cy,bob), wumpus(cy,cy)",
        "Answer: kind(X), -like(cy,X), wumpus(cy)",
        "Answer: kind(bob), -like(cy,bob), wumpus(cy",
        "Answer: Bob is kind, Cy likes Bob, Cy is a wumpus",
        "Answer: Bob is kind, Cy does not like Bob, Cy is not a wumpus",
    ],
    "redundant": [
        f"Answer: warm(ann), {STEPS}",
        f"Answer: kind(bob), {STEPS}",
        "Answer:\n1. kind(bob)\n2. -like(cy,bob)\n3. wumpus(cy)\n4. warm(ann) by rule 10",
    ],
    "invented": [
        f"Answer: un{STEPS}",
        "Answer: kinds(bob), -like(cy,bob), wumpus(cy)",
        "Answer: kind(bobby), -like(cy,bob), wumpus(cy)",
        f"Answer: red(bob,bob,bob,bob,bob), {STEPS}",
        f"Answer: Zed is red, {STEPS}",
        f"Answer: Bob is blue, {STEPS}",
    ],
    "unreadable": [
        f"Answer: {STEPS} or no proof",
        f"Answer: {STEPS}\nNo proof.",
        f"Answer: no proof, {STEPS}",
        "Answer: kind(bob) or red(bob), -like(cy,bob), wumpus(cy)",
        "Answer: kind(bob), -like(cy,bob), but we do not get wumpus(cy)",
        "Answer: kind(bob), -like(cy,bob), so wumpus(cy) is false",
        f"<think>Answer: {STEPS}",
        "Answer:",
    ],
    "missed": [
        "Answer: no proof",
        "Answer: no proof, since kind(ann) cannot be derived.",
        f"Answer: {STEPS}\nWait.\nAnswer: no proof of wumpus(cy)",
        "We get kind(bob) and warm(bob). So wumpus(cy) does not follow.",
        "Answer: no proof. Reached: kind(bob), warm(bob)",
    ],
}


def verdicts(replies, strict=False):
    return {reply: sorites.grade_reply(KB, "wumpus(cy)", reply, strict) for reply in replies}


def test_right_answers_are_read_however_they_are_written():
    assert verdicts(STRICT + LENIENT) == dict.fromkeys(STRICT + LENIENT, "correct")
    assert verdicts(STRICT, True) == dict.fromkeys(STRICT, "correct")
    assert verdicts(LENIENT, True) == dict.fromkeys(LENIENT, "unreadable")


@pytest.mark.parametrize("verdict", WRONG)
def test_wrong_answers_get_their_verdict(verdict):
    assert verdicts(WRONG[verdict]) == dict.fromkeys(WRONG[verdict], verdict)
    assert "correct" not in verdicts(WRONG[verdict], True).values()


def test_no_reply_is_right_on_a_hypothesis_and_on_its_twin():
    noes = ["No proof", "Answer: no proof", "no proof of wumpus(ann)", "wumpus(ann) is false"]
    yeses = [STEPS, f"Answer: {STEPS}", f"Derivation: {STEPS.replace(' w', ' so w')}"]
    for no, yes, between in product(noes, yeses, [". ", "\n", "\n\n", ", or ", " but "]):
        for reply in (no + between + yes, yes + between + no):
            found = {sorites.grade_reply(KB, f"wumpus({name})", reply) for name in ("cy", "ann")}
            assert found != {"correct"}, reply


def clingo_model(premises):
    control = clingo.Control(["--warn=none"])
    control.add("\n".join(premises))
    control.ground()
    return {str(atom.symbol) for atom in control.symbolic_atoms if atom.is_fact}


def test_of_all_sets_of_atoms_just_the_closed_ones_earn_the_reward():
    text = "e(a,b). p(a). p(Y) :- p(X), e(X,Y). -q(X) :- p(X), e(Y,X). e(X,X) :- -q(X), r(X)."
    data = sorites.sample(parse(text), 1, invalid=3)
    atoms, won = ["p(b)", "-q(a)", "-q(b)", "r(a)", "r(b)", "e(b,a)", "e(b,b)"], set()
    sets = [held for size in range(len(atoms) + 1) for held in combinations(atoms, size)]
    models = [clingo_model([text, *(f"{atom}." for atom in held)]) for held in sets]
    for item, record in zip(worded(data, Style()), data.records(), strict=True):
        replies = [f"Answer: no proof. Reached: {', '.join(held) or 'none'}" for held in sets]
        rewards = sorites.strict_reward(replies, [item.about["problem"]] * len(sets))
        assert rewards == [
            model == {"e(a,b)", "p(a)", *held} and record["hypothesis"] not in model
            for held, model in zip(sets, models, strict=True)
        ]
        won.add((record["valid"], any(rewards)))
    assert (True, True) not in won and {(True, False), (False, True)} <= won


def samples():
    """Twins, and small programs with rival rules and awkward names."""
    yield sorites.generate(4, length=[1, 4], logic="datalog", arity=4)
    yield sorites.generate(2, length=12, logic="datalog", family="machine")
    names = ["a", "the_bald_eagle", '"Bob"', "bob", '"no proof"', "7", '"X"', '"a, b)"', "reached"]
    for seed in range(len(names)):
        rng, own = np.random.default_rng(seed), (names * 2)[seed : seed + 3]
        lines = [f"likes({a},{b})." for a, b in rng.choice(own, (3, 2))] + [f"answer({own[0]})."]
        lines += ["-like(X,Y) :- likes(X,Y).", "-like(X,Z) :- -like(X,Y), -like(Y,Z)."]
        lines += ["answer(Y) :- answer(X), -like(X,Y).", "rain :- -like(X,X), answer(X)."]
        lines += ["-goal :- answer(X), -like(Y,X), answer(Y).", "goal(X) :- -goal, answer(X)."]
        yield sorites.sample(sorites.parse("\n".join(lines), logic="datalog"), 2, invalid=2)


@pytest.mark.parametrize("teach", ["answer", "steps", "search"])
def test_taught_replies_earn_the_rewards_and_reach_what_clingo_does(teach):
    for data, form in product(samples(), [None, "english"]):
        items = list(worded(data, Style(form, teach=teach)))
        replies, problems = [i.answer for i in items], [i.about["problem"] for i in items]
        for reward in (sorites.strict_reward, sorites.proof_reward):
            assert [
                r for r, x in zip(replies, reward(replies, problems), strict=True) if not x
            ] == []
        for reply, record in zip(replies, data.records(), strict=True) if not form else ():
            facts = {premise[:-1] for premise in record["premises"] if ":-" not in premise}
            model, known = clingo_model(record["premises"]), set(facts)
            for reasons, step in re.findall(r"(?m)^Since (.*), (?!b\)\")(.*)\.$", reply):
                assert known.issuperset(reasons.split(" and ")) and step in model - known
                known.add(step)
            if "Reached:" in reply and teach != "answer":
                assert known == model


def test_a_taught_derivation_drops_a_step_that_another_rule_makes_spare():
    text = "f. a :- f. b :- f. c :- a. c :- b. g :- b, c."
    data = sorites.sample(parse(text), invalid=0, lengths=[3])
    _, reply = lesson(data, 0, Style(teach="steps"))
    assert "Since a, c." in reply and reply.endswith("Answer: b, c, g")


def test_a_search_that_is_too_large_to_show_is_refused(monkeypatch):
    monkeypatch.setattr(grounding, "MOST_MATCHES", 5)
    with pytest.raises(sorites.InputError, match="no reply can show it"):
        lesson(sorites.sample(KB, 1, invalid=0, lengths=[3]), 0, Style(teach="search"))
