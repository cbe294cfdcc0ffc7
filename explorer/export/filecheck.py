"""A step, a crash or a wrong rewrite as a reduced test in upstream's style."""

import contextlib
import shlex
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

from explorer.analysis.check.client import check
from explorer.analysis.check.refusal import obstacle_to_switching
from explorer.analysis.check.verdict import Judgement, Verdict
from explorer.engine.client import run_whole, trace_with
from explorer.errors import EngineError, ExplorerError, Fault, UsageError
from explorer.export import reproduce
from explorer.export.checks import as_input, check_lines, comment, labels
from explorer.export.reduce import REDUCE_SECONDS, Reducer
from explorer.export.reproduce import tools_for
from explorer.ir.equivalence import skeleton
from explorer.ir.ids import NO_ID
from explorer.ir.pipeline import Pass, Pipeline, format_pipeline, parse_pipeline
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Origin, Step, StepKind, Trace, added_by, removed_by
from explorer.passes import INTERPRETER
from explorer.workers.pool import Progress

_NAMED = StepKind.PATTERN, StepKind.LOWERING


def export_test(trace: Trace, step: int | None = None, *, progress: Progress | None = None) -> str:
    """Without a `step`: the crash, or else the first wrong step, or else the whole result."""
    if step is not None:
        number = trace.number(step)
        if number == 0 or trace.steps[number - 1].kind is StepKind.UPGRADE:
            return _test(trace, number, (), ["The IR is read and printed, with no pass."])
        return _of_step(trace, number, check(trace.only(number)), progress)
    if isinstance(trace.error, EngineError):
        return _of_crash(trace, trace.error, progress)
    verdict = check(trace, progress=progress)
    if verdict.counterexample and verdict.step:
        return _of_step(trace, verdict.step, verdict, progress)
    if trace.error:
        raise trace.error
    passes = reproduce.passes_until(trace, -1)
    return _test(trace, trace.start, passes, ["The result of the passes."])


def _fault(trace: Trace) -> tuple[Fault, str] | None:
    """With the name of the op that is to blame."""
    if not (isinstance(error := trace.error, EngineError) and error.fault):
        return None
    return error.fault, next((line.op for line in trace.listing() if line.id == error.op), "")


def _of_crash(trace: Trace, error: EngineError, progress: Progress | None) -> str:
    fault = _fault(trace)
    if fault is None or len(trace.passes) == len(parse_pipeline(trace.pipeline, None)):
        raise error
    where = len(trace.steps), len(trace.passes), [error.op]
    return _reduced(trace, *where, lambda small: _fault(small) == fault, None, progress)


def export_failure(
    trace: Trace, holds: Callable[[Trace], bool], progress: Progress | None = None
) -> str:
    """Of the error that ends the trace, reduced while `holds` is true."""
    valid = len(trace.steps)
    while valid and trace.steps[valid - 1].invalid:
        valid -= 1
    roots = [step.root for step in trace.steps[valid : valid + 1] if step.root]
    return _reduced(trace, valid, len(trace.passes), roots, holds, None, progress, True)


def _gists(trace: Trace) -> Iterator[Hashable]:
    """For each step, what must still happen to a reduced input."""
    for before, step in zip(trace.listings(), trace.steps, strict=False):
        if step.kind in _NAMED and step.is_named:
            yield step.rule
        elif step.equation:  # a fold's rule is only its op
            yield step.kind, step.rule, skeleton(step.equation)
        else:  # what its root was and became; without one, the kinds of op that went and came
            old = {(line.id, line.op) for line in removed_by(before, step.edits)}
            new = {(line.id, line.op) for line in added_by(step.edits)}
            ops = {op for id_, op in old ^ new if op and step.root in (NO_ID, id_)}
            yield step.kind, step.rule, ops


def _of_step(trace: Trace, number: int, verdict: Verdict, progress: Progress | None) -> str:
    step = trace.steps[number - 1]
    if step.pass_index < 0:
        raise UsageError(f"step {number} comes from a log, so there is no pass to run for it")
    gist = list(_gists(trace))[number - 1]

    def holds(small: Trace) -> bool:
        if verdict.counterexample:
            found = check(small) if step.rule in (own.rule for own in small.steps) else None
            is_as_bad = found and found.only_for_poison <= verdict.only_for_poison
            return bool(found and found.counterexample and found.rule == step.rule and is_as_bad)
        return not small.error and gist in _gists(small)

    def namesake(small: Trace) -> Step:
        pairs = zip(small.steps, _gists(small), strict=True)
        return next((own for own, its in pairs if its == gist), step)

    changed = removed_by(trace.listing(number - 1), step.edits)
    roots = [step.root] if step.root else [line.id for line in changed if line.id in line.values]
    return _reduced(trace, number - 1, step.pass_index, roots, holds, namesake, progress)


