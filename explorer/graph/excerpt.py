"""The lines round a change. The page's graph is built from these, so that it costs what it shows
and, but for an index of the values, not what the function holds."""

import itertools
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from explorer.graph.order import bears_on_order
from explorer.hardware.model import Role
from explorer.hardware.ops import row_of
from explorer.ir.ids import AliasId, ArgumentId, Id
from explorer.ir.lines import Line, Listing, by_id
from explorer.ir.trace import Edit, added_by, apply_edits, removed_by

WHOLE_LINES = 120
"""A listing of no more is its own excerpt."""
_MOST_OPS, _MOST_CHANGED, _MOST_NEIGHBOURS, _MOST_FOR_ORDER = 40, 20, 8, 80


@dataclass(frozen=True)
class Excerpt:
    before: Listing
    after: Listing
    touched: tuple[Id, ...]
    """The ops that the step's edits name."""
    centre: Id
    """The op that the step rewrote; or, with no change, the one that says most."""
    op_count: int
    """Of the whole listing, without its constants, functions and modules."""
    beyond: dict[Id, tuple[int, int]] = field(default_factory=dict)
    """Of an op or an argument: how many makers of its operands, and users, are left out."""
    changes_beyond: int = 0
    partial: tuple[Id, ...] = ()
    """The ops that lack a part of their regions."""
    has_order: bool = True
    """Whether it holds all that decides which wait belongs to which copy."""


def whole(before: Listing, edits: Sequence[Edit], root: Id) -> Excerpt:
    apply_edits(after := list(before), edits)
    touched = dict.fromkeys(line.owner for line in (*removed_by(before, edits), *added_by(edits)))
    centre = root if root in touched else next(iter(touched), None) or _most_telling(after)
    counted = {name for name, line in {line.op: line for line in after}.items() if _works(line)}
    return Excerpt(before, after, tuple(touched), centre, sum(line.op in counted for line in after))


def _works(line: Line) -> bool:
    return bool(line.op) and not (line.is_constant or line.is_function or line.is_module)


def excerpt(before: Listing, edits: Sequence[Edit], root: Id, focus: Sequence[Id]) -> Excerpt:
    """It holds all of `focus`, and the neighbours of the first."""
    all_ = whole(before, edits, root)
    if max(len(before), len(all_.after)) <= WHOLE_LINES:
        return all_
    removed = removed_by(before, edits)
    index = _Index(before, all_.after, removed)
    changed = _changed(all_, removed, added_by(edits))
    named = [id_.owner for id_ in focus if id_.owner in index.lines]
    at = changed.index(all_.centre) if all_.centre in changed else 0
    seeds = [all_.centre, *(changed[at:] + changed[:at])[:_MOST_CHANGED]]
    kept = index.near([id_ for id_ in seeds if id_ in index.lines], set())
    kept |= index.near(named[:1], set(named))
    ordering = index.ordering()
    if has_order := len(ordering) <= _MOST_FOR_ORDER:
        kept.update(ordering)
    skeletons = [_skeleton(lines, kept) for lines in (before, all_.after)]
    count = 0
    while count < (count := len(kept)):  # an op that moved has other ops round it on each side
        for line, stack in itertools.chain(*map(_with_enclosing, skeletons)):
            if line.id in kept:
                kept.update(id_ for _, id_ in stack)
        kept |= index.needed_by(kept)
    ids = {line.id for lines in skeletons for line in lines if _stays(line, kept)} | kept
    old, new = ([line for line in lines if line.id in ids] for lines in (before, all_.after))
    return Excerpt(
        old,
        new,
        tuple(id_ for id_ in all_.touched if id_ in kept),
        all_.centre,
        all_.op_count,
        dict(index.beyond([*old, *new], kept)),
        sum(id_ not in kept for id_ in changed),
        tuple(index.partial(new)),
        has_order,
    )


def _stays(line: Line, kept: set[Id]) -> bool:
    return line.owner in kept or isinstance(line.id, AliasId)


def _changed(all_: Excerpt, removed: Listing, added: Listing) -> list[Id]:
    """Constants and casts are not counted, as they are drawn only with the ops that use them."""
    then, now = ({(line.id, line.text.lstrip()) for line in side} for side in (removed, added))
    differing = {id_ for id_, _ in then ^ now}
    if same := {id_ for id_, _ in then & now}:
        differing |= {id_ for id_, _ in _parents(all_.before, same) ^ _parents(all_.after, same)}
    lines = (line for line in (*removed, *added) if line.op and line.id in differing)
    return list(dict.fromkeys(line.id for line in lines if not (line.is_constant or line.is_cast)))


def _most_telling(lines: Listing) -> Id:
    """A kernel begins with constants and declarations, which show nothing."""
    firsts = {line.op: line for line in reversed(lines) if line.values}
    for role in (Role.TENSOR, Role.TMA):
        if own := [line for name, line in firsts.items() if row_of(name).role is role]:
            return max(own, key=lambda line: (_is_product(line), len(line.values))).id
    ops = [line for line in reversed(lines) if line.op]
    stores = (line for line in ops if line.op.lower().endswith(("store", "write")))
    users = (line for line in ops if line.operands and not line.opens_region)
    return next(itertools.chain(stores, users, ops, lines)).id


