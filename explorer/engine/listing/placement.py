"""Keep constants where the reader last saw them.

The driver gathers a block's constants at its top, in an order that varies from run to run. Where a
constant stands in its block means nothing, so it is shown in its old place, or just before its
first use if that comes earlier. A move to another block is real, and shows.
"""

from explorer.ir.ids import Id, OpId
from explorer.ir.lines import Listing
from explorer.ir.read.rows import Row


def keep_constants_in_place(rows: list[Row], before: Listing) -> list[Row]:
    constants = {row.id: row for row in rows if row.is_constant}
    if not constants:
        return rows
    others = [row for row in rows if not row.is_constant]
    slots = _old_slots(constants, others, before)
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


def _old_slots(constants: dict[Id, Row], others: list[Row], before: Listing) -> dict[Id, int]:
    """For each known constant, in their old order: the next op of its block that is still there."""
    index_of = {row.id: index for index, row in enumerate(others)}
    slots: dict[Id, int] = {}
    waiting: dict[int, list[Id]] = {}
    for line in before:
        if line.id in constants:
            waiting.setdefault(constants[line.id].block, []).append(line.id)
        elif waiting and line.op and (index := index_of.get(line.id)) is not None:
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
