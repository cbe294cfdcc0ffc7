"""Give every op and block argument a location of its own: `loc("o12")`, `loc("a7")`.

MLIR carries locations through rewrites, so a tag is an identity. It also prints a value under its
tag, so a line that did not change prints the same.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.ir.ids import NO_ID, ArgumentId, Id, OpId, numbered
from explorer.ir.locations import call_site, first_tag
from explorer.ir.read.source import Place


@dataclass
class Record:
    op: str
    """The op's name; for an argument, that of the op whose region has it."""
    parent: str
    types: tuple[Any, ...]
    line: int = 0
    column: int = 0
    model: Id = NO_ID
    """The tag that a rewrite copied this one's location from."""
    site: Id = NO_ID
    """The call that it was inlined for."""


def tag_in(location: Any) -> Id:
    return Id.parse(location.name_str) if location.is_a_name() else first_tag(str(location))


def arguments_of(op: Op) -> Iterator[Any]:
    for region in op.regions:
        for block in region.blocks:
            yield from block.arguments


class Tags:
    def __init__(self) -> None:
        self.records: dict[Id, Record] = {}
        self._numbers = itertools.count()
        self._fresh: dict[Id, Any] = {}

    @staticmethod
    def _is_op(holder: Any) -> bool:
        return isinstance(holder, ir.Operation)

    @staticmethod
    def _set(holder: Any, tag: Id) -> None:
        if isinstance(holder, ir.Operation):
            holder.location = ir.Location.name(tag)
        else:
            holder.set_location(ir.Location.name(tag))

    @staticmethod
    def _describe(op: Op) -> Record:
        parent = op.parent
        return Record(op.name, parent.name if parent else "", tuple(op.results.types))

    def place(self, location: Any) -> Place:
        record = self.records.get(tag_in(location))
        return (record.line, record.column) if record and record.line else (None, None)

    def give(self, holder: Any, record: Record, model: Id = NO_ID) -> Id:
        """Tag an op, or a block argument."""
        tag = numbered(OpId if self._is_op(holder) else ArgumentId, next(self._numbers))
        if earlier := self.records.get(model):
            record.line, record.column, record.model = earlier.line, earlier.column, model
        self.records[tag] = record
        self._fresh[tag] = holder
        self._set(holder, tag)
        return tag

    def spare(self, op: str) -> Id:
        """For an op that only a listing has."""
        self.records[tag := numbered(OpId, next(self._numbers))] = Record(op, "", ())
        return tag

    def source_of(self, tag: Id) -> Id:
        record = self.records.get(tag)
        return record.site or record.model if record else NO_ID

    def give_op(self, op: Op, model: Id = NO_ID) -> Id:
        return self.give(op, self._describe(op), model)

    def give_argument(self, argument: Any, owner: str, model: Id = NO_ID) -> Id:
        return self.give(argument, Record(owner, "", (argument.type,)), model)

    def refresh(self, ops: list[Op], whole: bool) -> list[Id]:
        """Make tags unique again after a rewrite of `ops`, and return the new ones."""
        self._fresh = {}
        bearers: dict[Id, list[Op]] = {}
        for op in ops:
            location = op.location
            if location.is_a_name():
                bearers.setdefault(Id.parse(location.name_str), []).append(op)
            elif whole and location.is_a_fused():
                bearers.setdefault(tag_in(location), []).append(op)
                op.location = ir.Location.name(tag_in(location))
            else:
                self.records[self.give_op(op, tag_in(location))].site = call_site(str(location))
        for tag, rivals in bearers.items():
            record = self.records.get(tag) if isinstance(tag, OpId) else None
            if record is None or len(rivals) > 1 or rivals[0].name != record.op:
                self._settle(tag, record, rivals)
        if whole:
            self._refresh_arguments(ops)
        return list(self._fresh)

    def _settle(self, tag: Id, record: Record | None, rivals: list[Op]) -> None:
        """The tag stays with the op itself, or goes to the last op that can stand in for it."""

        def likeness(op: Op) -> tuple[bool, bool, bool]:
            now = self._describe(op)
            assert record is not None
            return now.types == record.types, now.op == record.op, now.parent == record.parent

        keeper = max(reversed(rivals), key=likeness) if record else None
        if (
            record
            and keeper is not None
            and (any(likeness(keeper)[:2]) or _is_ported(self._describe(keeper), record))
        ):
            now = self._describe(keeper)
            record.op, record.parent, record.types = now.op, now.parent, now.types
        else:
            keeper = None
        for op in reversed(rivals):
            if op is not keeper:
                self.give_op(op, tag)

    def _refresh_arguments(self, ops: list[Op]) -> None:
        bearers: dict[Id, list[tuple[Any, str]]] = {}
        for op in ops:
            for argument in arguments_of(op):
                bearers.setdefault(tag_in(argument.location), []).append((argument, op.name))
        for tag, rivals in bearers.items():
            record = self.records.get(tag) if isinstance(tag, ArgumentId) else None
            if record:
                rivals.sort(key=lambda rival, record=record: rival[1] != record.op)
                self._set(rivals.pop(0)[0], tag)
            for argument, owner in rivals:
                self.give_argument(argument, owner, tag)

    def inherit(self, replacements: dict[Id, Id]) -> None:
        """Let each new value take over the tag of one that vanished."""
        for new, old in replacements.items():
            self._set(self._fresh.pop(new), old)
            now, record = self.records.pop(new), self.records[old]
            record.op, record.parent, record.types = now.op, now.parent, now.types


def _is_ported(now: Record, record: Record) -> bool:
    """The same op in another dialect or extension, such as an NV load that became a KHR one."""
    same_name = now.op.rpartition(".")[2] == record.op.rpartition(".")[2]
    return same_name and len(now.types) == len(record.types)


def tagged_text(top: Op) -> str:
    return mlir.printed(
        top, use_local_scope=True, use_name_loc_as_prefix=True, enable_debug_info=True
    )
