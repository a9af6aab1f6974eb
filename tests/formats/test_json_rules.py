"""Facts and rules in JSON."""

import json

import pytest

import sorites

WET = {"if": ["rain"], "then": "wet"}
LOGICS = pytest.mark.parametrize("logic", [None, "horn", "datalog"])


@LOGICS
@pytest.mark.parametrize(
    "document",
    [
        ["rain", WET],
        [WET, "rain."],
        [{"if": "rain", "then": "wet"}, "rain"],
        [WET | {"id": 1, "Comment": "not always"}, {"if": [], "then": "rain"}],
        {"facts": ["rain"], "rules": [WET]},
        {"version": 2, "kb": {"Facts": "rain", "Rules": [{"head": "wet", "body": ["rain"]}]}},
        {"facts": ["rain"], "rules": ["wet :- rain."]},
    ],
)
def test_facts_and_rules_are_read_whole(read, document, logic):
    kb = read("json", json.dumps(document), logic=logic)
    assert (kb.logic, len(kb), kb.notices) == (logic or "horn", 2, ())
    assert kb.prove("wet").length == 1


@LOGICS
@pytest.mark.parametrize(
    ("document", "message"),
    [
        *(([WET | {key: ["sun"]}, "rain"], f'key "{key}"') for key in ("unless", "not", "body")),
        (WET | {"op": "or"}, 'key "op"'),
        ([{"if": "bird", "unless": "penguin", "then": "flies"}], 'key "unless"'),
        ({"rules": [WET], "false": ["rain"]}, 'key "false"'),
        ({"animal": {"cat": [WET]}}, 'key "animal"'),
        ({"rules": [WET], "facts": {"rain": False}}, 'key "rain"'),
        ({"rules": [WET], "facts": [{"name": "rain"}]}, "no fact or rule"),
        ([WET, ["cat", "mammal"]], "no fact or rule"),
        ([WET | {"then": []}], "no fact or rule"),
        ([WET | {"if": ["a", {"not": "b"}]}], "no name"),
        ([WET | {"if": {"or": ["a", "b"]}}], "no name"),
        ([WET | {"if": ["not b"]}], "negation"),
        ([WET, "not b"], "negation"),
        ([WET, "milk 3 % fat"], "not one atom"),
        ([{"when": ["a", "b"], "then": "c"}, "a"], 'key "when"'),
        ([WET | {"then": "a or b"}], "disjunction"),
        *(([WET | {"if": [name]}], "not one atom") for name in ("a % b", "(a", "a -> b", "")),
        ([{"if": ["Finch(x)"], "then": "Sings(x)"}, "Finch(pip)"], "looks like a variable"),
    ],
)
def test_nothing_is_passed_over(read, document, message, logic):
    with pytest.raises(sorites.InputError, match=rf"json: .*{message}"):
        read("json", json.dumps(document), logic=logic)


def test_the_atoms_show_the_logic(read):
    rules = json.dumps([{"if": ["p(X)", "-r(X)"], "then": "q(X)"}, "p(a)"])
    stated = ["q(X) :- p(X), -r(X).", "p(a)."]
    for kb in read("json", rules), read("json", json.dumps(stated)):
        assert list(map(str, kb)) == stated
    with pytest.raises(sorites.InputError, match="has variables"):
        read("json", rules, logic="horn")
    with pytest.raises(sorites.InputError, match="is datalog, not implication"):
        read("json", rules, logic="implication")
    odd = read("json", json.dumps([{"if": ["wet grass", '"x > 3"'], "then": "x-ray"}]))
    assert (odd.logic, odd.constants) == ("horn", ["wet grass", "x > 3", "x-ray"])


def test_a_table_with_one_name_on_each_side_stays_a_hierarchy(read):
    kb = read("json", json.dumps([{"if": "cat", "then": "mammal"}, {"if": "ox", "then": "mammal"}]))
    assert (kb.logic, len(kb)) == ("implication", 2)
