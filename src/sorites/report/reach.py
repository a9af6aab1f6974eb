"""The page and the summary of a search for reach."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.cells import cell_len

from sorites.analysis import reach as method
from sorites.analysis.items import ItemTable
from sorites.analysis.reach import CONVERSE, PROTOCOL, SILENT, Reach, Tally, pairs_in, total
from sorites.analysis.silent import AFTER_THINKING, BY_LOGPROBS, BY_WORD, spoilt_in
from sorites.base.seeds import digest
from sorites.data.mirrors import has_mirrors
from sorites.logic.interface import Verdict
from sorites.report import page, thinking
from sorites.report.charts import COLOURS, GREY, MARKERS, MOST_SERIES, picture
from sorites.report.details import Paired, errors_table, paired_table
from sorites.report.page import Document, Section, Table, name_of, printable, shortened
from sorites.report.scorecard import grouped
from sorites.report.study import setting_text, study_document, without_search
from sorites.settings import Search
from sorites.study.folder import Outcome
from sorites.study.grading import Graded
from sorites.study.manifest import RunEntry
from sorites.study.reach import LONGEST, TOO_LONG, stored_shortcut
from sorites.study.sources import lengths_text
from sorites.text.reply import Reply

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LEAD = (
    "A model's reach is the proof length at which it gets half of the twin pairs right. A pair is "
    "a valid hypothesis and an invalid one that looks the same. It is right when the first gets a "
    "correct proof and the second gets “no proof”, so guessing earns nothing."
)
_WALKS = (
    "Shortcuts such as random walks get some way too, so only a reach beyond the best of them can "
    "show a search. The shortcut “lookahead” tries four walks that each see three steps ahead, and "
    "never backtracks."
)
_SILENT_LEAD = (
    "A pair is a valid hypothesis and an invalid one that looks the same. A model tells them apart "
    "without writing any reasoning, by its log-probabilities or by one word. A guess scores 50%, "
    "and so does a tie, so its reach is the proof length at which it scores 75%. A reply that "
    "thought in secret, or beyond its budget, is void. The shortcuts need give no proof either."
)
_NO_MEAN = "Some seeds give no number, and a mean of the rest would flatter it."
_NOT_SILENT = ("hidden thinking", "unreadable")
_KEPT = "The folder keeps its replies, so after a change to the server, use a new --out."
_COLUMNS = ("model", "reach", "95% interval", "best shortcut", "trained lengths", "requests")
_PAIRING = (
    "Models get the same pairs wherever their searches ask the same length with the same seed. "
    "The comparison is of those pairs alone, many of which are short, and costs no request."
)


@dataclass(frozen=True)
class Measured:
    """What one search found, or all the searches of a model."""

    model: str
    reach: Reach
    tallies: dict[int, Tally]
    """Empty where too many replies are spoilt, so that no score is drawn or compared."""
    protocol: str
    table: ItemTable = field(default_factory=ItemTable.blank)
    seed: int = 0
    trained_up_to: int | None = None
    """The longest proof among its training examples or shots."""
    too_long: str = ""
    """What did not fit in its context."""
    failure: str | None = None
    """Why replies are missing, or what ended the search before its time."""
    shortcut: "Measured | None" = None
    """The best one, under the same protocol and limit on the length."""
    seeds: Sequence["Measured"] = ()
    """Each search, where there are several."""
    route: str | None = None
    """Of a silent search, the name of the protocol by which it was asked."""
    thinking: int | None = None
    """Its budget of tokens to think in."""
    has_thought: bool = False
    spoilt: Sequence[Reply] = ()
    unchecked: int = 0
    """How many replies came with no count of tokens, which is what shows hidden thinking."""

    @property
    def fields(self) -> dict[str, Any]:
        failed = len(self.table) // self._items_in_a_request - self.requests
        void = sum(reply.void for reply in self.spoilt)
        counts = {"void": void, "unreadable": len(self.spoilt) - void, "unchecked": self.unchecked}
        silent = {"protocol": self.route, "thinking": self.thinking, **counts}
        own = {"requests": self.requests, "failed": failed} | (silent if self.route else {})
        return asdict(self.reach) | own

    @property
    def requests(self) -> int:
        return self.table.asked // self._items_in_a_request

    @property
    def _items_in_a_request(self) -> int:
        return 2 if self.route == BY_LOGPROBS else 1

    @property
    def questions(self) -> tuple[str, bool]:
        """Equal for models that were asked and scored alike."""
        return self.protocol, self.route == BY_LOGPROBS

    @property
    def is_beyond_shortcut(self) -> bool | None:
        return self.reach.is_beyond(self.shortcut.reach) if self.shortcut else None

    @property
    def caveat(self) -> str:
        """What must stand beside its number."""
        return " (unchecked)" if self.unchecked and self.reach.reach else ""

    @property
    def headline(self) -> str:
        status, reach = self.reach.status, self.reach.reach
        bound = "at least " * (status == "at least")
        return status if reach is None else f"{bound}{_length(reach)}{self.caveat}"

    @property
    def remark(self) -> str:
        parts = [self._against_shortcut]
        if self.route and self.reach.reach and (self.reach.low or 0) < 2:
            parts.append("Copying can answer length 1, so this need not be composition.")
        if self.spoilt:
            counts = (
                "Of {requests:,} replies, {void:,} were void and {unreadable:,} held no answer."
            )
            parts.append(counts.format(**self.fields))
        if self.caveat:
            parts.append(
                f"{self.unchecked:,} replies came with no count of tokens, so sorites could not "
                "check them for hidden thinking."
            )
        if self.thinking and (spent := self.table.count(Verdict.TRUNCATED)):
            parts.append(f"{spent:,} spent the budget without an answer, and count as guesses.")
        if self.thinking and self.requests and not self.has_thought:
            parts.append("No reply shows any thinking, so the budget may have had no effect.")
        return " ".join(filter(None, parts))

    @property
    def _against_shortcut(self) -> str:
        if not self.shortcut or self.is_beyond_shortcut is None:
            return self._why
        if self.is_beyond_shortcut:
            return f"It gets further than every shortcut that was tried. {self._why}".rstrip()
        return (
            f"It is not shown to get further than the shortcut {name_of(self.shortcut.model)}, so "
            f"its reach is no evidence of a search. {self._why}"
        ).rstrip()

    @property
    def _why(self) -> str:
        if self.seeds:
            reasons = {each.reach.status: each for each in self.seeds[::-1] if each._why}
            if {each.route for each in self.seeds} >= {BY_LOGPROBS, BY_WORD}:
                return "Its seeds were asked by different routes, which are never pooled."
            told = " ".join(f"With seed {each.seed}: {each._why}" for each in reasons.values())
            return f"{_NO_MEAN} {told}" if self.reach.status == "seeds differ" else told
        failure = shortened(printable(self.failure or ""), 600)
        if self.reach.status == "missing replies":
            return f"Replies that never came could decide its reach, so it gets none. {failure}"
        if self.reach.status in _NOT_SILENT:
            return f"{self._why_not_silent} {_KEPT}"
        if failure:
            return f"The search stopped early. {failure}"
        longest = max(self.tallies, default=0)
        far = total({n: tally for n, tally in self.tallies.items() if 2 * n > longest})
        limit = self.too_long or "To go further, raise --longest, or --budget if it is spent."
        bound = f" Its reach is at least {_length(self.reach.low)}." if self.reach.low else ""
        converses = total(method.refusals_in(self.table.where(lambda cell: cell.test == CONVERSE)))
        half, said = ("75%", "said yes to") if self.route else ("half", "gave a proof for")
        return {
            "accepts converses": f"It {said} {converses.wrong} of {sum(converses)} "
            "converses, which follow only if premises are read backwards. It ignores their "
            "direction, so it gets no reach.",
            "no crossing": f"Its answers do not show a fall from above {half} of the pairs to "
            f"below {half}, so it gets no reach. "
            + (self.too_long or "A larger --budget or --longest may show one."),
            "rises": "It does better on some longer proofs than on shorter ones, so no one length "
            "is its reach. The report has every length.",
            "at least": f"It got {_count(far.right)} of {sum(far):,.0f} pairs right at the longest "
            f"lengths asked, which go up to {longest:,}. {limit}",
            "below 1": f"It gets under {half} of the pairs right even at length 1.",
            "cut off": "Replies that were cut off decide the result, so it would measure the "
            f"token limit.{bound} Raise max_tokens and run the command again, which keeps the "
            "replies that were complete.",
            "not measured": "Too few pairs or converses were answered.",
        }.get(self.reach.status, "")

    @property
    def _why_not_silent(self) -> str:
        if self.reach.status == "unreadable":
            text = next(reply.text for reply in self.spoilt if not reply.void)
            return (
                "Too many replies do not begin with yes or no, so it gets no reach. One was "
                f"“{shortened(printable(' '.join(text.split())), 120)}”. Use a model that can "
                "answer in one word, or a server that gives log-probabilities."
            )
        if self.thinking:
            return (
                f"It thought beyond its budget of {self.thinking:,} tokens, so it gets no reach. "
                "Use a server that enforces thinking_budget_tokens or thinking_token_budget."
            )
        return (
            "It thought although each request asked it not to, so it gets no reach. Turn its "
            f"thinking off at the server{', or give it --thinking TOKENS' * (self.thinking is None)}."
        )

    @property
    def cells(self) -> list[str]:
        low, high = self.reach.low, self.reach.high
        interval = f"{_length(low)} to {_length(high)}" if low and high else "-"
        trained = f"up to {self.trained_up_to}" if self.trained_up_to else "-"
        label = shortened(printable(name_of(self.model)), 48)
        best = self.shortcut
        shortcut = f"{printable(name_of(best.model))}: {best.headline}" if best else "-"
        return [label, self.headline, interval, shortcut, trained, f"{self.requests:,}"]


def measured(graded: Graded) -> list[Measured]:
    """For each model."""
    tables, found = graded.table.by(lambda cell: (cell.model, cell.seed)), []
    for runs in grouped(graded.manifest.runs, lambda run: run.model).values():
        first, *others = seeds = [_of_search(graded, run, tables) for run in runs]
        if others:
            table = ItemTable.join(each.table for each in seeds)
            reach = method.over_seeds([each.reach for each in seeds])
            if len({each.route for each in seeds}) > 1:
                reach = Reach("seeds differ")
            is_spoilt = any(each.reach.status in _NOT_SILENT for each in seeds)
            first = replace(
                first,
                reach=reach,
                tallies={} if is_spoilt else pairs_in(table, first.protocol),
                table=table,
                seeds=seeds,
                spoilt=[reply for each in seeds for reply in each.spoilt],
                unchecked=sum(each.unchecked for each in seeds),
            )
        found.append(first)
    return found


def _of_search(graded: Graded, run: RunEntry, tables: dict[Any, ItemTable]) -> Measured:
    manifest, stored = graded.manifest, graded.folder.run(run.key) or Outcome()
    trial, protocol = manifest.trials[run.trial], manifest.settings["protocol"]
    table = tables.get((run.model, trial.seed), ItemTable.blank())
    route, model, shortcut = _route(graded, run), manifest.model_of(run), None
    is_checked = protocol in (PROTOCOL, SILENT) and route != BY_LOGPROBS
    reach = method.reach_in(table, protocol, is_checked and manifest.kbs[0].has_converses)
    rounds = [stored.answered for stored in graded.replied if route and stored.run is run]
    fault = method.why_not_silent(rounds, bool(model.thinking))
    is_counted = model.asking and route != BY_LOGPROBS
    replies = [r for each in rounds for r in each.replies if r.status != "failed"]
    if best := stored_shortcut(graded.folder, run.key, route == BY_LOGPROBS):
        its_reach = method.reach_of(best.pairs, None, protocol)
        shortcut = Measured(best.model, its_reach, best.pairs, protocol)
    length = min((f.value for f in stored.figures if f.measure == TOO_LONG), default=0)
    cause = shortened(printable(stored.too_long), 600)
    return Measured(
        run.model,
        Reach(fault) if fault else reach,
        {} if fault else pairs_in(table, protocol),
        protocol,
        table,
        trial.seed,
        int(graded.folder.set(trial.train).lengths.max(initial=0)) or None,
        f"Proofs of {length:,.0f} steps do not fit in its context. {cause}" if length else "",
        stored.failure.message if stored.failure else None,
        shortcut,
        route=route,
        thinking=model.thinking,
        has_thought=any(reply.reasoning or reply.reasoning_tokens for reply in replies),
        spoilt=spoilt_in(rounds, bool(model.thinking)),
        unchecked=sum(not reply.completion_tokens for reply in replies) if is_counted else 0,
    )


def _route(graded: Graded, run: RunEntry) -> str | None:
    manifest = graded.manifest
    if not manifest.is_silent:
        return None
    if not (rounds := manifest.sets_of(run)):
        return SILENT
    if has_mirrors(graded.folder.set(rounds[0])):
        return BY_LOGPROBS
    return AFTER_THINKING if manifest.model_of(run).thinking else BY_WORD


def comparisons(models: Sequence[Measured]) -> list[Paired]:
    """Of the first model that has scores with each of the others that was asked alike."""
    models = [model for model in models if model.tallies]
    alike = (m for m in models[1:] if m.questions == models[0].questions)
    found = ((m, method.on_shared_pairs(models[0].table, m.table, m.protocol)) for m in alike)
    return [Paired(models[0].model, m.model, "", "reach", gap) for m, gap in found if gap]


def reach_fields(found: Measured, tokens: int) -> dict[str, Any]:
    """A model's entry in `reach --json`."""
    best = found.shortcut
    return {
        "model": found.model,
        **found.fields,
        "tokens": tokens,
        "trained_up_to": found.trained_up_to,
        "shortcut": best and {"model": best.model, **asdict(best.reach)},
        "beyond_shortcut": found.is_beyond_shortcut,
        "seeds": [{"seed": each.seed, **each.fields} for each in found.seeds or [found]],
    }


