"""The one grammar of facts and rules, for Horn clauses and Datalog. Whatever it lacks is an error.

    statement   [number] (atom | atom BACK conditions | ["if"] conditions FORWARD atom) ["."]
    conditions  atom {AND atom}, with any brackets
    atom        ["-"] name ["(" term {"," term} ")"]

A Horn clause outside Prolog's notation may have a phrase for a name, such as `wet grass` or an IRI.
Text that Prolog and clingo read differently is refused.
"""

import json
import re
from collections.abc import Iterator
from string import ascii_lowercase
from typing import TypeVar

from sorites.base.errors import InputError, excerpt
from sorites.logic.notations import BUILT_INS, QUOTE_IT, foreign_notation
from sorites.logic.rules import Atom, Rule, Term

MOST_CHARACTERS = 100_000
"""Of one statement."""
MOST_BRACKETS = 100
"""That are open at once."""

T = TypeVar("T")

# \w leaves out accents and vowel signs.
_LETTER = r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff]"
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_QUOTED = rf"{_STRING}|'(?:[^'\\\n]|''|\\['\\])*+'"
_KEYWORD = r"(?i:(?:and|but|[nx]?or|iff?|when|unless|then|therefore|implies)(?![\w-])|v(?= \w))"
_IRI = rf"://{_LETTER}++(?:(?:/#|[-./#:~=?]){_LETTER}++)*+[/#]?"
_WORD = rf"{_LETTER}++(?:{_IRI}|(?:[-:'’]{_LETTER}++)*+(?:\+\+|#|'++)?)"
# A keyword or a number is a whole name, so that `or b` and `3 rain` are errors.
_PHRASE = (
    r"(?!(?i:not(?![\w-])|(?:all|no|some) [\w ]{1,200} are ))"
    rf"(?>(?:{_KEYWORD}|\d++)(?=[ :])|{_WORD}(?: (?!{_KEYWORD}){_WORD})*+)"
)
_TERM = rf"(?:-?{_LETTER}++'*+|{_QUOTED})"
_LINK = (
    r"(?P<stop>(?::-\s*+)?\.)|(?P<back>:-|<-|[←⟵⇐⟸])"
    r"""|(?P<forward>--?>|==?>|[→⟶⇒⟹⊃]|(?:,\s*+)?(?i:then|implies)(?=\s++[\w"'(-]))"""
    r"""|(?P<and>(?:,\s*+)?(?i:and)(?=\s++[\w"'(-])|&&|/\\|[,&∧^])"""
)
_OPENING = re.compile(
    r"(?:(?:\d++[.):]|\(\d++\)|\[\d++\]|[A-Z][A-Za-z]*+ ?\d++[:)])[ \t]++(?=\S))?"
    r"""(?P<if>(?i:if)\s++(?=[\w"'(]|-\w))?"""
)
ONE_ATOM = re.compile(
    rf"(?P<sign>-?)(?P<name>{_PHRASE}|{_QUOTED})"
    rf"(?:\(\s*+(?P<terms>{_TERM}(?:\s*+,\s*+{_TERM})*+)?\s*+\))?"
)
_ATOM = re.compile(
    rf"(?P<opened>[(\s]*+){ONE_ATOM.pattern}(?P<closed>(?:\s*+\))*+)(?:\s*+(?:{_LINK}))?"
)
# An atom that is its own name in a Horn clause, such as `-red(bob)`.
_GROUND = (
    r"-?(?!(?i:not)\b|[A-Z]\w*+\([a-z]\))[A-Za-z]\w*+"
    r"(?:\((?![xyz]\))(?:(?!not\b)[a-z]\w*+|[1-9]\d{0,8})\))?"
)
_PLAIN_NAME = rf"(?:{_PHRASE}(?!\()|(?a:{_GROUND})|{_STRING})"
# `a & b -> c` on a line that the next one does not continue. Large Horn KBs are nothing else.
_PLAIN = re.compile(
    rf"({_PLAIN_NAME}(?:(?: *+[&∧] *+{_PLAIN_NAME}){{0,99}}+ *+(?:->|→|=>) *+{_PLAIN_NAME})?)"
    rf"[ \t]*+(?:\n\s*+(?!{_LINK}|\))|\Z)"
)
_PLAIN_LINK = re.compile(" *+(?:[&∧→]|[-=]>) *+")
_BARE = re.compile(rf"""(?!{_KEYWORD}|"){_PLAIN_NAME}""")
_PLAIN_NAMES, _TERMS = re.compile(_PLAIN_NAME), re.compile(_TERM)
_IDENTIFIER = re.compile(rf"(?!\d){_LETTER}++'*+|{_QUOTED}")
_NUMBER = re.compile("0|-?[1-9][0-9]*+")
_NO_NAME = re.compile(rf"\s*+(?:{_LINK}|\Z)")
_LINE_END = re.compile(r"[^\S\n]*+(?:\n|\Z)")
_STATEMENT_END = re.compile(r"\.(?=\s)|\n|\Z")

