"""What a worker does for `client`: run a pipeline whole, or trace it."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from explorer import limits
from explorer.engine import mlir, prelude, rule_driver, summary
from explorer.engine.change import Change
from explorer.engine.driver import Rewrite, Stepper, can_step, one_rewrite
from explorer.engine.mlir import Op, ir
from explorer.engine.parse import parse
from explorer.engine.patterns import applied_pattern
from explorer.engine.recorder import Recorder, same_ir
from explorer.engine.tags import tag_in
from explorer.engine.upstream import rejections, upstream_text
from explorer.errors import InputError
from explorer.intake.disguise import restored
from explorer.intake.unwrap import dumps, last_state
from explorer.passes import CATALOGUE, Pass, Pipeline, format_pipeline, nest, with_options
from explorer.trace import Finding, Listing, PassRun, Step, Trace
from explorer.workers.child import doing

_STEPPED = ("canonicalize", "fold")


def optimize(source: str, pipeline: Pipeline, for_upstream: bool) -> tuple[str, list[Finding]]:
    with mlir.new_context(), ir.Location.unknown():
        doing("parsing")
        parsed = parse(last_state(source))
        for one in pipeline:
            if not CATALOGUE[one.name].rules:
                _run_whole(parsed.top, one, parsed.place, len(source))
            elif rule_driver.has_work(one, parsed.written) or "matrix<" in source:
                rule_driver.run_whole(parsed.top, one, parsed.place)
        doing("printing")
        text = upstream_text(parsed) if for_upstream else restored(mlir.printed(parsed.top))
        return text.rstrip("\n") + "\n", [*parsed.warnings, *rejections(parsed)]


def trace(source: str, pipeline: Pipeline, careful_from: int | None) -> Iterator[Any]:
    """Yields the `Trace` of no steps, then each `Step` and `PassRun` as it comes."""
    with mlir.new_context(), ir.Location.unknown():
        log = dumps(source)
        listings = [_listing(dump.text) for dump in log[:-1]]
        doing("parsing")
        parsed = parse(last_state(source))
        warnings = (*parsed.warnings, *rejections(parsed))  # before tags replace the locations
        recorder = Recorder(parsed)
        listings.append(list(recorder.lines.values()))
        lines, steps = prelude.log_steps([dump.after for dump in log], listings)
        if parsed.respelled and len(listings) == 1:
            lines, upgrade = prelude.upgrade(parsed, lines)
            steps = [upgrade]
        yield Trace(mlir.version(), "", format_pipeline(pipeline), tuple(lines), warnings=warnings)
        yield from steps
        tracer = _Tracer(parsed.top, recorder, careful_from, len(steps))
        for index, one in enumerate(pipeline):
            run = tracer.run_rules if CATALOGUE[one.name].rules else tracer.run
            yield from run(one, index)


def _listing(source: str) -> Listing:
    doing("parsing")
    return list(Recorder(parse(source)).lines.values())


def _run_whole(top: Op, one: Pass, place: Callable[[Any], mlir.Place], size: int) -> float:
    """Run the real pass in place. Returns the seconds that it took."""
    doing(f"running {one.name}", limits.pass_seconds(size))
    if "spirv.module" in one.anchors and rule_driver.disguised_modules(top):
        raise InputError(
            f"{one} cannot run on a module with NV ops; run coopmatrix-nv-to-khr first"
        )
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
    def __init__(self, top: Op, recorder: Recorder, careful_from: int | None, count: int) -> None:
        self.top, self.recorder = top, recorder
        self._careful_from = careful_from
        self._count = count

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

    def run_rules(self, one: Pass, index: int) -> Iterator[Step | PassRun]:
        first, seconds = self._count, 0.0
        if rule_driver.has_work(one, restored(self.recorder.tagged)):
            rule_driver.load(one)
            start = time.perf_counter()
            for rule, location in rule_driver.rewrites(self.top, one, self.recorder.tags.place):
                seconds += time.perf_counter() - start
                change = self.recorder.capture(self.top)
                root = tag_in(location)
                account = summary.of_rule(change, rule.kind, rule.name, rule.equation, root)
                yield self._step(one, index, account, change)
                start = time.perf_counter()
            seconds += time.perf_counter() - start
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
