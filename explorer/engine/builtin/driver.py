"""Single-step MLIR's greedy rewrite driver.

The driver cannot be told to stop after one fold, but it can after one pattern. So a *stop* is
planted: an op that exactly one pattern rewrites. With a budget of one rewrite, the driver halts
there, having visited only the ops above it. The highest stop that lets anything change gives the
next step. If the stop was not reached, one of the user's patterns took the budget.

No rewrite reaches out of its function, so each function is stepped by itself.
"""

from collections.abc import Generator, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Literal

from explorer import limits
from explorer.engine.builtin import actions, mlir
from explorer.engine.builtin.mlir import ADVANCE, INTERRUPT, PRE_ORDER, Op, ir
from explorer.engine.builtin.patterns import applied_pattern
from explorer.engine.listing.functions import FunctionRecorder, by_function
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
_MISSES_BEFORE_GALLOPING, _GALLOP = 3, 8


@dataclass(frozen=True)
class Rewrite:
    cause: Literal["constants", "visit", "pattern", "regions"]
    change: Change
    visited: Id = NO_ID
    """The op that was visited, or the root of the pattern."""
    pattern: str | None = None
    """Its name, if that could be learnt."""


@dataclass(frozen=True)
class _Probe:
    halted: bool
    """The driver got as far as the stop."""
    changed: list[int]
    end: int
    """How many ops now stand above the stop."""
    made_constant: bool = False
    only_erased: bool = False
    """One op is gone and no other changed, so only its own visit can have done anything."""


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


def _stride(misses: int) -> int:
    return _GALLOP ** max(misses - _MISSES_BEFORE_GALLOPING, 0)


def _first_operand(op: Op) -> Any:
    """MLIR's hash of an op covers its operands, but for a commutative op not their order."""
    operands = op.operands
    return operands[0] if len(operands) > 1 else None