_DIRECTIVE = (
    "show|defined|const|include|external|program|m(?:in|ax)imi[sz]e|script|heuristic|project|edge|"
    "theory|true|false|count|sum|min|max|maxint|int|define|if|ifn?def|else|endif"
)
# Each branch begins with a fixed character, which makes the search several times as fast.
_QUOTED_OR_COMMENT = re.compile(
    r""""(?:[^"\\\n]|\\.)*+"?|'(?<![\w']')(?:[^'\\\n]|''|\\.)*+'?"""
    rf"|\n[^\S\n]*+#(?!(?:{_DIRECTIVE})\b).*|#(?<=[\s.]#)(?![^\s#]).*"
    r"""|%(?<=[\s.,()"-]%)(?:(?P<block>\*[^%]*\*%)|.*)"""
    r"""|/(?<=[\s.,()"-]/)(?:/.*|\*(?s:.*?)(?:\*/|(?P<unclosed>\Z)))"""
)
_SIGNATURES = r"\w++/\d++(?:\s*+,\s*+\w++/\d++)*+"
# White space, and the directives that cannot change what follows.
_GAP = re.compile(
    r"""(?:\s++|#(?:(?:show|defined)\b[^."\n]*+|program base)\."""
    rf"|:-\s*+(?:dynamic|table|discontiguous)(?:\s++{_SIGNATURES}|\({_SIGNATURES}\))\s*+\."
    rf"|:-\s*+module\(\w++,\s*+\[\s*+(?:{_SIGNATURES})?\s*+\]\)\."
    r"|\.(?:(?:decl|output|printsize) [\w, ]++(?:\([^()]*+\))?|type [\w <:=|]++)"
    r"(?=[ \t]*+(?:\n|\Z)))*+"
)
_SOUFFLE = re.compile(r"\n[ \t]*+\.(?:decl|output|printsize|type) ")
_FIX = f"Write a fact as a, and a rule as a & b -> c or as c :- a, b. {QUOTE_IT}"


