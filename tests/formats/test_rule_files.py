"""Files of facts and rules, and the proofs that are printed from them."""

import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.format_samples import pairs, says

import sorites
from sorites.logic.rules import Atom, Rule
from sorites.logic.syntax import LOGICS
from sorites.text.trees import MOST_LEVELS

FAMILY = Path(__file__).parents[2] / "examples" / "rules.pl"


def test_the_rule_cases(shared_data, cli, quick):
    cases = json.loads((shared_data / "rule-cases.json").read_text("utf-8"))
    assert len(cases) >= 16
    for case in cases:
        for name, text in case["files"].items():
            Path(name).write_text(text, "utf-8")
        status, out, err = cli(*case["command"])
        if status == 2 and case["or_refusal"]:
            assert any(word in err for word in ("arithmetic", "variables", "conditions")), err
        else:
            assert status == 0, (case["title"], err)
            assert json.loads(out).items() >= case["expect"].items(), case["title"]


@pytest.mark.parametrize("extension", ["pl", "lp", "dl", "kb", "txt"])
@pytest.mark.parametrize(
    ("text", "logic"),
    [
        ("% a -> b\nspark. fuel.\nflame :- spark, fuel.", "horn"),
        ("spark.\n-wet :- spark.", "datalog"),
        ("par(a,b).\npar(b,c).\n", "datalog"),
        ("/* kinds */\nis_a(oak, tree).\nis_a(tree, 'green plant').\n", "implication"),
        ("is_a(oak, tree).\nis_a(X, Z) :- is_a(X, Y), is_a(Y, Z).", "datalog"),
        ("is_a(oak, tree).\nis_after(b, a).", "datalog"),
    ],
)
def test_the_text_shows_the_logic(read, extension, text, logic):
    assert read(extension, text).logic == logic


def test_is_a_facts_are_a_hierarchy_unless_told(read):
    assert pairs(read("pl", "is_a(oak, tree).")) == [("oak", "tree")]
    assert read("pl", "is_a(oak, tree).", logic="datalog").logic == "datalog"
    assert read("pl", "is_a(oak, tree).", logic="horn", fact="oak").prove("tree")
    with pytest.raises(sorites.InputError, match="line 2"):
        read("pl", "is_a(oak, tree).\nis_a(fir tree).")


@pytest.mark.parametrize(
    ("text", "unmet"),
    [
        ("par(a,b). anc(X,Y) :- par(X,Y). old(X) :- par(X).", '1 condition, such as "par/1"'),
        ("p(a). raining. q(X) :- p(X), rainig.", '1 condition, such as "rainig/0"'),
        ("p(a). q(X) :- p(X), -p(X).", '1 condition, such as "-p/1"'),
        ("raining. wet :- rainig.", '1 condition, such as "rainig"'),
        ("Al is red. If X is rde, then X is big.", '1 condition, such as "rde/1"'),
        ("p(a). r. -q(X) :- p(X), r. s :- -q(a).", None),
        ("rain. wet :- rain.", None),
    ],
)
def test_a_condition_that_nothing_gives_is_noticed(text, unmet):
    kb = sorites.parse(text)
    assert says(kb, unmet) if unmet else not kb.notices


def test_an_unknown_name_is_called_what_it_is():
    kb = sorites.parse("red(bob).")
    for hypothesis, message in ("rde(bob)", 'predicate "rde"'), ("red(bo)", 'entity "bo"'):
        with pytest.raises(sorites.InputError, match=f"has no {message}. Did you mean"):
            kb.prove(hypothesis)


def test_prose_gets_advice_about_english(read):
    with pytest.raises(sorites.InputError, match=r'line 1: the sentence "Birds of a'):
        read("txt", "Birds of a feather flock together. Tweety is a bird.")


def test_the_help_names_every_logic(cli):
    assert all(logic in cli("prove", "--help")[1] for logic in LOGICS)


