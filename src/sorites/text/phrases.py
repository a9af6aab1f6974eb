"""What replies say about their answers, as patterns over an outline. No repeat is open-ended."""

import re


def _any(*patterns: str) -> str:
    return "(?:" + "|".join(patterns) + ") "


_NOT = "(?:not|never) "
_GOAL = r"(?:H\d+|(?:the |this |our )?(?:hypothesis|conclusion|claim)(?: H\d+)?) "
_PROVED = "(?:prove[dn]|derived|deduced|inferred|concluded|established|shown|entailed|implied)"
_PROVE = "(?:prove|derive|deduce|infer|conclude|establish|entail|support|imply)"
_SUCH = "(?:a |any |such |valid |possible |logical |complete |set of |direct or indirect )"
_SOME = _SUCH + "{0,3}"
_NEEDED = "(?:needed|used|required|necessary|relevant|cited|supporting|minimal)"
_WRONG = "(?:wrong|incorrect|mistaken|a mistake|an error|not (?:right|correct|it))"
_THUS = "(?:so|therefore|thus|hence|consequently|conclusion)"
_OPENS = "(?:^|(?<=[,:;(*-] )|(?<=but )|(?<=oh )|(?<=hmm )|(?<= is ))"
_ENDS_HERE = r"(?=[.,;:!()-]|$|because |since )"

_CUES = {
    "retraction": _any(
        rf"(?:that|this|(?:the|my|that|this) (?:\w+ )?(?:answer|proof)|the above|i) "
        rf"(?:is|was|am) (?:\w+ )?{_WRONG}",
        rf"(?:that|this) (?:does|did|will|wo) {_NOT}work",
        f"(?:that|this) can {_NOT}be (?:right|correct)",
        "(?:scratch|strike|ignore|disregard|forget|retract|withdraw) "
        "(?:that|this|it|the above|(?:my|the) (?:previous |last |earlier )?answer)",
        "take (?:that|this|it) back|never mind|nevermind|i made (?:a mistake|an error)|my mistake",
        "i (?:retract|misread)|just kidding",
    ),
    "turn": _any(
        "(?:no , |no )?wait(?: , no)?|correction|oops|sorry",
        f"{_OPENS}actually(?: , no(?= [.,:!-]))?",
        "hold on|i meant?|on second thoughts?|on reflection|or rather",
        "let (?:me|us) (?:try again|reconsider|redo|start over)",
    ),
    "rejection": _any("(?:wrong|incorrect|example) (?:answer|proof)s? :"),
    "aside": _any(
        "explanation|justification|note|nb|for reference|alternatively",
        r"(?:alternative|another|other) (?:answer|proof)s?(?= :)",
        rf"(?:unused|irrelevant|other|remaining) premises(?= :| are :)|not {_NEEDED}(?= :)",
        "(?:reasoning|reason|why|check|verification)(?= :)",
    ),
    "no": _any(
        f"(?:no |not {_SUCH}){_SOME}(?:proofs?|derivation)",
        f"(?:a |the )?proof (?:does {_NOT}exist|is {_NOT}possible|is impossible)",
        f"{_NOT}(?:be )?(?:logically |validly )?(?:{_PROVED}|provable|derivable|valid|follow)",
        r"(?!(?<=\bi )can not \w+ anything [,.])"  # which declines to answer
        f"(?:can not|could not|unable to|impossible to|not possible to|no way to) {_PROVE}",
        f"(?:can not|could not|unable to|did not) (?:find|construct|give) {_SOME}proof",
        "unprovable|underivable|unproven|non sequitur|not enough information|can not be determined",
        "not a (?:logical |valid )?consequence|premises are (?:not sufficient|not enough)",
        f"invalid(?= {_ENDS_HERE}| hypothesis| inference| as | given)",
        f"{_GOAL}(?:is false|is {_NOT}(?:true|supported)|does {_NOT}hold|fails)",
        r"none of (?:the(?: \w+)? (?:premises|statements|rules)|the above"
        "|these(?: premises)?+|them)"
        "(?! other| is | are (?!rel)| can be| were (?:incl|provided|given|sent|shown))",
        f"insufficient|premises do {_NOT}{_PROVE}",
        r"not H\d+",
    ),
    "dead_end": _any(
        rf"(?:no|not (?:a|any)|not find (?:a|any)) {_SOME}"
        r"(?:chains?|paths?|way|route|connection|links?|sequence|premises"
        r"|(?<=no )premise(?! [PIH]\d))",
        rf"(?:do|does) {_NOT}{_PROVE}|can not (?:reach|get|be reached)|unreachable|not reachable",
    ),
    "final": _any(
        r"answer(?: is| would be| should be)?(?: as follows)? [:=]",
        r"answer -(?= [PIHN\d]| no)",
        r"answer(?: is| would be| should be)(?= (?:[\[(] |that |simply |just )?"
        r"(?:[PIHN\d]|premise|no\b|none|yes|there |invalid|unprovable|not prov|it ))",
        r"(?:^|(?<=^final )|(?<=^the final ))answer(?= $)",
    ),
    "heading": _any(
        rf"{_NEEDED} premises(?: \w+){{0,6}}? (?:are|is|:)",
        rf"premises (?:{_NEEDED}|(?:that|which) (?:\w+ )?prove|(?:we|i) (?:need|use))"
        r"(?: \w+){0,6}? (?:are|is|:)",
        r"(?:proof|solution|result)(?: is| uses)? :|proof (?:is|uses)(?= [PIN\d]| premise)",
        r"^(?:proof|solution)(?= $)",
    ),
    "listing": _any(
        r"(?:premises|given|knowledge base|kb|facts|chain|path)(?: are| is)? :",
        r"^premises(?= $)",
    ),
    "yes": _any(
        rf"{_THUS} (?:[,:] )?(?:we (?:have|get|conclude|can conclude) (?:that )?)?H\d+"
        r"(?= [.,!()]| $| by| follows| holds)",
        f"{_GOAL}(?:is (?:indeed )?(?:true|valid|provable|{_PROVED})|holds|follows)",
        f"{_GOAL}can be {_PROVED}",
        rf"(?:proves?|proving|gives?|yields?|get|obtain|establish(?:es)?) (?:us )?{_GOAL.strip()}",
        "proves? it|there is a proof|a proof exists|qed|(?:as|see|listed|shown) above",
        rf"(?:yes|true|valid|provable)(?= {_ENDS_HERE})(?<!\w \w\w\w)(?<!is true)(?<!is valid)",
    ),
    "pause": _any("because|since|but|however|whereas|although"),
}
CUE = re.compile(
    r"(?<![^ ])(?:" + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _CUES.items()) + ")"
)