def protocol_of(graded: Graded) -> str:
    """What a paper should cite: the name, each setting not at its default, and the seeds."""
    manifest = graded.manifest
    settings = {n: v for n, v in manifest.settings.items() if n not in ("protocol", "seed")}
    if "train_lengths" in settings:
        settings["train_lengths"] = lengths_text(tuple(settings["train_lengths"]))
    if "template" in settings:
        settings["template"] = digest(settings["template"])[:8]
    changes = [f"{name} {setting_text(value)}" for name, value in settings.items()]
    models, runs = manifest.models, manifest.runs
    has_seeds = len(runs) > len(models)  # of which the later ones may have had another budget
    budgets = [(manifest.title_of(run) if has_seeds else run.model, run.budget) for run in runs]
    unit = " requests" if manifest.is_silent else ""  # and no tokens of thinking
    changes += _each("budget", budgets, Search().budget, unit)
    changes += _each("longest", [(m.label, m.longest) for m in models], LONGEST)
    limits = [(m.label, m.token_limit and m.token_limit[1]) for m in models]
    changes += [] if manifest.is_silent else _each("max_tokens", limits)
    changes += _each("token_cap", [(m.label, m.asking and m.asking.token_cap) for m in models])
    seeds = [
        (model, lengths_text(tuple(manifest.trials[run.trial].seed for run in own)))
        for model, own in grouped(runs, lambda run: run.model).items()
    ]
    routes = dict.fromkeys(_route(graded, run) or manifest.settings["protocol"] for run in runs)
    protocol = " and ".join(routes) + (f" with {', '.join(changes)}" if changes else "")
    return ", ".join([protocol, *_each("seeds" if has_seeds else "seed", seeds)])


