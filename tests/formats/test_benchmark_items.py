"""Other people's benchmarks: reading them, proving their labels again, and testing on them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support.studies import ROOT

import sorites
from sorites.analysis.benchmark_audit import audit_benchmark
from sorites.api.studies import study
from sorites.formats.benchmark_items import read_benchmark
from sorites.study.plan import plan


@pytest.fixture
def written(tmp_path):
    def write(*records):
        path = tmp_path / "items.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return write


@pytest.fixture
def no_predictors(monkeypatch):
    """Fitting their trees takes most of an audit's time."""
    monkeypatch.setattr("sorites.analysis.benchmark_audit._predictors", lambda *_: ({}, None))


@pytest.mark.parametrize(
    ("name", "items", "depths", "shortcut"),
    [
        ("simplelogic", 900, 369, None),
        ("proofwriter_dev", 600, 0, ("more mentions", 0.99)),
        ("prontoqa_dev", 500, 0, ("more mentions of its conditions", 1)),
        ("prontoqa_native", 4500, 0, None),
        ("prosqa_valid", 300, 0, ("fewer incoming edges", 2 / 3)),
    ],
)
def test_published_files(shared_data, request, name, items, depths, shortcut):
    if shortcut is None or name == "proofwriter_dev":
        request.getfixturevalue("no_predictors")
    found = audit_benchmark(read_benchmark(shared_data / "benchmarks" / f"{name}.json"))
    assert (found.items, found.labels_confirmed) == (items, items)
    assert (found.depths_given, found.depths_confirmed) == (depths, depths)
    if shortcut:
        assert found.comparisons[shortcut[0]] == pytest.approx(shortcut[1], abs=0.01)
        assert any(shortcut[0] in finding for finding in found.findings)
        assert name == "proofwriter_dev" or found.combined > 0.7


def test_the_example_has_one_wrong_label(cli):
    status, out, _ = cli("audit", "--items", ROOT / "examples" / "items.jsonl")
    assert status == 1 and "Labels confirmed: 4 of 5" in out
    found = json.loads(cli("audit", "--items", ROOT / "examples" / "items.jsonl", "--json")[1])
    assert (found["items"], found["labels_confirmed"]) == (5, 4)


def asked(context, claim, answer, options=("True", "False", "Unknown")):
    listed = [f"{letter}) {option}" for letter, option in zip("ABC", options, strict=False)]
    letter = "ABC"[options.index(answer)]
    return {
        "context": context,
        "question": f"Is it so? {claim}",
        "options": listed,
        "answer": letter,
    }


def outcome(path):
    """The exit status, and the most notable thing that is said of a label."""
    found = audit_benchmark(read_benchmark(path))
    assert found.labels_confirmed + len(found.disagreements) + len(found.undecided) == found.items
    causes = [item.cause for item in found.undecided]
    said = [*causes, *(reading for reading, ids in found.needs.items() if ids)]
    return found.exit_status, said[0] if said else "wrong" if found.disagreements else "right"


VIOLA = "All violas are instruments. Bruno is not an instrument."
CASES = "If Al is red then Al is big. If Al is not red then Al is big."
BOTH = "Al is a cat. Cats are red. Cats are not red."
TWO = ("True", "False")


