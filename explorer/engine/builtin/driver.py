"""Single-step MLIR's greedy rewrite driver.

The driver cannot be told to stop after one fold, but it can after one pattern. So a *stop* is
planted: an op that exactly one pattern rewrites. With a budget of one rewrite, the driver halts
there, having visited only the ops above it. The highest stop that lets anything change gives the
next step. If the stop was not reached, one of the user's patterns took the budget.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from explorer import limits
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import ADVANCE, INTERRUPT, PRE_ORDER, Op, ir
from explorer.engine.listing.recorder import Recorder
from explorer.engine.listing.tags import tag_in
from explorer.ir.change import Change
from explorer.ir.ids import NO_ID, Id
from explorer.ir.lexer import is_constant_op
from explorer.ir.pipeline import Pass, with_options
from explorer.workers.child import announce

# `%s = join max(%s, %s)` is pure, is never dead, and loses an operand when it is visited. No user
# writes IREE's `stream` dialect, so its pattern can stay on while all others are off.
_STOP = "stream.timepoint.join"
_STOP_PATTERN = (
    "mlir::iree_compiler::IREE::Stream::(anonymous namespace)::FoldDuplicateTimepointJoinOperands"
)
# MLIR crashes on a foreign op in these.
SEALED = {"vector.mask", "scf.forall.in_parallel", "spirv.SpecConstantOperation"}
_ONCE = {"max-iterations": "1", "max-num-rewrites": "1", "region-simplify": "disabled"}
_LOOK_AHEAD = 12
_MISSES_BEFORE_GALLOPING = 4


@dataclass(frozen=True)
class Rewrite:
    cause: Literal["constants", "visit", "pattern", "regions"]
    change: Change
    visited: tuple[Id, ...] = ()
    """The op that was visited; for a pattern, the ops that may be its root."""
    tagged_before: str = ""


@dataclass(frozen=True)
class _Probe:
    halted: bool
    """The driver got as far as the stop."""
    changed: list[int]
    end: int
    """How many ops now stand above the stop."""
    made_constant: bool = False


def can_step(pass_: Pass) -> bool:
    """Stops rely on the top-down order, and steps go on until nothing changes."""
    limiting = {"top-down", "max-num-rewrites"} & dict(pass_.options).keys()
    return not limiting and not 0 < int(pass_.option("max-iterations")) < 10


def one_rewrite(pass_: Pass, patterns: bool = True, **overrides: str) -> str:
    options = {key: value for key, value in pass_.options if key.endswith("-patterns")}
    if not patterns or pass_.name == "fold":
        options = {"enable-patterns": _STOP_PATTERN}
    elif "enable-patterns" in options:
        options["enable-patterns"] += f",{_STOP_PATTERN}"
    overrides = {key.replace("_", "-"): value for key, value in overrides.items()}
    return with_options("canonicalize", (_ONCE | options | overrides).items())


def _fingerprint(op: Op) -> int:
    """MLIR's hash covers the operands, but for a commutative op not their order."""
    operands = op.operands
    return hash(op) ^ hash(operands[0]) if len(operands) > 1 else hash(op)


