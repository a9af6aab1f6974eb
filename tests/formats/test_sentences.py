"""Files of facts and rules in English."""

import pytest

import sorites

TEXT = """# Who is who
1. Ann is a cat. Ann follows
   the dog.  % for now
2. All cats are pets.
- If X follows Y, and X is a pet, then Y is "glad. # very".
"""
STATEMENTS = [
    "cat(ann).",
    "follow(ann,the_dog).",
    "pet(X) :- cat(X).",
    '"glad. # very"(Y) :- follow(X,Y), pet(X).',
]


@pytest.mark.parametrize("name", ["pets.txt", "pets.english", "pets.kb"])
def test_a_file_of_sentences_is_recognised(cli, tmp_path, name):
    (path := tmp_path / name).write_text(TEXT)
    assert list(map(str, sorites.load(path))) == STATEMENTS
    status, out, _ = cli("prove", path, "Ann is a pet.")
    assert status == 0 and "cat(ann)" in out


@pytest.mark.parametrize(
    ("text", "logic"),
    [
        (" ".join(STATEMENTS), "datalog"),
        ("rain. snow :- rain.", "datalog"),
        ('rain\n"Rain"\nwet grass\nrain & "Rain" & X1 -> "if"', "horn"),
    ],
)
def test_a_saved_kb_reads_back(tmp_path, text, logic):
    kb = sorites.parse(text, logic=logic)
    sorites.save(kb, path := tmp_path / "kb.english")
    for read in (sorites.load(path), sorites.parse(path.read_text())):
        assert (read.logic, read.premises) == (logic, kb.premises)


@pytest.mark.parametrize(
    ("text", "logic", "found"),
    [
        ("All cats are pets.\nAll pets are animals.", None, "implication"),
        ("All cats are pets.\nAll pets are animals.", "datalog", "datalog"),
        ("All cats are pets.\nNo pets are fish.", None, "syllogistic"),
        ("All cats are pets.\nTom is a cat.", None, "datalog"),
        ("All cats are pets\nTom is a cat", "datalog", "datalog"),
        ("Rain holds. If rain holds, then wet holds.", None, "horn"),
        ("it is cold\nit is cold -> it is icy", "horn", "horn"),
    ],
)
def test_the_logic_of_a_text(text, logic, found):
    kb = sorites.parse(text, logic=logic)
    assert (kb.logic, len(kb)) == (found, 2)


@pytest.mark.parametrize(
    ("text", "logic", "message"),
    [
        ("Al is red.\n\nAl is\nbig. Most cats\nare red.", None, 'line 4: the sentence "Most cats'),
        ("Al is red.\nAl is big\nBo is big.", None, "line 2: the sentence"),
        ("Al is red.\nsee above", None, "line 2: the sentence"),
        ("rain holds.\nAl is red.", "horn", "line 2: .* --logic datalog"),
        ("Al is a.\n", "datalog", "line 1: the sentence"),
        ("Al is red.\nAll b, c, d, e, f, g, h things are red.", None, "line 2: .* 7 conditions"),
    ],
)
def test_an_error_names_its_line(text, logic, message):
    with pytest.raises(sorites.InputError, match=message):
        sorites.parse(text, logic=logic)


def test_a_phrase_with_two_readings_gets_a_notice():
    notice, _ = sorites.parse("Al is a tabby cat. Cats are red.").notices
    assert '"tabby cat" could be one noun' in notice


@pytest.mark.parametrize(
    ("rule", "word"),
    [
        ("All red people are big.", "people"),
        ("If someone is red, then they are big.", "someone"),
        ("Everyone who is red is big.", "Everyone"),
        ("All red things are big.", None),
        ('All "red people" things are big. Red things are big.', None),
    ],
)
def test_a_word_for_persons_gets_a_notice(cli, tmp_path, rule, word):
    (path := tmp_path / "rock.txt").write_text(f"The rock is red.\n{rule}\n")
    status, out, err = cli("prove", path, "The rock is big")
    assert status == 0 and "big(the_rock)" in out
    assert f'"{word}" is read as covering every entity' in err if word else "covering" not in err