@pytest.mark.parametrize(
    ("record", "status", "said"),
    [
        (asked(VIOLA, "Bruno is a viola.", "False"), 0, "classical"),
        (asked(VIOLA, "Bruno is a viola.", "Unknown"), 0, "forwards"),
        (asked(VIOLA, "Bruno is a viola.", "True"), 1, "wrong"),
        (asked(VIOLA, "Bruno is an instrument.", "Unknown"), 1, "wrong"),
        (asked(VIOLA, "Bruno is red.", "Unknown"), 0, "right"),
        (asked(CASES, "Al is big.", "True"), 0, "classical"),
        (asked(CASES, "Al is red.", "False"), 1, "wrong"),
        (asked(BOTH, "Al is red.", "True"), 2, "contradict"),
        (asked(BOTH, "Al is big.", "False"), 2, "contradict"),
        (asked(BOTH, "Al is a cat.", "True"), 0, "right"),
        (asked("Al is big.", "Al is red.", "False"), 1, "wrong"),
        (asked("Al is big.", "Al is red.", "False", TWO), 2, "closed world"),
        (asked("Al is big.", "Al is not red.", "True", TWO), 2, "closed world"),
        (asked("Al is big.", "Al is red.", "True", TWO), 1, "wrong"),
        (asked("If Al is not big then Al is red.", "Al is red.", "True", TWO), 2, "closed world"),
        (asked("Al is a dull wumpus.", "Al is dull.", "True"), 0, "right"),
        (asked("Al is a dull wumpus.", "Al is a wumpus.", "Unknown"), 1, "wrong"),
        (asked("Al is a tabby cat. Cats are red.", "Al is red.", "True"), 2, "one noun"),
        (asked("Al is a tabby cat.", "Al is a tabby cat.", "False"), 1, "wrong"),
        (asked("The cat is big. Cats are red.", "The cat is red.", "True"), 2, "description"),
        (asked("The cow is red. Red people are big.", "The cow is big.", "Unknown"), 1, "wrong"),
        ({"question": VIOLA, "query": "Prove: Bruno is not a viola."}, 0, "classical"),
        ({"question": CASES, "query": "Prove: Al is red or Al is big."}, 0, "classical"),
    ],
)
def test_a_label_is_disputed_only_if_wrong_under_every_reading(written, record, status, said):
    found = outcome(written(record))
    assert found[0] == status and said in found[1]


def own(logic, text, valid):
    *premises, hypothesis = text.split("; ")
    return {"logic": logic, "premises": premises, "hypothesis": hypothesis, "valid": valid}


@pytest.mark.parametrize(
    ("logic", "text", "follows"),
    [
        ("Datalog", "Tom is a wolf.; Wolves are wild.; Tom is wild.", True),
        ("datalog", "Tom is a man; Men are mortal; mortal(tom)", True),
        (None, "1. Tom is a wolf. Wolves are wild.; Tom is wild", True),
        ("datalog", "Al is a cat.; Cats are red and big.; Al is big.", True),
        ("datalog", "Bob is red.; Red things are big.; Bob is not big.", False),
        ("datalog", "Bob is red.; Big people are kind.; Bob is kind.", False),
        ("horn", "Rain holds.; If rain holds, then wet holds.; Wet holds.", True),
        ("horn", "Rain holds.; If wet holds, then rain holds.; wet", False),
    ],
)
def test_an_items_sentences_are_read_as_a_files_are(written, logic, text, follows):
    assert outcome(written(own(logic, text, follows))) == (0, "right")
    assert outcome(written(own(logic, text, not follows))) == (1, "wrong")


def test_no_item_changes_how_another_is_read(written):
    lady = asked("Al is a painted lady.", "Al is a lady.", "Unknown")
    assert outcome(written(lady, asked("Al is painted.", "Al is painted.", "True"))) == (0, "right")


