"""What a worker does for `client` with another build: run a pipeline whole, or trace it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from explorer.engine.bridge import rule_driver
from explorer.engine.builds import Build, catalogue_of
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import ir
from explorer.engine.builtin.remedies import PREPARING_PASSES, illegal_op, pass_remedy
from explorer.engine.client import blame
from explorer.engine.external import program
from explorer.engine.external.opening import opened
from explorer.engine.external.pass_stepper import TextPassStepper
from explorer.engine.external.program import ProgramLostError
from explorer.engine.external.recorder import TextRecorder
from explorer.engine.external.source import parse
from explorer.engine.external.stepper import StepLostError, TextStepper
from explorer.engine.external.stops import Stop, working_stops
from explorer.engine.listing import summary
from explorer.engine.listing.tags import tag_in
from explorer.engine.tracer import Item, PassSteps, Steps, Tracer
from explorer.engine.transform import external as scripts
from explorer.engine.transform.script import place_in_script
from explorer.errors import EngineError, InputError
from explorer.intake.logs.steps import last_state
from explorer.ir.change import Change
from explorer.ir.ids import NO_ID, Id
from explorer.ir.locations import first_tag, place_of
from explorer.ir.pipeline import Pass, Pipeline
from explorer.ir.read.printout import Printout
from explorer.ir.read.source import Place
from explorer.ir.trace import Finding, Trace
from explorer.passes import INTERPRETER


def optimize(
    build: Build, source: str, pipeline: Pipeline, _upstream: bool, rule_files: tuple[str, ...]
) -> tuple[str, list[Finding]]:
    with mlir.session():
        parsed = parse(build, last_state(source))
        tracer = _Tracer(build, TextRecorder(parsed), rule_files)
        for pass_ in pipeline:
            if pass_.is_ours:
                list(tracer.run((pass_,)))
            elif pass_.name == INTERPRETER:
                list(tracer.script_steps(pass_, is_stepped=False))
            else:
                tracer.finish(pass_, tracer.begin(), f"running {pass_.name}", stepped=False)
        text = program.run(build, tracer.begin(), [], "printing").text
        return text.rstrip("\n") + "\n", parsed.warnings


def trace(
    build: Build, source: str, pipeline: Pipeline, _careful: int | None, rule_files: tuple[str, ...]
) -> Iterator[Trace | Item]:
    with mlir.session():
        start, recorder = opened(build, source, pipeline)
        yield replace(start, steps=())
        yield from start.steps
        yield from _Tracer(build, recorder, rule_files).run(pipeline)


class _Tracer(Tracer):
    recorder: TextRecorder

    def __init__(self, build: Build, recorder: TextRecorder, rule_files: tuple[str, ...]) -> None:
        super().__init__(recorder, 0, rule_files)
        self._build = build
        self._suspect = NO_ID
        self._bridge: mlir.Op = None

    def begin(self) -> str:
        return f"{self.recorder.tagged}\n{self.recorder.resources}"

    def _stops(self, pass_: Pass) -> list[Stop]:
        """Where only some patterns are on, the stop's must be one that can be named."""
        needs_name = pass_.name == "fold" or "enable-patterns" in dict(pass_.options)
        return [
            stop
            for stop in working_stops(self._build)
            if stop.pattern not in pass_.switched_off
            and (stop.pattern or not needs_name)
            and stop.fits(self.recorder.tagged)
        ]

    def obstacle(self, pass_: Pass) -> str:
        return super().obstacle(pass_) or (
            "" if self._stops(pass_) else "this build's patterns rule out"
        )

    def single_steps(self, pass_: Pass) -> Steps:
        self._suspect = NO_ID
        try:
            yield from TextStepper(self._build, self._stops(pass_), pass_, self.recorder).steps()
        except StepLostError as lost:  # it counts only if the real pass is lost too
            self._suspect = lost.visited

    def finish(self, pass_: Pass, copy: Any, label: str, stepped: bool) -> tuple[Change, float]:
        output = self._run_whole(pass_, copy, label, self._suspect if stepped else NO_ID)
        if output.failed:
            raise self._failure(pass_, copy, output)
        real = Printout(output.text)
        is_same = real.shape == self.recorder.top.shape
        return self.recorder.capture(self.recorder.top if is_same else real), output.pass_seconds()

    def script_steps(self, pass_: Pass, is_stepped: bool = True) -> PassSteps:
        text, stepper = self.begin(), TextPassStepper(self._build, pass_, self.recorder)
        script = scripts.read(self._build, text, pass_)
        output = scripts.run(self._build, text, pass_, script.text())
        for row, state in scripts.states(self._build, text, pass_, script) if is_stepped else ():
            if (change := stepper.capture(Printout(state))).edits:
                yield script.step(row, change)
        if output.failed:
            where, what = output.diagnostic()
            place = own if (own := place_in_script(where))[0] else self._place(first_tag(where))
            raise InputError(f"{pass_.name} failed: {what}", *place)
        if (change := stepper.capture(Printout(output.text))).edits:
            yield summary.of_pass(change, pass_.name)
        return output.pass_seconds()

    def pass_steps(self, pass_: Pass) -> PassSteps:
        if pass_.name == INTERPRETER:
            return (yield from self.script_steps(pass_))
        text, stepper = self.begin(), TextPassStepper(self._build, pass_, self.recorder)
        output = self._run_whole(pass_, text, f"running {pass_.name}", NO_ID)
        if output.failed:
            error = self._failure(pass_, text, output)
            if not illegal_op(error.message):
                raise error
            yield error
            raise (yield from stepper.steps_to_failure(error, first_tag(output.diagnostic()[0])))
        yield from stepper.steps(Printout(output.text))
        return output.pass_seconds()

    def _run_whole(self, pass_: Pass, text: str, label: str, suspect: Id) -> program.Output:
        flags = [*program.pass_flags((pass_,)), "--mlir-timing", *program.WITH_LOCATIONS]
        try:
            return program.run(self._build, text, flags, label)
        except ProgramLostError as lost:
            raise self._blame(lost, label, suspect) from None

    def _failure(self, pass_: Pass, text: str, output: program.Output) -> InputError:
        where, what = output.diagnostic()
        if "intended to run on" in output.messages:
            what = f"it cannot run there; nest it under its op, as in func.func({pass_.name})"
        message = ". ".join(filter(None, [what, self._remedy(pass_, text, what)]))
        return InputError(f"{pass_.name} failed: {message}", *self._place(first_tag(where)))

    def _remedy(self, conversion: Pass, text: str, diagnostic: str) -> str:
        def attempt(names: Sequence[str]) -> str | None:
            flags = program.pass_flags((*map(Pass, names), conversion))
            try:
                output = program.run(self._build, text, flags, "looking for a remedy")
            except ProgramLostError as lost:
                return lost.message
            return output.diagnostic()[1] if output.failed else None

        known = catalogue_of(self._build.program)
        return pass_remedy(
            diagnostic,
            [name for name in PREPARING_PASSES if name in known and Pass(name).is_in_mlir],
            attempt,
        )

    def _place(self, tag: Id) -> Place:
        return self.recorder.tags.place(ir.Location.name(tag))

    def _blame(self, lost: ProgramLostError, label: str, tag: Id) -> EngineError:
        if line := self.recorder.lines.get(tag):
            message = blame(f"{self._build} {lost.how}", line, label)
            return EngineError(message, *self._place(tag)).caused_by(lost.fault, tag)
        return EngineError(lost.message).caused_by(lost.fault)

    def rule_steps(self, pass_: Pass, rules: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
        """Rules reach the IR through the built-in engine, so both must be able to read it."""
        try:
            module = ir.Module.parse(self.begin())
        except ir.MLIRError as error:
            reason = error.error_diagnostics[0].message
            raise InputError(
                f"your rules need IR that the built-in engine reads too: {reason}"
            ) from None
        self._bridge = mlir.clone(module.operation)
        yield from rule_driver.rewrites(self._bridge, pass_, self.recorder.tags.place, rules)

    def capture(self) -> Change:
        ops = mlir.walk(self._bridge)
        for index, op in enumerate(ops, 1):  # the line leads back from the text to the op
            op.location = ir.Location.name(tag_in(op.location), ir.Location.file("-", index, 1))
        text = mlir.printed(self._bridge, use_local_scope=True, enable_debug_info=True)
        text += f"\n{self.recorder.resources}"
        output = program.run(
            self._build, text, program.WITH_LOCATIONS, "reading your rule's result"
        )
        if output.failed:
            raise InputError(
                f"{self._build} cannot read what your rule made: {output.diagnostic()[1]}"
            )
        top = Printout(output.text)
        numbers = [(op, place_of(op.location)[0]) for op in top.ops]
        change = self.recorder.capture(top)
        for op, number in numbers:
            if number:
                ops[number - 1].location = ir.Location.name(op.tag)
        return change
