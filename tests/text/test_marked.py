"""Marked answers, the strict reader and the rewards. The cases are model-labelled."""

import hashlib
import json
import re
from pathlib import Path

import pytest

import sorites
from sorites.analysis.items import Answered
from sorites.data.dataset import Dataset
from sorites.export.grader import problem_text
from sorites.logic.interface import Problems
from sorites.text.reading import READER_VERSION
from sorites.text.reply import Reply

HERE = Path(__file__).parent
CASES = json.loads((HERE / "reply-cases.json").read_bytes())
MORE_CASES = json.loads((HERE / "more-reply-cases.json").read_bytes())
MARKED = json.loads((HERE / "marked-replies.json").read_bytes())
KB = sorites.parse("a -> b\nb -> c\nc -> d\nx -> y")
DATA = Dataset.labelled(
    KB.logic, KB.constants, Problems.about(KB.rows, KB.hypothesis_row("a -> c")[None])
)
PROBLEM = problem_text(DATA.questions(), 0)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["title"])
def test_the_cases(case):
    kb = sorites.parse(case["kb"])
    assert sorites.grade_reply(kb, case["hypothesis"], case["reply"]) == case["verdict"]


@pytest.mark.parametrize("case", MORE_CASES, ids=lambda case: case["title"])
def test_more_cases(case):
    kb, reply = sorites.parse(case["kb"]), case["reply"]
    assert sorites.grade_reply(kb, case["hypothesis"], reply, case["strict"]) in case["verdicts"]


@pytest.mark.parametrize(
    ("group", "hypothesis", "strict", "verdicts"),
    [
        ("proof", "a -> c", False, {"correct"}),
        ("one step", "a -> b", False, {"correct"}),
        ("not dropped", "a -> c", False, {"invented", "unreadable", "redundant"}),
        ("no proof", "a -> y", False, {"correct"}),
        ("strict", "a -> c", True, {"correct"}),
        ("not strict", "a -> c", True, {"unreadable"}),
    ],
)
def test_marked_answers(group, hypothesis, strict, verdicts):
    found = {reply: sorites.grade_reply(KB, hypothesis, reply, strict) for reply in MARKED[group]}
    assert {reply: verdict for reply, verdict in found.items() if verdict not in verdicts} == {}


RETRACTIONS = [
    ". Actually that is wrong, there is no proof.",
    ". Actually, there is no proof.",
    "\n\nHmm. Wait, that's wrong.",
    ". Scratch that.",
    ". I take that back.",
    ". My answer is incorrect, because the last step fails.",
    ". no proof. Reached: none",
    "\nWait, premise 2 points the other way. So the hypothesis does not follow.",
    " is false",
    " are wrong",
    " (wrong)",
    ", which is incorrect.",
    " - no, that is wrong",
]
EXPLANATIONS = [
    ". That is not wrong.",
    ". Sorry, my mistake earlier.",
    ". My first answer was wrong.",
    ". Actually, there is no proof that is shorter.",
    ". Could we drop the last step? There is no proof.",
    ". Without the last step, there is no proof.",
    ". Wait, let me check premise 4. That does not work. So it stands.",
    "\n\nConsider premise 1 alone. There is no proof.",
    "\n\nThe converse is false.",
    "\n\nNone of the other premises apply.",
]


@pytest.mark.parametrize(
    ("kb", "hypothesis", "proof"),
    [
        (KB, "a -> c", "1, 2"),
        (KB, "a -> c", "a -> b, b -> c"),
        (sorites.parse("p\np -> q\nq -> r\ns", logic="horn"), "q", "p holds, q holds if p holds"),
        (sorites.parse("p(c).\nq(X) :- p(X).\nr(X) :- q(X).\ns(c)."), "r(c)", "q(c), r(c)"),
    ],
)
def test_an_answer_may_be_explained_or_have_full_stops_but_not_be_taken_back(kb, hypothesis, proof):
    expected = dict.fromkeys(RETRACTIONS, "unreadable") | dict.fromkeys(EXPLANATIONS, "correct")
    found = {end: sorites.grade_reply(kb, hypothesis, f"Answer: {proof}{end}") for end in expected}
    assert found == expected
    stopped = f"Answer: {proof.replace(',', '.,')}."
    assert {sorites.grade_reply(kb, hypothesis, stopped, way) for way in (True, False)} == {
        "correct"
    }


@pytest.mark.parametrize("end", ["Wait, that's wrong.", "Actually, there is a proof."])
def test_no_proof_can_be_taken_back_too(end):
    assert sorites.grade_reply(KB, "a -> y", f"Answer: no proof. {end}") == "unreadable"


def test_a_caller_sees_the_order_the_repeats_and_the_text():
    read = sorites.read_reply(
        KB, "a -> c", "Hm.\n**Answer:** b → c, 1, b → c\n\nSo x -> y is idle."
    )
    assert (read.verdict, read.positions, read.answer) == ("correct", (1, 0, 1), "b → c, 1, b → c")
    assert sorites.read_reply(KB, "a -> c", "Answer: 2, d -> a", True).positions == (1, -1)
    assert sorites.read_reply(KB, "a -> c", "Answer: 1, 2 (a -> b -> c)").positions == (0, 1)
    assert sorites.read_reply(KB, "a -> c", "Answer: no proof").positions == ()
    assert sorites.read_reply(KB, "a -> c", "Answer: 1 or no proof").positions is None