def _each(
    name: str, values: Sequence[tuple[str, Any]], usual: Any = None, unit: str = ""
) -> list[str]:
    """The values that are not the usual one, and whose they are if the searches differ."""
    unusual = [(whose, f"{value}{unit}") for whose, value in values if value not in (None, usual)]
    if len({value for _, value in values}) == 1:
        return [f"{name} {value}" for _, value in unusual[:1]]
    return [f"{name} {value} for {whose}" for whose, value in unusual]


def _grid(models: Sequence[Measured], names: Sequence[str]) -> list[list[str]]:
    """The heading and the rows. Each model's protocol is among them where those differ."""
    rows = [[*_COLUMNS, "protocol"]]
    for name, model in zip(names, models, strict=True):
        rows.append([name, *model.cells[1:], model.route or model.protocol])
        for each in model.seeds:
            rows.append([f"· seed {each.seed}", *each.cells[1:3], "", "", each.cells[-1], ""])
    # A label that gives its thinking budget tells the protocol already.
    told = {BY_WORD if f"thinking={m.thinking}" in m.model else m.route for m in models}
    return rows if len(told) > 1 else [row[:-1] for row in rows]


def reach_summary(graded: Graded, width: int) -> list[list[str]]:
    models = measured(graded)
    labels = [printable(name_of(model.model)) for model in models]

    def table(names: list[str]) -> list[str]:
        return page.aligned(_grid(models, names), words=(0,))

    names, notes = labels, []
    if max(map(cell_len, table(labels))) > width:
        names = [f"[{number}]" for number in range(1, len(models) + 1)]
        notes = [f"{name} is {label}" for name, label in zip(names, labels, strict=True)]
    notes += [f"{name}: {m.remark}" for name, m in zip(names, models, strict=True) if m.remark]
    short = {model.model: name for name, model in zip(names, models, strict=True)}
    over_seeds = " (means over seeds)" if models and models[0].seeds else ""
    for paired in (compared := comparisons(models)):
        asked, ours, theirs, gap = map(page.as_entry, paired.cells[2:6])
        first, other = short[paired.model], short[paired.other]
        difference = f"{gap.text} {gap.note.replace('†', ', for this seed')}".rstrip()
        notes.append(
            f"Of the {asked.text} pairs that both were asked, {first} got {ours.text}% right and "
            f"{other} got {theirs.text}%{over_seeds}, a difference of {difference}."
        )
    if compared:
        notes.append("Many shared pairs are short, so they can miss a gap that the reaches show.")
    return [
        textwrap.wrap(f"Protocol: {printable(protocol_of(graded))}", width),
        table(names),
        [line for note in notes for line in textwrap.wrap(note, width, break_on_hyphens=False)],
    ]


