"""What happened to a value: where it came from, each step that touched it, and what replaced it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from explorer.analysis.instructions import Code, code_of, kernel_round
from explorer.analysis.selection import Selection, selection_at, selections
from explorer.ir.ids import NO_ID, ArgumentId, Id, ResultId
from explorer.ir.lines import Line, Listing, definition, users_of
from explorer.ir.trace import Step, StepKind, Trace, added_by, apply_edits, removed_by
from explorer.passes import GREEDY_PASSES


class EventKind(StrEnum):
    INPUT = auto()
    MADE = auto()
    REWRITTEN = auto()
    """The op itself changes."""
    CHANGED = auto()
    """Its operands or names do."""
    MOVED = auto()
    USED = auto()
    REPLACED = auto()
    LOWERED = auto()
    REMOVED = auto()


_MINOR = EventKind.CHANGED, EventKind.MOVED, EventKind.USED
"""Once a value is lowered, these are only the packing round it being cleared away."""


@dataclass(frozen=True)
class Event:
    step: int
    what: EventKind
    value: str
    """Its name at the time. After `replaced` or `lowered`, events are about the replacement."""
    words: str
    text: str
    """Its line after the step; for `replaced`, the replacement's; for `removed`, its last."""
    id: Id
    """The id of that line."""
    replacement: str = ""
    """For `replaced` and `lowered`, the name of the replacement."""
    op: str = ""
    """For `lowered`, the op that it became."""


@dataclass(frozen=True)
class History:
    selection: Selection
    events: tuple[Event, ...]
    result: str | None
    """The line that defines it, or what replaced it, after the last step. None if it is gone."""
    kernel: str = ""
    """If it was lowered, the kernel that it ends in; and `end` is the id of its op there."""
    end: Id = NO_ID
    code: Code | None = None
    """What that op compiles to."""


def history(trace: Trace, where: str | int) -> tuple[History, ...]:
    """The history of `%name`, or of what is on `LINE[:COL]` of the source: one for each result of
    an op, and for each function that has the name."""
    found = [
        history_of(trace, value)
        for selection in selections(trace, str(where))
        for value in values_of(trace, selection)
    ]
    codes = {kernel: code_of(trace, kernel) for kernel in {each.kernel for each in found} - {""}}
    return tuple(replace(each, code=codes.get(each.kernel, {}).get(each.end)) for each in found)


def values_of(trace: Trace, selection: Selection) -> list[Selection]:
    """An op with several results stands for each of them."""
    lines = trace.listing(selection.step)
    results = next((line.results for line in lines if line.id == selection.id), {})
    return [selection_at(trace, selection.step, value, lines) for value in results] or [selection]


def _before_lowering(trace: Trace, selection: Selection) -> Id:
    """The op that the selected one was lowered from, through any number of lowerings."""
    value = selection.id
    for number in range(selection.step, 0, -1):
        olds = [old for old, new in trace.steps[number - 1].lowered if new == value != old]
        home = definition(trace.listing(number - 1), olds[0]) if len(olds) == 1 else None
        if home and len(home.results) <= 1 and not home.opens_region:
            value = home.id
    return value


def history_of(trace: Trace, selection: Selection) -> History:
    value, lines, born = _before_lowering(trace, selection), list(trace.input), 0
    while not _exists(lines, value) and born < selection.step:
        apply_edits(lines, trace.steps[born].edits)
        born += 1
    home = definition(lines, value)
    assert home is not None
    name = _name(home, value)
    what, words = (EventKind.MADE, "is made") if born else (EventKind.INPUT, "is in the input")
    events = [Event(born, what, name, f"{name} {words}", home.text.strip(), home.id)]
    is_lowered = False
    for number, step in enumerate(trace.steps[born:], born + 1):
        near = removed_by(lines, step.edits) + added_by(step.edits)
        is_near = any(line.owner == value.owner or value in line.values for line in near)
        is_near = is_near or any(value.owner == old for old, _ in step.lowered)
        before = lines.copy() if is_near else None
        apply_edits(lines, step.edits)
        if before is None:
            continue
        event, value = _Touch(step, number, before, lines, value).outcome()
        if event and not (is_lowered and event.what in _MINOR):
            events.append(event)
            is_lowered = is_lowered or event.what is EventKind.LOWERED
        if not value:
            return History(selection, tuple(events), None)
    home = definition(lines, value)
    found = History(selection, tuple(events), home.text.strip() if home else None)
    if home and is_lowered and not (trace.error or isinstance(value, ArgumentId)):
        return replace(found, kernel=kernel_round(lines, home.id), end=home.id)
    return found