NAMES = st.sampled_from(
    [*"axX_1%\"'\\\n", "", "is_a", "and", "if", "nOt", "true", "dif", "007", "-1", "a b", "é", "*%"]
)
ATOMS = st.builds(Atom, NAMES, st.lists(NAMES, max_size=2).map(tuple), st.booleans())


@given(st.lists(ATOMS, min_size=2, max_size=5, unique=True))
def test_a_datalog_kb_is_saved_whole(tmp_path_factory, atoms):
    general = Rule(Atom("X", (0,)), (Atom("X"), Atom("dif", (0, "x"))))
    rules = [general, Rule(atoms[0], tuple(atoms[1:])), Rule(atoms[1])]
    kb = sorites.parse("\n".join(["% logic: datalog", *map(str, rules)]))
    assert list(kb) == rules
    for name in ("saved.kb", "saved.pl"):
        sorites.save(kb, path := tmp_path_factory.getbasetemp() / name)
        assert list(sorites.load(path)) == rules


@pytest.mark.parametrize(
    ("text", "logic"),
    [('"a b"\n-c\n"a b" & -c & true -> p(d)', "horn"), ("A -> 1\nx -> a, b", "implication")],
)
def test_other_logics_are_saved_as_prolog(tmp_path, text, logic):
    kb = sorites.parse(text, logic=logic)
    sorites.save(kb, tmp_path / "saved.pl")
    assert sorites.load(tmp_path / "saved.pl").premises == kb.premises


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["kb", "convert", "--out", "a.csv"], "only pairs of names, not datalog"),
        (["kb", "convert", "--out", "a.horn"], "only horn premises, not datalog"),
        (["kb", "draw", "--out", "a.svg"], "prints a proof as a tree"),
        (["kb", "stats", "--fact", "a"], "State it in the file"),
        (["kb", "stats", "--logic", "implication"], "is datalog, not implication"),
    ],
)
def test_what_cannot_take_datalog_says_so(cli, quick, command, message):
    status, _, err = cli(*command, FAMILY)
    assert status == 2 and message in err and not list(Path().iterdir())


# As 0.2.0 and 0.3.0 wrote them.
ODD = ["50 % off", "Acme Inc.", "1. Intro", "(none)", "f(X)", "a + b", "'tis'", "// c", "not", "☂"]


@pytest.mark.parametrize("names", [ODD, *([name] for name in ODD)])
def test_a_horn_kb_of_an_earlier_release_opens_whole(read, tmp_path, names):
    lines = [*names, *(f'{name} & "x, y" -> goal {n}' for n, name in enumerate(names))]
    kb = read("kb", "\n".join(["# logic: horn", *lines, ""]))
    assert kb.constants[: len(names) + 1] == [*names, "x, y"] and len(kb) == len(lines)
    assert kb.prove(names[0]).positions == (0,)
    sorites.save(kb, tmp_path / "again.horn")
    again = sorites.load(tmp_path / "again.horn")
    assert again.premises == kb.premises and not says(again, "earlier release")


def test_notation_under_the_same_first_line_is_still_notation():
    start = "# logic: horn\nrain\ncold\n"
    for rule in ("(rain & cold) -> snow", "rain ⟶ snow", "1. rain -> ice % why\nice -> snow"):
        assert sorites.parse(f"{start}{rule}\n").prove("snow")
    for rule in ("rain + cold -> snow", "(rain & cold -> snow", "rain or hail -> snow"):
        with pytest.raises(sorites.InputError, match="line 4"):
            sorites.parse(f"{start}{rule}\n")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("milk 3 % fat -> milk\n", "milk 3 % fat"),
        ("% of GDP -> measure\n", "% of GDP"),
        ("a -> b // c\nd -> b // c\n", "b // c"),
        ("no 5 % beers are wines\n", "5 % beers"),
        ("a -> % b\n", "% b"),
        ("//red -> a\nc -> a\n", "//red"),
        ("a -> c\nc -> Milk 3 % fat\n", "Milk 3 % fat"),
        ("ltd. % x -> a\na -> ltd.\n", "ltd. % x"),
    ],
)
def test_comment_marks_in_the_names_of_an_earlier_release(text, name):
    kb = sorites.parse(text)
    assert name in kb.constants and says(kb, f'such as "{name}"')