def reach_page(graded: Graded) -> Document:
    sections = _results(measured(graded), f"Reach under the protocol {protocol_of(graded)}")
    return study_document(graded, graded.manifest.name.capitalize(), _lead([graded]), sections)


def _lead(gradeds: Sequence[Graded]) -> str:
    leads = dict.fromkeys(_SILENT_LEAD if g.manifest.is_silent else _LEAD for g in gradeds)
    return " ".join([*leads, *[_WALKS] * any(g.manifest.kbs[0].needs_search for g in gradeds)])


def reach_comparison(gradeds: Sequence[Graded]) -> Document:
    named = [(graded.folder.path.resolve().name, graded) for graded in gradeds]
    models = [
        replace(each, model=f"{name_of(each.model)} ({name})")
        for name, graded in named
        for each in measured(graded)
    ]
    listing = "; ".join(f"{name}: {protocol_of(graded)}" for name, graded in named)
    # A family's file may have changed under the same name, and its key shows that.
    protocols = [(g.manifest.settings | {"seed": None}, g.manifest.kbs[0].key) for g in gradeds]
    differ = any(protocol != protocols[0] for protocol in protocols)
    is_mixed = len({model.questions for model in models}) > 1
    lead = " ".join([_lead(gradeds), *dict.fromkeys(t for g in gradeds for t in without_search(g))])
    notice = page.Notice("The protocols differ.", "A gap may come from that, not from the models.")
    sections = _results(models, f"Reach. {listing}", share_pairs=not differ)
    return Document("Reach compared", lead, sections, [notice] if differ or is_mixed else [])


