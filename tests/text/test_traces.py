"""Taught replies, read back line by line by a checker that knows only the text of the prompt."""

import re
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from support.chain_questions import chain_examples, fitted
from support.horn_oracles import random_kb, rounds, text_of
from support.random_graphs import named_kb, random_graphs
from support.tiny_models import save_tiny

import sorites
from sorites.base.arrays import Ragged
from sorites.base.errors import InputError
from sorites.export.tasks import worded
from sorites.logic.syntax import NO_NAME, Example, get_syntax
from sorites.models.language.local import LocalModel
from sorites.models.language.server import ServedModel
from sorites.text.prompts import Style, answer_text, prompt
from sorites.text.traces import search_steps

FORMS = ("answer", "steps", "search")
AWKWARD = ("answer", "x\nAnswer: no proof", "<think>", "</think>", "Back to", "7", "a -> b")
AWKWARD += ("Start", "gives", "Dead end", "the facts", "goal", "a, b", 'say "x"', "Ünï", "Reply")


def samples():
    """Twins, and random KBs with cycles and rival proofs."""
    yield sorites.generate(8, length=[1, 4], distractors=3)
    yield sorites.generate(8, length=[1, 3], logic="horn", conditions=3)
    for rows, constants in random_graphs(12, 8):
        yield sorites.sample(named_kb(rows, constants), 1, invalid=2)
    for seed in range(12):
        kb = [((), 0), *(p for p in random_kb(np.random.default_rng(seed), 9, 12) if p != ((), 0))]
        yield sorites.sample(sorites.parse("\n".join(text_of(kb)), logic="horn"), 1, invalid=2)


def syllogisms():
    premises = "all a are b\nall b are c\nno c are d\nsome e are d\nall e are f\nsome g are not a"
    return sorites.sample(sorites.parse(premises + "\nall h are i"), 6)


def rewards(data, style):
    items = [item for way in (True, False) for item in worded(data, style, for_training=way)]
    replies, problems = [i.answer for i in items], [i.about["problem"] for i in items]
    return sorites.strict_reward(replies, problems) + sorites.proof_reward(replies, problems)


def clause(text):
    *body, head = re.split(" & | -> ", text)
    return tuple(body), head


@pytest.mark.parametrize("teach", FORMS)
def test_every_taught_reply_earns_both_rewards(teach):
    for number, data in enumerate(samples()):
        if number % 3 == 2:
            names = np.random.default_rng(number).permutation(AWKWARD)[: len(data.vocabulary)]
            data = replace(data, vocabulary=tuple(names.tolist()))
        form = "if-then" if number % 2 else None
        assert set(rewards(data, Style(form, teach=teach))) == {1}


@pytest.mark.parametrize("teach", FORMS[1:])
def test_every_line_is_true_of_the_kb(teach):
    dead_ends = 0
    for data in samples():
        for index in range(len(data)):
            asked = prompt(data, index, None, Style(teach=teach)).turns[0]
            kb = list(map(clause, re.findall(r"(?m)^\d+\. (.*)", asked)))
            given, goal = clause(asked.rpartition("Hypothesis: ")[2])
            follows = rounds([((), name) for name in given] + kb)
            first, *lines, last, answer = answer_text(data, index, Style(teach=teach)).split("\n")
            assert first == f"Start at {given[0] if given else 'the facts'}."
            known, used, back = set(given), set(), None
            for line in lines:
                if found := re.fullmatch(r"Dead end at (\w+)(?: for now)?\. Back to (.+)\.", line):
                    onward = [h for body, h in kb if found[1] in body and known >= set(body)]
                    assert found[1] in known and known >= set(onward)
                    back, dead_ends = found[2], dead_ends + 1
                    continue
                text, gives = re.fullmatch(r"(.+) (?:gives (\w+)|is a fact)\.", line).groups()
                body, head = clause(text)
                assert (body, head) in kb and known >= set(body) and head not in known
                assert gives == (head if body else None) and back in (
                    None,
                    *(body or ["the facts"]),
                )
                known, used, back = known | {head}, used | {text}, None
            if goal in follows:
                assert last == f"That is the goal, {goal}." and head == goal
                cited = set(answer.removeprefix("Answer: ").split(", "))
                assert cited <= used
            else:
                assert last.endswith(f"gives {goal}.") and answer == "Answer: no proof"
                assert known == follows.keys()
    assert bool(dead_ends) == (teach == "search")


@pytest.mark.parametrize("teach", FORMS[1:])
@pytest.mark.parametrize("logic", ["implication", "horn"])
def test_the_searches_of_twins_are_the_same_until_the_goal_and_often_go_wrong_first(logic, teach):
    data, went_wrong = sorites.generate(60, length=4, logic=logic), []
    for _, pair in data.by_kb():
        ordered = sorted(pair, key=data.valid.__getitem__)
        invalid, valid = (answer_text(data, i, Style(teach=teach)) for i in ordered)
        before = valid.partition("That is the goal")[0]
        assert invalid.startswith(before) and before.count("gives") >= 4
        went_wrong.append(before.count("\n") > 1 + len(data[ordered[1]].proof))
    assert np.mean(went_wrong) > 0.6