def _reduced(
    trace: Trace,
    start: int,
    index: int,
    roots: Iterable[str],
    holds: Callable[[Trace], bool],
    step_in: Callable[[Trace], Step] | None,
    progress: Progress | None,
    is_failure: bool = False,
) -> str:
    """A test of pass `index` alone, on what is needed of the IR after step `start`."""
    passes = parse_pipeline(trace.pipeline, None)[index : index + 1]
    if passes[0].name == INTERPRETER:
        raise UsageError("a transform script cannot be reduced; export a step of a later pass")
    reducer = Reducer(format_pipeline(passes), tools_for(passes, trace.toolchain), holds, progress)
    first = sum(step.pass_index < index for step in trace.steps)
    reducer.reduce(trace.listing(start), roots)
    if reducer.best is None and first < start:  # an earlier step of the pass has a part in it
        reducer.reduce(trace.listing(first), [])
    notes = [f"Reducing stopped after {REDUCE_SECONDS:.0f} s."] if reducer.ran_out else []
    if not passes[0].is_ours and reducer.best:
        reducer.accepts(_plain(reducer.best.ir(0), trace.toolchain))
    small = reducer.best
    if small is None:
        own = tuple(step for step in trace.steps if step.pass_index == index)
        error = trace.error if len(trace.passes) == index else None
        small = replace(trace, input=tuple(trace.listing(first)), steps=own, error=error)
        notes.append("This input is not reduced.")
    if small.error and (is_failure or isinstance(small.error, EngineError)):
        fault = [f"{small.error.message}.", "The test passes once the pass runs to its end."]
        return _test(small, 0, passes, fault + notes, expected=labels(small.ir(0)))
    if (verdict := check(small)).counterexample:
        return _of_wrong(small, passes, verdict, notes)
    if step_in:
        notes.insert(0, f"{_rewrite(step_in(small))}.")
    if len(small.steps) > 1:
        notes.append(f"The checks are for the whole pass, which takes {len(small.steps)} steps.")
    return _test(small, 0, passes, notes)


def _rewrite(step: Step) -> str:
    named = step.kind in _NAMED or step.origin is Origin.USER
    return f"{step.rule}, on {step.summary}" if named else step.summary


def _of_wrong(small: Trace, passes: Pipeline, verdict: Verdict, notes: list[str]) -> str:
    """The test fails on a build that has the fault."""
    number, example = verdict.step or 1, verdict.counterexample
    notes = [
        f"A wrong rewrite: {_rewrite(small.steps[number - 1])}.",
        f"Counterexample: {example}.",
        *([f"There, {example.what} must be {example.before}."] if example else []),
        *notes,
    ]
    if passes[0].is_ours:
        notes.append("This test fails until the rule is mended.")
        return _test(small, 0, passes, notes, ["// CHECK: {{^}}agrees"], "check")
    right, how = _right_result(small, passes[0], number)
    notes += [
        f"This test fails while the fault is there. It checks for {how}.",
        "A mended rewrite may give another right result; then check for that one.",
    ]
    expected = check_lines(right)
    if not small.error:
        wrong = check_lines(_result(small, small.ir(0), passes), "BUG")
        expected += ["", "// The wrong result, which FileCheck --check-prefix=BUG accepts.", *wrong]
    return _test(small, 0, passes, notes, expected)


def _right_result(small: Trace, pass_: Pass, number: int) -> tuple[str, str]:
    """With how it came about. Only a pattern with a name can be switched off."""
    step = small.steps[number - 1]
    if step.kind is StepKind.PATTERN and not obstacle_to_switching(small, number):
        passes = (pass_.switching(step.rule, on=False),)
        with contextlib.suppress(ExplorerError):
            tools = tools_for(passes, small.toolchain)
            other = trace_with(small.ir(0), format_pipeline(passes), tools)
            if not other.error and check(other).verdict is not Judgement.WRONG:
                return _result(small, small.ir(0), passes), "the result without that pattern"
    valid = next(at for at in range(number - 1, -1, -1) if not (at and small.steps[at - 1].invalid))
    return _result(small, small.ir(valid), ()), "the IR before that rewrite"


def _plain(text: str, toolchain: Toolchain) -> str:
    """Without our own forms, where upstream has others for them."""
    with contextlib.suppress(ExplorerError):
        if reproduce.has_own_forms(text, toolchain):
            return run_whole(text, "", upstream=True)[0]
    return text


def _result(trace: Trace, text: str, passes: Pipeline) -> str:
    return run_whole(text, format_pipeline(passes), tools_for(passes, trace.toolchain))[0]


def _test(
    trace: Trace,
    start: int,
    passes: Pipeline,
    notes: list[str],
    expected: list[str] | None = None,
    command: str = "opt",
) -> str:
    text = trace.ir(start)
    is_theirs = all(reproduce.is_in_mlir_opt(pass_, trace.toolchain) for pass_ in passes)
    if not is_theirs or reproduce.has_own_forms(text, trace.toolchain):
        run = ["ir-explorer", command, "%s", *reproduce.explorer_flags(passes, trace.toolchain)]
        run += ["--allow-wrong"] * (command == "opt")  # a test shows what the passes do
    else:
        run = ["mlir-opt", "%s", *reproduce.mlir_opt_flags(passes, trace.listing(start))]
    checks = check_lines(_result(trace, text, passes)) if expected is None else expected
    words = map(comment, (f"Engine: {trace.engine}.", *notes))
    lines = [f"// RUN: {shlex.join(run)} | FileCheck %s", "", *words, "", *checks, as_input(text)]
    return "\n".join(lines)
