"""The grammar of English: what it writes reads back, and what it cannot state is refused."""

import random
import re
import runpy

import pytest
from support.studies import ROOT

import sorites
from sorites.data.names import nonsense_words
from sorites.logic.datalog.syntax import SYNTAX, statement_of
from sorites.logic.english.reading import English, looks_english, sentences
from sorites.logic.english.words import RESERVED
from sorites.logic.english.writing import wordings, write
from sorites.logic.rules import Atom, Rule

_WORDS = """
    wumpus wumpi wumpuses wumpuse red cat cats follow follows can cane canes have has go goes goe
    people person sheep bus house badez badeze fly flies flie men man wolf wolves hold holds to with
    on a x y X Y X1 x1 A V7 Bob BOB bob the_cat the_bald_eagle the_ the_to the_a_b_c_d The_cat 7 007
    six-legged foo-a foo-they a_b _ it-is someone_else é İ c0 so
"""
_ODD = ["", " ", "a b", "Bob is red. ", 'say "it"', "\\", "a\nb", "if a, then b", '"0"', "a cats."]
NAMES = [*_WORDS.split(), *_ODD, *sorted(RESERVED)[::6], "long" * 500, *nonsense_words(40, 0)]


def random_rule(rng, names):
    """Half are about one variable alone, since those have most wordings."""
    arities, terms = rng.choice([([1], [0]), ([0, 1, 1, 2], [0]), (range(5), range(9))])
    plain = rng.random() < 0.4

    def atom(variables):
        count = rng.choice(arities)
        pool = [*variables] * 3 if plain and variables else [*variables, *rng.sample(names, 2)]
        arguments = tuple(rng.choices(pool, k=count))
        return Atom(rng.choice(names), arguments, not plain and rng.random() < 0.3)

    body = [atom(terms) for _ in range(rng.choice([0, 1, 1, 2, 3, 6]))]
    head = atom(sorted({variable for condition in body for variable in condition.variables}))
    return SYNTAX.premise(statement_of(Rule(head, tuple(body))))


def test_every_wording_of_random_programs_reads_back():
    rng, openings = random.Random(0), set()
    for _ in range(150):
        names = rng.sample(NAMES, rng.choice([4, 30]))
        rules = [random_rule(rng, names) for _ in range(12)]
        written = [(f"{text}.", rule) for rule in rules for text in wordings(rule)]
        stated = [text for text, _ in written]
        assert sentences(" ".join(stated)) == stated
        english = English(*stated)
        for text, rule in written:
            assert english.rules(text) == [rule] == [English(text).rule(text)], text
            assert looks_english(text) and not looks_english(str(rule)[:-1]), text
            openings.add(text.split()[0])
    assert openings >= {"If", "Whenever", "Every", "Everything", "Everyone", "All", "Someone"}


@pytest.mark.parametrize(
    ("statement", "sentence"),
    [
        (
            "-red(X) :- wumpus(X), follow(X,bob).",
            "If someone is a wumpus and they follow Bob, then they are not red",
        ),
        ("red(Y) :- big(X), -see(X,Y).", "Y is red if X is big and X does not see Y"),
        ("red(X) :- see(X,X).", "If X sees X, then X is red"),
        ("impus(X) :- wumpus(X).", "Wumpuses are impuses"),
        ("send(ann,the_cat,7,dee).", "Ann sends the cat to 7 with Dee"),
        ('likes(a,"Big Al").', '"a" "likes" "Big Al"'),
        ("-dry :- rain.", "Whenever rain holds, dry does not hold"),
    ],
)
def test_wordings(statement, sentence):
    assert sentence in wordings(SYNTAX.premise(SYNTAX.parse(statement)))


def test_the_wording_varies_with_the_predicates_and_never_with_an_entity():
    words, frames = nonsense_words(120, 1), set()
    for head, first, second, entity in zip(*[iter(words)] * 4, strict=True):
        ours, theirs = (
            write(Rule(Atom(head, (0,)), (Atom(first, (0,)), Atom(second, (0, name)))))
            for name in ("bob", entity)
        )
        assert ours.replace("Bob", entity.capitalize()) == theirs
        frames.add(re.match(r"(If |Whenever )?\w+", ours)[0])
    assert len(frames) == 6


