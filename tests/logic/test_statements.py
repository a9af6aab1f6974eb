"""The grammar of facts and rules. FUZZ_ROUNDS makes the seeded searches longer."""

import os
import random
import re
from collections import Counter

import pytest
from clingo import SymbolType, ast

import sorites
from sorites.base.errors import InputError
from sorites.logic.rules import Atom, Rule
from sorites.logic.statements import MOST_BRACKETS, MOST_CHARACTERS, RuleReader, read_statement

ROUNDS = 16 * int(os.environ.get("FUZZ_ROUNDS", "250"))


def premises(text, logic):
    return [str(premise) for premise in sorites.parse(text, logic=logic)]


@pytest.mark.parametrize(
    "text",
    [
        *(f"a {word} b -> c" for word in ("&", "&&", "∧", "^", "/\\", ",", "and", "AND", ", and")),
        *(f"a & b {arrow} c" for arrow in ("-->", "=>", "==>", "→", "⟶", "⇒", "⊃", "implies")),
        *(f"c {arrow} a, b" for arrow in (":-", "<-", "←")),
        *(f"{number} a & b -> c" for number in ("1.", "12)", "(3)", "[4]", "R5:", "Rule 6:")),
        *(f"a & b -> c {comment}" for comment in ("% d -> e", "// d", "# d", "/* d\ne */")),
        *("(a & b) -> c", "((a) & (b)) -> (c)", "a&b->c.", "c:-a,b.", "'c' :- \"a\", b."),
        *("if a and b, then c.", "IF a\nAND b\nTHEN c", "a &\n  b ->\n  c", "c\n:- a\n, b\n."),
        *("#why\n  #it's\nc :- a, % it's \"\n b.", "%*\nd.\n*%\n%***%\nc :- a, b.\n%****"),
        ":- module(m, [c/0]).\n:- dynamic a/0, b/0.\n:- table c/0.\nc :- a, b. #show c/0. #show.",
    ],
)
def test_one_rule_in_every_notation(text):
    assert premises(text, "horn") == ["a & b -> c"]
    assert premises(text, "datalog") == ["c :- a, b."]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("p(a).q(b). p(c) :- .", "p(a). q(b). p(c)."),
        ("-p(A) :- q(A, _, _), -r( _B , _B ).", "-p(X) :- q(X,Y,Z), -r(W,W)."),
        ("p('it''s', \"% \\\"\", -3, 0).", 'p("it\'s","% \\"","-3",0).'),
        ("gate(g, and). or(a). if(a) :- then(a), and(a).", None),
        ("Edge(X) & red(X) -> done()", 'done :- "Edge"(X), red(X).'),
        (
            '.type T <: symbol\n.decl e(a: T,\n b: T)\ne("a", 1).\np(x) :- e(x, _y).\n.output p',
            "e(a,1). p(X) :- e(X,Y).",
        ),
    ],
)
def test_datalog(text, meant):
    assert " ".join(premises(text, "datalog")) == (meant or text.replace("g, ", "g,"))


@pytest.mark.parametrize(
    "name",
    [
        "wet grass",
        "C#",
        "C++",
        "x-ray",
        "it's",
        "वर्षा",
        "-r(b)",
        "7",
        "v",
        "S:1 some http://x.org/a#b",
    ],
)
@pytest.mark.parametrize("form", ["{0} & b -> c\nc -> {0}", "({0}, b) ⇒ c\n2. c ⇒ {0} % why"])
def test_a_horn_name_may_be_a_phrase(name, form):
    assert premises(form.format(name), "horn") == [f"{name} & b -> c", f"c -> {name}"]


