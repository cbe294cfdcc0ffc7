"""The faults that one trace shows, told apart by the rewrite that is to blame."""

from collections.abc import Iterator
from dataclasses import dataclass

from explorer import errors
from explorer.analysis.check.client import check
from explorer.analysis.check.verdict import Counterexample, StepVerdict
from explorer.hunt.plan import MAY_NOT_FAIL, Fault, Kind
from explorer.ir.lexer import code_only, tokens
from explorer.ir.lines import Line, by_id
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.trace import Origin, StepKind, Trace, added_by, removed_by
from explorer.passes import GREEDY_PASSES, USER_PASS


@dataclass(frozen=True)
class Sighting:
    fault: Fault
    trace: Trace
    step: int | None
    """None if the trace broke off."""
    summary: str
    ops: frozenset[str]
    """A case without one of these is unlikely to show it."""
    counterexample: Counterexample | None = None
    feeders: frozenset[str] | None = None
    """For a rewrite with no name, the ops that make its operands, as one fold has many cases. For
    a crash with no op to blame, all ops."""


def sightings(trace: Trace) -> Iterator[Sighting]:
    if isinstance(error := trace.error, errors.EngineError) and error.fault:
        yield _loss(trace, error)
    elif error and (fault := failure(trace)):
        own = _names(list(trace.input))
        yield Sighting(fault, trace, None, error.message, own)
    elif trace.steps:
        wrong = (step for step in check(trace).steps if step.counterexample)
        yield from (_wrong(trace, step) for step in wrong if _is_wrong_alone(trace, step.step))


def _last_pass(trace: Trace) -> str:
    passes = parse_pipeline(trace.pipeline, None)
    return passes[min(len(trace.passes), len(passes) - 1)].name


def failure(trace: Trace) -> Fault | None:
    """A message begins with its place in the file of rules, or else with its kind."""
    if isinstance(trace.error, errors.InputError) and _last_pass(trace) in MAY_NOT_FAIL:
        return Fault(Kind.ERROR, trace.error.message.partition(": ")[0])
    return None


def _is_wrong_alone(trace: Trace, number: int) -> bool:
    """Among steps that are judged as one, a right one may lay bare the fault of an earlier one."""
    is_judged_alone = trace.steps[number - 1].pass_name in GREEDY_PASSES
    return is_judged_alone or bool(check(trace.only(number)).counterexample)


def ops_in(test: str, trace: Trace) -> frozenset[str]:
    """Those of the trace that are left in its reduced test."""
    known = _names([*trace.input, *(line for step in trace.steps for line in added_by(step.edits))])
    return known.intersection(token.text for token in tokens(code_only(test)))


def _names(lines: list[Line]) -> frozenset[str]:
    return frozenset(line.op for line in lines if line.op and not line.is_constant)


def _loss(trace: Trace, error: errors.EngineError) -> Sighting:
    lines = trace.listing()
    blamed = [line for line in lines if line.id == error.op]
    where = blamed[0].op if blamed else _last_pass(trace)
    if is_a_rule := where == USER_PASS:
        where = error.message.partition(": ")[0]
    signal = error.message.partition("crashed (")[2].partition(")")[0]
    fault = Fault(Kind.CRASH if error.fault is errors.Fault.CRASH else Kind.HANG, where, signal)
    own = _names(list(trace.input))
    ops = _names(blamed) & own or own
    return Sighting(
        fault, trace, None, error.message, ops, None, None if blamed or is_a_rule else own
    )


def _wrong(trace: Trace, verdict: StepVerdict) -> Sighting:
    step, lines = trace.steps[verdict.step - 1], trace.listing(verdict.step - 1)
    gone = removed_by(lines, step.edits)
    root = by_id(lines).get(step.root) or next((line for line in gone if line.op), None)
    op = root.op if root else ""
    is_named = step.origin is not Origin.MLIR or (
        step.kind in (StepKind.PATTERN, StepKind.LOWERING) and step.is_named
    )
    kind = Kind.POISON if verdict.only_for_poison else Kind.WRONG
    fault = Fault(kind, step.rule, "" if is_named or op in step.rule else op)
    used = {value.owner for value in root.values} if root else set()
    makers = [line for line in gone if line.id in used]
    feeders = None if is_named else _names([line for line in lines if line.id in used])
    own = _names(list(trace.input))
    ops = _names(makers) & own or own
    return Sighting(fault, trace, verdict.step, step.summary, ops, verdict.counterexample, feeders)