@pytest.mark.parametrize(
    ("logic", "text", "cause"),
    [
        ("datalog", "man(socrates); man(x) -> mortal(x); mortal(socrates)", "needs a capital"),
        ("datalog", "par(al,bo); par(a,b) -> kin(a,b); kin(al,bo)", "needs a capital"),
        ("datalog", "mortal(x); mortal(socrates)", "needs a capital"),
        ("datalog", "man(al); man(someone) -> old(someone); old(al)", "word or sign"),
        ("datalog", "notRed(al); red(X) :- big(X); -big(al)", "word or sign"),
        ("datalog", "follows(ann,bob); Ann follows Bob.", "may mean one"),
        ("horn", "man(al); man(x) -> old(x); old(al)", "word or sign"),
        ("horn", "Rain; rain -> wet; wet", "may mean one"),
        ("horn", "it rains; rain -> wet; wet", "may mean one"),
        ("horn", "the grass is wet; grass_wet -> mud; mud", "may mean one"),
        ("horn", "true -> p; p", "word or sign"),
        ("horn", "-q; p -> q; -p", "word or sign"),
        ("horn", "the ground is not wet; it rains -> the ground is wet; it does not rain", "word"),
        ("horn", "it isn't wet; it rains -> it is wet; it doesn't rain", "word or sign"),
        ("implication", "cat -> mammal; mammal -> animal; All cats are animals", "may mean one"),
        ("implication", "dog -> wolf; wolves -> wild; dog -> wild", "may mean one"),
        ("implication", "a -> b and c; a -> b", "word or sign"),
        ("syllogistic", "All Cats are pets; All pets are fed; All cats are fed", "may mean one"),
        ("syllogistic", "No cats are dogs; All cats are non-dogs", "word or sign"),
        ("datalog", "man(al); old(X) :- man(X); old(bo)", "wrong"),
        ("datalog", "par(a,b); kin(X,Y) :- par(X,Y); kin(b,a)", "wrong"),
        ("horn", "a; a & x -> e; f -> i; e", "wrong"),
        ("horn", "the ground is wet; it rains -> the ground is wet; it rains", "wrong"),
        ("horn", "notice; organ -> Android; snow", "wrong"),
        ("implication", "X1 -> X2; X12 -> X3; X1 -> X3", "wrong"),
        ("syllogistic", "All cats are pets; Some pets are dogs; Some cats are dogs", "wrong"),
    ],
)
def test_a_missing_proof_is_disputed_only_if_the_names_are_plain(written, logic, text, cause):
    status, said = outcome(written(own(logic, text, True)))
    assert status == (1 if cause == "wrong" else 2) and cause in said


def test_a_proof_is_sure_whatever_its_names_unless_it_takes_a_rock_for_a_person(written):
    assert outcome(written(own("horn", "Rain; true; true -> rain; rain", False))) == (1, "wrong")
    item = own("datalog", "The rock is red.; All red people are big.; The rock is big.", False)
    status, cause = outcome(written(item))
    assert status == 2 and '"people"' in cause


@pytest.mark.parametrize("logic", [None, "implication", "horn", "datalog"])
@pytest.mark.parametrize(
    "formula", ["∀x (Square(x) -> Shape(x))", "p -> q | r", "¬q -> ¬p", "(p -> q)", "p -> q or r"]
)
def test_a_richer_formula_is_never_judged_as_two_names(written, logic, formula):
    goal = "s" if logic in ("horn", "datalog") else "p -> s"
    item = {"logic": logic, "premises": [formula], "hypothesis": goal, "valid": True}
    try:
        benchmark = read_benchmark(written(item))
    except sorites.InputError as error:
        assert "none can be read" in str(error)
    else:
        is_doubted = audit_benchmark(benchmark).undecided
        assert is_doubted or not re.search(r"[\s()¬]", "".join(benchmark.vocabulary))


def test_a_label_that_is_too_costly_to_decide_is_neither_accused_nor_passed(written):
    premises = [*(f"e(c{n})." for n in range(100)), "p(X) :- -q(X,Y,Z,W)."]
    item = {"logic": "datalog", "premises": premises, "valid": True}
    status, cause = outcome(written(*(item | {"hypothesis": h} for h in ("e(c1)", "p(c1)"))))
    assert status == 2 and "too costly" in cause


def test_premises_that_give_both_signs_are_reported(written):
    records = (
        asked(context, "Al is a cat.", "True") for context in (BOTH, "Al is a cat.", BOTH, "")
    )
    found = audit_benchmark(read_benchmark(written(*records)))
    assert found.contradictory == 2 and "an atom and its negation" in " ".join(found.findings)


def test_odd_names_are_read_in_quotes_or_in_a_declared_logic(written):
    item = {"premises": ['a -> "b | c"'], "hypothesis": 'a -> "b | c"', "valid": False}
    assert outcome(written(item)) == (1, "wrong")
    item = {"premises": ["tea -> Food & Drink"], "hypothesis": "tea -> Food & Drink", "valid": True}
    assert outcome(written(item | {"logic": "implication"})) == (0, "right")


