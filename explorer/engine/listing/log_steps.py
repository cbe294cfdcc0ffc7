"""A log's states as steps. They share no tags, so their lines are matched by text."""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from explorer.engine.builtin import mlir
from explorer.engine.listing.summary import of_pass
from explorer.errors import InputError, LackingDialectError
from explorer.intake.logs.steps import State, diagnostics, log_in, states
from explorer.intake.text import without_locations
from explorer.ir import matching
from explorer.ir.change import Change, compare
from explorer.ir.ids import ArgumentId, Id, LaterLineId
from explorer.ir.lines import Line, Listing, by_id, is_text
from explorer.ir.trace import AsText, Finding, Step, StepKind, TextOnlyError, Trace
from explorer.workers.child import announce

PRELUDE = -1
"""The `pass_index` of the steps before the pipeline."""

_OTHER_BUILD = "For more, name the opt tool of the compiler that printed it with --mlir-opt"
_MOST_NOTICES = 5

T = TypeVar("T")


def read_states(
    source: str, empty: Trace, load: Callable[[str], T], listing: Callable[[T], Listing]
) -> tuple[Trace, T]:
    """`empty` with the source's lines and any steps of a log; and what `load` made of the last
    state. A `TextOnlyError` has the trace, if that state does not load."""
    log = log_in(source)
    found = states(log) if log else [State("", source, "", 0)]
    listings, unread = [], list[Finding]()
    last: T | InputError = InputError("")
    for state in found:
        announce("parsing")
        try:
            # A context renames a resource that it has seen, and keeps a struct's first body.
            with contextlib.nullcontext() if state is found[-1] else mlir.session():
                listings.append(listing(last := load(state.text)))
        except InputError as error:
            if not (log or isinstance(error, LackingDialectError)):
                raise
            listings.append(_text_listing(state.text))
            unread.append(_notice(last := error, state))
    announce("comparing the dumps")
    lines, steps = _steps(found, listings)
    notices = list({notice.message: notice for notice in reversed(unread)}.values())[::-1]
    warnings = (*(diagnostics(log) if log else ()), *notices[:_MOST_NOTICES])
    trace = replace(empty, input=tuple(lines), steps=tuple(steps), warnings=warnings)
    if isinstance(last, InputError):
        raise TextOnlyError(last.message, last.line, last.column).holding(trace)
    return trace, last


def _notice(error: InputError, state: State) -> AsText:
    words = f"shown as text, as {error}"
    if not isinstance(error, LackingDialectError):
        way = "A pass that fails may leave such IR" if state.failed else _OTHER_BUILD
        words = f"the dump {state.title} is shown as text, as it does not load: {error}. {way}"
    return AsText("warning", words, error.line or state.line, error.column)


def _text_listing(text: str) -> Listing:
    lines = without_locations(text, keeps_places=False).split("\n")
    kept = (line.rstrip() for line in lines if line.strip() and not line.startswith("//"))
    return [Line(Id(f"x{index}"), line) for index, line in enumerate(kept)] or [Line(Id("x0"), "")]


def _steps(found: list[State], listings: list[Listing]) -> tuple[Listing, list[Step]]:
    """The last listing stays as it is, since the pipeline goes on from its ids."""
    loaded = [at for at, lines in enumerate(listings) if not is_text(lines)]
    for at, later in reversed(list(itertools.pairwise(loaded))):
        listings[at] = _like(listings[at], listings[later], at)
    anchor = loaded[-1] if loaded else len(listings) - 1
    for at in reversed(range(anchor)):
        if is_text(listings[at]):
            listings[at] = _like(listings[at], listings[at + 1], at)
    for at in range(anchor + 1, len(listings)):
        listings[at] = _like(listings[at], listings[at - 1], at, keeps_names=True)
    steps = [
        _step(state, compare(by_id(old), by_id(new)), is_text(old), is_text(new))
        for state, old, new in zip(found[1:], listings, listings[1:], strict=False)
        if old != new
    ]
    return listings[0], steps


def _step(state: State, change: Change, was_text: bool, is_text: bool) -> Step:
    name, remark = state.cause, f"as the log shows, {'it failed; ' * state.failed}"
    if was_text or is_text:
        old, new = (
            {(line.id, line.text.strip()) for line in side} for side in (change.old, change.new)
        )
        counts = {"went": len(old - new), "came": len(new - old)}
        told = [
            f"{count} line{'s' * (count > 1)} {verb}" for verb, count in counts.items() if count
        ]
        summary = f"{name}: {remark}{' and '.join(told) or 'lines moved'}"
    else:
        summary = of_pass(change, name, remark, has_facts=False).summary
    summary += "; only some ops were dumped before, so others may only seem new" * state.shows_more
    return Step(name, StepKind.PASS, name, summary, change.edits, PRELUDE, is_text=is_text)


def _like(own: Listing, model: Listing, number: int, keeps_names: bool = False) -> Listing:
    """With the ids and the names of the lines that it shares with `model`."""
    mine, theirs = matching.read(own), matching.read(model)
    pairs = matching.matched(mine, theirs)
    texts = mine.texts if keeps_names else matching.with_names_of(mine, theirs, pairs)
    if is_text(own):
        ids = {i: model[j].id for i, j in pairs}
        return [Line(ids.get(at, Id(f"x{number}x{at}")), text) for at, text in enumerate(texts)]
    replacements: dict[Id, Id] = {}
    taken: set[Id] = set()
    for then, now in ((own[i], model[j]) for i, j in pairs):
        if type(then.id) is type(now.id) is not LaterLineId:
            replacements[then.id] = now.id
    for i, j in pairs:
        declared = _arguments(own[i], i, mine), _arguments(model[j], j, theirs)
        for then, now in zip(*declared, strict=False):
            if then not in replacements and now not in taken:
                taken.add(replacements.setdefault(then, now))

    def renamed(id_: Id) -> Id:
        owner = replacements.get(id_.owner, f"{id_.owner}x{number}")
        return Id.parse(owner + id_.removeprefix(id_.owner))

    later = by_id(model)
    moved = (
        Line(renamed(line.id), text, line.op, tuple(map(renamed, line.values)), line.origin)
        for line, text in zip(own, texts, strict=True)
    )
    return [line._replace(origin=later.get(line.id, line).origin) for line in moved]


def _arguments(line: Line, index: int, reading: matching.Reading) -> list[Id]:
    """Those that a line declares."""
    named = enumerate(zip(line.values, reading.bindings[index], strict=False))
    own = (value for place, (value, binding) in named if binding == (index, place))
    return [value for value in own if isinstance(value, ArgumentId)]
