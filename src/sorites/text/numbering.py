"""Which numbers in an outline cite premises, and which only count steps or label a formula."""

import re

ITEM = "*"
"""Stands in place of a bullet or of a list's own number."""

_WORD = r"(?:(?:premises?|rules?|statements?|lines?|p) (?:numbers? |no \. )?(?:# )?|# )"
_NUMBER = rf"{_WORD}?(?:\( \d++ \)|\[ \d++ \]|\d++) "
_MORE = r"(?:, and |, |and |\+ )"
_SUFFICE = "(?:together )?(?:prove|do it|suffice)"
_COUNT = re.compile(r"(?<![\w-])\d++ (?=premises|steps|links|rules)")
_LIST_MARK = re.compile(
    r"(?<=\n )(?:[-+>#] ){0,6}+(?:"
    r"(?:step (\d++) [.:)-]?|(?:\( |\[ )?(\d++) [.:)\]]|(?:[a-h]|[ivx]{1,4}) [.)]) ?+"
    r"(?![\n,(\[]|and |\+ |-> |\. )|(?<=[-+] )|(?<=[>#] )(?!\d))"
)
_INLINE_MARK = re.compile(
    rf"(?<!\d , )(?<!\d and )(?<!premise )(?<!# )(?<![\w-])(?<!\( )"
    rf"(\d++) [.)] (?=[PIH]\d|{_WORD}\d)"
)
_RANGE = re.compile(r"(?<![\w-])(\d{1,6})(?:-| - | through | to )(\d{1,6}) ")
_MOST_IN_RANGES = 5_000
_LABELS = [
    re.compile(pattern)
    for pattern in (
        rf"(?<![\w-])(?:{_NUMBER}{_MORE}){{1,30}}+{_NUMBER}(?=[:(] [PI]\d++ {_MORE}[PI]\d)",
        rf"(?:by|from|using) {_NUMBER}, (?:we (?:have|know) (?:that )?)?(?=[PIK]\d)",
        rf"(?<![\w-])(?:{_NUMBER}){{1,2}}+"
        r"(?:[:(=-] |states |says |is |that |which |tells us ){0,3}+(?=[PIK]\d)",
        rf"(?<=[PIK])(\d++ )(?:[(\[-] |by |from |is |in |given ){{1,3}}+"
        rf"{_NUMBER}(?!{_MORE}{_NUMBER})",
    )
]
_CITED = re.compile(
    rf"(?<![\w-])(?:(?={_WORD})|(?<=\bby )|(?<=\bfrom )|(?<=\busing )|(?<=\buse )"
    rf"|(?<=\bchaining )|(?<=\bcombining )|(?=(?:{_NUMBER}{_MORE}){{1,30}}+{_NUMBER}{_SUFFICE}))"
    rf"{_NUMBER}(?:{_MORE}{_NUMBER})*+"
)
_BARE = re.compile(r"(?<![\w-])\d++(?= )")


def with_numbers(text: str, hypothesis_is_premise: bool) -> tuple[str, set[int]]:
    """The outline with `N` before each number that is called a premise's, and the labels.

    A label is a number that stands with a formula. Replies number their own lists, so the formula
    counts and the number does not.
    """
    labels: set[int] = set()

    def item(mark: re.Match[str]) -> str:
        if mark.string[mark.end() : mark.end() + 1] in ("P", "I"):
            labels.update(number_in(digits) for digits in mark.groups() if digits)
        return f"{ITEM} " if mark[0].strip("#> ") else ""

    def label(found: re.Match[str]) -> str:
        kept = found[1] if found.lastindex else ""
        labels.update(map(number_in, _BARE.findall(found[0][len(kept) :])))
        return f"{kept}given "

    text = _INLINE_MARK.sub(lambda mark: ", " + item(mark), _LIST_MARK.sub(item, text))
    text = _COUNT.sub("", _without_ranges(text))
    if hypothesis_is_premise:
        text = text.replace("H", "K")
    for pattern in _LABELS:
        text = pattern.sub(label, text)
    text = re.sub(r"(?<=given )K|K(?=\d++ given )", "P", text).replace("K", "H")
    return _CITED.sub(lambda found: as_cited(found[0]), text), labels


def as_cited(text: str) -> str:
    return _BARE.sub(r"N\g<0>", text.replace("no . ", ""))


def number_in(digits: str) -> int:
    return int(digits) if len(digits) < 12 else 0


def _without_ranges(text: str) -> str:
    """Ranges spelled out. Past a limit for them all, each becomes 0, which is no premise."""
    left = _MOST_IN_RANGES

    def spelled_out(found: re.Match[str]) -> str:
        nonlocal left
        first, last = int(found[1]), int(found[2])
        numbers = range(first, last + 1) if first < last else (first, last)
        left -= len(numbers)
        return " , ".join(map(str, numbers)) + " " if left >= 0 else "0 "

    return _RANGE.sub(spelled_out, text)