REFUSED = {
    "negation as failure": [
        *("not a", "a & not b -> c", r"\+ a -> c", "~a -> c", "a -> ¬c", "NOT(a) -> c", "!a"),
        *("c :- not a.", r"c :- \+ a.", "p(X) :- q(X), !r(X).", "a but not b -> c"),
    ],
    "disjunction": [
        "a | b -> c",
        "a -> b or c",
        "a :- b; c.",
        "a v b.",
        "a V b -> c",
        "a, b :- c.",
    ],
    "arithmetic or a comparison": [
        *("flour + water => dough", "p(X) :- q(X), X < 3.", "p(X) :- q(X,Y), X != Y.", "p(1..3)."),
        *(r"p(X) :- q(X,Y), X \= Y.", "p(Y) :- q(X), Y is X.", "p(a-b).", "p(X+1) :- q(X)."),
        *("p(X) :- q(X), X #= 3.", "p(X) :- q(X), X<-1.", "a <= b"),
    ],
    "function symbol": ["p(f(a)).", "p((a,b))."],
    "list": ["p([a,b]).", "p(H) :- q([H|T])."],
    "constraint": [":- a, b.", ":~ a. [1]", ":- table path(_,_,min).", ":- initialization(m)."],
    "choice rule or an aggregate": ["{a; b}.", "1 {a} 2 :- b.", "a :- #count{X: p(X)} > 1."],
    "probability": ["0.8::a.", "0.8 a -> b", "a -> b 0.8", "a -> b (0.8)", "a:0.3 :- b."],
    "DIMACS": ["1 -2 0", "c by a, b; c\np cnf 2 1"],
    "query": ["?- p(X).", "p(a)?"],
    "read another file": ['#include "a.lp".', ".input e", ":- consult(a)."],
    "could change what follows": ["#const n=3.", "#external a.", ".decl e(a:T, b:T) eqrel"],
    "equivalence": ["a <-> c", "a iff b"],
    "quantifier": ["all a are b", "∀x (p(x) -> q(x))"],
    "unseen character": ["wet\xa0grass -> b", "\x1b[32mb"],
    "a cut": ["a :- b, !."],
    "grammar rule": ["a --> b."],
    "bullet": ["- a"],
    "variable in Prolog and an entity in clingo": ["p(_a)."],
    "two entities": ['p(b). q("b").', "p(1). q('1')."],
    "clingo ends this comment": ["%* b *% c.", "%* b\n% c *%"],
    "built into Prolog": ["b :- true.", "p(c) :- q(c), dif(c, d)."],
    "Soufflé": ['b :- contains("a", "ab").', 'b :- a, match("a.*", "ab").'],
    "looks like a variable": ["Finch(x) -> Sings(x)\nFinch(pip).", "Man(m) -> Old(m)"],
    "in the place of an atom": ["p(X) :- X."],
    "whole number": ["p(007).", "p(1e3).", "p(-a)."],
    "never closes": ["/* b"],
    "lacks the full stop": ["b :- a\nc."],
    "ends in none": ["St. John -> saint", "a.b"],
    "within a name": ["x.y -> z."],
    "lacks a comma": ["c :- a b.", "c :- a:b.", "1."],
    "name is missing": ["a ->", "b :- a, ."],
    "several names at once": ["a & b", "a -> b & c", "b, c."],
    "quotes": ['"a -> c', '"a" b -> c', r'"\ud800"', 'a "b"', "50% off", "3 rain", "b #3", "b (c)"],
    "more than one arrow": ["a -> b -> c", "a :- b :- c."],
    "brackets": ["(a & b -> c", "a) -> b", "(a -> b) -> c"],
    'no "then"': ["if b"],
}


@pytest.mark.parametrize(("reason", "lines"), REFUSED.items())
@pytest.mark.parametrize("logic", ["horn", "datalog"])
def test_another_notation_is_refused_by_name(logic, reason, lines):
    for line in lines:
        with pytest.raises(InputError, match=f"line 3: .*{reason}"):
            sorites.parse(f"% Rules\na.\n{line}", logic=logic)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n-> b", "line 2: .*runs over lines"),
        ("a,\nb -> c", "line 2: .*runs over lines"),
        ("/* a\nb */ c :- d,\n\n not e.", "line 4: .*negation"),
        ("p(a)\np(X) -> q(X)", "line 2: .*variables.*--logic datalog"),
    ],
)
def test_the_line_of_the_fault_is_named(text, message):
    with pytest.raises(InputError, match=message):
        sorites.parse(text, logic="horn")


def test_one_statement():
    rule = Rule(Atom("p", (0, "a"), True), (Atom("q", (1, 0)),))
    assert read_statement("-p(X, a) :- q(_, X)") == read_statement(str(rule)) == rule
    for text in ("", "% a", "a. b.", "bob is red"):
        with pytest.raises(InputError):
            read_statement(text)