def _results(models: list[Measured], caption: str, share_pairs: bool = True) -> list[Section]:
    note = "The interval of one seed covers the choice of questions, but not that of a training."
    if any(model.seeds for model in models):
        note += " Over seeds, the reach is their geometric mean, and its interval covers both."
    columns, *rows = _grid(models, [model.cells[0] for model in models])
    # The remarks advise on options, so they stay out of the table, which goes into papers.
    remarks = [f"{model.cells[0]}: {model.remark}" for model in models if model.remark]
    table = Table("reach-table", caption, columns, rows, note=note)
    scored = [model for model in models if model.tallies]
    named = [replace(model, model=name_of(model.model)) for model in models]
    compared = comparisons(named) if share_pairs else []
    paired: list[page.Block] = [_PAIRING, *paired_table(compared)] if compared else []
    errors = errors_table("errors", {m.model: m.table.by("test") for m in named if not m.route})
    return [
        Section("thinking", "Reach against the thinking budget", thinking.figure(models)),
        Section("curves", "Reach", [*_curves(scored), table, *remarks]),
        Section("paired", "Paired comparison", paired),
        Section("pairs", "Every length asked", [_by_length(scored)] if scored else []),
        Section("kinds", "Kinds of error", errors),
    ]


def _curves(models: list[Measured]) -> list[page.Pictures]:
    """A picture for each way of asking, and more where the colours run out."""
    pictures: list[page.Picture] = []
    groups = grouped(models, lambda model: model.questions).values()
    for drawn in (g[n : n + MOST_SERIES] for g in groups for n in range(0, len(g), MOST_SERIES)):
        what = "Pairs right"
        if route := drawn[0].route:
            what = f"The score by {'log-probabilities' if route == BY_LOGPROBS else 'one word'}"
        caption = (
            f"{what} against proof length. A larger point stands for more pairs, a line is the "
            "fitted curve of a search that found a reach, and a bar at "
            f"{method.crossing(drawn[0].protocol):.0%} is the reach's interval. "
            "Any dashed line is the best shortcut."
        )
        name = f"reach-{len(pictures) + 1}" if pictures else "reach"
        names = "".join(model.cells[0] for model in drawn)
        pictures.append(picture(name, caption, partial(_draw, drawn), names))
    return [page.Pictures(pictures)] if pictures else []