def test_an_unread_item_is_counted_with_its_cause(cli, written):
    odd = asked("Most cats are furry.", "Al is red.", "True")
    path = written(odd, asked("Al is red.", "Al is red.", "True"), "text")
    status, out, _ = cli("audit", "--items", path)
    assert status == 0 and "1 of 3" in out and "Unread: 2" in out and "Most cats are furry." in out
    found = json.loads(cli("audit", "--items", path, "--json")[1])
    assert [item["id"] for item in found["unread"]] == ["item 1", "item 3"]
    status, out, err = cli("audit", "--items", written(odd, odd))
    assert (status, out) == (2, "") and "none can be read" in err and "Most cats" in err


def test_the_example_survives_pandas(tmp_path):
    pandas, example = pytest.importorskip("pandas"), ROOT / "examples" / "items.jsonl"
    frame = pandas.read_json(example, lines=True)
    frame.to_json(path := tmp_path / "items.jsonl", orient="records", lines=True)
    assert '"valid":1.0' in path.read_text()
    assert audit_benchmark(read_benchmark(path)) == audit_benchmark(read_benchmark(example))


def test_datalog_records_are_confirmed_and_their_opposites_are_not(written):
    records = sorites.generate(6, logic="datalog", family="machine", length=8).records()
    assert audit_benchmark(read_benchmark(written(*records))).labels_confirmed == 6
    found = audit_benchmark(
        read_benchmark(written(*(r | {"valid": not r["valid"]} for r in records)))
    )
    assert len(found.disagreements) == 6
    assert sorted(len(each.proof) for each in found.disagreements) == [0, 0, 0, 8, 8, 8]


def test_native_proofwriter(written, no_predictors):
    theory = {
        "id": "RelNeg-OWA-D2-1",
        "theory": "The cow is big. If something is big then it does not see the dog.",
        "questions": {
            "Q1": {"question": "The cow sees the dog.", "answer": False, "QDep": 1},
            "Q2": {"question": "The dog is big.", "answer": "Unknown", "QDep": 3},
            "Q3": {"question": "The cow is big.", "answer": True, "QDep": 2},
            "Q4": {"question": "The cow is not big.", "answer": True, "QDep": 0},
            "Q5": None,
        },
    }
    found = audit_benchmark(read_benchmark(written(theory)))
    assert (found.items, found.labels_confirmed, found.depths_confirmed) == (4, 3, 1)
    assert [(d.id[-2:], d.proved) for d in found.disagreements] == [("Q4", "false")]
    assert [(d.id[-2:], d.proved_depth) for d in found.depth_disagreements] == [("Q3", 0)]


def test_other_forms(written, no_predictors):
    def proved(*records):
        found = audit_benchmark(read_benchmark(written(*records)))
        return [each.proved for each in found.disagreements]

    goals = ("Al is a pet and red.", "Al is a dog or a pet.", "Al is a dog and a pet.")
    theory = {"question": "Al is a cat. Cats are pets. Each pet is red."}
    assert proved(*(theory | {"query": f"Prove: {goal}"} for goal in goals)) == ["unprovable"]
    claim, fact = theory | {"query": "Prove: Al is red."}, {"question": "Al is red."}
    assert proved(claim, claim | fact) == []
    assert proved({"rules": [], "facts": [], "query": "a", "label": 1}) == ["false"]
    syllogism = {"premises": ["all a are b", "no b are c"], "hypothesis": "no c are a"}
    assert proved(syllogism | {"valid": False}) == ["valid"]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"id": "AttNeg-CWA-D1-1", "theory": "", "questions": {}}, "negation as failure"),
        ({"id": "AttNeg-D1-1", "context": "", "questions": []}, "RuleTaker"),
        ({"question": "Al is a cat or a dog.", "query": "Prove: Al is a pet."}, "no fact or rule"),
        ({"context": "", "question": "Cats are red.", "answer": "True"}, "is a rule"),
        (own("datalog", "wolf(al); Wolves are wild.; wild(al)", False), "no fact or rule"),
        ({"colour": "red"}, "no known benchmark"),
        ({"premises": ["a"], "hypothesis": "a", "valid": True}, '"logic": "horn"'),
        (own(None, "a -> b; a & b -> c; a -> c", False), "one name or a formula"),
        ({"premises": ["a -> b"], "hypothesis": "a -> b"}, '"valid" is missing'),
        ({"premises": [["a"]], "hypothesis": "a -> b", "valid": 1}, "should be text"),
        ({"premises": [], "candidates": ["a -> b"], "answer": "c"}, "one of the candidates"),
        ({"rules": [["a", "b"]], "facts": [], "query": "a", "label": 1}, "should be a rule"),
        ({"rules": [], "facts": [], "query": "a", "label": 1, "depth": -1}, "whole number"),
        ({"rules": [], "facts": [], "query": "a", "label": 0.5}, "should be one of"),
        ([], "no questions"),
    ],
)
def test_bad_items(cli, written, record, message):
    status, _, err = cli("audit", "--items", written(record))
    assert status == 2 and message in err


