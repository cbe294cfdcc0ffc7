"""Find ops in MLIR's own print by their indents, without reading the lines inside them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MODULE = "builtin.module"

_NAME = rb'[\w$.-]++|"[^"\n]*+"'
_HEAD = re.compile(
    rb'(?P<indent> *+)(?:%[^=\n]*+= )?(?P<quote>"?)(?P<op>[a-zA-Z_][\w.$]*+)"?'
    rb"(?:(?: [\w.]++){0,6} @(?P<symbol>" + _NAME + rb"))?"
)
_SYM_NAME = re.compile(rb'\bsym_name = "([^"\n]*+)"')
_CONTENT = re.compile(rb"^ *+[^\s}^/]", re.M)
_DEEPEST = 400


class Printed(NamedTuple):
    """An op, from the start of its first line to the end of its last."""

    start: int
    end: int
    indent: int
    op: str
    symbol: str
    body: int
    """Where its second line starts, if it has one."""

    @property
    def key(self) -> tuple[str, str]:
        return self.op, self.symbol

    @property
    def holds_symbols(self) -> bool:
        is_code = self.op.endswith(("func", "initializer", ".export"))
        return self.body < self.end and not is_code and self.indent < _DEEPEST

    def __str__(self) -> str:
        return f"{self.op} @{self.symbol}" if self.symbol else self.op


def line_end(data: bytes, at: int, limit: int) -> int:
    end = data.find(b"\n", at, limit)
    return limit if end < 0 else end


def op_at(data: bytes, start: int, limit: int) -> Printed:
    """An op that is cut short reaches to `limit`. What is no op at all has no name."""
    end = first = line_end(data, start, limit)
    if not (head := _HEAD.match(data, start, end)):
        return Printed(start, limit, 0, "", "", limit)
    closer, last = b"\n" + head["indent"] + b"}", start
    goes_on = data.startswith(b"\n " + head["indent"], end, limit)
    while goes_on or data[max(end - 80, start) : end].rstrip().endswith(b"{"):
        if (last := data.find(closer, end, limit)) < 0:
            end, last = limit, start
            break
        end, goes_on = line_end(data, last + 1, limit), False
    symbol = head["symbol"]
    if head["quote"]:
        named = _SYM_NAME.search(data, start, first) or _SYM_NAME.search(data, last, end)
        symbol = named and named[1]
    op, name = head["op"].decode(), (symbol or b"").strip(b'"').decode(errors="replace")
    indent = len(head["indent"])
    return Printed(start, end, indent, MODULE if op == "module" else op, name, min(first + 1, end))


def ops_in(data: bytes, holder: Printed) -> Iterator[Printed]:
    """Those that a pass may run on, or another op may name."""
    at = holder.body
    while holder.holds_symbols and (line := _CONTENT.search(data, at, holder.end)):
        op = op_at(data, line.start(), holder.end)
        if not op.op or op.indent <= holder.indent:
            at = line_end(data, line.start(), holder.end)
            continue
        if op.symbol or op.body < op.end:
            yield op
        at = op.end


def reindented(text: bytes, old: int, new: int) -> bytes:
    if old == new:
        return text
    return (b"\n" + text).replace(b"\n" + b" " * old, b"\n" + b" " * new)[1:]