def test_what_follows_a_real_answer_changes_nothing(shared_data):
    texts = json.loads((shared_data / "replies/syllogisms_kbs.json").read_bytes())
    by_type = json.loads((shared_data / "replies/syllogisms_o3-mini.json").read_bytes())
    items = [item for kind in by_type.values() for some in kind.values() for item in some.items()]
    explained = right = 0
    for hypothesis, item in items:
        listed, _, rest = item["prediction"].partition("\n")
        if rest and re.match(r"all |some |no \w+ are |\d|premise", listed):
            kb = sorites.parse("\n".join(texts[item["kb_id"]]["KB"]))
            whole = sorites.read_reply(kb, hypothesis, f"### Answer: {item['prediction']}")
            assert whole == sorites.read_reply(kb, hypothesis, f"### Answer: {listed}")
            if not listed[0].isdigit():
                assert whole.verdict == kb.check(hypothesis, listed.split(", "))
            explained, right = explained + 1, right + (whole.verdict == "correct")
    assert explained > 10
    assert right > 0


@pytest.mark.parametrize("reward", [sorites.proof_reward, sorites.strict_reward])
def test_thinking_that_the_prompt_opened_must_be_closed(reward):
    completions = ["So far:\nAnswer: 1, 2", "Hm.\n</think>\n\nAnswer: 1, 2"]
    question = {"role": "user", "content": "Reason in <think> tags.\n<think>"}

    def rewards(prompt, **more):
        return reward(prompts=[prompt] * 2, completions=completions, problem=[PROBLEM] * 2, **more)

    assert rewards("<|im_start|>assistant\n<think>\n") == [0, 1]
    assert rewards("<|Assistant|><think>") == [0, 1]
    assert rewards([question, {"role": "assistant", "content": "<think>\nOkay,"}]) == [0, 1]
    assert rewards([question], opens_thinking=True) == [0, 1]
    assert rewards([question], opens_thinking=[True, True]) == [0, 1]
    for prompt in ([question], "Use <think> tags. Go.", "assistant\n<think>\n\n</think>\n\n"):
        assert rewards(prompt) == [1, 1]
    with pytest.raises(sorites.InputError, match="one value for each"):
        rewards("", opens_thinking=[True])


def test_guesses_that_pose_as_derived_steps_earn_nothing():
    steps = (f"Steps 1 and 2 give a -> {name}. Steps 1 and 2 give {name} -> c." for name in "bdxy")
    assert sorites.proof_reward([" ".join(steps)], [PROBLEM]) == [0]


def test_only_the_strict_reward_needs_the_last_line():
    completions = ["1, 2", [{"role": "assistant", "content": "Answer: 1, 2"}], "Answer: 1", None]
    assert sorites.proof_reward(completions, [PROBLEM] * 4, other=[0] * 4) == [1, 1, 0, 0]
    assert sorites.strict_reward(completions, [PROBLEM] * 4, other=[0] * 4) == [0, 1, 0, 0]


def test_results_name_the_reader_only_for_replies():
    answered = Answered.of(DATA, [Reply("Answer: 2, 1")])
    assert answered.correct.all() and answered.reader == READER_VERSION
    assert Answered.of(DATA, DATA.proofs).reader is None


def test_this_version_of_the_reader_reads_as_it_always_did():
    """If this fails, raise READER_VERSION and add its digest. Never change a released one."""
    digests = {2: "da32b1c5a63bbced", 3: "639c9bb3997118cf", 4: "a7fd209796e310c7"}
    # New cases go at the end of their group, where they leave the digest as it is.
    pinned = [group[:n] for group, n in zip(MARKED.values(), (96, 35, 21, 4, 18), strict=False)]
    lines = sorted({line for reply in pinned[0] for line in reply.split("\n")})
    replies = [reply for group in pinned for reply in group]
    replies += [f"Answer: 1, 2{end}" for end in RETRACTIONS[:13]]
    replies += [f"{line.removeprefix('Answer:')} {lines[n // 2]}" for n, line in enumerate(lines)]
    read = [
        sorites.read_reply(KB, "a -> c", reply, strict).positions
        for reply in replies
        for strict in (False, True)
    ]
    assert hashlib.sha256(repr(read).encode()).hexdigest()[:16] == digests[READER_VERSION]


@pytest.mark.parametrize(
    ("reply", "positions"),
    [
        ("Answer: rain, cold, cold & rain -> snow", (0, 1, 2)),
        ("Answer: rain and cold and if rain and cold then snow", (0, 1, 2)),
        ("Answer:\n- rain\n- cold\n- $rain \\land cold \\to snow$\nSo snow holds.", (0, 1, 2)),
        ('{"answer": ["rain", "cold", "rain & cold -> snow"]}', (0, 1, 2)),
        ('{"answer": ["rain", "cold"]}', (0, 1)),
        ("Answer: rain, cold, rain ∧ cold → snow, so snow", (0, 1, 2)),
        ("Answer: snow & wind & cold -> storm, wind -> cold", (3, 4)),
        ("Answer: rain, cold, (rain & cold) -> snow", (0, 1, 2)),
        ("Answer: 1, 2, 3\nRain and cold give wind.", (0, 1, 2)),
        ("Answer: rain & wind -> cold", (-1,)),
        ("Answer: rain, wind", (0, -1)),
        ("Answer: rain, rain & cold & wind & snow -> storm", (0, 3, -1)),
        ("Answer: snow", (-1,)),
        ("Answer: rain, hail", None),
        ("Answer: There is no proof of snow.", ()),
        ("Answer: no proof. Actually, snow is a fact.", ()),
        ("We know rain and we know cold. As rain & cold -> snow, we get snow.", (0, 1, 2)),
        ("There is no proof, because wind is not a fact.", ()),
    ],
)
def test_facts_and_rules_need_no_rules_of_their_own(reply, positions):
    text = "rain\ncold\nrain & cold -> snow\ncold & snow & wind -> storm\nwind -> cold"
    assert (
        sorites.read_reply(sorites.parse(text, logic="horn"), "snow", reply).positions == positions
    )