@pytest.fixture
def shared_kbs(written):
    """Forty KBs, each asked about five times in five orders, with labels that are all "valid"."""
    rng, records = np.random.default_rng(0), []
    for _ in range(40):
        a, b, c, d, e, f = (f"word{n}" for n in rng.permutation(12)[:6])
        premises = [a, f"{a} -> {b}", f"{a} & {b} -> {c}", f"{c} -> {d}", f"{d} & {e} -> {f}"]
        records += [
            {"premises": rng.permutation(premises).tolist(), "hypothesis": goal, "valid": True}
            for goal in (b, c, d, e, f)
        ]
    return written(*records)


def kbs_of(data):
    return {frozenset(map(tuple, rows.tolist())) for rows in data.kbs}


def test_no_kb_is_on_two_sides(shared_kbs):
    planned = plan(study(models=[], items=shared_kbs, logic="horn"))
    tested = set()
    for trial in planned.manifest.trials:
        train, validation = (kbs_of(planned.sets[key]) for key in (trial.train, trial.validation))
        assert train and not train & validation
        for condition in (c for c in trial.conditions if c.test != "exceptions"):
            assert not kbs_of(planned.sets[condition.data]) & (train | validation)
            tested.add(condition.test)
    assert tested >= {"initial", "longer", "shorter", "rename", "reorder", "rewire", "localism"}
    assert {skip.test for skip in planned.manifest.skips} >= {"recombine", "transfer"}


def test_with_no_shots_the_whole_file_is_tested(shared_kbs):
    planned = plan(study(models=[], items=shared_kbs, logic="horn", shots=0, tests="initial"))
    (trial,) = planned.manifest.trials
    data = planned.sets[trial.conditions[0].data]
    assert (len(data), data.valid.sum(), len(planned.sets[trial.train])) == (200, 120, 0)
    assert set(data.vocabulary) == {f"word{n}" for n in range(12)}


def test_a_study_file_runs_on_items(quick, shared_kbs):
    Path("study.toml").write_text('models = "oracle"\nitems = "items.jsonl"\nlogic = "horn"')
    assert not sorites.run("study.toml", tests="initial").failures
    with pytest.raises(sorites.InputError, match="kb does not apply to items"):
        sorites.test("oracle", items=shared_kbs, kb="default")


def test_a_leak_in_given_items_is_reported_without_options_that_they_refuse(quick, written):
    records = []
    for n in range(300):
        a, b, c, d = (f"word{n + step}" for step in range(4))
        premises = [f"{a} -> {b}", f"{b} -> {c}", f"{c} -> {d}"]
        records.append({"premises": premises, "hypothesis": f"{a} -> {d}", "valid": True})
        records.append({"premises": premises, "hypothesis": f"{d} -> {a}", "valid": False})
    results = sorites.test([], items=written(*records), tests="initial")
    (audit,) = results._graded.audits.values()
    assert "give validity away" in str(results) and audit.leaking_predictors
    assert "--shape twin" not in " ".join([*str(results).split(), *audit.findings])
