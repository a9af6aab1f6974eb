"""What other rule languages can say and ours cannot, so that an error can name it."""

import re

BUILT_INS = re.compile(
    "(?:true|nl)/0|(?:atom|atomic|number|integer|var|nonvar|once|assert[az]?|retract)/1"
    r"|(?:dif|succ|member|forall|contains|match)/2|(?:plus|between)/3"
    r"|(?:call|write|writeln|format)/[1-9]"
)
"""Prolog or Soufflé defines these itself, and clingo takes them for false."""

QUOTE_IT = 'Put an odd name in double quotes: "salt and pepper".'
_DIMACS = re.compile(r"^p +w?cnf +\d|^(?:-?\d+ +)++0$", re.MULTILINE)
_QUOTED_OR_ARROW = re.compile(
    r""""(?:[^"\\]|\\.)*+"?|(?<!\w)'[^']*+'?|(?<![<=-])[-=]{1,2}>|<-(?!-?>|\d)"""
)
# The first match names the fault. Quoted names have become "q", and arrows "→".
_NOTATIONS = (
    (r"[^\S \t\n]|[\0-\x08\x0e-\x1f\u200b-\u200f]", "has an unseen character", "Retype it."),
    (r"^\?-|\?$", "is a query", "Give `sorites prove` the atom alone, with no question mark."),
    (
        r"^\.input\b|^#include\b|^:-\s*(?:\[|consult|include|ensure_loaded)",
        "is a directive to read another file",
        "Put that file's facts and rules in its place.",
    ),
    (
        r"^[#.][a-z]",
        "is a directive that could change what follows",
        "Write plain facts and rules in its place. Begin a comment with # and a space.",
    ),
    (
        r"^(?::[-~]|→|←)",
        "is a constraint or a directive, with nothing before its arrow",
        "Delete it, or write a fact or a whole rule.",
    ),
    (
        r"::|(?:^|[:@]|\s[(\[]?)\s?0?\.\d+(?![\d,)])|\s\(0?\.\d+\)",
        "has a probability",
        "A premise holds or does not, so leave out the number.",
    ),
    (
        r"(?i:(?:^|[-,&∧^(→←]|\b(?:and|but|if|then))\s*+not(?![\w-]))|\\\+|[~¬]|!\s*+[\w(]",
        "has a negation",
        "There is no negation as failure, since a proof could cite nothing for it. Write -cold "
        "for an atom of its own, which facts and rules must derive.",
    ),
    (r"[{}]", "has a choice rule or an aggregate", "State the facts that are meant."),
    (r"[(,]\s*+\[", "has a list", "State a fact for each member."),
    (
        r"\w\([^()]*+\(",
        "has a function symbol",
        "An argument is a name, a whole number or a variable. State a relation in its place.",
    ),
    (
        r"[|;∨]|\\/|(?i:(?:^|\s)(?:or|xor|v)\s)",
        "has a disjunction",
        f"Give each alternative a rule of its own, and join conditions with commas. {QUOTE_IT}",
    ),
    (r"<[-=]++>|[↔⇔⟺⟷]|\siff\s", "has an equivalence", "Write a rule for each direction."),
    (
        r"[∀∃]|^(?i:forall|exists|(?:all|no|some)\s.{1,200}\sare)\s",
        "has a quantifier",
        "Write a rule, with variables in capitals: mortal(X) :- man(X).",
    ),
    (
        r"[\w)]\s*+(?:[+*/]|#?[<>=≠≤≥]|[!\\]=|@[<>=]|\.\.)|\w\([^()]{0,200}[\w ]-|\b[A-Z]\w* is\s",
        "has arithmetic or a comparison",
        f"State its results as facts. Join conditions with & or commas. {QUOTE_IT}",
    ),
    (r"[-,]\s*+!", "has a cut", "Every rule that applies is used, so delete it."),
    (r"^[-*•]\s", "begins with a bullet", "Delete it. Write a negation with no space: -cold."),
)


def foreign_notation(statement: str, text: str) -> str | None:
    """What is wrong with a statement of `text` that the grammar refuses, and the fix."""
    if _DIMACS.search(text):
        return "is in a DIMACS file, whose clauses are disjunctions. Write rules: a & b -> c."
    masked = _QUOTED_OR_ARROW.sub(lambda found: "q" if found[0][0] in "\"'" else "→", statement)
    faults = (f"{fault}. {fix}" for sign, fault, fix in _NOTATIONS if re.search(sign, masked))
    return next(faults, None)
