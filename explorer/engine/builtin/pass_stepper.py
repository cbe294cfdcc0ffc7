"""Step any pass of the built-in engine.

One run shows which patterns match. If any does outside a conversion, a second run records the IR
round each, unless that is too dear. All else, and all of a conversion, is cut into steps.
"""

import functools
from collections.abc import Generator, Iterator
from dataclasses import replace

from explorer import limits
from explorer.engine.builtin import actions, mlir
from explorer.engine.builtin.actions import Attempt
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.watch import Sighting, Watch, illegal_ops, wheel_session
from explorer.engine.cutting import words
from explorer.engine.cutting.cut import Tools, cut_steps, marked
from explorer.engine.cutting.model import Cut, Patterns, is_lowering
from explorer.engine.cutting.side import Side
from explorer.engine.listing import summary
from explorer.engine.listing.recorder import Recorder, same_ir
from explorer.engine.listing.tags import arguments_of, tag_in
from explorer.engine.tracer import ENDS_ELSEWHERE
from explorer.errors import InputError
from explorer.intake.disguise import disguise
from explorer.intake.patching import Source
from explorer.ir.ids import Id, result_id
from explorer.ir.lines import Listing, text_of
from explorer.ir.pipeline import Pass
from explorer.ir.trace import Step
from explorer.workers.child import announce


class PassStepper:
    def __init__(self, top: Op, pass_: Pass, recorder: Recorder) -> None:
        self._top, self._pass, self._recorder = top, pass_, recorder
        self._tools = Tools(recorder.tags.source_of, recorder.spare_cast, _diagnostic)
        self._side = self._side_of(top)
        self._rewrites: Patterns = {}
        """The patterns that matched, if it is too dear to record the IR round each."""

    def steps(self, real: Op) -> Generator[Step, None, Op]:
        """`real` is the result of the pass run whole. Returns the IR to go on from."""
        if mlir.printed(real) == mlir.printed(self._top):
            return self._top
        seen = self._sighting()
        if len(seen.matches) * len(self._recorder.lines) > limits.RECORDED_LINES:
            self._rewrites, seen.matches = seen.rewrites, set()
        if not (seen.matches or (seen.has_sweeps and seen.patterns)):
            yield from self._cut_to(real, seen.patterns)
            return real
        with wheel_session(self._pass):
            replay = _Replay(self, self._top, self._pass, seen.matches)
            self._announce()
            has_ended = replay.run() is None
            top = replay.engine_copy() if has_ended else real
        yield from replay.steps
        yield from self._cut_to(top, replay.seen.patterns, is_part=bool(replay.steps))
        if same_ir(top, real):
            return top
        if (change := self._recorder.capture(real)).edits:
            yield summary.of_pass(change, self._pass.name, ENDS_ELSEWHERE)
        return real

    def steps_to_failure(self, error: InputError) -> Generator[Step, None, InputError]:
        """Lower all that can be. Returns the error, with the ops that stay illegal."""
        if not actions.CAN_WATCH:
            return error
        records, lines = self._recorder.tags.records, self._recorder.lines
        self._announce()
        with wheel_session(self._pass):
            watch = Watch(self._top, self._pass, is_lenient=True)
            watch.run()
            tags = illegal_ops(self._top, self._pass, watch.seen, lambda tag: records[tag].op)
            try:
                top = watch.engine_copy()
            except ir.MLIRError:
                top = self._top
        steps = [
            step
            for step in self._cut_to(top, watch.seen.patterns, frozenset(tags), is_part=True)
            if not step.invalid
        ]
        yield from steps
        return marked(error, lines, steps, tags, self._tools)

    def _announce(self) -> None:
        announce(f"running {self._pass.name}", limits.TASK_SECONDS)

    def _sighting(self) -> Sighting:
        if not actions.CAN_WATCH:
            return Sighting()
        self._announce()
        with wheel_session(self._pass):
            watch = Watch(self._top, self._pass)
            return Sighting() if watch.run() else watch.seen

    def _side_of(self, top: Op) -> Side:
        return Side(self._recorder.lines, functools.partial(self._types, mlir.clone(top)))

    def _types(self, top: Op) -> dict[Id, str]:
        spelled = functools.cache(lambda type_: self._recorder.spelled(str(type_)))
        found = {}
        for op in mlir.walk(top):
            tag, types = tag_in(op.location), op.results.types
            for index, type_ in enumerate(types):
                found[result_id(tag, index, len(types))] = spelled(type_)
            for argument in arguments_of(op):
                found[tag_in(argument.location)] = spelled(argument.type)
        return found

    def _cut_to(
        self,
        top: Op,
        patterns: Patterns | None,
        illegal: frozenset[Id] = frozenset(),
        is_part: bool = False,
    ) -> Iterator[Step]:
        announce("cutting a pass into steps", location="cut")
        old, lowers = self._side, is_lowering(self._pass.name, patterns)
        change = self._recorder.capture(top, is_lowering=lowers)
        self._side = self._side_of(top)
        is_dead = change.removed and not change.new and all(line.results for line in change.removed)
        if is_dead and is_part and patterns is None:
            yield words.of_removal(change, self._pass.name)
        elif change.edits:
            cut = Cut(self._pass.name, old, self._side, patterns, illegal, is_part, self._rewrites)
            yield from cut_steps(cut, self._tools, mlir.diagnostic(top))

    def steps_so_far(self, watch: Watch, must_verify: bool) -> list[Step]:
        """Up to the IR of a run that is under way."""
        top = watch.engine_copy()
        if must_verify and mlir.diagnostic(top):
            return []
        steps = list(self._cut_to(top, watch.seen.patterns, is_part=True))
        watch.seen.patterns = None
        watch.adopt_tags(top)
        return steps

    def pattern_step(self, watch: Watch, pattern: str, root: Id) -> list[Step]:
        top = watch.engine_copy()
        change = self._recorder.capture(top)
        self._side = self._side_of(top)
        watch.adopt_tags(top)
        if not change.edits:
            return []
        return [replace(summary.of_pattern(change, pattern, root), invalid=mlir.diagnostic(top))]


class _Replay(Watch):
    """A run in which it is known beforehand which attempts match."""

    def __init__(self, stepper: PassStepper, top: Op, pass_: Pass, matches: set[int]) -> None:
        super().__init__(top, pass_)
        self.steps: list[Step] = []
        self._stepper, self._matches = stepper, matches

    def rewrite(self, attempt: Attempt, number: int) -> None:
        if number not in self._matches or not self._catch_up(False):
            attempt.run()
            return
        root, (_, pattern) = self.subject(attempt)
        if attempt.run():
            try:
                self.steps += self._stepper.pattern_step(self, pattern, root)
            except ir.MLIRError:
                return

    def change_of_driver(self) -> None:
        self._catch_up(must_verify=True)

    def _catch_up(self, must_verify: bool) -> bool:
        """IR that does not verify cannot come over from the other wheel."""
        try:
            self.steps += self._stepper.steps_so_far(self, must_verify)
        except ir.MLIRError:
            return False
        return True


def _diagnostic(lines: Listing) -> str | None:
    disguise(source := Source(text_of(lines)))
    try:
        ir.Module.parse(source.text)
    except ir.MLIRError as error:
        return str(error)
    return None