class Stepper:
    """Steps one pass over `top`, in place, but for going back: that replaces `top` by a copy."""

    def __init__(self, top: Op, pass_: Pass, recorder: Recorder) -> None:
        self.top = top
        self.careful = False
        """Visit one op at a time, so that a crash can be blamed on the right one."""
        self._pass, self._recorder = pass_, recorder
        self._has_patterns = pass_.name != "fold"
        self._everything = mlir.manager(one_rewrite(pass_), verify=False)
        self._folds = mlir.manager(one_rewrite(pass_, patterns=False), verify=False)
        self._constants = mlir.manager(
            one_rewrite(pass_, False, max_num_rewrites="0"), verify=False
        )
        simplify = pass_.option("region-simplify")
        self._regions = mlir.manager(one_rewrite(pass_, False, region_simplify=simplify), False)
        self._stop_location = ir.Location.name("stop")
        self._timepoint = ir.Type.parse("!stream.timepoint")
        self._seed = ir.Operation.create("explorer.seed", results=[self._timepoint], ip=False)
        self._target = 0
        self._root = self._saved = top
        self._ops: list[Op] = []
        self._prints: list[int] = []
        self._complete = False
        self._stop: Op = None

    def rewrites(self) -> Iterator[Rewrite]:
        for target, _ in enumerate(mlir.nested(self.top, self._pass.anchors)):
            self._target = target
            self._root = mlir.nested(self.top, self._pass.anchors)[target]
            if (change := self._finish_whole()).edits:
                yield Rewrite("constants", change)
            while (yield from self._sweep()):
                self._announce(None)
                self._regions.run(self._root)
                if not (change := self._finish_whole()).edits:
                    break
                yield Rewrite("regions", change)

    def _sweep(self) -> Generator[Rewrite, None, bool]:
        """Step until no op changes. Returns False if a pattern claims success and does nothing."""
        quiet, stride, misses = 1, 1, 0  # the first `quiet` ops change nothing when visited
        certain = True  # False while that is only presumed
        ceiling = 0  # a stop that is known to be too low
        while True:
            stride = 1 if self.careful else stride
            limit = self._stop_place(quiet + stride)
            single = stride == 1 or limit == self._stop_place(quiet + 1)
            visited = tag_in(self._ops[quiet].location) if quiet < len(self._ops) else NO_ID
            self._announce(visited if single else None)
            probe, pattern_waits = self._visit(limit)
            if probe.changed and single and (certain or probe.changed[-1] >= quiet):
                change, end = self._finish_fold(probe)
                if change.edits:
                    yield Rewrite("visit", change, (visited,))
                # A pattern that the fold enabled is on an op above: look there first.
                quiet, stride, certain = (
                    (1, max(end - 1, 1), True) if pattern_waits else (end, 1, False)
                )
                misses = ceiling = 0
                continue
            self._remove_stop()
            if probe.changed:
                self._go_back()
                # Not `limit`: a stop slides down past constants, so bisecting could stay there.
                asked, first = quiet + stride, probe.changed[0]
                quiet = max(quiet, first) if certain else first
                ceiling, certain = max(asked, quiet + 1), True
            elif pattern_waits:
                if (rewrite := self._apply_pattern(quiet, limit)) is None:
                    return limit is None
                if rewrite.change.edits:  # some operands are never printed
                    yield rewrite
                quiet, stride, certain = 1, max(quiet - 2, 1), True
                misses = ceiling = 0
                continue
            elif limit is None:
                return True
            else:
                quiet, certain, misses = limit, True, misses + 1
            if ceiling > quiet:
                stride = max((ceiling - quiet) // 2, 1)
            else:
                stride = 2 ** max(misses - _MISSES_BEFORE_GALLOPING, 0)

    def _announce(self, visited: str | None) -> None:
        seconds = limits.pass_seconds(len(self._recorder.tagged))
        announce(f"running {self._pass.name}", seconds, visited or "")

    def _visit(self, limit: int | None) -> tuple[_Probe, bool]:
        """Fold down to `limit`. Also returns whether a pattern may apply on the way."""
        if self._has_patterns and limit is not None:
            probe = self._probe(limit, self._everything)
            if probe.halted:
                return probe, False
            self._remove_stop()
            self._go_back()
        while limit is not None:
            probe = self._probe(limit, self._folds)
            if probe.halted:
                return probe, self._has_patterns
            # The op round the stop was erased, and the driver ran on. Stop after that op.
            self._remove_stop()
            self._go_back()
            self._list_ops(limit + 1)
            parent = self._ops[limit].parent
            limit = self._stop_place(self._ops.index(parent) + len(mlir.walk(parent)))
        return self._probe(None, self._folds), self._has_patterns

    def _probe(self, limit: int | None, passes: Any) -> _Probe:
        self._list_ops(None if limit is None else limit + 1)
        before = self._prints[:limit]
        if limit is not None:
            self._plant(self._ops[limit])
        passes.run(self._root)
        end = self._look_for_stop()
        halted = self._stop is not None and len(self._stop.operands) == 1
        now = self._prints[:end]
        if now == before:
            return _Probe(halted, [], end)
        then, still = set(before), set(now)
        # A fold may only make constants, for users below the stop. Any op above may have done it.
        changed = [index for index, mark in enumerate(before) if mark not in still] or [1]
        new = (op for op, mark in zip(self._ops, now, strict=False) if mark not in then)
        return _Probe(halted, changed, end, any(is_constant_op(op.name) for op in new))

    def _plant(self, above: Op) -> None:
        place = {"loc": self._stop_location, "ip": ir.InsertionPoint(above)}
        stop = ir.Operation.create(_STOP, [self._timepoint], [self._seed.result] * 2, **place)
        stop.operands[0] = stop.operands[1] = stop.result

    def _look_for_stop(self) -> int:
        """List the ops down to the stop and a few more. Returns how many stand above it."""
        ops: list[Op] = []
        end = enough = -1
        self._stop = None

        def visit(op: Op) -> object:
            nonlocal end, enough
            if op.name == _STOP and op.location == self._stop_location:
                self._stop, end, enough = op, len(ops), len(ops) + _LOOK_AHEAD
                return ADVANCE
            ops.append(op)
            return INTERRUPT if len(ops) == enough else ADVANCE

        self._root.walk(visit, PRE_ORDER)
        self._list(ops, complete=len(ops) != enough)
        return len(ops) if end < 0 else end

    def _remove_stop(self) -> None:
        if self._stop is not None:
            for index in range(len(self._stop.operands)):
                self._stop.operands[index] = self._seed.result
            self._stop.erase()
            self._stop = None

    def _list(self, ops: list[Op], complete: bool) -> None:
        self._ops, self._prints, self._complete = ops, list(map(_fingerprint, ops)), complete

    def _list_ops(self, count: int | None) -> None:
        """Make sure that the first `count` ops are listed, or all."""
        if self._complete or (count is not None and count <= len(self._ops)):
            return
        ops: list[Op] = []
        enough = -1 if count is None else count + _LOOK_AHEAD
        self._root.walk(
            lambda op: ops.append(op) or (INTERRUPT if len(ops) == enough else ADVANCE), PRE_ORDER
        )
        self._list(ops, complete=len(ops) != enough)

    def _stop_place(self, index: int) -> int | None:
        """The first op from `index` on that a stop may stand above."""
        while True:
            self._list_ops(index + 1 if index < len(self._ops) else 2 * index)
            if index >= len(self._ops):
                return None
            op = self._ops[index]
            if not is_constant_op(op.name) and op.parent.name not in SEALED:
                return index
            index += 1

    def _go_back(self) -> None:
        self._list([], complete=False)
        self.top = mlir.clone(self._saved)
        self._root = mlir.nested(self.top, self._pass.anchors)[self._target]

    def _gather_constants(self, ops: list[Op]) -> int:
        """Let the driver hoist and merge constants now, or it would as part of the next step."""
        tags = {hash(op.result): op.location for op in ops if _is_constant(op)}
        self._constants.run(self._root)
        end = self._look_for_stop()
        for op in self._ops[:end]:  # it wipes the location of a constant that it moves or reuses
            if _is_constant(op):
                op.location = tags[hash(op.result)]
        return end

    def _finish_fold(self, probe: _Probe) -> tuple[Change, int]:
        end = probe.end
        if probe.made_constant:
            end = self._gather_constants(self._ops[:end])
        self._remove_stop()
        change = self._recorder.capture(self.top, self._ops[:end])
        if probe.made_constant:
            self._list(self._ops, self._complete)  # a new tag changes a fingerprint
        self._saved = mlir.clone(self.top)
        return change, end

    def _finish_whole(self) -> Change:
        self._gather_constants(mlir.walk(self._root))
        change = self._recorder.capture(self.top)
        self._list([], complete=False)
        self._saved = mlir.clone(self.top)
        return change

    def _apply_pattern(self, quiet: int, limit: int | None) -> Rewrite | None:
        """No stop is needed, since the driver halts after the pattern; so none can disturb it."""
        self._list_ops(None)
        before = self._prints
        visited = self._ops[max(quiet - 1, 1) : limit]
        suspects = dict.fromkeys(
            tag_in(op.location) for own in visited for op in mlir.ancestors(own)
        )
        tagged = self._recorder.tagged
        self._everything.run(self._root)
        is_same = before == list(map(_fingerprint, mlir.walk(self._root)))
        change = self._finish_whole()
        if is_same and not change.edits:
            return None
        return Rewrite("pattern", change, tuple(suspects), tagged)


def _is_constant(op: Op) -> bool:
    return bool(is_constant_op(op.name)) and len(op.results) == 1
