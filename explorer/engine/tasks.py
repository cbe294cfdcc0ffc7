"""What a worker does for `client`: run a pipeline whole, or trace it."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from explorer import limits
from explorer.engine import mlir, summary
from explorer.engine.change import Change
from explorer.engine.driver import Rewrite, Stepper, can_step, one_rewrite
from explorer.engine.mlir import Op, ir
from explorer.engine.parse import parse
from explorer.engine.patterns import applied_pattern
from explorer.engine.recorder import Recorder, same_ir
from explorer.errors import InputError
from explorer.passes import CATALOGUE, Pass, Pipeline, format_pipeline, nest, with_options
from explorer.trace import PassRun, Step, Trace
from explorer.workers.child import doing

_STEPPED = ("canonicalize", "fold")


def optimize(source: str, pipeline: Pipeline) -> str:
    with mlir.new_context(), ir.Location.unknown():
        doing("parsing")
        parsed = parse(source)
        for one in pipeline:
            _run_whole(parsed.top, one, parsed.place, len(source))
        doing("printing")
        return mlir.printed(parsed.top).rstrip("\n") + "\n"


def trace(source: str, pipeline: Pipeline, careful_from: int | None) -> Iterator[Any]:
    """Yields the `Trace` of no steps, then each `Step` and `PassRun` as it comes."""
    with mlir.new_context(), ir.Location.unknown():
        doing("parsing")
        parsed = parse(source)
        tracer = _Tracer(parsed.top, Recorder(parsed), careful_from)
        lines = tuple(tracer.recorder.lines.values())
        yield Trace(mlir.version(), "", format_pipeline(pipeline), lines)
        for index, one in enumerate(pipeline):
            yield from tracer.run(one, index)


def _run_whole(top: Op, one: Pass, place: Callable[[Any], mlir.Place], size: int) -> float:
    """Run the real pass in place. Returns the seconds that it took."""
    doing(f"running {one.name}", limits.pass_seconds(size))
    name, options = one.name, one.options
    if name == "fold":
        name, options = "canonicalize", (*options, ("enable-patterns", "none_such"))
    passes = mlir.manager(nest(one.anchors, with_options(name, options)))
    try:
        passes.run(ir.Module.create().operation)  # the first run collects the patterns
        start = time.perf_counter()
        passes.run(top)
    except ir.MLIRError as error:
        failure = mlir.input_error(error, place, f"{one.name} failed: ")
        needs = CATALOGUE[one.name].needs
        message = failure.message + (f". This pass needs {needs}" if needs else "")
        raise InputError(message, failure.line, failure.column) from None
    return time.perf_counter() - start


class _Tracer:
    def __init__(self, top: Op, recorder: Recorder, careful_from: int | None) -> None:
        self.top, self.recorder = top, recorder
        self._careful_from = careful_from
        self._count = 0

    def run(self, one: Pass, index: int) -> Iterator[Step | PassRun]:
        first, real, remark = self._count, mlir.clone(self.top), ""
        size = len(self.recorder.tagged)
        stepped = one.name in _STEPPED and can_step(one)
        if stepped:
            remark = "single steps end elsewhere than the pass run whole, which also: "
            deadline = time.monotonic() + limits.STEPPING_SECONDS
            stepper = Stepper(self.top, one, self.recorder)
            stepper.careful = self._is_careful()
            for rewrite in stepper.rewrites():
                self.top = stepper.top
                yield self._step(one, index, _account(rewrite, one), rewrite.change)
                stepper.careful = self._is_careful()
                if self._count - first >= limits.STEPS_IN_A_PASS or time.monotonic() > deadline:
                    remark = "too many rewrites to step one by one, so the rest at once: "
                    break
            self.top = stepper.top
        elif one.name in _STEPPED:
            remark = "taken whole, as these options rule out single steps: "
        seconds = _run_whole(real, one, self.recorder.tags.place, size)
        doing("printing")
        if not (stepped and same_ir(self.top, real)):
            self.top = real
        if (change := self.recorder.capture(self.top)).edits:
            yield self._step(one, index, summary.of_pass(change, one.name, remark), change)
        yield PassRun(one.name, seconds, self._count - first)

    def _is_careful(self) -> bool:
        return self._careful_from is not None and self._count >= self._careful_from

    def _step(self, one: Pass, index: int, account: summary.Account, change: Change) -> Step:
        self._count += 1
        return Step(
            one.name,
            account.kind,
            account.rule,
            account.summary,
            change.edits,
            index,
            account.root,
            account.dead,
            mlir.complaint(self.top),
        )


def _account(rewrite: Rewrite, one: Pass) -> summary.Account:
    change = rewrite.change
    match rewrite.cause:
        case "constants":
            return summary.of_constants(change)
        case "regions":
            return summary.of_regions(change)
        case "visit":
            return summary.of_visit(change, rewrite.visited[0])
        case "pattern":
            doing("naming a pattern")
            suspects = [*(line.owner for line in change.old), *reversed(rewrite.visited)]
            found = applied_pattern(rewrite.tagged_before, one_rewrite(one), suspects)
            return summary.of_pattern(change, found and found.pattern, found.root if found else "")
