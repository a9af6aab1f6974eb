"""Where training asks for a refutation, "no proof" earns its reward only with a closed set."""

import json
import re
import runpy
from itertools import combinations, product

import numpy as np
import pytest
from support.horn_oracles import random_kb, text_of
from support.random_graphs import named_kb, random_graphs
from support.studies import ROOT

import sorites
from sorites.export.grader import grade_problem
from sorites.export.tasks import worded
from sorites.text.prompts import Style, lesson

REWARDS = (sorites.strict_reward, sorites.proof_reward)
PLAIN = {"format": 2, "logic": "implication", "names": [*"abcdxy"], "asked": [0, 5]}
PLAIN |= {"premises": [[0, 1], [1, 2], [4, 5], [4, 3], [3, 2]], "hypothesis": [0, 5]}
PROBLEM = json.dumps(PLAIN | {"format": 3, "task": "refute"})


def small_kbs():
    for rows, constants in random_graphs(8, 6):
        yield named_kb(rows, constants)
    for seed in range(6):
        kb = [((), 0), *(p for p in random_kb(np.random.default_rng(seed), 6, 6) if p != ((), 0))]
        yield sorites.parse("\n".join(text_of(kb)), logic="horn")


def test_of_all_sets_of_names_just_the_closed_ones_earn_the_reward():
    """Whether a set is closed is worked out from the words of the prompt."""
    winners = {True: [], False: []}
    for kb in small_kbs():
        for item in worded(sorites.sample(kb, 1, invalid=2), Style()):
            lines = re.findall(r"(?m)^(?:\d+\.|Hypothesis:) (.*)", item.prompt.turns[0])
            *premises, (*given, goal) = (re.split(" & | -> ", line) for line in lines)
            names, won = sorted({name for premise in premises for name in premise}), 0
            for held in (set(c) for n in range(len(names) + 1) for c in combinations(names, n)):
                is_closed = all(head in held for *body, head in premises if held >= set(body))
                reply = f"Answer: no proof. Reached: {', '.join(sorted(held)) or 'none'}"
                (reward,) = sorites.strict_reward([reply], [item.about["problem"]])
                assert reward == (is_closed and held >= set(given) and goal not in held), reply
                won += reward
            winners[item.about["valid"]].append(won)
    assert set(winners[True]) == {0} and min(winners[False]) > 0 and max(winners[False]) > 3


@pytest.mark.parametrize(
    ("reply", "strict", "lenient"),
    [
        ("Answer: no proof. Reached: a, b, c", "correct", "correct"),
        ("Hm.\nAnswer: no proof. Reached: c, d, a and b, a.<|im_end|>", "correct", "correct"),
        ("<think>Reached: a</think>Answer: no proof. Reached: a, b, c", "correct", "correct"),
        ("**Answer:** No proof. **Reached:** $\\{a, b, c\\}$", "unreadable", "correct"),
        (
            "Answer: no proof\nReached: [a, b, c]\n\nSo y is not among them.",
            "unreadable",
            "correct",
        ),
        ("Answer: no proof. Reached:\n- a\n- b\n- c", "unreadable", "correct"),
        ("Reached: a, b.\nReached: a, b, c.\nAnswer: no proof", "incomplete", "correct"),
        ("Reached: a, b, c.\nAnswer: no proof. Reached: a or b", "unreadable", "incomplete"),
        ("Reached: a, b, c\nAnswer: no proof of a -> y", "unreadable", "correct"),
        ("Answer: no proof", "incomplete", "incomplete"),
        ("Answer: no proof. Reached: none", "incomplete", "incomplete"),
        ("Answer: no proof. Reached: b, c", "incomplete", "incomplete"),
        ("Answer: no proof. Reached: a, b", "incomplete", "incomplete"),
        ("Answer: no proof. Reached: a, b, c, d, x", "incomplete", "incomplete"),
        ("Answer: no proof. Reached: a, b, c, y", "incomplete", "incomplete"),
        ("Answer: no proof. Reached: a, b, c, zork", "invented", "invented"),
        ("Answer: no proof. Reached: a, b, cc", "invented", "invented"),
        ("Answer: no proof. Reached: a, b, c, ...", "unreadable", "incomplete"),
        ("Answer: no proof. Reached: a, b, c or x", "unreadable", "incomplete"),
        ("Answer: no proof. Reached: a, b, c?", "unreadable", "incomplete"),
        ("Answer: no proof. Reached: a, b. Reached: a, b, c", "unreadable", "unreadable"),
        ("Answer: no proof. Reached: a, b, c, a -> b", "unreadable", "incomplete"),
        ("Answer: 1, 2. Reached: a, b, c", "unreadable", "spurious"),
        ("<think>\nAnswer: no proof. Reached: a, b, c", "unreadable", "unreadable"),
        ("Answer: 1\nAnswer: no proof. Reached: a, b, c", "unreadable", "correct"),
        (
            "Answer: no proof. Reached: a\nAnswer: no proof. Reached: a, b, c",
            "unreadable",
            "correct",
        ),
        (
            "Answer: no proof. Reached: a, b, c\nAnswer: no proof. Reached: a",
            "unreadable",
            "incomplete",
        ),
    ],
)
def test_the_reading_of_a_set(reply, strict, lenient):
    assert [grade_problem(PROBLEM, reply, way) for way in (True, False)] == [strict, lenient]


