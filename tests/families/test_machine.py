"""The family `machine`, against clingo and against a run of the machine in its own text."""

import re
from collections import Counter

import clingo
import pytest

import sorites


def holding(record):
    control = clingo.Control()
    control.add("\n".join(record["premises"]))
    control.ground()
    return {str(atom.symbol) for atom in control.symbolic_atoms if atom.is_fact}


def pairs(size, **settings):
    data = sorites.generate(2 * size, family="machine", **settings)
    for number in range(size):
        both = data[data.pair == number]
        yield both[both.valid], *(both[both.valid == side].records()[0] for side in (True, False))


def started_at(record, state):
    """Every state of the cycle through this one."""
    predicate = state.partition("(")[0] + "("
    rest = [p for p in record["premises"] if ":-" in p or not p.startswith(predicate)]
    return {a for a in holding({"premises": [*rest, f"{state}."]}) if a.startswith(predicate)}


@pytest.mark.parametrize("dials", [{}, {"arity": 2, "negation": False}, {"arity": 4}])
def test_both_cycles_are_too_long_to_go_round_and_clingo_agrees(dials):
    for data, valid, twin in pairs(8, length=[1, 2, 7, 130], split="train", **dials):
        (length,), holds = data.lengths, holding(valid)
        assert valid["hypothesis"] in holds and twin["hypothesis"] not in holds
        assert len(data[0].proof) == length
        for record in (valid, twin):
            assert 2 * length < len(started_at(valid, record["hypothesis"])) <= 4 * length + 32
        assert valid["hypothesis"].count(",") == dials.get("arity", 3) - 1
        assert any(p.startswith("-") for p in valid["premises"]) == dials.get("negation", True)


@pytest.mark.parametrize(("length", "most"), [(1000, 99), (10_000, 149)])
def test_long_proofs_have_short_prompts(length, most):
    ((data, valid, twin),) = pairs(1, length=length, split="train")
    assert len(valid["premises"]) <= most and len(data[0].proof) == length
    assert {valid["hypothesis"], twin["hypothesis"]} & holding(valid) == {valid["hypothesis"]}


def test_the_twin_is_one_wrong_table_away_at_any_step():
    """Run backwards from both hypotheses, the two runs meet but for their oldest entity."""
    forks = Counter()
    for _, valid, twin in pairs(40, length=4, split="train"):
        text = "\n".join(valid["premises"])
        rules = re.findall(r":- \w+\(X,Y,Z\), (-?\w+)\(Z\), (\w+)\(X,W\)", text)
        states = [tuple(re.findall(r"\w+", r["hypothesis"])[1:]) for r in (valid, twin)]

        def before(y, z, w, text=text, rules=rules):
            (table,) = (t for colour, t in rules if re.search(rf"(?m)^{colour}\({z}\)", text))
            return re.search(rf"{table}\((\w+),{w}\)", text)[1], y, z

        for step in range(4):
            states = [before(*state) for state in states]
            if states[0][1:] == states[1][1:]:
                forks[step] += 1
                break
    assert forks.total() == 40 and len(forks) == 4


def test_no_machine_is_in_two_splits_from_any_start_or_with_its_colours_exchanged(monkeypatch):
    """Eight entities make so few machines that they recur."""
    monkeypatch.setattr("sorites.families.machine._FEWEST_ENTITIES", 8)

    def machine(valid):
        """The least of its spellings, with entities numbered as a search from one meets them."""
        text = "\n".join(valid["premises"])
        rules = re.findall(r"(-?\w+)\(Z\), (\w+)\(X,W\)", text)
        spellings = []
        for (colour, first), (_, second) in (rules, rules[::-1]):
            tables = [dict(re.findall(rf"(?m)^{t}\((\w+),(\w+)", text)) for t in (first, second)]
            for met in ([entity] for entity in tables[0]):
                for entity in met:
                    met += [table[entity] for table in tables if table[entity] not in met]
                colours = [f"{colour}({entity})." in valid["premises"] for entity in met]
                spellings.append((*colours, *(met.index(t[e]) for t in tables for e in met)))
        return min(spellings)

    train, test = (
        {machine(valid) for _, valid, _ in pairs(size, length=2, split=split)}
        for size, split in ((200, "train"), (30, "test"))
    )
    assert len(train) < 190 and not train & test


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"arity": 1}, "arity"),
        ({"arity": 5}, "arity"),
        ({"conditions": 3}, "has no setting"),
        ({"forks": 1}, "has no setting"),
        ({"converses": 0.5}, "has no converses"),
        ({"logic": "horn"}, "Use the datalog logic"),
    ],
)
def test_a_dial_that_means_nothing_here_is_refused(setting, message):
    with pytest.raises(sorites.InputError, match=message):
        sorites.generate(2, length=3, family="machine", **setting)
