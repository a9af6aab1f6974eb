"""The English around citations, as patterns over the sentences of an outline."""

import re

from sorites.text.tokens import ITEM

CITATION = re.compile(r"(?<![^ ])[FH]?\d++(?= )")

_CALLED = r"(?:(?:premises?|rules?|facts?|statements?|lines?) (?:numbers? )?)?(?:# )?"
_NUMBER = rf"{_CALLED}(?:\( {_CALLED}\d++ \)|\[ \d++ \]|\d++) "
NUMBERS = rf"{_NUMBER}(?:(?:, and |, |and |\+ ){_NUMBER})*+"
_LABELLED = re.compile(
    rf"(?<![^ ])(?:(?P<before>[FH]\d++ )(?:[-|\[] |\( (?![\d]|premise)|by |from |is |given )*+)?"
    rf"(?P<numbers>{NUMBERS})"
    r"(?P<after>(?:[:()=|-] |states |says |is |that |which |tells us ){0,3}+[FH]\d++ )?"
)
_COUNT = re.compile(
    r"(?<![^ ])\d++ (?=premises|steps|links|rules)|(?:and |[,;] )no others? "
    r"|(?:(?<=chain )|(?<=path ))from (?:NAME|[a-z]++) to (?:NAME|[a-z]++) "
)
THUS = "(?:so|therefore|thus|hence|consequently|conclusion)"
CONCLUDING = (
    rf"(?:{THUS}|gives?|giving|get|yields?|obtain|derive|conclude|infer|means|implies|follows)"
    r"(?: [,:]| we| have| us| that| can| know){0,4} "
)
_STATED = re.compile(
    r"(?<=proves the hypothesis is )H|H(?=\d++ (?:is|appears|,) (?:\w+ ){0,2}"
    r"(?:given|stated|listed|a premise|(?:in|of|among) the premises))"
)
_WHENCE = r"(?:[(\[] (?:from|by|transitivity|derived|conclusion) [^()\[\]]*+[)\]] )"
RESTATED = re.compile(
    rf"(?:\b(?P<cue>{CONCLUDING}|we have |(?:proof|follow) that "
    r"|(?:hypothesis|goal|claim|prov(?:es?|ing)|show"
    "|whether|imply|entails?|establish(?:es)?"
    rf"|question|of|for)(?: is| that| :){{0,2}} )|(?<=\d )(?:->|[:=]) )H\d++ {_WHENCE}?"
    rf"|(?<=\S )\( H\d++ \) |(?<=ITEM )H\d++ {_WHENCE}"
    r"|H\d++ (?=(?:[:(]|because|since) (?:[^ ]++ ){0,9}?(?:[F\d]|not? )"
    "|follows|holds|can |does |is (?:not|valid|true|prov))"
)


def tidied(text: str) -> str:
    """A sentence without the numbers that only label or count, or a restated hypothesis.

    That becomes `GOAL`. Replies number their own lists, so where one number stands with one
    formula, the formula counts.
    """

    def unlabelled(found: re.Match[str]) -> str:
        formulas = (found["before"] or "") + (found["after"] or "")
        if not formulas or len(CITATION.findall(found["numbers"])) > 1:
            return found[0]
        return "".join(f"F{number} " for number in re.findall(r"[FH](\d+)", formulas))

    text = _STATED.sub("F", _LABELLED.sub(unlabelled, _COUNT.sub("", text)))
    return RESTATED.sub(lambda found: f"{found['cue'] or ''}GOAL ", text)


_SUCH = "(?:a |any |such |valid |possible |logical |complete |minimal |set of |direct or indirect )"
_PROVE = "(?:prove|derive|deduce|infer|conclude|establish|entail|support|imply)"
_PROVED = "(?:prove[dn]|derived|deduced|inferred|concluded|established|shown|entailed|implied)"
_CLAUSE_END = r"(?=[,;:()\]-]|$|because |since )"
NO_PATH = (
    rf"(?:no|not (?:find )?(?:a|any)) {_SUCH}{{0,3}}"
    r"(?:chains?|paths?|way|route|connection|sequence|premises|(?<!not a )premise(?! [FH]\d)) "
)
SAYS_NO = re.compile(
    rf"\b(?:(?:no |not (?:find |construct |give )?{_SUCH}){_SUCH}{{0,3}}(?:proofs?|derivation)"
    "|proof (?:does not exist|is not possible|is impossible)"
    f"|not (?:be )?(?:logically |validly )?(?:{_PROVED}|provable|derivable|valid|follow)"
    rf"|(?!(?<=\bi can )not \w+ anything)(?:not|(?:unable|impossible|no way) to) {_PROVE}"
    "|unprovable|underivable|not a (?:logical |valid )?consequence|not possible to prove"
    "|(?:premises|information) (?:are|is) (?:insufficient|not sufficient|not enough)"
    f"|not enough information|can not be determined|invalid(?= {_CLAUSE_END}| hypothesis)"
    "|(?:hypothesis|conclusion|claim|GOAL) (?:is false|is not (?:true|supported)|does not hold)"
    r"|none of (?:the (?:\w+ )?(?:premises|statements|rules)|the above|these|them)"
    "(?! is | are (?!rel)| can be| were )) "
)
BARE_NO = re.compile(
    rf"(?:{ITEM} |[:,(\[-] |or |hmm ){{0,3}}"
    r"(?:no|none|nothing|false|null|nil|n / a|empty(?: set| list)?|impossible) "
    rf"(?:needed |exists? |found )?{_CLAUSE_END}(?!, i (?:can|will|wo|do|am) )"
)
SUPPOSING = re.compile(r"\b(?:if|whether|unless|otherwise|suppose|assuming|without|or say)\b")
DOUBTING = re.compile(
    r"\b(?:seems?|appears?|at first|initially|might|maybe|perhaps|so far|yet"
    r"|or(?= [FH\d]| (?:no|not|there|else|yes|premises?) )"
    r"|not (?:the case|true) that|is not invalid)\b"
)
_GLUE = re.compile(
    rf"(?<![^ ])(?:[FH]?\d++|{ITEM}|LINK|and|or|then|also|plus|maybe|first|second|next|finally|the"
    r"|premises?|rules?|facts?|statements?|lines?|numbers?|given|using|use|via|just|only|simply"
    r"|possibly|probably|perhaps|[^\w ]++) "
)


def prose_in(text: str) -> list[str]:
    """The words that a bare list of premises would not have."""
    return _GLUE.sub("", text).split()