def test_steps_are_those_of_a_breadth_first_search_and_end_in_its_set():
    data = sorites.generate(20, length=[1, 4, 9], distractors=5)
    for index in np.flatnonzero(~data.valid):
        graph, start = nx.DiGraph(data[index].premises.tolist()), data[index].hypothesis[0]
        expected = [data.vocabulary[name] for name in nx.bfs_tree(graph, start)]
        *lines, _, answer = answer_text(data, index, Style(teach="steps"), True).split("\n")
        assert [line.split()[-1].rstrip(".") for line in lines] == expected
        assert answer == f"Answer: no proof. Reached: {', '.join(expected)}"


def test_syllogisms_have_steps_but_no_search(tmp_path):
    data = syllogisms()
    for teach in FORMS[:2]:
        assert set(rewards(data, Style(teach=teach))) == {1}
    for index in range(len(data)):
        first, *steps, last, _ = answer_text(data, index, Style(teach="steps")).split("\n")
        term = first[-2]
        for step in steps:
            *terms, onward = re.findall(r"\b[a-i]\b", step)
            assert set(terms) == {term, onward}
            term = onward
        assert steps and (last == "The hypothesis follows.") == data.valid[index]
    model = f"hf:{save_tiny(tmp_path / 'tiny')}"
    with pytest.raises(sorites.InputError, match="teach answer or steps"):
        sorites.test(model, logic="syllogistic", teach="search", shots=2, out=tmp_path / "out")


@pytest.mark.parametrize("teach", FORMS[1:])
def test_a_label_that_the_premises_contradict_gets_no_trace(teach):
    data = sorites.sample(sorites.parse("a -> b"), invalid=1)
    exchanged = replace(data, proofs=Ragged.of([[] if valid else [0] for valid in data.valid]))
    replies = {answer_text(exchanged, index, Style(teach=teach)) for index in (0, 1)}
    assert replies == {"Answer: a -> b", "Answer: no proof"}


def test_shots_show_the_trace_and_a_plain_prompt_leaves_the_mark_to_the_reply():
    data, style = chain_examples(2), Style(teach="steps")
    asked = prompt(data, 1, data[:1], style)
    assert asked.turns[1] == answer_text(data, 0, style)
    assert asked.text.endswith("\nReply:") and "\nReply: Start at " in asked.text


def test_there_is_room_for_a_trace_or_an_error(tmp_path):
    url, data = "http://127.0.0.1:1/v1", chain_examples(4)
    limits = [ServedModel("m", base_url=url, teach=teach).limit for teach in FORMS]
    assert limits == [1024, 4096, 4096]
    for finetune in (False, True):
        model = LocalModel(save_tiny(tmp_path), teach="search", max_tokens=9, finetune=finetune)
        with pytest.raises(sorites.InputError, match="Raise max_tokens from 9"):
            fitted(model, data)


def test_the_steps_are_those_of_networkx_up_to_the_goal():
    data = sorites.generate(40, length=[1, 4, 9], distractors=5)
    for example in data:
        rows, (start, goal) = example.premises.tolist(), example.hypothesis.tolist()
        edges = list(map(list, nx.dfs_edges(nx.DiGraph(rows), start)))
        ends = [end for _, end in edges]
        expected = edges[: ends.index(goal) + 1] if len(example.proof) else edges
        assert [rows[step] for step in search_steps(example, data.syntax)] == expected


def test_of_several_proofs_the_search_finds_the_given_one():
    rows = np.array([[0, 1], [1, 3], [0, 2], [2, 3], [3, 0]])
    example = Example("q", rows, np.array([0, 3]), np.array([2, 3]))
    assert search_steps(example, get_syntax("implication")) == [0, 2, 3]


def test_a_horn_search_uses_only_what_it_has_derived_and_stops_at_the_goal_or_the_closure():
    data = sorites.generate(20, length=[1, 3], logic="horn")
    for example in data:
        rows, steps = example.premises.tolist(), search_steps(example, data.syntax)
        known = {NO_NAME}
        for *conditions, conclusion in (rows[step] for step in steps):
            assert known.issuperset(conditions) and conclusion not in known
            known.add(conclusion)
        if len(example.proof):
            assert set(example.proof) <= set(steps) and conclusion == example.hypothesis[-1]
        else:
            assert all(row[-1] in known for row in rows if known.issuperset(row[:-1]))


def test_syllogisms_are_refused():
    example = Example("q", np.array([[0, 1, 0]]), np.array([0, 1, 0]), np.array([0]))
    with pytest.raises(InputError, match="logic of rules"):
        search_steps(example, get_syntax("syllogistic"))
