"""Shrink an input while one pass still does the same thing to it."""

import contextlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from explorer.engine.client import POOL, TraceBuilder
from explorer.errors import ExplorerError
from explorer.ir.ids import AliasId, Id
from explorer.ir.lines import Line, Listing, extent, text_of
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Trace
from explorer.workers.pool import Progress
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.export import slices
else:
    slices = worker_module("explorer.export.slices")

REDUCE_SECONDS = 20.0
"""Past this, the smallest input so far is the result."""
_MODULE_LINES = 2
_MOST_TRIED_ALONE = 16
_TERMINATORS = (".return", ".yield", ".condition", ".Return", ".ReturnValue")


@dataclass
class Reducer:
    """`best` is the trace of the smallest input that `holds` was true of."""

    pipeline: str
    toolchain: Toolchain
    holds: Callable[[Trace], bool]
    progress: Progress | None
    best: Trace | None = None
    ran_out: bool = False
    _deadline: float = field(default_factory=lambda: time.monotonic() + REDUCE_SECONDS)

    def _is_late(self) -> bool:
        self.ran_out = time.monotonic() > self._deadline
        return self.ran_out

    def accepts(self, text: str) -> bool:
        if self._is_late():
            return False
        if self.progress:
            self.progress(f"reducing, trying {text.count(chr(10))} lines")
        try:
            builder = TraceBuilder(text, self.pipeline, toolchain=self.toolchain)
            with contextlib.closing(builder.grow()) as growth:
                if any(self._is_late() for _ in growth):
                    return False
        except ExplorerError:
            return False
        if is_kept := self.holds(trace := builder.trace()):
            self.best = trace
        return is_kept

    def reduce(self, lines: Listing, roots: Iterable[str]) -> None:
        """`roots` are the ops that the rewrite is about."""
        ids, text = set(roots), text_of(lines)
        numbers = [number for number, line in enumerate(lines, 1) if line.id in ids]
        candidates = []
        with contextlib.suppress(ExplorerError):  # the built-in engine may not read this dialect
            candidates = POOL.call(slices.slices, text, numbers)
        smaller = [part for part in candidates if part.count("\n") <= len(lines) - _MODULE_LINES]
        if any(map(self.accepts, [*smaller, text])) and self.best:
            self._keep_one_result(self.best)
            with contextlib.suppress(ExplorerError):
                if not numbers:
                    any(map(self.accepts, _slices_of_each_op(self.best.input)))
            self._delete(whole := self.best.input)
            if self.best.input != whole:
                self._keep_one_result(self.best)

    def _keep_one_result(self, trace: Trace) -> None:
        with contextlib.suppress(ExplorerError):
            any(map(self.accepts, POOL.call(slices.single_results, trace.ir(0))))

    def _delete(self, lines: Listing) -> None:
        """Try without each half of the ops, then each quarter, and so on; users go first."""
        size = len(lines)
        while size > 1 and not self.ran_out:
            size = (size + 1) // 2
            ops = [line.id for line in reversed(lines) if _is_optional(line)]
            for start in range(0, len(ops), size):
                rest = _without(lines, set(ops[start : start + size]))
                if self._is_late():
                    return
                if len(rest) < len(lines) and self.accepts(text_of(rest)):
                    lines = rest


def _slices_of_each_op(lines: Listing) -> list[str]:
    """For when no op is to blame. Only of a small input."""
    numbers = [number for number, line in enumerate(lines, 1) if line.results]
    if len(numbers) > _MOST_TRIED_ALONE:
        return []
    found = {part for at in numbers for part in POOL.call(slices.slices, text_of(lines), [at])}
    smaller = (part for part in found if part.count("\n") < len(lines) - _MODULE_LINES)
    return sorted(smaller, key=lambda part: (len(part), part))


def _is_optional(line: Line) -> bool:
    """An alias, or an op other than a terminator and the module."""
    is_inner_op = line.op and line.indent and not line.op.endswith(_TERMINATORS)
    return bool(is_inner_op) or isinstance(line.id, AliasId)


def _without(lines: Listing, ids: set[Id]) -> Listing:
    """Less these ops, all that is in them, and all that uses them."""
    kept, index = [], 0
    while index < len(lines):
        line = lines[index]
        if _is_optional(line) and not ids.isdisjoint([line.id, *(v.owner for v in line.values)]):
            ids.add(line.id)
            index = extent(lines, index).stop
        else:
            kept.append(line)
            index += 1
    return kept