class RuleReader:
    """Reads one text once. After an error, or a statement, `line` is where that was."""

    def __init__(self, text: str, checks_needs: bool = False) -> None:
        """`checks_needs` refuses a condition that nothing gives and that looks like notation."""
        self.is_plain = True
        """Whether there was no comment, and no clause with more than names, `&` and `->`."""
        self._text, self._checks_needs = "\n" + text, checks_needs
        self._start = self._at = 0
        self._has_stops, self._unstopped = False, 0
        self._is_string: dict[str, bool] = {}
        self._needed: dict[str, int] = {}
        self._given: set[str] = set()

    @property
    def line(self) -> int:
        return self._text.count("\n", 0, self._start)

    def rules(self) -> Iterator[Rule]:
        self._begin()
        while self._finds_more():
            yield self._statement(has_phrases=False)

    def clauses(self) -> Iterator[list[str]]:
        """The names of each Horn clause, with the conclusion last."""
        self._begin()
        while self._finds_more():
            if self._is_first_on_line and (plain := _PLAIN.match(self._text, self._at)):
                while plain:
                    self._start, self._at = plain.span()
                    yield _plain_names(plain[1])
                    plain = _PLAIN.match(self._text, self._at)
                self._at = self._start + len(self._text[self._start : self._at].rstrip())
            else:
                self.is_plain, rule = False, self._statement(has_phrases=True)
                yield [self._horn_name(atom) for atom in (*rule.conditions, rule.conclusion)]

    def _begin(self) -> None:
        self._last_block_end = self._text.rfind("*%")
        if any(mark in self._text for mark in "#%/"):
            self._text = _QUOTED_OR_COMMENT.sub(self._without_comment, self._text)
        self._is_souffle = _SOUFFLE.search(self._text) is not None

    def _without_comment(self, found: re.Match[str]) -> str:
        if found[0][0] in "\"'":
            return found[0]
        self.is_plain, self._start, lines = False, found.start(), found[0].count("\n")
        if found["unclosed"] is not None:
            raise InputError("a comment opens with /* and never closes. End it with */.")
        if found["block"]:
            is_unclear = not lines and not _LINE_END.match(self._text, found.end())
        else:
            is_unclear = found[0].startswith("%*") and found.start() < self._last_block_end
        if is_unclear:
            raise InputError(
                "clingo ends this comment at *%, and Prolog at the end of the line. Put a space "
                "after the %, or write /* and */."
            )
        return " " + "\n" * lines

    def _finds_more(self) -> bool:
        """Moves to the next statement. At the end, checks what only the whole text can show."""
        if gap := _GAP.match(self._text, self._at):
            self._at, self._is_first_on_line = gap.end(), "\n" in gap[0]
        if self._has_stops and self._unstopped:
            self._start = self._unstopped
            raise InputError("this statement lacks the full stop that others have, or a comma.")
        if self._at < len(self._text):
            return True
        for need in self._needed if self._checks_needs else ():
            if need not in self._given:
                self._start = self._needed[need]
                raise InputError(
                    f"{need} is built into Prolog or Soufflé, not sorites. Define it in the file."
                    if "/" in need
                    else f"{need} looks like a variable, but in lower case it is an entity, which "
                    f'no fact has. Write the variable as {need.upper()}, or the entity as "{need}".'
                )
        return False

    def _statement(self, has_phrases: bool) -> Rule:
        text, start = self._text, self._at
        self._start, opening = start, _OPENING.match(text, start)
        assert opening is not None
        self._at, self._variables = opening.end(), dict[object, int]()
        parts, arrow = self._parts()
        is_stopped, is_fact = parts[-1].lastgroup == "stop", arrow is None
        link = "" if arrow is None else arrow[str(arrow.lastgroup)]
        is_prolog = link == ":-" or (is_fact and (is_stopped or not has_phrases))
        if not is_stopped and not _LINE_END.match(text, self._at):
            raise self._refusal()
        for part in parts:
            may_be_phrase = has_phrases and not is_prolog and not part["terms"]
            if not may_be_phrase and not _IDENTIFIER.fullmatch(part["name"]):
                self._at = part.start("name")
                raise self._refusal(f"{excerpt(part['name'])} is no plain name, or lacks a comma")
        is_forward = arrow is not None and arrow.lastgroup == "forward"
        if opening["if"] and not is_forward:
            raise self._error('has "if" and no "then"', _FIX)
        if arrow is not parts[-2 if is_forward else 0] and len(parts) > 1:
            raise self._error(
                "states several names at once, as a conjunction or a disjunction",
                "Give each fact, and each conclusion of a rule, a premise of its own.",
            )
        if is_stopped:
            self._has_stops |= is_prolog
            self._check_stopped(link, is_prolog)
        else:
            self._unstopped = self._unstopped or start * is_prolog
            self._check_unstopped(may_spread=bool(opening["if"]))
        atoms = list(map(self._atom, parts))
        if any(part["name"] in self._variables for part in parts if not part["terms"]):
            raise self._error("has a variable in the place of an atom", "Name a predicate.")
        rule = Rule(atoms.pop(-1 if is_forward else 0), tuple(atoms))
        if self._checks_needs:
            self._note_needs(rule, is_prolog)
        return rule

    def _parts(self) -> tuple[list[re.Match[str]], re.Match[str] | None]:
        """Each atom with the link that follows it, and the one whose link is the arrow."""
        parts, arrow, depth, limit = [], None, 0, self._start + MOST_CHARACTERS
        while part := _ATOM.match(self._text, self._at, limit):
            parts.append(part)
            self._at, link = part.end(), part.lastgroup
            if (depth := depth + part["opened"].count("(")) > MOST_BRACKETS:
                raise self._error(f"has brackets past the limit of {MOST_BRACKETS} deep", _FIX)
            depth -= part["closed"].count(")")
            if depth < 0 or (depth and link != "and") or self._at == limit:
                raise self._refusal("its brackets do not close round conditions")
            if link in ("back", "forward"):
                if arrow:
                    raise self._refusal("it has more than one arrow")
                arrow = part
            elif link != "and":
                return parts, arrow
        is_missing = _NO_NAME.match(self._text, self._at)
        raise self._refusal("a name is missing" if is_missing else "")

    def _check_stopped(self, link: str, is_prolog: bool) -> None:
        if link == "-->":
            raise self._error("is a grammar rule in Prolog", "Write -> for an implication.")
        is_tight = self._text[self._start - 1] == "." or self._text[self._at : self._at + 1].strip()
        if is_tight and not is_prolog:
            raise self._refusal("a full stop may be within a name")

    def _check_unstopped(self, may_spread: bool) -> None:
        """`St. John` is not two facts, and `a` above `-> b` is not one rule."""
        text, start = self._text, self._start
        if not self._is_first_on_line:
            fix = f"End each statement with one. {QUOTE_IT}"
            raise self._error("follows a full stop on its line, but ends in none", fix)
        if not may_spread and (later := re.search(r"\n\S", text[start : self._at])):
            error = self._error("runs over lines", "Indent the later ones, or add a full stop.")
            self._start += later.end()
            raise error

    def _atom(self, part: re.Match[str]) -> Atom:
        terms = tuple(map(self._term, _TERMS.findall(part["terms"] or "")))
        return Atom(_unquoted(part["name"]), terms, bool(part["sign"]))

    def _term(self, word: str) -> Term:
        if word[0] in "-0123456789":
            if not _NUMBER.fullmatch(word):
                raise self._error(f"has {excerpt(word)}, which is no plain whole number", QUOTE_IT)
        elif word == "_":
            return self._variables.setdefault(object(), len(self._variables))
        elif word.lstrip("_")[:1].isupper() or (self._is_souffle and word[0] not in "\"'"):
            return self._variables.setdefault(word, len(self._variables))
        elif word[0] == "_":
            fault = f"has {excerpt(word)}, which is a variable in Prolog and an entity in clingo"
            raise self._error(fault, "Begin a variable with a capital, or quote the entity.")
        name = _unquoted(word)
        is_string = word[0] == '"' or (word[0] == "'" and _NUMBER.fullmatch(name) is not None)
        if self._is_string.setdefault(name, is_string) != is_string:
            fault = f"has {excerpt(name)}, which is written both with and without those quotes"
            raise self._error(fault, "Prolog and clingo see two entities, so spell it one way.")
        return name

    def _horn_name(self, atom: Atom) -> str:
        if atom.variables:
            fix = f"Name the file .pl, and give --logic datalog or no logic. {QUOTE_IT}"
            raise self._error("has variables, in capitals, which Horn clauses lack", fix)
        arguments = str(Atom("p", atom.arguments)).removeprefix("p")
        return "-" * atom.is_negated + atom.predicate + arguments

    def _note_needs(self, rule: Rule, is_prolog: bool) -> None:
        def needs(atom: Atom, letters: str) -> list[str]:
            signature = f"{'-' * atom.is_negated}{atom.predicate}/{len(atom.arguments)}"
            is_noted = is_prolog and BUILT_INS.fullmatch(signature) is not None
            terms = (t for t in atom.arguments if isinstance(t, str) and not self._is_string[t])
            return [signature] * is_noted + [t for t in terms if len(t) == 1 and t in letters]

        # Logicians write predicates with a capital, and any small letter for a variable.
        needed = [
            need
            for atom in rule.conditions
            for need in needs(atom, ascii_lowercase if atom.predicate[:1].isupper() else "xyz")
        ]
        for need in needed:
            self._needed.setdefault(need, self._start)
        self._given |= set(needs(rule.conclusion, ascii_lowercase)).difference(needed)

    def _error(self, fault: str, fix: str) -> InputError:
        return InputError(f"{excerpt(self._text[self._start : self._at])} {fault}. {fix}")

    def _refusal(self, fault: str = "") -> InputError:
        """For text that the grammar cannot take from `_at` on."""
        text, start = self._text, self._start
        rest = text[self._at : self._at + MOST_CHARACTERS].lstrip()
        at = text.index(rest[0], self._at) if rest else self._at - 1
        end = _STATEMENT_END.search(text, at, start + MOST_CHARACTERS)
        if end is None or end.end() == start + MOST_CHARACTERS:
            return InputError(f"a statement is past the limit of {MOST_CHARACTERS:,} characters.")
        statement, self._start = text[start : end.end()].strip(), at
        if rest[:1] in ('"', "'") and not _TERMS.match(rest):
            fault = "its quotes do not enclose a whole name"
        fault = fault or f"{excerpt(text[at : end.end()].strip())} cannot stand there"
        cause = foreign_notation(statement, text) or f"is no fact or rule: {fault}. {_FIX}"
        return InputError(f"{excerpt(statement)} {cause}")