@pytest.mark.parametrize("text", ["b -> c\na -> b % why\n", "a -> b\n// b -> c\n"])
def test_a_mark_that_may_be_either_is_refused(text):
    with pytest.raises(sorites.InputError, match=r"line 2: .*could hold a comment.*blank line"):
        sorites.parse(text)
    for unsaved in (f"\n{text}", f"# Notes\n{text}", text.strip(), text.replace(" -> ", "->")):
        kb = sorites.parse(unsaved)
        assert set(kb.constants) <= set("abc") and not kb.notices


def test_no_saved_hierarchy_opens_changed():
    rng, refused = random.Random(0), 0
    forms = ["{}", "{} {}", "{} 3 % {}", "% {}", "//{}", "{} // {}", "{}.", "{} & {}", "{} #{}"]
    for _ in range(300):
        words = ["ox", "milk", "red", "fat", "oak", "tax", "Inc", "GDP"]
        names = list({rng.choice(forms).format(*rng.sample(words, 2)): 0 for _ in range(6)})
        links = [(name, rng.choice(names[:at])) for at, name in enumerate(names) if at]
        lines = (" -> ".join(f'"{n}"' if "#" in n else n for n in link) for link in links)
        try:
            kb = sorites.parse("".join(f"{line}\n" for line in lines))
        except sorites.InputError as error:
            assert "could hold a comment" in str(error)
            refused += 1
        else:
            assert pairs(kb) == links
    assert refused < 30


def test_a_proof_is_printed_as_a_tree(cli):
    assert cli("prove", FAMILY, "ancestor(ann, cy)")[1].splitlines() == [
        "ancestor(ann,cy)    by ancestor(X,Z) :- parent(X,Y), ancestor(Y,Z).",
        "├─ parent(ann,bob)    fact",
        "└─ ancestor(bob,cy)    by ancestor(X,Y) :- parent(X,Y).",
        "   └─ parent(bob,cy)    fact",
    ]
    assert cli("prove", FAMILY, "parent(ann, bob)")[1] == "parent(ann,bob)    fact\n"
    assert cli("prove", FAMILY, "ancestor(cy, ann)")[1] == "Not provable.\n"
    proof = json.loads(cli("prove", FAMILY, "-ancestor(bob, ann)", "--json")[1])
    assert (proof["length"], proof["inferences"][1]["conditions"]) == (2, ["ancestor(ann,bob)"])
    assert cli("check", FAMILY, "-ancestor(bob, ann)", *proof["derived"])[1].startswith("correct")
    skipping = json.loads(cli("check", FAMILY, "ancestor(ann,cy)", "ancestor(ann,cy)", "--json")[1])
    assert skipping == {"verdict": "incomplete", "wrong_step": "skipped step", "step": 1}


def test_a_deep_proof_with_shared_parts_shows_each_step_once(cli, quick):
    """Written out in full, this tree would have more than 2^1000 nodes."""
    steps = 2_000
    rules = (f"a{n} & a{n + 1} -> a{n + 2}" for n in range(steps))
    Path("deep.horn").write_text("\n".join(["a0", "a1", *rules]))
    lines = cli("prove", "deep.horn", f"a{steps + 1}")[1].partition("Steps:")[2].splitlines()
    derived = [line.split(" follows")[0].split()[-1] for line in lines if " follows" in line]
    assert sorted(derived) == sorted(f"a{n + 2}" for n in range(steps))
    assert len(lines) < 4 * steps and max(map(len, lines)) < 3 * MOST_LEVELS + 40
    proved = set()
    for line in filter(None, lines):
        atom, words = line.lstrip(" │├└─").split(maxsplit=1)
        assert (atom in proved) == (words == "proved above")
        proved |= {atom} if "follows" in words else set()