@pytest.mark.parametrize(
    ("text", "statements"),
    [
        ("All big, red things are not kind.", "-kind(X) :- big(X), red(X)."),
        ("Big people are kind.", "kind(X) :- big(X)."),
        ("If someone is big and not red then they are x.", "x(X) :- big(X), -red(X)."),
        (
            "If someone does not chase the bald eagle then they watch Al.",
            "watch(X,al) :- -chase(X,the_bald_eagle).",
        ),
        ("If the cat has the key then Al is rich.", "rich(al) :- have(the_cat,the_key)."),
        ("The current runs through the bell.", "run_through(the_current,the_bell)."),
        ("Al refuses Bo. Bo does not refuse Al.", "refuse(al,bo). -refuse(bo,al)."),
        ("Tabbies are sheep. Every sheep is x.", "sheep(X) :- tabby(X). x(X) :- sheep(X)."),
        ("Worpus are luminous.", "luminous(X) :- worpus(X)."),
        ("Mosses are not fishes.", "-fish(X) :- moss(X)."),
        ("Wolves are roses. Al is a wolf.", "rose(X) :- wolf(X). wolf(al)."),
        ("Prime numbers are prime.", "prime(X) :- prime_number(X)."),
        ("Al is a painted lady.", "painted_lady(al)."),
        ("Al is a dull wumpus.", "dull(al). wumpus(al)."),
        ("Al is a red cat. Bo is red.", "red(al). cat(al). red(bo)."),
        ("Dull wumpuses are big impuses.", "big(X) :- {0}. impus(X) :- {0}."),
        ("Impuses are red, and cats.", "red(X) :- impus(X). cat(X) :- impus(X)."),
        ("Everything that is a cat or big is a pet.", "pet(X) :- cat(X). pet(X) :- big(X)."),
    ],
)
def test_other_peoples_sentences(text, statements):
    english = English(text)
    read = [str(rule) for sentence in sentences(text) for rule in english.rules(sentence)]
    assert " ".join(read) == statements.format("dull(X), wumpus(X)")


@pytest.mark.parametrize(
    "sentence",
    [
        "Most cats are furry.",
        "No cat is a dog.",
        "Nobody is red.",
        "Something is red.",
        "All things are red.",
        "Bob is probably red.",
        "Bob is red or big.",
        "Bob is not a dull wumpus.",
        "Bob is red unless Anne is big.",
        "Bob is red only if Anne is big.",
        "Bob never sees the cat.",
        "Bob visited Anne.",
        "There is a cat.",
        "Cats are red and Bob is big.",
        "Bob is red and Anne is big if Cy is kind.",
        "The cat also sees the dog.",
        "The cat is bigger than the dog.",
        "If something is red then something is big.",
        "If someone is red then it is big.",
        "If someone is red and sees James then they are big.",
        "If X is a friend of Y, then X is glad.",
        "If X is red and X is Y, then X is big.",
        "If Bob is red then it is big.",
        "If Bob does not see something then Bob is sad.",
        "If Bob is not red or big then Bob is kind.",
        "If Bob is red or big and round then Bob is kind.",
        "Colourless green ideas sleep furiously.",
        'Bob is "red.',
        'Bob is "\\ud800".',
    ],
)
def test_a_sentence_that_says_something_else_is_refused(sentence):
    with pytest.raises(sorites.InputError, match="is no fact or rule"):
        English(sentence).rule(sentence)


def test_a_fuzz_of_words_gives_rules_or_clear_errors():
    rng = random.Random(0)
    own = "If then is are not and or , . a Every All things X they someone Bob the cat sees holds"
    words, read = [*own.split(), '"', '"a"', "if", "red", "cats", "to", "\0", "does"], 0
    for _ in range(3000):
        parts = write(random_rule(rng, NAMES[:12])).split()
        parts[rng.randrange(len(parts))] = " ".join(rng.choices(words, k=rng.randrange(3)))
        try:
            read += bool(English(text := " ".join(parts)).rules(text))
        except sorites.InputError:
            continue
    assert 0 < read < 600


@pytest.mark.parametrize("family", ["Datalog twins", "machine", "Horn twins"])
def test_prompts_read_back(family):
    script = runpy.run_path(str(ROOT / "benchmarks" / "english_round_trip.py"))
    logic, family, _ = script["FAMILIES"][family]
    data = sorites.generate(6, logic=logic, family=family, length=4)
    assert script["reads_back"](data) == [True] * 3


@pytest.mark.parametrize(
    "sentence", ["Ann is not big and red.", "If someone is not big and red then they are sad."]
)
def test_a_negation_that_could_cover_two_properties_is_refused(sentence):
    with pytest.raises(sorites.InputError, match="no fact or rule"):
        sorites.parse(f"Bob is big.\n{sentence}", logic="datalog")
    assert len(sorites.parse(f"Bob is big.\n{sentence.replace('and red', 'and not red')}")) > 1
