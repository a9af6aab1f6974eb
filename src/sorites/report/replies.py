"""The sections about replies in words: tokens, cost and transcripts."""

import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sorites.analysis import scores
from sorites.analysis.silent import items_in_a_request
from sorites.base.errors import counted
from sorites.base.seeds import scramble
from sorites.models.language.prompted import tokens_by_model
from sorites.report import page
from sorites.report.charts import span_name
from sorites.report.page import Block, Section, name_of, shortened
from sorites.study.grading import Graded
from sorites.study.items import TRANSCRIPTS, transcripts
from sorites.text.reply import Reply

_MOST_TRANSCRIPTS = 5_000
# These keep the page small enough to open quickly, however long the texts are.
_MOST_CHARACTERS = 15_000_000
_MOST_IN_A_TRANSCRIPT = 60_000
_MOST_LENGTH_CHOICES = 40


def sections(graded: Graded) -> list[Section]:
    return [
        Section("tokens", "Tokens and cost", spending_lines(graded)),
        Section("transcripts", "Transcripts", _transcripts(graded) if graded.replied else []),
    ]


class Spent(NamedTuple):
    model: str
    replies: list[Reply]
    prompt_tokens: int
    completion_tokens: int
    cost: float | None

    def __str__(self) -> str:
        cost = "" if self.cost is None else f", which cost {money(self.cost)} at your prices"
        lacking = sum(None in (r.prompt_tokens, r.completion_tokens) for r in self.replies)
        text = (
            f"{self.model}: {counted(len(self.replies), 'reply', 'replies')} took "
            f"{self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens{cost}."
        )
        return f"{text} {lacking:,} of them came with no count." if lacking else text


def spending(graded: Graded) -> list[Spent]:
    """For each model whose tokens were counted. A reply that runs share counts once."""
    paid: dict[str, list[Reply]] = {model.label: [] for model in graded.manifest.models}
    seen: set[Hashable] = set()
    for run, _, sample, _, answered in graded.replied:
        share = items_in_a_request(answered.data) if graded.manifest.is_silent else 1
        for item, reply in enumerate(answered.replies):
            request = reply.request or (run.key, answered.data.key, sample, item // share)
            if reply.status != "failed" and request not in seen:
                seen.add(request)
                paid[run.model].append(reply)
    limits = {m.label: m.token_limit for m in graded.manifest.models if m.token_limit}
    totals, found = tokens_by_model(graded.folder.cache, limits, paid), []
    for model in graded.manifest.models:
        tokens, replies = totals[model.label], paid[model.label]
        cost = model.asking.cost(*tokens) if model.asking else None
        if any(tokens) or (replies and cost is not None):
            found.append(Spent(model.label, replies, *tokens, cost))
    return found


def spending_lines(graded: Graded) -> list[str]:
    spent = spending(graded)
    costs = [each.cost for each in spent if each.cost is not None]
    total = f"The {len(costs):,} models with prices cost {money(sum(costs))} in all."
    return [*map(str, spent), *[total] * (len(costs) > 1)]


def money(amount: float) -> str:
    """With two significant digits at least. The currency is that of the user's prices."""
    return f"{amount:,.{max(2, 1 - math.floor(math.log10(amount))) if amount else 2}f}"


def _transcripts(graded: Graded) -> list[Block]:
    sizes = [len(stored.answered.data) for stored in graded.replied]
    total, count = sum(sizes), min(sum(sizes), _MOST_TRANSCRIPTS)
    # Not every nth, which could pick only the valid one of each pair of twins.
    is_shown = np.split(np.argsort(scramble(np.arange(total))) < count, np.cumsum(sizes)[:-1])
    found = [
        each
        for stored, part in zip(graded.replied, is_shown, strict=True)
        for each in transcripts(graded.folder, graded.manifest, stored, np.flatnonzero(part))
    ]
    groups = scores.length_groups((each["length"] for each in found), _MOST_LENGTH_CHOICES)
    lengths = {length: span_name(group) for group, own in groups.items() for length in own}
    room, items = min(_MOST_IN_A_TRANSCRIPT, _MOST_CHARACTERS // count), []
    for each in found:
        texts, model, length = texts_of(each), name_of(each["model"]), lengths[each["length"]]
        facets = {"verdict": str(each["verdict"]), "length": length, "model": model}
        most = _fair_share([len(text) for _, text in texts], room)
        cut = [(name, shortened(text, most)) for name, text in texts]
        items.append(page.Transcript(title_of(each), facets, cut))
    choices = {name: sorted({item.facets[name] for item in items}) for name in items[0].facets}
    which = f"all {total:,}" if count == total else f"a random {count:,} of the {total:,}"
    text = (
        f"These are {which} replies. A long text is cut in the middle, at “…”. {TRANSCRIPTS} holds "
        "every reply in full, and the command sorites show prints them."
    )
    return [text, page.Transcripts(choices | {"length": list(map(span_name, groups))}, items)]


def _fair_share(sizes: list[int], room: int) -> int:
    """The length to cut texts to, so that together they fit."""
    for left, size in zip(range(len(sizes), 0, -1), sorted(sizes), strict=True):
        if size * left > room:
            return room // left
        room -= size
    return max(sizes)


def title_of(transcript: Mapping[str, Any]) -> str:
    t = transcript
    step = t["first_wrong_step"] and f" ({t['first_wrong_step']} at step {t['wrong_at']})"
    length = f", length {t['length']}" if t["valid"] or t["length"] else ""
    kind = "valid" if t["valid"] else "invalid"
    return f"{t['verdict']}{step or ''}: {shortened(t['hypothesis'], 200)} ({kind}{length})"


def texts_of(transcript: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A transcript as titled texts, for the page and the terminal alike."""
    t = transcript
    where = [name_of(t["model"]), t["test"], t["condition"], t["kb"], f"seed {t['seed']}", t["id"]]
    where.append(t["sample"] and f"sample {t['sample']}")
    cited = ", ".join(text or "(not in the KB)" for text in t["cited"] or ()) or "no proof"
    kinds = ("prompt", "completion", "reasoning")
    usage = [f"{n:,} {kind} tokens" for kind in kinds if (n := t[f"{kind}_tokens"]) is not None]
    usage += ["" if t["seconds"] is None else f"{t['seconds']:.2f} s", t["model_version"]]
    turns = [f"[{turn['role']}]\n{turn['content']}" for turn in t["prompt"] or ()]
    parts = {
        "Item": ", ".join(filter(None, where)),
        "Premises": "\n".join(t["premises"] or ()),
        "Prompt": "\n\n".join(turns) if len(turns) != 1 else t["prompt"][0]["content"],
        "Reasoning": t["reasoning"],
        "Reply": t["reply"],
        "Log-probability of its ending": t.get("logprob") is not None and f"{t['logprob']:.3f}",
        "Answer" if t["reply"] is None else "Read as": t["cited"] is not None and cited,
        "A shortest proof": t["verdict"] != "correct" and ", ".join(t["proof"]),
        "Usage": ", ".join(filter(None, usage)),
    }
    return [(name, text) for name, text in parts.items() if text]
