"""Single-step MLIR's greedy rewrite driver.

The highest stop that lets anything change gives the next step. No rewrite reaches out of its
function, so each function is stepped by itself.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Literal

from explorer import limits
from explorer.engine.builtin import actions, mlir
from explorer.engine.builtin.mlir import Op
from explorer.engine.builtin.patterns import applied_pattern
from explorer.engine.builtin.stops import Probe, Prober, is_constant, one_rewrite
from explorer.engine.listing.functions import FunctionRecorder, by_function
from explorer.engine.listing.recorder import Recorder
from explorer.engine.listing.tags import tag_in
from explorer.ir.change import Change
from explorer.ir.ids import NO_ID, Id
from explorer.ir.pipeline import Pass
from explorer.workers.child import announce

_MISSES_BEFORE_GALLOPING, _GALLOP = 3, 8


@dataclass(frozen=True)
class Rewrite:
    cause: Literal["constants", "visit", "pattern", "regions"]
    change: Change
    visited: Id = NO_ID
    """The op that was visited, or the root of the pattern."""
    pattern: str | None = None
    """Its name, if that could be learnt."""


def can_step(pass_: Pass) -> bool:
    """Stops rely on the top-down order, and steps go on until nothing changes."""
    limiting = {"top-down", "max-num-rewrites"} & dict(pass_.options).keys()
    return not limiting and not 0 < int(pass_.option("max-iterations")) < 10


def _stride(misses: int) -> int:
    return _GALLOP ** max(misses - _MISSES_BEFORE_GALLOPING, 0)


class Stepper:
    """Steps one pass over `top`, in place, but for going back: that replaces an op by a copy."""

    def __init__(self, top: Op, pass_: Pass, recorder: Recorder) -> None:
        self.top = self._saved = top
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
        self._prober, self._target = Prober(top), 0

    def rewrites(self) -> Iterator[Rewrite]:
        for target in range(len(mlir.nested(self.top, self._pass.anchors))):
            self._target = target
            self._prober.start_over(self._root_in(self.top))
            if (change := self._finish_whole()).edits:
                yield Rewrite("constants", change)
            while (yield from self._sweep_functions()) and (yield from self._sweep()):
                self._announce(None)
                self._regions.run(self._prober.root)
                if not (change := self._finish_whole()).edits:
                    break
                yield Rewrite("regions", change)

    def _sweep_functions(self) -> Generator[Rewrite, None, bool]:
        """What lies between the functions is left to the sweep of all."""
        whole, goes_on = self._recorder, True
        with by_function(whole, self._prober.root) as functions:
            for function, recorder in functions:
                self._enter(function, recorder)
                if not self._is_quiet(recorder):
                    goes_on &= yield from self._sweep()
        if self.scope is not self.top:
            self._enter(self.top, whole)
        return goes_on

    def _enter(self, scope: Op, recorder: Recorder) -> None:
        self.scope, self._recorder, self._saved = scope, recorder, mlir.clone(scope)
        self._prober.start_over(self._root_in(scope))

    def _root_in(self, scope: Op) -> Op:
        """The op that the pass runs on, in `self.scope` or a copy of it."""
        anchors = self._pass.anchors
        return mlir.nested(scope, anchors)[self._target] if self.scope is self.top else scope

    def _go_back(self) -> None:
        self._prober.remove_stop()
        copy = mlir.clone(self._saved)
        if self.scope is self.top:
            self.top = copy
        else:
            mlir.ir.InsertionPoint(self.scope).insert(copy)
            self.scope.erase()
        self.scope = copy
        self._prober.start_over(self._root_in(copy))

    def _is_quiet(self, recorder: FunctionRecorder) -> bool:
        """One run, where a sweep takes several."""
        if self.careful:
            return False
        self._announce(None)
        self._everything.run(self.scope)
        if not (is_quiet := recorder.shows(self.scope)):
            self._go_back()
        return is_quiet

    def _sweep(self) -> Generator[Rewrite, None, bool]:
        """Step until no op changes. Returns False if a pattern claims success and does nothing."""
        quiet, stride, misses = 1, 1, 0  # the first `quiet` ops change nothing when visited
        certain = True  # False while that is only presumed
        ceiling = 0  # a stop that is known to be too low
        prober, self._prober.settled = self._prober, 0
        while True:
            stride = 1 if self.careful else stride
            limit = prober.stop_place(quiet + stride)
            single = stride == 1 or limit == prober.stop_place(quiet + 1)
            visited = tag_in(prober.ops[quiet].location) if quiet < len(prober.ops) else NO_ID
            may_run_on = visited and len(prober.ops[quiet].regions) and not self.careful
            self._announce(visited if single and not may_run_on else None)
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
                else:
                    misses = 0 if is_one_visit else misses
                    quiet, stride, certain = end, _stride(misses), False
                ceiling = 0
                continue
            if probe.changed:
                self._go_back()
                # Not `limit`: a stop slides down past constants, so bisecting could stay there.
                asked, first = quiet + stride, probe.changed[0]
                quiet = max(quiet, first) if certain else first
                # The first op to change is most often the one that did it.
                stride = max((asked - quiet) // 2, 1) if ceiling else 1
                ceiling, certain = max(asked, quiet + 1), True
                continue
            prober.remove_stop()
            if pattern_waits:
                rewrite, root = self._apply_pattern(quiet, limit)
                if rewrite is None:
                    return limit is None
                if rewrite.change.edits:  # some operands are never printed
                    yield rewrite
                quiet, stride, certain, ceiling = 1, max(root - 1, 1), True, 0
                misses = min(misses, _MISSES_BEFORE_GALLOPING + 1)
            elif limit is None:
                return True
            else:
                quiet, certain, misses, prober.settled = limit, True, misses + 1, limit
                stride = max((ceiling - quiet) // 2, 1) if ceiling > quiet else _stride(misses)

    def _announce(self, visited: str | None) -> None:
        seconds = limits.pass_seconds(len(self._recorder.tagged))
        announce(f"running {self._pass.name}", seconds, visited or "")

    def _visit(self, limit: int | None) -> tuple[Probe, bool]:
        """Fold down to `limit`. Also returns whether a pattern may apply on the way."""
        prober = self._prober
        if self._has_patterns and limit is not None:
            if (probe := prober.probe(limit, self._everything, self.careful)).halted:
                return probe, False
            self._go_back()
        while limit is not None:
            if (probe := prober.probe(limit, self._folds, self.careful)).halted:
                return probe, self._has_patterns
            # The op round the stop was erased, and the driver ran on. Stop after that op.
            self._go_back()
            prober.list_ops(limit + 1)
            limit = prober.place_after(prober.ops[limit].parent)
        return prober.probe(None, self._folds), self._has_patterns

    def _gather_constants(self, ops: list[Op], is_head: bool = False) -> int:
        """Let the driver hoist and merge constants now, or it would as part of the next step.
        `ops` reach to the stop or the end, unless they are only the head of all."""
        prober, tags = self._prober, {hash(op.result): op.location for op in ops if is_constant(op)}
        self._constants.run(prober.root)
        if is_head:
            prober.start_over(prober.root)
            prober.list_ops(len(ops))
        end = len(ops) if is_head else prober.look_for_stop()
        for op in filter(is_constant, prober.ops[:end]):
            # It wipes the location of a constant that it moves or reuses.
            op.location = tags.get(hash(op.result), op.location)
        return end

    def _finish_fold(self, probe: Probe) -> tuple[Change, int]:
        prober, end = self._prober, probe.end
        if probe.made_constant:
            end = self._gather_constants(prober.ops[:end])
        prober.remove_stop()
        change = self._recorder.capture(self.scope, prober.ops[:end])
        if probe.made_constant:
            prober.hash_again()  # a new tag changes a hash
        prober.settled = max(min(prober.settled, end) - len(change.old), 0)
        self._saved = mlir.clone(self.scope)
        return change, end

    def _finish_whole(self) -> Change:
        self._gather_constants(mlir.walk(self._prober.root))
        self._prober.settled = 0
        return self._captured(None)

    def _captured(self, touched: list[Op] | None) -> Change:
        change = self._recorder.capture(self.scope, touched, by_fold=False)
        self._prober.start_over(self._prober.root)
        self._saved = mlir.clone(self.scope)
        return change

    def _apply_pattern(self, quiet: int, limit: int | None) -> tuple[Rewrite | None, int]:
        """No stop is needed, since the driver halts after the pattern; so none can disturb it.
        Also returns about where its root was."""
        prober, saved, tagged = self._prober, self._saved, self._recorder.tagged
        prober.list_ops()
        ops, before, twins = prober.ops[:limit], prober.hashes, mlir.walk(self._root_in(saved))
        with actions.last_match(prober.root.context) as match:
            self._everything.run(prober.root)
        prober.start_over(prober.root)
        prober.list_ops()
        is_same = before == prober.hashes
        change = self._finish_pattern(before, twins)
        if is_same and not change.edits:
            return None, quiet
        if actions.CAN_WATCH:
            roots = (
                at for at in range(len(ops))[::-1] if actions.address_of(ops[at]) == match.root
            )
            at = next(roots, 0)
            root = tag_in(twins[at].location) if at else NO_ID
            return Rewrite("pattern", change, root, match.pattern), at or quiet
        announce("naming a pattern")
        visited = (op for own in twins[max(quiet - 1, 1) : limit] for op in mlir.ancestors(own))
        suspects = [*(line.owner for line in change.old), *(tag_in(op.location) for op in visited)]
        found = applied_pattern(tagged, one_rewrite(self._pass), suspects)
        root, name = (found.root, found.pattern) if found else (NO_ID, None)
        return Rewrite("pattern", change, root, name), quiet

    def _finish_pattern(self, before: list[int], twins: list[Op]) -> Change:
        """`twins` are the ops as they were. A change of plain ops needs no look at the others."""
        prober, then, now = self._prober, set(before), set(self._prober.hashes)
        gone = [op for op, mark in zip(twins, before, strict=True) if mark not in now]
        new = {at: prober.ops[at] for at, mark in enumerate(prober.hashes) if mark not in then}
        vacant = {NO_ID, *(tag_in(op.location) for op in gone)}
        if (
            not new
            or any(len(op.regions) or len(op.successors) for op in (*gone, *new.values()))
            or any(tag_in(op.location) not in vacant for op in new.values())
            or len(now) < len(prober.hashes)
        ):
            return self._finish_whole()
        first_user = next((at for at, op in new.items() if len(op.operands) > 1), len(before))
        prober.settled = max(min(prober.settled, first_user) - len(new) - len(gone), 0)
        touched = [op for op in new.values() if not is_constant(op)]
        if len(touched) < len(new):
            end = self._gather_constants(prober.ops[: max(new) + 1], is_head=True)
            touched[:0] = filter(is_constant, prober.ops[:end])
        return self._captured(touched)