def _count(pairs: float) -> str:
    """A tie is half of a pair."""
    return f"{pairs:,.2f}".rstrip("0").rstrip(".")


def _length(length: float) -> str:
    return f"{length:,.{int(length < 100)}f}".removesuffix(".0")


def _by_length(models: list[Measured]) -> Table:
    def row(length: int, tally: Tally) -> page.Cells:
        share = tally.right / sum(tally)
        right = page.Entry(page.points(share, 0), shade=share)
        return [f"{length:,}", f"{sum(tally):.0f}", right, str(tally.cut_off or "") or page.GAP]

    groups = (page.under(name_of(m.model), starmap(row, m.tallies.items())) for m in models)
    rows = [each for group in groups for each in group]
    columns = ["length", "pairs", "percent right", "cut off"]
    note = "A pair counts as cut off if the token limit ended a reply, and neither reply is wrong."
    if all(model.route for model in models):
        note = (
            "A tie, such as yes to both twins, counts as half right, which is what a guess earns."
        )
        columns, rows = columns[:-1], [r[:-1] if isinstance(r, list) else r for r in rows]
    return Table("pairs-by-length", "Twin pairs", columns, rows, words=(), note=note)


def _draw(models: list[Measured], figure: "Figure") -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    # Searches that differ only in their longest length find nearly the same shortcut.
    found = (model.shortcut for model in models if model.shortcut)
    shortcuts = {(each.model, round(math.log2(each.reach.reach or 1))): each for each in found}
    figure.set_size_inches(5.6, 2.9 + 0.2 * (len(models) + len(shortcuts)))
    figure.set_layout_engine("constrained")
    axes = figure.add_subplot(xscale="log", ylim=(-4, 104))
    if models[0].protocol == SILENT:
        axes.axhspan(-4, 50, color="#f1f3f6", linewidth=0, zorder=0)
        axes.text(0.01, 48, "chance", color=GREY, va="top", transform=axes.get_yaxis_transform())
    axes.axhline(
        100 * method.crossing(models[0].protocol), color="#c5cad1", linewidth=0.8, zorder=0
    )
    for model, colour, marker in zip(models, COLOURS, MARKERS, strict=False):
        lengths, counts = np.array(list(model.tallies)), np.array(list(model.tallies.values()))
        pairs = counts.sum(axis=1)
        sizes = 6 * np.sqrt(pairs)
        axes.scatter(lengths, 100 * counts[:, 0] / pairs, sizes, colour, marker=marker, alpha=0.55)
        if (cut := counts[:, 2] > 0).any():
            axes.scatter(lengths[cut], 100 * (counts[:, 2] / pairs)[cut], 20, colour, marker="x")
        _draw_curve(axes, model, colour, "-")
    for number, shortcut in enumerate(shortcuts.values()):
        dashes = 0, (4, 2, *(1, 2) * number)
        _draw_curve(axes, shortcut, GREY, dashes, "shortcut ")
    longest = max(max(each.tallies) for each in (*models, *shortcuts.values()))
    has_cut = any(tally.cut_off for model in models for tally in model.tallies.values())
    axes.set(xlabel="proof length", xlim=(0.85, max(1.2 * longest, 5)))
    axes.set_ylabel("percent of pairs right" + ("\n(×: cut off)" if has_cut else ""))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if math.log10(longest) < 3.1 else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside lower center", frameon=False)


def _draw_curve(axes: "Axes", model: Measured, colour: str, dashes: Any, kind: str = "") -> None:
    """Without a reach there is only a line in the legend, since a curve would suggest one."""
    label = f" {kind}{model.cells[0]}: {model.headline}"
    for number, search in enumerate(model.seeds or [model]):
        reach, longest = search.reach.reach, max(search.tallies, default=1)
        near = (reach or 1) * np.geomspace(0.8, 1.25, 15)
        xs = np.unique(np.append(np.geomspace(1, longest, 40), near).clip(1, longest))
        xs, posterior = xs if reach else xs[:0], method.Posterior(search.tallies, search.protocol)
        ys = [100 * posterior.chance_right(x) for x in xs]
        axes.plot(xs, ys, color=colour, linestyle=dashes, label="" if number else label)
    if model.reach.low and model.reach.high:
        level = 100 * method.crossing(model.protocol)
        axes.hlines(level, model.reach.low, model.reach.high, color=colour, linewidth=4)
