"""The IR at one step, function by function."""

from typing import Any

from explorer.analysis.check.version import Version
from explorer.engine.builtin.generic import generic_form
from explorer.evaluate.ops.llvm import read_as_equivalents
from explorer.ir.ids import AliasId
from explorer.ir.lexer import symbols
from explorer.ir.lines import FUNCTIONS, Line, Listing, functions_in
from explorer.ir.read.generic import read_program
from explorer.ir.tree import Op

OUTSIDE = "the module"
"""Stands for all that is in no function. Unlike a function's name, it has no `@`."""


def _program(texts: list[str]) -> Op:
    return read_as_equivalents(read_program(generic_form("\n".join(texts))))


class State:
    """The listing at one step. Only what is asked for is parsed."""

    def __init__(self, lines: Listing) -> None:
        self.lines, self.spans = lines, functions_in(lines)
        self.versions: dict[str, Version] = {}
        self.kernels: list[str] | None = None
        self.subjects: dict[str, Any] = {}
        """These two are kept for `KernelCheck`."""
        self._whole: Op | None = None

    def own(self, name: str) -> Listing:
        if name != OUTSIDE:
            return self.lines[self.spans[name].start : self.spans[name].stop]
        edges = [0, *(at for span in self.spans.values() for at in (span.start, span.stop)), None]
        parts = (self.lines[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        return [line for part in parts for line in part]

    def text(self, name: str) -> list[str]:
        return [line.text for line in self.own(name)]

    def version(self, name: str) -> Version:
        if name not in self.versions:
            self.versions[name] = self._read(name)
        return self.versions[name]

    def public_callers(self, name: str) -> list[str]:
        """Of a private function: the public ones that reach it."""
        if name == OUTSIDE or not self.head(name).is_private:
            return []
        line = self.spans[name].start + 1
        return [
            other
            for other in self.spans
            if not self.head(other).is_private and any("@" in text for text in self.text(other)[1:])
            if any(op.name in FUNCTIONS and op.line == line for op in self.version(other).ops)
        ]

    def is_used(self, name: str) -> bool:
        start, symbol = self.spans[name].start, self.head(name).symbol[1:]
        others = (line for at, line in enumerate(self.lines) if at != start and "@" in line.text)
        return any(symbol in symbols(line.text) for line in others)

    def head(self, name: str) -> Line:
        return self.lines[self.spans[name].start]

    def _read(self, name: str) -> Version:
        span = self.spans.get(name)
        if span and self.lines[span.start].op == "func.func":
            own = self.text(name)
            if not any("@" in text or "dense_resource" in text for text in own[1:]):
                texts = [
                    line.text for line in self.lines[: span.start] if isinstance(line.id, AliasId)
                ] + own
                return Version(_program(texts).body.ops[0], texts)
        texts = [line.text for line in self.lines]
        self._whole = self._whole or _program(texts)
        if span is None:
            return Version(self._whole, texts)
        functions = (op for op in self._whole.walk() if op.name in FUNCTIONS)
        return Version(next(op for op in functions if op.line == span.start + 1), texts)