def is_reordering(then: Line, now: Line) -> bool:
    old, new = (line.text.replace(",", "").split() for line in (then, now))
    return old != new and sorted(old) == sorted(new)


def _behind_casts(lines: Listing, value: Id) -> Id:
    for _ in lines:  # in a graph region, casts may go round in a circle
        home = definition(lines, value)
        if not (home and home.is_cast and home.id == value and len(home.operands) == 1):
            break
        value = home.operands[0]
    return value


def _exists(lines: Listing, value: Id) -> bool:
    home = definition(lines, value)
    return home is not None and (not isinstance(value, ResultId) or value in home.results)


def _name(home: Line, value: Id) -> str:
    return home.results.get(value) or dict(home.uses).get(value) or home.title


@dataclass
class _Touch:
    """One step, as one value sees it."""

    step: Step
    number: int
    before: Listing
    after: Listing
    value: Id

    def outcome(self) -> tuple[Event | None, Id]:
        """What happened, and the value to follow from here on, if any."""
        then, now = definition(self.before, self.value), definition(self.after, self.value)
        assert then is not None
        name = _name(then, self.value)

        def event(what: EventKind, words: str, line: Line) -> Event:
            return Event(self.number, what, name, words, line.text.strip(), line.id)

        if made := self._lowering(then, now):
            new, other = next(iter(made.results.items()), (made.id, made.op))
            words = f"{name} becomes {made.op}" + f", as {other}" * (other not in (name, made.op))
            return replace(
                event(EventKind.LOWERED, words, made), replacement=other, op=made.op
            ), new
        is_reshaped = now is not None and len(then.results) != len(now.results)
        is_root = self.step.root == then.owner or self.step.kind is StepKind.REGION
        new = self._replacement() if now is None or is_root or is_reshaped else None
        if now and now.is_cast and not then.is_cast:
            new = self.value
        new = new and _behind_casts(self.after, new)
        if new and (home := definition(self.after, new)):
            new_name, is_own = _name(home, new), new.owner == self.value.owner
            other = "another " * (new_name == name and not is_own) + new_name
            other += f", which is {home.literal}" if home.literal else ""
            if is_own:
                words = f"its op is rebuilt, and {name} is {other}"
                return event(EventKind.REWRITTEN, words, home), new
            replaced = event(EventKind.REPLACED, f"{name} is replaced by {other}", home)
            return replace(replaced, replacement=new_name), new
        has_fewer = now is not None and len(now.results) < len(then.results)
        if (
            has_fewer
            and not isinstance(self.value, ArgumentId)
            and not users_of(self.before, self.value)
        ):
            return event(
                EventKind.REMOVED, f"nothing uses {name}, and its op loses results", then
            ), NO_ID
        if now is None:
            is_dead = self.step.kind is StepKind.DCE or then.title in self.step.dead
            why = ", as nothing uses it" if is_dead and name.startswith("%") else ""
            return event(EventKind.REMOVED, f"{name} is removed{why}", then), NO_ID
        if self.step.kind is StepKind.LOWERING and then.op == now.op:
            return None, self.value  # its neighbours are lowered, and casts come and go
        change = next(self._changes(name, then, now), None)
        return change and replace(event(*change, now), value=_name(now, self.value)), self.value

    def _lowering(self, then: Line, now: Line | None) -> Line | None:
        """The op that does its work now. The results of a loop are followed by their uses."""
        if (made := dict(self.step.lowered).get(then.id)) is None:
            return self._by_origin(then, now)
        if isinstance(self.value, ArgumentId) or (then.results and then.opens_region):
            return None
        line = definition(self.after, made)
        return line if line and (line.op, line.id) != (then.op, then.id) else None

    def _by_origin(self, then: Line, now: Line | None) -> Line | None:
        """Where the step does not say, as in a log. A conversion hands locations on. It may leave
        the old op behind, and it packs and casts values round the new one."""
        is_whole = self.step.kind in (StepKind.PASS, StepKind.CHANGE)
        is_conversion = is_whole and "-to-" in self.step.pass_name and not self.step.lowered
        if not (is_conversion and self.value == then.id and then.origin):
            return None
        if now and now.op != then.op and not now.is_plumbing:
            return now
        old, left = ({line.id: line.op for line in lines} for lines in (self.before, self.after))
        alike = (line for line in self.before if line.op and line.origin == then.origin)
        if any(line is not then and left.get(line.id) != line.op for line in alike):
            return None  # the new ops may be another's
        made = [
            line
            for line in self.after
            if line.origin == then.origin and line.op not in ("", old.get(line.id))
            if not (line.is_plumbing or line.is_constant)
        ]
        mnemonic = then.op.partition(".")[2]
        return max(made[::-1], key=lambda line: line.op.endswith(f".{mnemonic}"), default=None)

    def _changes(self, name: str, then: Line, now: Line) -> Iterator[tuple[EventKind, str]]:
        """The most telling comes first."""
        if not isinstance(self.value, ArgumentId):
            is_same = then.text.strip() == now.text.strip()
            if then.op != now.op:
                yield EventKind.REWRITTEN, f"{name} becomes {now.literal or now.op}"
            if is_reordering(then, now):
                yield EventKind.CHANGED, f"the operands of {name} change places"
            if self.step.root == then.id and self.step.kind is not StepKind.CHANGE:
                yield EventKind.REWRITTEN, f"{name} is rewritten"
            if then.operands != now.operands:
                was, stands = dict(then.uses), dict(now.uses)
                gone = ", ".join(was[value] for value in was if value not in stands)
                come = ", ".join(stands[value] for value in stands if value not in was)
                swap = f"uses {come} for {gone}" if gone and come else "gets other operands"
                yield EventKind.CHANGED, f"{name} {swap}"
            if not is_same:
                yield EventKind.CHANGED, f"{name} changes"
            if then is not now and any(now in edit.added for edit in self.step.edits):
                yield EventKind.MOVED, f"{name} moves"
        users = {line.id for line in users_of(self.before, self.value)}
        now_users = (line for line in users_of(self.after, self.value) if not line.is_cast)
        if come := [line for line in now_users if line.id not in users]:
            more = f" and {len(come) - 3} more" if come[3:] else ""
            yield (
                EventKind.USED,
                f"{name} is now used by {', '.join(line.title for line in come[:3])}{more}",
            )

    def _replacement(self) -> Id | None:
        """What all its users use in its place. The op that a step rewrites is no witness, as that
        may get operands which equal none of its old ones; in a whole pass, any op may be that."""
        if self.step.kind is StepKind.PASS and self.step.pass_name in GREEDY_PASSES:
            return None
        after = {line.id: line for line in self.after}
        replacements = {
            _stand_in(self.value, then.operands, now.operands)
            for then in users_of(self.before, self.value)
            if (now := after.get(then.id)) and now.op == then.op and now.owner != self.step.root
        } - {None}
        is_one = len(replacements) == 1 and self.value not in replacements
        return replacements.pop() if is_one else None


def _stand_in(value: Id, old: tuple[Id, ...], new: tuple[Id, ...]) -> Id | None:
    if len(old) != len(new) or value not in old:
        return None
    if Counter(old) == Counter(new):
        return value
    # A commutative user may have swapped its operands in the same step.
    in_place = new[old.index(value)]
    for candidate in (in_place, *new):
        if Counter(candidate if each == value else each for each in old) == Counter(new):
            return candidate
    return in_place
