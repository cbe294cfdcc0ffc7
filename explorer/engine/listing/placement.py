"""Keep constants where the reader last saw them.

The driver gathers a block's constants at its top, in an order that varies from run to run. Where a
constant stands in its block means nothing, so it is shown in its old place, or just before its
first use if that comes earlier. A move to another block is real, and shows.
"""

from collections.abc import Mapping

from explorer.ir.ids import NO_ID, Id, OpId
from explorer.ir.lines import Listing
from explorer.ir.read.rows import Row


def keep_constants_in_place(
    rows: list[Row], before: Listing, lowered: Mapping[Id, Id]
) -> list[Row]:
    """`lowered` has, for each op that a conversion made, the one that it was made for."""
    constants = {row.id: row for row in rows if row.is_constant}
    if not constants:
        return rows
    others = [row for row in rows if not row.is_constant]
    slots = _old_slots(constants, others, before, lowered)
    for rank, (index, row) in enumerate(e for e in enumerate(rows) if e[1].is_constant and lowered):
        if row.id in lowered:  # no driver has moved it
            slots.setdefault(row.id, index - rank)
    for tag, slot in _first_uses(constants, others).items():
        if slot < slots.get(tag, slot + 1):
            slots[tag] = slot
    if len(slots) < len(constants):
        for rank, (index, row) in enumerate(e for e in enumerate(rows) if e[1].is_constant):
            slots.setdefault(row.id, index - rank)
    placed: list[Row] = []
    done = 0
    for tag, slot in sorted(slots.items(), key=lambda item: item[1]):
        placed += others[done:slot]
        placed.append(constants[tag])
        done = slot
    return placed + others[done:]


def _old_slots(
    constants: dict[Id, Row], others: list[Row], before: Listing, lowered: Mapping[Id, Id]
) -> dict[Id, int]:
    """For each known constant, in their old order: the next op of its block that is still there,
    or what that op was lowered to."""
    index_of = {row.id: index for index, row in enumerate(others)}
    heirs: dict[Id, list[Id]] = {}
    for row in (*constants.values(), *others) if lowered else ():
        heirs.setdefault(lowered.get(row.id, NO_ID), []).append(row.id)
    slots: dict[Id, int] = {}
    waiting: dict[int, list[Id]] = {}
    for line in before:
        for tag in (*heirs.get(line.id, ()), line.id) if heirs else (line.id,):
            if tag in constants:
                if tag == line.id or line.is_constant:
                    waiting.setdefault(constants[tag].block, []).append(tag)
            elif waiting and line.op and (index := index_of.get(tag)) is not None:
                slots.update(dict.fromkeys(waiting.pop(others[index].block, ()), index))
    return slots


def _first_uses(constants: dict[Id, Row], others: list[Row]) -> dict[Id, int]:
    """For each constant, the first op of its own block that uses it, at any depth."""
    unseen = set(constants)
    slots: dict[Id, int] = {}
    for index, row in enumerate(others):
        if unseen.isdisjoint(row.values):
            continue
        for tag in dict.fromkeys(value for value in row.values if value in unseen):
            unseen.remove(tag)
            if (slot := _enclosing_op(others, index, constants[tag])) is not None:
                slots[tag] = slot
        if not unseen:
            break
    return slots


def _enclosing_op(others: list[Row], index: int, constant: Row) -> int | None:
    while index >= 0:
        row = others[index]
        if row.indent <= constant.indent and not row.is_label and isinstance(row.id, OpId):
            return index if row.block == constant.block else None
        index -= 1
    return None
