"""Record one function at a time, so that a step costs no more in a large module than in a small."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from explorer.engine.builtin.mlir import ADVANCE, PRE_ORDER, SKIP, Op
from explorer.engine.listing.recorder import Recorder
from explorer.engine.listing.tags import tag_in, tagged_text
from explorer.ir.change import Change
from explorer.ir.ids import Id
from explorer.ir.lines import FUNCTIONS, Line, by_id
from explorer.ir.read.rows import RowReader


class FunctionRecorder(Recorder):
    """A change has only the function's lines, but its edits count from the top of the module."""

    _is_whole = False

    def __init__(self, whole: Recorder, function: Op, lines: list[Line], offset: int) -> None:
        vars(self).update(vars(whole))
        self._header, self._footer, self._reader = [], [], RowReader()
        self._offset, self._indent = offset, " " * lines[0].indent
        self.lines, self.tagged = by_id(lines), self._tagged_text(function)

    def shows(self, function: Op) -> bool:
        return self._tagged_text(function) == self.tagged

    def _change_since(self, before: dict[Id, Line]) -> Change:
        change = super()._change_since(before)
        edits = (edit._replace(start=edit.start + self._offset) for edit in change.edits)
        return replace(change, edits=tuple(edits))

    def _tagged_text(self, top: Op) -> str:
        return self._indent + tagged_text(top).rstrip("\n").replace("\n", f"\n{self._indent}")


@contextlib.contextmanager
def by_function(whole: Recorder, root: Op) -> Iterator[Iterator[tuple[Op, FunctionRecorder]]]:
    """Each function of `root`, with its recorder. `whole` learns of their changes on leaving."""
    lines, tagged = list(whole.lines.values()), whole.tagged
    spans = _spans(lines)
    parts: list[tuple[range, range, FunctionRecorder]] = []

    def each() -> Iterator[tuple[Op, FunctionRecorder]]:
        growth = position = 0
        for function in _functions(root) if len(spans) > 1 else ():
            span = spans[tag_in(function.location)]
            own = lines[span.start : span.stop]
            part = FunctionRecorder(whole, function, own, span.start + growth)
            if (found := tagged.find(part.tagged, position)) >= 0:  # its parent has no say in it
                position = found + len(part.tagged)
                parts.append((span, range(found, position), part))
                yield function, part
                growth += len(part.lines) - len(span)

    try:
        yield each()
    finally:
        joined: list[Line] = []
        texts, line, character = [], 0, 0
        for span, characters, part in parts:
            joined += (*lines[line : span.start], *part.lines.values())
            texts += tagged[character : characters.start], part.tagged
            line, character = span.stop, characters.stop
        if (text := "".join((*texts, tagged[character:]))) != tagged:
            whole.go_on_from(by_id((*joined, *lines[line:])), text)


def _spans(lines: list[Line]) -> dict[Id, range]:
    starts = {line.id: index for index, line in enumerate(lines) if line.op in FUNCTIONS}
    if len(starts) < 2:
        return {}
    ends = {line.owner: index for index, line in enumerate(lines) if not line.op}
    return {tag: range(start, ends.get(tag, start) + 1) for tag, start in starts.items()}


def _functions(root: Op) -> list[Op]:
    found: list[Op] = []
    root.walk(lambda op: found.append(op) or SKIP if op.name in FUNCTIONS else ADVANCE, PRE_ORDER)
    return found