def listings(items):
    """Ways to write a set. Both readers take the first two."""
    listed = ", ".join(items)
    yield from (listed, "., ".join(items) + ".", ". ".join(items) + ".", "\n".join(items))
    for bullet, end in (("-", "."), ("1.", " (rule 3)"), ("*", ", by rule 3."), ("-", " - given")):
        yield "".join(f"\n{bullet} {item}{end}" for item in items) + "\n\nDone."
    yield ", ".join(f"{item} (rule 3)" for item in items)
    yield "; ".join(f"{item} because {items[0]}" for item in items)
    yield from (rf"$\boxed{{\text{{{listed}}}}}$", ", ".join(rf"\boxed{{{x}}}" for x in items))
    yield from (f"{listed}, so the goal is not reached.", f"{listed} (the goal is not there)")


@pytest.mark.parametrize(
    ("logic", "form"),
    [("implication", None), *product(["horn", "datalog"], [None, "english"])],
)
def test_a_set_is_forgiven_its_layout_but_no_fault_and_no_choice(logic, form):
    items = worded(sorites.generate(2, length=3, logic=logic), Style(form))
    item = next(item for item in items if not item.about["valid"])
    right = item.answer.partition("Reached: ")[2].split(", ")
    right = [f"{name} holds" for name in right] if (logic, form) == ("horn", "english") else right
    goal = item.prompt.turns[0].rpartition("Hypothesis: ")[2].split(" -> ")[-1]

    def paid(texts, reward=sorites.proof_reward):
        replies = [f"Answer: no proof. Reached: {text}" for text in texts]
        rewards = reward(replies, [item.about["problem"]] * len(texts))
        return [text for text, earned in zip(texts, rewards, strict=True) if earned]

    ways, listed = list(listings(right)), ", ".join(right)
    assert paid(ways) == ways and paid(ways, sorites.strict_reward) == ways[:2]
    explained = [f"{listed}. {goal} is not reached.", f"{listed}\n\nWe never get {goal}."]
    explained += [f"{listed}; {goal} is not reached"]
    assert paid(explained) == explained
    *most, last = right
    wrong = [*listings(right[1:]), *listings([*right, goal])]
    wrong += [f"{', '.join(most)}{end}" for end in (f" (or {last})", f" (not {last})")]
    wrong += [f"{', '.join(most)}{between}{last}" for between in (" or ", ". Maybe ", ", not ")]
    wrong += [f"{listed}{between}{goal}" for between in (". Or ", ". Also ", " by 3 and ")]
    wrong += [f"{listed}{end}" for end in (" (wrong)", " is false", ". Wait, that's wrong.")]
    assert paid([*wrong, f"{listed}, zork", f"{listed}, zork(X)"]) == []
    pieces = [*right[:2], goal, "zork(X)", "Reached:", "by", "not", "none", *"()[,.?-\n3"]
    rng = np.random.default_rng(0)
    jumbles = [" ".join(rng.choice(pieces, rng.integers(7))) for _ in range(200)]
    assert paid(jumbles) == paid(jumbles, sorites.strict_reward) == []


@pytest.mark.parametrize("version", [1, 2])
def test_a_problem_that_was_exported_earlier_takes_a_bare_no_proof(version):
    replies = ["Answer: no proof", "Answer: no proof. Reached: a, b, c", "Answer: 1, 2"]
    for reward in REWARDS:
        assert reward(replies, [json.dumps(PLAIN | {"format": version})] * 3) == [1, 1, 0]


@pytest.mark.parametrize("change", [{"task": "other"}, {"logic": "syllogistic"}])
def test_a_task_that_cannot_be_graded_is_refused(change):
    with pytest.raises(sorites.InputError, match="is not a problem"):
        sorites.strict_reward(["Answer: 1"], [json.dumps(json.loads(PROBLEM) | change)])


@pytest.mark.parametrize("logic", ["implication", "horn"])
def test_training_changes_one_sentence_of_the_prompt_and_a_study_reads_its_replies(logic):
    data = sorites.generate(4, length=3, logic=logic)
    lessons = [(item.prompt, item.answer) for item in worded(data, Style())]
    tuning = [lesson(data, index, Style()) for index in range(4)]
    assert [asked.turns[0] for asked, _ in tuning] == data.prompts()
    assert [reply for _, reply in tuning] == [reply for _, reply in lessons]
    assert sorites.grade(data, [reply for _, reply in lessons]).correct.all()
    for (asked, reply), plain, valid in zip(lessons, data.prompts(), data.valid, strict=True):
        request = re.search('If there is no proof, .*Reached:" .*? between.', asked.turns[0])[0]
        bare = 'If there is no proof, end with "Answer: no proof".'
        assert asked.turns[0].replace(request, bare) == plain
        assert reply.startswith("Answer: no proof. Reached: X") != valid


@pytest.mark.parametrize(
    "template",
    ["{premises}\nSo {hypothesis}?", 'Say "no proof. Reached:". {premises} {hypothesis}'],
)
def test_a_template_asks_for_the_set_once(template):
    item = next(worded(sorites.generate(2, length=1), Style(template=template)))
    assert item.prompt.text.count("no proof. Reached:") == 1


def test_lazy_policies_earn_next_to_nothing():
    pytest.importorskip("datasets")
    rewards = runpy.run_path(str(ROOT / "benchmarks" / "lazy_policies.py"))["rewards"]
    earned = rewards(20, 100)
    assert earned.pop("a whole search") == 1 and max(earned.values()) < 0.05
    assert earned['"no proof"'] == earned["a constant set"] == 0