def _is_product(line: Line) -> bool:
    return len(line.operands) > 2 and bool(line.results)


def _with_enclosing(lines: Listing) -> Iterator[tuple[Line, list[tuple[int, Id]]]]:
    """Each line, with the depths and ids of the ops and the blocks' labels that it is in."""
    stack: list[tuple[int, Id]] = []
    for line in lines:
        depth = 2 * line.indent + line.is_label  # a label is indented as the op that holds it
        while stack and stack[-1][0] >= depth:
            stack.pop()
        yield line, stack
        if line.is_label or line.opens_region:
            stack.append((depth, line.owner))


def _skeleton(lines: Listing, ops: Collection[Id]) -> list[Line]:
    """The lines of `ops`, and all that could enclose them."""
    return [line for line in lines if line.id in ops or not line.op or line.text[-1] == "{"]


def _parents(lines: Listing, ops: Collection[Id]) -> set[tuple[Id, Id | None]]:
    return {
        (line.id, next((id_ for depth, id_ in reversed(stack) if not depth % 2), None))
        for line, stack in _with_enclosing(_skeleton(lines, ops))
        if line.id in ops
    }


class _Index:
    """Of the lines on both sides of a step."""

    def __init__(self, before: Listing, after: Listing, removed: Listing) -> None:
        self.before, self.after, self.former = before, after, by_id(removed)
        self.lines = self.former | by_id(after)
        self.mentions: dict[Id, list[Line]] = defaultdict(list)
        for line in itertools.chain(after, removed):
            for value in line.values:
                self.mentions[value].append(line)

    def operands(self, id_: Id) -> tuple[Id, ...]:
        line = self.lines[id_]
        return (*line.operands, *self.former.get(id_, line).operands)

    def makers(self, id_: Id) -> list[Id]:
        return [value.owner for value in self.operands(id_) if value.owner in self.lines]

    def users(self, values: Iterable[Id]) -> Iterator[Id]:
        return (line.owner for value in values for line in self.mentions.get(value, ()))

    def results(self, id_: Id) -> Iterable[Id]:
        return (id_,) if id_ in self.mentions else self.lines[id_].results

    def near(self, seeds: list[Id], known: set[Id]) -> set[Id]:
        """`known`, and what is nearest to the seeds beside it."""
        kept, queue, most = known | set(seeds), deque(seeds), len(known) + _MOST_OPS

        def take(ids: Iterable[Id]) -> None:
            fresh = (id_ for id_ in ids if id_ not in kept and id_ in self.lines)
            for id_ in itertools.islice(fresh, _MOST_NEIGHBOURS):
                kept.add(id_)
                if not self.lines[id_].is_constant:  # all use it, so it says nothing of nearness
                    queue.append(id_)

        for first in seeds[:1]:
            take(self.users(v for v in self.operands(first) if isinstance(v, ArgumentId)))
        while queue and len(kept) < most:
            take(self.makers(id_ := queue.popleft()))
            take(self.users(self.results(id_)))
            if id_ == seeds[0] and (self.lines[id_].opens_region or len(queue) < 3):
                take(self._next_to(id_))
        return kept

    def _next_to(self, id_: Id) -> Iterator[Id]:
        """What is in its region, or else the ops round it in the text."""
        line = self.lines[id_]
        lines = self.before if self.former.get(id_) is line else self.after
        at = next(at for at, other in enumerate(lines) if other is line)
        for other in lines[at if line.opens_region else max(at - 2, 0) :]:
            if _works(other):
                yield other.id

    def ordering(self) -> list[Id]:
        names = {line.op for line in self.after}
        if not any(row_of(name).role is Role.TMA for name in names):
            return []
        names = set(filter(bears_on_order, names))
        return [line.id for line in self.after if line.op in names]

    def needed_by(self, kept: set[Id]) -> set[Id]:
        """The constants that the kept ops use, and the labels that declare their operands."""
        values = {value for id_ in kept if id_ in self.lines for value in self.operands(id_)}
        constants = {v for v in values if v in self.lines and self.lines[v].is_constant}
        arguments = (value for value in values if isinstance(value, ArgumentId))
        mentions = (line for value in arguments for line in self.mentions[value])
        return constants | {line.id for line in mentions if not line.op and line.is_label}

    def beyond(self, lines: Listing, kept: set[Id]) -> Iterator[tuple[Id, tuple[int, int]]]:
        ops = dict.fromkeys(line.id for line in lines if line.op and not line.is_constant)
        for id_ in ops:
            ends = set(self.makers(id_)) - kept, set(self.users(self.results(id_))) - kept
            yield id_, (len(ends[0]), len(ends[1]))
        for value in dict.fromkeys(value for line in lines for value in line.values):
            if isinstance(value, ArgumentId):
                yield value, (0, len(set(self.users([value])) - kept))

    def partial(self, lines: Listing) -> Iterator[Id]:
        places = {line.id: at for at, line in enumerate(self.after) if not line.op}
        ends = {line.owner: at for at, line in enumerate(lines) if not line.op}
        for at, line in enumerate(lines):
            if line.op and (end := ends.get(line.id)):
                start = places[lines[end].id] - (end - at)
                if self.after[start].id != line.id:
                    yield line.id
