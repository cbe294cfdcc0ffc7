"""Put a nested op among the ops that it needs to load."""

import re

from explorer.intake.fragment import PARENTS
from explorer.intake.logs.aliases import AliasTable, split_definitions
from explorer.intake.logs.index import indexed
from explorer.intake.logs.printed import MODULE, reindented
from explorer.intake.logs.states import Slot, Stretch, Version

_DEFINITION = re.compile(rb"((?:func|util)\.func) (?:\w++ )?(@.*) \{\n")
_SYMBOL = re.compile(rb'@([\w$.-]++)|@"([^"\n]*+)"')


def inside(head: bytes, text: bytes) -> bytes:
    return b"%s {\n%s\n}" % (head, reindented(text, 0, 2))


def housed(tops: list[Version], number: int) -> list[bytes]:
    return [_in_parent(top, top.text(number)) for top in tops]


def _in_parent(version: Version, text: bytes) -> bytes:
    head = PARENTS.get(version.printed.op, "")
    number = version.slot.versions[0].dump.number
    return inside(head.format(number).encode(), text) if head else text


def _named_in(text: bytes) -> set[str]:
    return {(bare or quoted).decode(errors="replace") for bare, quoted in _SYMBOL.findall(text)}


def _wanted(slots: list[Slot], names: set[str], number: int, bare: str) -> dict[Slot, bytes]:
    """The ops that have one of the names, and those that they name in turn. `names` grows."""
    by_name: dict[str, list[Slot]] = {}
    for slot in slots:
        by_name.setdefault(slot.versions[0].printed.symbol, []).append(slot)
    found, waiting = {}, list(names)
    while waiting:
        for slot in by_name.pop(waiting.pop(), ()):
            found[slot] = (version := slot.at(number)).text(number)
            if version.printed.op == bare and (head := _DEFINITION.match(found[slot])):
                found[slot] = head.expand(rb"\1 private \2")
            waiting += (more := _named_in(found[slot]) - names)
            names |= more
    return found


def surrounded(new: Version, texts: list[bytes], stretch: Stretch, is_alone: bool) -> list[bytes]:
    """Each text of an op, inside that op's ancestors, and beside the ops that it names. If it is
    to be alone, other functions are only declared, so that a pass on functions leaves them be."""
    bare = new.printed.op * is_alone
    number, names, inner = new.dump.number, _named_in(b"\n".join(texts)), new
    for outer in new.slot.ancestors():
        kept = _wanted(
            [slot for slot in outer.slots if slot is not inner.slot], names, number, bare
        )
        swaps = [kept | {inner.slot: text} for text in texts]
        texts = [outer.text(number, lambda slot, own=own: own.get(slot, b"")) for own in swaps]
        names |= _named_in(texts[-1])
        inner = outer
    if inner.slot is stretch.root or inner.printed.op == MODULE:
        return texts
    if inner.printed.op in PARENTS:
        return [_in_parent(inner, text) for text in texts]
    others = [top.slot for top in stretch.tops(number) if top.slot is not inner.slot]
    beside = list(_wanted(others, names - {inner.printed.symbol}, number, bare).values())
    return [inside(b"module", b"\n".join([*beside, text])) for text in texts]


def only(text: str, key: tuple[str, str]) -> str:
    """One op of a whole module, with what it needs; or all of it, if it has namesakes."""
    data = f"// -----// IR Dump After //----- //\n{text}\n\n\n".encode()
    stretch = Stretch(data, indexed(data, 1), marks_wholes=True)
    whole = stretch.version(1)
    twins = [slot.at(1) for slot in whole.descendants() if slot.at(1).printed.key == key]
    if len(twins) != 1:
        return text
    (body,) = surrounded(twins[0], [twins[0].text(1)], stretch, is_alone=True)
    return AliasTable(split_definitions(text)[0]).defined(body.decode())