def read_statement(text: str) -> Rule:
    """One fact or rule, with or without its full stop."""
    return _only(RuleReader(text).rules(), text)


def read_clause(text: str) -> list[str]:
    """The names of one Horn clause, with the conclusion last."""
    if plain := _PLAIN.fullmatch(text):
        return _plain_names(plain[1])
    return _only(RuleReader(text).clauses(), text)


def is_bare(name: str) -> bool:
    """Whether a name in a Horn clause reads back with no quotes."""
    return _BARE.fullmatch(name) is not None


def _only(statements: Iterator[T], text: str) -> T:
    if (first := next(statements, None)) is None or next(statements, None) is not None:
        raise InputError(f"{excerpt(text)} is not one fact or rule. {_FIX}")
    return first


def _plain_names(clause: str) -> list[str]:
    if '"' in clause:
        return list(map(_unquoted, _PLAIN_NAMES.findall(clause)))
    return _PLAIN_LINK.split(clause)


def _unquoted(word: str) -> str:
    if word[0] == "'":
        return re.sub(r"['\\](.)", r"\1", word[1:-1])
    if "\\" not in word:
        return word.strip('"')
    try:
        # Encoding refuses half a surrogate pair, which could not be written again.
        return json.loads(word, strict=False).encode().decode()
    except ValueError:
        raise InputError(
            f"The quotes of {excerpt(word)} hold no JSON string. Write a backslash as \\\\."
        ) from None
