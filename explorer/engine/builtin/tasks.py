"""What a worker does for `client`: run a pipeline whole, or trace it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from explorer import limits
from explorer.engine.bridge import rule_driver
from explorer.engine.builtin import mlir, wheels
from explorer.engine.builtin.driver import Rewrite, Stepper
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.opening import opened
from explorer.engine.builtin.parse import parse
from explorer.engine.builtin.pass_stepper import PassStepper
from explorer.engine.builtin.remedies import PREPARING_PASSES, remedy
from explorer.engine.builtin.upstream import refuse_wrong_lowering, rejections, upstream_text
from explorer.engine.listing import summary
from explorer.engine.listing.recorder import Recorder, same_ir
from explorer.engine.tracer import Item, PassSteps, Steps, Tracer
from explorer.engine.transform import builtin as scripts
from explorer.errors import InputError
from explorer.intake.disguise import restored
from explorer.intake.logs.steps import last_state
from explorer.ir.change import Change
from explorer.ir.ids import NO_ID, Id
from explorer.ir.pipeline import Pass, Pipeline
from explorer.ir.read.source import Place
from explorer.ir.trace import Finding, Step, StepKind, Trace
from explorer.passes import CATALOGUE, INTERPRETER
from explorer.workers.child import announce


def optimize(
    source: str, pipeline: Pipeline, for_upstream: bool, rule_files: tuple[str, ...] = ()
) -> tuple[str, list[Finding]]:
    with mlir.session():
        announce("parsing")
        parsed = parse(last_state(source))
        for pass_ in pipeline:
            if not pass_.is_ours:
                _run_whole(parsed.top, pass_, parsed.place, len(source))
            elif rule_driver.has_work(pass_, parsed.written) or "matrix<" in source:
                rule_driver.run_whole(parsed.top, pass_, parsed.place, rule_files)
        announce("printing")
        text = upstream_text(parsed) if for_upstream else restored(mlir.printed(parsed.top))
        return text.rstrip("\n") + "\n", [*parsed.warnings, *rejections(parsed)]


def trace(
    source: str, pipeline: Pipeline, careful_from: int | None, rule_files: tuple[str, ...] = ()
) -> Iterator[Trace | Item]:
    """Yields the `Trace` of no steps, then each `Step` and `PassRun` as it comes."""
    with mlir.session():
        start, top, recorder = opened(source, pipeline)
        yield replace(start, steps=())
        yield from start.steps
        tracer = BuiltInTracer(top, recorder, careful_from, len(start.steps), rule_files)
        yield from tracer.run(pipeline)


def _run_whole(
    top: Op, pass_: Pass, place: Callable[[Any], Place], size: int, label: str = ""
) -> float:
    """Run the real pass in place. Returns its seconds on a core, so that no wait counts."""
    announce(label or f"running {pass_.name}", limits.pass_seconds(size))
    if pass_.name == "spirv-lower-abi-attrs" and rule_driver.disguised_modules(top):
        raise InputError(
            f"{pass_} cannot run on a module with NV ops; run coopmatrix-nv-to-khr first"
        )
    if pass_.name == INTERPRETER:
        return scripts.run_whole(top, pass_, place)
    refuse_wrong_lowering(top, pass_, place)
    given = mlir.clone(top) if pass_.name.startswith(("convert-", "lower-")) else top
    try:
        return wheels.run(top, pass_)
    except ir.MLIRError as error:
        failure = mlir.input_error(error, place, f"{pass_.name} failed: ")
        candidates = [name for name in PREPARING_PASSES if name in CATALOGUE]
        advice = remedy(given, (pass_,), failure.message, candidates)
        message = ". ".join(filter(None, [failure.message, advice]))
        raise InputError(message, failure.line, failure.column) from None


class BuiltInTracer(Tracer):
    def __init__(
        self,
        top: Op,
        recorder: Recorder,
        careful_from: int | None,
        count: int,
        rule_files: tuple[str, ...],
        focus: Id = NO_ID,
    ) -> None:
        """With the tag of an op or an argument in `focus`, no step is verified, and a fold that
        does not touch it has only its edits."""
        super().__init__(recorder, count, rule_files)
        self.top = top
        self._careful_from, self._focus = careful_from, focus
        self._changed: Op = None
        """The op that holds the step which is about to be verified, if that is known."""

    def begin(self) -> tuple[Op, int]:
        return mlir.clone(self.top), len(self.recorder.tagged)

    def single_steps(self, pass_: Pass) -> Steps:
        stepper = Stepper(self.top, pass_, self.recorder)
        stepper.careful = self._is_careful()
        for rewrite in stepper.rewrites():
            self.top, self._changed = stepper.top, stepper.scope
            untold = Step("", StepKind.FOLD, "fold", "", rewrite.change.edits)
            yield untold if self._is_aside(rewrite) else _told(rewrite), rewrite.change
            stepper.careful = self._is_careful()
        self.top = stepper.top

    def finish(self, pass_: Pass, copy: Any, label: str, stepped: bool) -> tuple[Change, float]:
        real, size = copy
        seconds = _run_whole(real, pass_, self.recorder.tags.place, size, label)
        announce("printing")
        if not (stepped and same_ir(self.top, real)):
            self.top = real
        return self.capture(), seconds

    def pass_steps(self, pass_: Pass) -> PassSteps:
        if pass_.name == INTERPRETER:
            self.top, seconds = yield from scripts.steps(self.top, pass_, self.recorder)
            return seconds
        real, size = self.begin()
        stepper = PassStepper(self.top, pass_, self.recorder)
        try:
            seconds = _run_whole(real, pass_, self.recorder.tags.place, size)
        except InputError as error:
            if not mlir.ILLEGAL_OP.search(error.message):
                raise
            yield error
            raise (yield from stepper.steps_to_failure(error)) from None
        self.top = yield from stepper.steps(real)
        return seconds

    def has_work(self, pass_: Pass) -> bool:
        return rule_driver.has_work(pass_, restored(self.recorder.tagged))

    def rule_steps(self, pass_: Pass, rules: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
        return rule_driver.rewrites(self.top, pass_, self.recorder.tags.place, rules)

    def capture(self) -> Change:
        return self.recorder.capture(self.top)

    def diagnostic(self) -> str | None:
        changed, self._changed = self._changed, None
        return None if self._focus else mlir.diagnostic(self.top if changed is None else changed)

    def _is_aside(self, rewrite: Rewrite) -> bool:
        if not self._focus or rewrite.cause != "visit" or self._focus == rewrite.visited:
            return False
        return not any(self._focus in (line.owner, *line.values) for line in rewrite.change.old)

    def _is_careful(self) -> bool:
        return self._careful_from is not None and self.count >= self._careful_from


def _told(rewrite: Rewrite) -> Step:
    change = rewrite.change
    match rewrite.cause:
        case "constants":
            return summary.of_constants(change)
        case "regions":
            return summary.of_regions(change)
        case "visit":
            return summary.of_visit(change, rewrite.visited)
        case "pattern":
            return summary.of_pattern(change, rewrite.pattern, rewrite.visited)