class Stepper:
    """Steps one pass over `top`, in place, but for going back: that replaces an op by a copy."""

    def __init__(self, top: Op, pass_: Pass, recorder: Recorder) -> None:
        self.top = top
        self.scope = top
        """The op that holds the last change: a function, or `top`."""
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
        self._settled = 0
        """No op above this index will swap its operands."""
        self._stop: Op = None

    def rewrites(self) -> Iterator[Rewrite]:
        for target, _ in enumerate(mlir.nested(self.top, self._pass.anchors)):
            self._target = target
            self._root = self._root_in(self.top)
            if (change := self._finish_whole()).edits:
                yield Rewrite("constants", change)
            while (yield from self._sweep_functions()) and (yield from self._sweep()):
                self._announce(None)
                self._regions.run(self._root)
                if not (change := self._finish_whole()).edits:
                    break
                yield Rewrite("regions", change)

    def _sweep_functions(self) -> Generator[Rewrite, None, bool]:
        """What lies between the functions is left to the sweep of all."""
        whole, goes_on = self._recorder, True
        try:
            with by_function(whole, self._root) as functions:
                for self.scope, self._recorder in functions:
                    self._root = self.scope
                    self._list([], complete=False)
                    self._saved = mlir.clone(self.scope)
                    if not self._is_quiet():
                        goes_on &= yield from self._sweep()
        finally:
            was_apart, self.scope, self._recorder = self.scope is not self.top, self.top, whole
        if was_apart:
            self._root = self._root_in(self.top)
            self._list([], complete=False)
            self._saved = mlir.clone(self.top)
        return goes_on

    def _is_quiet(self) -> bool:
        """One run, where a sweep takes several."""
        if self.careful:
            return False
        self._announce(None)
        self._everything.run(self._root)
        assert isinstance(self._recorder, FunctionRecorder)
        if self._recorder.shows(self._root):
            return True
        self._go_back()
        return False

    def _sweep(self) -> Generator[Rewrite, None, bool]:
        """Step until no op changes. Returns False if a pattern claims success and does nothing."""
        quiet, stride, misses = 1, 1, 0  # the first `quiet` ops change nothing when visited
        certain = True  # False while that is only presumed
        ceiling = 0  # a stop that is known to be too low
        self._settled = 0
        while True:
            stride = 1 if self.careful else stride
            limit = self._stop_place(quiet + stride)
            single = stride == 1 or limit == self._stop_place(quiet + 1)
            visited = tag_in(self._ops[quiet].location) if quiet < len(self._ops) else NO_ID
            self._announce(visited if single else None)
            probe, pattern_waits = self._visit(limit)
            is_one_visit = single and probe.changed and (certain or probe.changed[-1] >= quiet)
            if is_one_visit or (probe.only_erased and not pattern_waits):
                if not is_one_visit:
                    twins = mlir.walk(self._root_in(self._saved), probe.changed[0] + 1)
                    visited = tag_in(twins[-1].location)
                change, end = self._finish_fold(probe)
                if change.edits:
                    yield Rewrite("visit", change, visited)
                if pattern_waits:  # one that the fold enabled is on an op above: look there first
                    quiet, stride, certain, misses = 1, max(end - 1, 1), True, 0
                elif is_one_visit:
                    quiet, stride, certain, misses = end, 1, False, 0
                else:
                    quiet, stride, certain = end, _stride(misses), False
                ceiling, self._settled = 0, max(min(self._settled, end) - len(change.old), 0)
                continue
            self._remove_stop()
            if probe.changed:
                self._go_back()
                # Not `limit`: a stop slides down past constants, so bisecting could stay there.
                asked, first = quiet + stride, probe.changed[0]
                quiet = max(quiet, first) if certain else first
                is_first_guess, ceiling, certain = not ceiling, max(asked, quiet + 1), True
                if is_first_guess:  # the first op to change is most often the one that did it
                    stride = 1
                    continue
            elif pattern_waits:
                rewrite, root = self._apply_pattern(quiet, limit)
                if rewrite is None:
                    return limit is None
                if rewrite.change.edits:  # some operands are never printed
                    yield rewrite
                quiet, stride, certain, ceiling = 1, max(root - 1, 1), True, 0
                misses = min(misses, _MISSES_BEFORE_GALLOPING + 1)
                continue
            elif limit is None:
                return True
            else:
                quiet, certain, misses, self._settled = limit, True, misses + 1, limit
            stride = max((ceiling - quiet) // 2, 1) if ceiling > quiet else _stride(misses)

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
        lively = range(self._settled, len(before))
        firsts = {at: _first_operand(self._ops[at]) for at in lively}
        if limit is not None:
            self._plant(self._ops[limit])
        passes.run(self._root)
        end = self._look_for_stop()
        halted = self._stop is not None and len(self._stop.operands) == 1
        now = self._prints[:end]
        if now == before:
            swapped = [at for at in lively if _first_operand(self._ops[at]) != firsts[at]]
            return _Probe(halted, swapped, end)
        then, still = set(before), dict(zip(now, self._ops, strict=False))
        # A fold may only make constants, for users below the stop. Any op above may have done it.
        changed = [
            at
            for at, mark in enumerate(before)
            if mark not in still or (at in firsts and _first_operand(still[mark]) != firsts[at])
        ] or [1]
        new = [op for op, mark in zip(self._ops, now, strict=False) if mark not in then]
        only_erased = now == before[: changed[0]] + before[changed[0] + 1 :] and len(changed) == 1
        return _Probe(halted, changed, end, any(is_constant_op(op.name) for op in new), only_erased)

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
        self._ops, self._prints, self._complete = ops, list(map(hash, ops)), complete

    def _list_ops(self, count: int | None) -> None:
        """Make sure that the first `count` ops are listed, or all."""
        if self._complete or (count is not None and count <= len(self._ops)):
            return
        enough = -1 if count is None else count + _LOOK_AHEAD
        ops = mlir.walk(self._root, enough)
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
        copy = mlir.clone(self._saved)
        if self.scope is self.top:
            self.top = copy
        else:
            ir.InsertionPoint(self.scope).insert(copy)
            self.scope.erase()
        self.scope = copy
        self._root = self._root_in(copy)

    def _root_in(self, scope: Op) -> Op:
        """The op that the pass runs on, in `self.scope` or a copy of it."""
        anchors = self._pass.anchors
        return mlir.nested(scope, anchors)[self._target] if self.scope is self.top else scope

    def _gather_constants(self, ops: list[Op], is_head: bool = False) -> int:
        """Let the driver hoist and merge constants now, or it would as part of the next step.
        `ops` reach to the stop or the end, unless they are only the head of all."""
        tags = {hash(op.result): op.location for op in ops if _is_constant(op)}
        self._constants.run(self._root)
        if is_head:
            self._list([], complete=False)
            self._list_ops(len(ops))
        end = len(ops) if is_head else self._look_for_stop()
        for op in self._ops[:end]:  # it wipes the location of a constant that it moves or reuses
            if _is_constant(op):
                op.location = tags.get(hash(op.result), op.location)
        return end

    def _finish_fold(self, probe: _Probe) -> tuple[Change, int]:
        end = probe.end
        if probe.made_constant:
            end = self._gather_constants(self._ops[:end])
        self._remove_stop()
        change = self._recorder.capture(self.scope, self._ops[:end])
        if probe.made_constant:
            self._list(self._ops, self._complete)  # a new tag changes a hash
        self._saved = mlir.clone(self.scope)
        return change, end

    def _finish_whole(self) -> Change:
        self._gather_constants(mlir.walk(self._root))
        return self._captured(None)

    def _captured(self, touched: list[Op] | None) -> Change:
        change = self._recorder.capture(self.scope, touched, by_fold=False)
        self._list([], complete=False)
        self._settled = 0 if touched is None else max(self._settled, 0)
        self._saved = mlir.clone(self.scope)
        return change

    def _apply_pattern(self, quiet: int, limit: int | None) -> tuple[Rewrite | None, int]:
        """No stop is needed, since the driver halts after the pattern; so none can disturb it.
        Also returns about where its root was."""
        self._list_ops(None)
        ops, before, tagged = self._ops, self._prints, self._recorder.tagged
        twins = mlir.walk(self._root_in(_alive := self._saved))
        name, address = self._run_watched()
        self._list(mlir.walk(self._root), complete=True)
        is_same = before == self._prints
        change = self._finish_pattern(before, twins)
        if is_same and not change.edits:
            return None, quiet
        if actions.CAN_WATCH:
            places = reversed(range(min(limit or len(ops), len(ops))))
            at = next((at for at in places if actions.address_of(ops[at]) == address), None)
            root = NO_ID if at is None else tag_in(twins[at].location)
            return Rewrite("pattern", change, root, name), at or quiet
        visited = (op for own in twins[max(quiet - 1, 1) : limit] for op in mlir.ancestors(own))
        suspects = [line.owner for line in change.old] + [tag_in(op.location) for op in visited][
            ::-1
        ]
        announce("naming a pattern")
        found = applied_pattern(tagged, one_rewrite(self._pass), suspects)
        root, name = (found.root, found.pattern) if found else (NO_ID, None)
        return Rewrite("pattern", change, root, name), quiet

    def _run_watched(self) -> tuple[str | None, int]:
        """The name of the pattern that matched, and the address of its root."""
        matched: list[tuple[str | None, int]] = [(None, 0)]

        def note(attempt: actions.Attempt) -> None:
            if attempt.run():  # one that runs a driver of its own ends last
                matched.append((attempt.pattern, attempt.root))

        with actions.watching(self._root.context, note) if actions.CAN_WATCH else nullcontext():
            self._everything.run(self._root)
        return matched[-1]

    def _finish_pattern(self, before: list[int], twins: list[Op]) -> Change:
        """`twins` are the ops as they were. A change of plain ops needs no look at the others."""
        then, now = set(before), set(self._prints)
        gone = [op for op, mark in zip(twins, before, strict=True) if mark not in now]
        new = [at for at, mark in enumerate(self._prints) if mark not in then]
        touched = [self._ops[at] for at in new]
        users = (at for at, op in zip(new, touched, strict=True) if len(op.operands) > 1)
        self._settled = min(self._settled, next(users, len(before))) - len(new) - len(gone)
        vacant = {NO_ID, *(tag_in(op.location) for op in gone)}
        if (
            not new
            or any(len(op.regions) or len(op.successors) for op in (*gone, *touched))
            or any(tag_in(op.location) not in vacant for op in touched)
            or len(now) < len(self._prints)
        ):
            return self._finish_whole()
        if not any(map(_is_constant, touched)):
            return self._captured(touched)
        others = [op for op in touched if not _is_constant(op)]
        end = self._gather_constants(self._ops[: new[-1] + 1], is_head=True)
        return self._captured([*filter(_is_constant, self._ops[:end]), *others])


def _is_constant(op: Op) -> bool:
    return bool(is_constant_op(op.name)) and len(op.results) == 1
