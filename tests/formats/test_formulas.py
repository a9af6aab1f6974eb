"""Implications as text."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.format_samples import says

import sorites
from sorites.base.errors import InputError
from sorites.formats import limits
from sorites.formats.files import parse, save
from sorites.formats.paper import read_split
from sorites.logic.horn.syntax import SYNTAX, Clause
from sorites.logic.implication.syntax import Implication
from sorites.logic.interface import get_logic
from sorites.logic.syntax import get_syntax


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a->b", ("a", "b")),
        ("  sea otter\t→ otter ", ("sea otter", "otter")),
        ("a => b", ("a", "b")),
        ("All sea otters are otters.", ("sea otters", "otters")),
        ('all "x are y" are "z."', ("x are y", "z.")),
        ("all rights are reserved -> notice", ("all rights are reserved", "notice")),
        ('"a -> b" -> "\\u00e9\\n"', ("a -> b", "é\n")),
        ('6" nail -> 8" box', ('6" nail', '8" box')),
        ("C# -> C++", ("C#", "C++")),
    ],
)
def test_formulas(text, names):
    assert get_syntax("implication").parse(text) == names


@given(st.text(), st.text())
def test_a_printed_formula_reads_back(a, b):
    assert get_syntax("implication").parse(str(Implication(a, b))) == (a, b)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cat mammal", "no arrow"),
        ("cat ->", "name is missing"),
        ("a -> b -> c", "more than one arrow"),
        ("all a are not b", "ambiguous"),
        ("a --> b", "none of"),
        ("a <-> b", "none of"),
        ('"a -> b', "quotes"),
        ("a,b", "--format csv"),
        ("a -> b; # why", "punctuation mark"),
        ("a > b", "not both"),
    ],
)
def test_a_malformed_line_is_named(line, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        parse(f"x -> y\n\n{line}\n")


@pytest.mark.parametrize("scanned", [0, 10**9])
def test_a_comment_mark_counts_only_after_a_space(monkeypatch, scanned):
    monkeypatch.setattr(limits, "SCANNED_BYTES", scanned)
    kb = parse(
        "% child > parent\n// a -> b\nC# -> 50% # why\n50% -> http://x.org/a#b\t% why\n"
        '%c -> d\n  //e -> f\nhttp://x.org/a#b -> "g % h" // i -> j\nk / l -> m //n'
    )
    assert kb.constants == ["C#", "50%", "http://x.org/a#b", "g % h", "k / l", "m"]
    assert len(kb) == 4 and not kb.notices


LINES = [
    "all cats are mammals",
    "no fish are mammals",
    "some pets are cats",
    "some pets are not cats",
]
TEXT = "\n".join(LINES)


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def lines(kb):
    return [str(premise) for premise in kb]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pets.kb", TEXT),
        ("pets.txt", "# Pets\n" + "".join(f"{line.capitalize()}.\r\n" for line in LINES)),
        ("pets.kb", "\n".join(["cats -> mammals", *LINES[1:]])),
        ("pets.json", json.dumps(LINES)),
        ("pets.json", json.dumps({"premises": LINES})),
    ],
)
def test_a_no_or_some_sentence_makes_a_file_syllogistic(file, name, text):
    kb = sorites.load(file(name, text))
    assert (kb.logic, lines(kb)) == ("syllogistic", LINES)


def test_the_scanner_for_big_files_hands_over_too(monkeypatch):
    monkeypatch.setattr(limits, "SCANNED_BYTES", 0)
    assert lines(sorites.parse("\n".join(["cats -> mammals", *LINES[1:]]))) == LINES


@pytest.mark.parametrize("line", ['no "a > b" are c', "some a, b are c, d", "no a\tare\tb"])
def test_sentences_are_not_taken_for_paths_or_tables(file, line):
    assert sorites.load(file("kb.txt", line)).logic == "syllogistic"


def test_all_sentences_alone_are_implications_unless_told(file):
    assert sorites.parse(LINES[0]).logic == "implication"
    assert sorites.parse("no claim -> some bonus").logic == "implication"
    assert sorites.parse(f"# logic: syllogistic\n{LINES[0]}", logic="implication").rows.size == 2
    for kb in (
        sorites.parse(LINES[0], logic="syllogistic"),
        sorites.parse("mammals > cats", logic="syllogistic"),
        sorites.load([("cats", "mammals")], logic="syllogistic"),
        sorites.load(file("kb.csv", "child,parent\ncats,mammals"), logic="syllogistic"),
    ):
        assert kb.prove("some mammals are cats").type == "4"


def test_repeats_and_empty_truths_are_dropped():
    kb = sorites.parse(f"all dogs are dogs\n{TEXT}\nno mammals are fish\nsome cats are not pets")
    assert lines(kb) == [*LINES, "some cats are not pets"]
    assert "dogs" not in kb.constants
    assert kb.notices == ("Dropped 1 self-loop.", "Dropped 1 repeated premise.")


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("a.kb", TEXT + "\nno pets are mammals", {}, "a.kb: .*inconsistent"),
        ("a.kb", "all a are b\nno a are a", {}, "be true:\n  no a are a$"),
        ("a.kb", "all a are b\nsome a purr", {}, 'line 2: .* no "are"'),
        ("a.kb", "all a are not b\nno a are c", {}, "line 1: .*some A are not B"),
        ("a.kb", "some a are a", {}, "only self-loops"),
        ("a.kb", TEXT, {"logic": "implication"}, "line 2: .*--logic syllogistic"),
        ("a.kb", TEXT, {"logic": "modal"}, "no logic"),
        ("a.kb", "# logic: modal\n" + TEXT, {}, "line 1: .*no logic"),
        ("a.kb", TEXT, {"reduce": True}, "--reduce does not apply"),
        ("a.kb", TEXT, {"reverse": True}, "--reverse does not apply"),
        ("a.kb", "no a are b\n" * 5001, {}, "5,000 premises"),
        ("a.json", '{"KB": {"premises": ["Ax1x2", "Qx1x2"]}}', {}, '"Qx1x2"'),
        ("a.json", '{"KB": {"premises": ["Ax1x2", null]}}', {}, '"None"'),
        ("a.json", '{"KB": {"premises": ["Ax1x2"]}}', {"logic": "implication"}, "--logic"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_refused(file, name, text, options, message):
    with pytest.raises(InputError, match=message):
        sorites.load(file(name, text), **options)


@pytest.mark.parametrize("kinds", [(0, 0, 0, 0), (0, 1, 2, 3)])
def test_a_saved_kb_reads_back_in_its_logic(tmp_path, kinds):
    names = ["a > b", "not c", "we are", "etc.", "x -> y", '6" nail', "# 1", "two\nlines"]
    kb = get_logic("syllogistic").kb(names, np.column_stack([np.arange(8).reshape(4, 2), kinds]))
    save(kb, tmp_path / "saved.kb")
    again = sorites.load(tmp_path / "saved.kb")
    assert (again.logic, again.premises) == (kb.logic, kb.premises)


@pytest.mark.parametrize("extension", ["csv", "json", "xlsx", "obo", "ttl", "dot", "graphml"])
def test_formats_of_pairs_are_refused(tmp_path, extension):
    with pytest.raises(InputError, match=r"only pairs.*\.kb"):
        save(sorites.parse(TEXT), tmp_path / f"saved.{extension}")
    assert not list(tmp_path.iterdir())


def test_a_split_is_a_list_of_sentences(file):
    kb, listed = sorites.parse(TEXT), ["no cats are fish", "some fish are not pets"]
    for path in file("a.txt", "\n".join(listed * 2)), file("a.json", json.dumps(listed)):
        assert [str(kb.formula(row)) for row in read_split(path, kb)] == listed
    with pytest.raises(InputError, match=r'line 1: .* no constant "dogs"'):
        read_split(file("a.txt", "no cats are dogs"), kb)


WEATHER = "rain\ncold\nrain & cold -> snow\nsnow ∧ wind → drifts\n"


def test_the_promised_spelling():
    kb = sorites.parse("rain\ncold\nrain & cold -> snow", logic="horn")
    proof = kb.prove("snow")
    assert proof.positions == (0, 1, 2)
    assert proof.steps[1:] == ("cold is a fact.", "snow follows from rain and cold.")
    assert kb.prove("rain").positions == (0,)
    assert sorites.sample(kb, lengths=0).proofs.sizes.tolist() == [1, 1]
    with pytest.raises(sorites.InputError, match="is a rule"):
        kb.prove("rain -> snow")


def test_horn_is_declared_in_three_ways_and_saved_so_that_it_reads_back(tmp_path):
    (tmp_path / "w.horn").write_text(WEATHER)
    (tmp_path / "w.kb").write_text(WEATHER)
    kb = sorites.load(tmp_path / "w.horn")
    sorites.save(kb, tmp_path / "saved.kb")
    assert (tmp_path / "saved.kb").read_text().startswith("# logic: horn\n")
    for other in (
        sorites.load(tmp_path / "w.kb", logic="horn"),
        sorites.load(tmp_path / "w.kb", format="horn"),
        sorites.load(tmp_path / "saved.kb"),
    ):
        assert other.logic == "horn" and other.premises == kb.premises
    with pytest.raises(sorites.InputError, match=r"line 1: .*give --logic horn"):
        sorites.load(tmp_path / "w.kb")
    with pytest.raises(sorites.InputError, match="is horn, not syllogistic"):
        sorites.load(tmp_path / "w.horn", logic="syllogistic")
    with pytest.raises(sorites.InputError, match=r"Save as \.kb"):
        sorites.save(kb, tmp_path / "w.csv")


def test_a_file_of_implications_reads_as_it_did():
    shop = sorites.parse("Food & Drink -> shop\nFood -> shop")
    assert shop.logic == "implication" and "Food & Drink" in shop.constants and not shop.notices
    rules = sorites.parse("Sun & Rain -> Bow\nBow -> Sun\nBow -> Rain")
    assert "Sun & Rain" in rules.constants and says(rules, "--logic horn")


@pytest.mark.parametrize(
    "name",
    [
        *("(rain & cold)", "(Rain and Cold)", "rain & cold", "rain&cold"),
        *("A & B", "Rain ∧ Cold", "wet grass & cold night", "p(X, Y), q(Y)"),
    ],
)
def test_conditions_are_not_taken_for_a_name(read, tmp_path, name):
    text = f"snow -> ice\n{name} -> snow\n"
    for extension, content in ("txt", text), ("kb", f"# Weather\n{text}"):
        with pytest.raises(InputError, match=r"line [23]: .*implication or --logic horn"):
            read(extension, content)
    with pytest.raises(InputError, match="--logic horn"):
        read("json", json.dumps(text.splitlines()))
    earlier = read("kb", text)  # as a release saved it
    assert name in earlier.constants and says(earlier, "--logic horn")
    save(earlier, tmp_path / "saved.txt")
    quoted = read("txt", text.replace(name, f'"{name}"'))
    for kb in sorites.load(tmp_path / "saved.txt"), read("txt", text, logic="implication"), quoted:
        assert kb.premises == earlier.premises and not kb.notices


@pytest.mark.parametrize("name", ["rain and cold", "a, b", "P1, P2, P3"])
def test_words_that_could_be_conditions_are_a_name_until_a_fact_is_stated(read, name):
    kb = read("txt", f"{name} -> snow\n")
    assert name in kb.constants and says(kb, "--logic horn")
    with pytest.raises(InputError, match="horn"):
        read("txt", f"{name} -> snow\nrain\n")


@pytest.mark.parametrize(
    "text",
    [
        *("Food & Drink -> Shop", "R&D -> costs", "Smith, John -> person", "(0, 1) -> (0, 2)"),
        *("head and neck cancer -> cancer", "http://x.org/?a=1&b=2 -> page", "a -> b & c"),
        *("salt and pepper -> spice\nsachet -> salt and pepper\n", "# a & b -> c\nd -> e"),
    ],
)
def test_names_are_not_taken_for_conditions(read, text):
    kb = read("txt", text)
    assert kb.logic == "implication" and not kb.notices


def test_repeats_and_loops_are_dropped_with_notices():
    kb = sorites.parse("a & b -> c\nb & a & b -> c\na & c -> c", logic="horn")
    assert list(map(str, kb)) == ["a & b -> c"]
    assert [notice.split()[-1] for notice in kb.notices] == ["self-loop.", "premise.", "line."]


def test_sixteen_conditions_are_the_limit():
    names = [f"c{number}" for number in range(17)]
    kb = sorites.parse("\n".join([*names, " & ".join(names[:16]) + " -> goal"]), logic="horn")
    assert len(kb.prove("goal").positions) == 17
    assert kb.check("goal", kb.prove("goal").premises[1:]) == "incomplete"
    with pytest.raises(sorites.InputError, match=r"line 2: .*17 conditions, and the limit is 16"):
        sorites.parse("a\n" + " & ".join(names) + " -> goal", logic="horn")


def test_quoted_names_are_plain_atoms():
    kb = sorites.parse('"x > 3"\n"not cold"\n"not cold" & "x > 3" -> "R&D"\nnothing', logic="horn")
    assert kb.constants == ["x > 3", "not cold", "R&D", "nothing"]
    assert kb.prove('"R&D"').positions == (1, 0, 2)


PIECES = [*"ab &∧->→=\"\\#~|,;.<\n\u2028()%/'1x-", "not ", " and ", "if ", "->", "then"]


@given(
    st.lists(
        st.lists(st.sampled_from(PIECES), max_size=4).map("".join),
        min_size=1,
        max_size=8,
        unique=True,
    )
)
def test_any_names_read_back(names):
    clauses = [Clause(tuple(names[1:]), names[0]), *(Clause((), name) for name in names[1:])]
    assert list(sorites.parse("\n".join(map(str, clauses)), logic="horn")) == clauses


def test_sentences():
    kb = sorites.parse(WEATHER, logic="horn")
    said = [
        SYNTAX.sentence(row, kb.constants.__getitem__, form)
        for row in kb.rows[1:3].tolist()
        for form in (None, "if-then")
    ]
    assert said == ["cold", "cold", "rain & cold -> snow", "if rain and cold then snow"]


def test_the_commands(cli, quick):
    Path("w.horn").write_text(WEATHER)
    assert "  snow follows from rain and cold." in cli("prove", "w.horn", "snow")[1]
    assert json.loads(cli("prove", "w.horn", "drifts", "--json")[1])["valid"] is False
    assert cli("check", "w.horn", "snow", "cold & rain -> snow", "rain")[1].startswith("incomplete")
    assert cli("kb", "generate", "--logic", "horn", "--depth", 6, "--out", "g.kb")[0] == 0
    assert cli("kb", "convert", "g.kb", "--out", "g.horn")[0] == 0
    assert cli("kb", "cut", "g.horn", "--constants", 60, "--out", "c.horn")[0] == 0
    stats = json.loads(cli("kb", "stats", "c.horn", "--json")[1])
    assert stats["constants"] <= 60 and stats["invalid"] > 5 and "6" in stats["lengths"]
    assert cli("kb", "sample", "g.kb", "--lengths", "0,2", "--hard", "--out", "s.jsonl")[0] == 0
    lines = [json.loads(line) for line in Path("s.jsonl").read_text().splitlines()]
    assert {line["length"] for line in lines if line["valid"]} == {0, 2}
    assert cli("kb", "draw", "w.horn", "--proof", "snow", "--out", "w.svg")[0] == 0
