"""Names in quotes, which every logic reads by one rule."""

import pytest

from sorites.base.errors import InputError
from sorites.logic.syntax import LOGICS, get_syntax


@pytest.mark.parametrize("logic", LOGICS)
def test_an_arrow_in_quotes_never_parts_a_formula(logic):
    syntax = get_syntax(logic)
    names = [name for name in syntax.parse('"a -> b"->"c & d"') if isinstance(name, str)]
    # In Datalog's rows the conclusion comes first.
    assert names == ["a -> b", "c & d"][:: -1 if logic == "datalog" else 1]
    for text in ('the "a -> b" rule', '"a -> b"s', 'some "a -> b"'):
        with pytest.raises(InputError):
            syntax.parse(text)


def test_a_lone_quote_does_not_pair_with_the_one_that_opens_a_name():
    assert get_syntax("implication").parse('6 " nail -> "x -> y"') == ('6 " nail', "x -> y")