BARE_NO = re.compile(
    r"(?:[*:,(\[-] |or |hmm ){0,3}"
    r"(?:no|none|nothing|false|null|nil|n / a|empty(?: set| list)?|impossible) "
    rf"(?:\] |needed |exists? |found )?{_ENDS_HERE}"
)
INSTEAD = re.compile(r"\binstead (?!of )")
SUPPOSING = re.compile(r"\b(?:if|whether|unless|otherwise|suppose|assuming|or say|would mean)\b")
GUESSING = re.compile(r"\b(?:seems?|appears?|at first|initially|might|maybe|perhaps|so far|yet)\b")
# "No proof" may be said of something else than the hypothesis with all the premises.
QUALIFIED_BEFORE = re.compile(
    r"\b(?:converse|reverse|other premises|others|(?:without|with only) (?:premise )?[PN]\d"
    r"|[PN]\d+ (?:alone|by itself|on its own))"
)
QUALIFIED_AFTER = re.compile(
    r"(?:\w+ ){0,3}(?:shorter|simpler|directly|converse|reverse|in (?:one|a single) step"
    r"|(?:without|using|uses|with|via|through) (?:only )?(?:premise )?(?:[PN]\d|it |them |either ))"
)
DENIED = re.compile(
    r"\b(?:not|never|(?:wrong|false|not true|not the case) (?:that|to say)(?: there is)?) $"
)
EITHER = re.compile(r"\bor (?:else |maybe |perhaps |there is |, ){0,3}$")
ELSEWHERE = re.compile(r"\b(?:from|to|between|with|for|through|via|out of|beyond|after)\b")
ABOUT_GOAL = re.compile(r"\b(?:ENDS|H\d+|hypothesis)\b")
ADDING = re.compile(
    r"\b(?:also (?:need|use|require)|additionally|in addition|forgot|add|as well|too|plus)\b"
)

CITATION = re.compile(r"\b([PIHN])(\d+)\b")
GLUE = re.compile(
    r"\b(?:[PIHN]?\d+|and|or|then|also|plus|maybe|first|second|next|finally|the|premises?|rules?|p"
    r"|statements?|lines?|numbers?|given|using|use|via|just|only|simply|that"
    r"|possibly|probably|perhaps)\b|[^\w]"
)
# These look at the few words before a citation.
AFTER_NUMBERS = re.compile(r"\bN\d+ (?:, |and |\+ |premise ){1,3}N\d")
RESTATING = re.compile(
    r"\b(?:hypothesis|goal|claim|prove|show|whether|question)(?: is| that| :){0,2} $"
)
CONCLUDING = re.compile(
    rf"\b(?:{_THUS}|gives?|giving|get|yields?|obtain|derive|conclude|infer|means|implies|follows"
    r"|[PI]\d+ , we|since [PIN]\d+ ,"
    r"|(?:from|by|since|with|combining|chaining) (?:premises )?(?:[PIN]\d+ , )*[PIN]\d+ "
    r"(?:, )?and (?:premise )?[PIN]\d+ ,)"
    r"(?: [,:*]| we| have| us| that| can| know){0,4} $"
)
LACKING = re.compile(
    r"\b(?:not|no|nor|without|lack|missing)"
    r"(?: have| a| any| the| direct| premise| rule| link| like| such as| that| says| saying){0,5} $"
)
DISCARDING = re.compile(
    r"\b(?:not (?:need|use)|remove|drop|ignore|ignoring|exclude|excluding|except|instead of"
    r"|rather than|, not)(?: the| premises?){0,2} $"
)
# And these at the few words after it.
DERIVED = re.compile(
    r" (?:(?:[(\[,] )?(?:by|from|via) (?:trans|chain|hypoth|modus|step|.{0,12}and )"
    r"|[(\[] N?\d+ (?:,|and|\+) N?\d)"
)
DISCARDED = re.compile(
    r" (?:(?:, [PIN]\d+ )*(?:, )?and [PIN]\d+ (?=are ))?"
    r"(?:given |\) |[(,:-] |which |but |this |that ){0,3}(?:(?:is|are|was|does|do) )?"
    rf"(?:no $|not (?:{_NEEDED}|help|useful|a premise|given|in the|listed|among|exist)"
    r"|irrelevant|unnecessary|redundant|unused|wrong|missing"
    r"|(?:a )?dead end|(?:leads|goes) nowhere)"
)
STATED = re.compile(
    r" (?:is|appears|,) (?:\w+ ){0,2}(?:given|stated|listed|a premise|(?:in|of|among) the premises)"
)