def test_the_limits_are_named():
    assert premises("(" * MOST_BRACKETS + "a" + ")" * MOST_BRACKETS, "horn") == ["a"]
    with pytest.raises(InputError, match=f"limit of {MOST_BRACKETS} deep"):
        premises("(" * (MOST_BRACKETS + 1) + "a" + ")" * (MOST_BRACKETS + 1), "horn")
    for text in ("p(" + "a," * MOST_CHARACTERS + "a).", "a :- " + "b," * MOST_CHARACTERS + "b."):
        with pytest.raises(InputError, match=f"limit of {MOST_CHARACTERS:,} characters"):
            premises(text, "datalog")


ASCII_PIECES = [
    *"abxXY_'\"\\(),.;:-+*/%#|!=<>{}[]@01 \n\n\t",
    *(":-", "not ", "%*", "*%", "/*", "*/", "//", "..", "#show ", "#true", "_a", '"a"', "p1: "),
]
PIECES = [
    *ASCII_PIECES,
    *"&→¬é\u2028",
    "->",
    "<-",
    " and ",
    "if ",
    " then ",
    "1. ",
    "\n.decl p()\n",
]


def fuzzed(rng, pieces):
    """A small program with up to three slips."""

    def atom():
        terms = rng.choices(["a", "b", "X", "X", "Y", "_", "1", "-2", '"c d"'], k=rng.randrange(3))
        return rng.choice(["p", "q", "-p", "r1"]) + f"({','.join(terms)})" * bool(terms)

    def statement():
        body = ", ".join(atom() for _ in range(rng.randrange(3)))
        return atom() + f" :- {body}" * bool(body) + rng.choice([".", ". ", ".\n", ". % a.\n"])

    text = "".join(statement() for _ in range(rng.randint(1, 3)))
    if pieces is PIECES and rng.random() < 0.5:
        text = re.sub(r"\([^)]*\)|\.", "", text).replace(":-", rng.choice(["->", "<-"]))
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.choice([0, 0, 1, 3]) :]
    return text


@pytest.mark.parametrize("logic", ["horn", "datalog"])
def test_any_text_is_refused_or_reads_back(logic):
    rng, outcomes = random.Random(logic), Counter()
    for _ in range(ROUNDS // 2):
        text = fuzzed(rng, PIECES)
        try:
            stated = premises(text, logic)
        except InputError as error:
            assert re.match(r"the text(, line \d+: |: holds no premises)", str(error)), text
            assert str(error).isprintable(), text
            outcomes["refused"] += 1
        else:
            assert premises("\n".join([f"% logic: {logic}", *stated]), None) == stated, text
            outcomes["read"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > ROUNDS // 50


def by_clingo(text):
    """Its rules. One that is more than Datalog fails an assertion, or lacks an attribute."""
    statements, symbols = [], {}
    ast.parse_string(text, statements.append, logger=lambda *_: None)

    def term(node, variables):
        if node.ast_type == ast.ASTType.Variable:
            return variables.setdefault(object() if node.name == "_" else node.name, len(variables))
        if node.ast_type == ast.ASTType.UnaryOperation and re.fullmatch(r"-\d+", str(node)):
            return str(node)
        name = node.symbol.string if node.symbol.type == SymbolType.String else str(node.symbol)
        assert symbols.setdefault(name, node.symbol) == node.symbol, text
        return name

    def atom(literal, variables):
        assert literal.sign == ast.Sign.NoSign, text
        node = literal.atom.symbol
        is_negated = node.ast_type == ast.ASTType.UnaryOperation
        node = node.argument if is_negated else node
        return Atom(node.name, tuple(term(each, variables) for each in node.arguments), is_negated)

    rules = []
    for statement in statements[1:]:
        if not re.match("Show|Comment", statement.ast_type.name):
            variables = {}
            head, *body = (atom(each, variables) for each in (statement.head, *statement.body))
            rules.append(Rule(head, tuple(body)))
    return rules


def test_what_clingo_also_reads_means_the_same():
    rng, compared = random.Random(0), 0
    for _ in range(ROUNDS):
        text = fuzzed(rng, ASCII_PIECES)
        try:
            ours, theirs = list(RuleReader(text).rules()), by_clingo(text)
        except (InputError, RuntimeError):
            continue
        except AttributeError:
            # clingo has no such arrow, and takes `a <- b` for the comparison `a < -b`.
            assert "<-" in text, text
            continue
        assert ours == theirs, text
        compared += 1
    assert compared > ROUNDS // 5
