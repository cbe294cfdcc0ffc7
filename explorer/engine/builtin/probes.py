"""In a worker: run a pipeline whole, and see whether one op folds.

The op is known by its location, and a run of the text as it is tells whether it stays. If not, a
second run tells how it goes. There a *witness*, an op that MLIR knows nothing of, uses its results:
so the op cannot pass for folded by dying, and the witness ends up using what took its place.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from explorer import limits
from explorer.engine.bridge import rule_driver
from explorer.engine.builtin import mlir, wheels
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.builtin.stops import SEALED
from explorer.engine.listing.tags import tag_in
from explorer.engine.planning import with_script
from explorer.engine.transform import builtin as scripts
from explorer.engine.what_if import (
    INVALID,
    STAYS,
    Footprint,
    Outcome,
    OutcomeKind,
    Remains,
    Site,
    WhatIf,
    outcome_of,
)
from explorer.errors import InputError
from explorer.intake.disguise import real_op_name, restored
from explorer.ir.ids import NO_ID
from explorer.ir.lexer import (
    each_result,
    is_constant_op,
    replace_values,
)
from explorer.ir.lines import Line
from explorer.ir.pipeline import Pass, for_mlir, parse_pipeline
from explorer.passes import GREEDY_PASSES, INTERPRETER
from explorer.workers.child import announce

WITNESS = "explorer.witness"
_MARK = "o0"
_DEPTH = 2


class Runner:
    """Runs passes without the verifier, which would refuse a witness in a spirv.module."""

    def __init__(self, rule_files: tuple[str, ...] = ()) -> None:
        self._rule_files = rule_files
        self._managers: dict[Pass, Any] = {}

    def run(self, top: Op, pass_: Pass, source: str) -> None:
        announce(f"running {pass_.name}", limits.pass_seconds(len(source)), "")
        if pass_.is_ours:
            if rule_driver.has_work(pass_, source) or "matrix<" in source:
                rule_driver.run_whole(top, pass_, lambda _: (None, None), self._rule_files)
            return
        try:
            if pass_.name == INTERPRETER:
                scripts.run_whole(top, with_script((pass_,), source)[0], lambda _: (None, None))
            elif pass_.name not in GREEDY_PASSES:
                wheels.run(top, pass_, verify=False)
            else:
                if pass_ not in self._managers:  # collecting the patterns costs more than a run
                    self._managers[pass_] = mlir.manager(for_mlir(pass_), verify=False)
                self._managers[pass_].run(top)
        except ir.MLIRError as error:
            raise mlir.input_error(error, lambda _: (None, None)) from None


def op_at(parsed: Parsed, site: Site) -> Op:
    named = (op for op in mlir.walk(parsed.top) if real_op_name(op.name) == site.op)
    ops = [op for op in named if op.location.is_a_file() and op.location.start_line == site.line]
    if site.nth >= len(ops):
        raise InputError(f"the built-in MLIR reads no {site.op} here", site.line)
    return ops[site.nth]


def plant_witness(op: Op, values: Sequence[Any], after: bool) -> None:
    point = ir.InsertionPoint.after(op) if after else ir.InsertionPoint(op)
    ir.Operation.create(WITNESS, operands=list(values), ip=point)


def outcomes(batch: Sequence[WhatIf]) -> Iterator[Outcome]:
    with mlir.session():
        runner = Runner()
        for what_if in batch:
            try:
                yield _outcome(what_if, runner)
            except InputError as error:
                yield Outcome(OutcomeKind.INVALID, error.message)


def _outcome(what_if: WhatIf, runner: Runner) -> Outcome:
    announce("parsing", location="")
    parsed = parse(what_if.source)
    op = op_at(parsed, what_if.site)
    if op.parent.name in SEALED:
        return INVALID
    footprint = _footprint(op)
    body = {str(inner.location) for inner in mlir.walk(op)[1:]} - {str(op.location)}
    op.location = ir.Location.name(_MARK)

    def stays_in(ops: list[Op]) -> bool:
        alike = (op for op in ops if op.name == footprint.name and _is_marked(op))
        return any(footprint.stays_as(_footprint(op)) for op in alike)

    passes, real = parse_pipeline(what_if.pipeline), mlir.clone(parsed.top)
    for pass_ in passes:
        runner.run(real, pass_, what_if.source)
    if stays_in(mlir.walk(real)):
        return STAYS
    if mlir.diagnostic(real):
        return INVALID
    if len(op.results) and not mlir.is_used(*op.results):
        return outcome_of(what_if, None)  # it dies before it can fold
    plant_witness(op, list(op.results), after=bool(len(op.results)))
    with contextlib.suppress(InputError):  # a conversion has no use for a witness
        for pass_ in passes:
            runner.run(parsed.top, pass_, what_if.source)
            if not stays_in(ops := mlir.walk(parsed.top)):
                return outcome_of(what_if, _remains(pass_.name, parsed, ops, body))
    return outcome_of(what_if, None)


def _footprint(op: Op) -> Footprint:
    return Footprint(op.name, len(op.operands) + len(op.results))


def _is_marked(op: Op) -> bool:
    return tag_in(op.location) == _MARK


def _remains(pass_name: str, parsed: Parsed, ops: list[Op], body: set[str]) -> Remains | None:
    if (witness := next((op for op in ops if op.name == WITNESS), None)) is None:
        return None
    new = [op for op in ops if _is_marked(op) and not is_constant_op(op.name)]
    if values := list(witness.operands):
        words = ", ".join(_spelled(parsed, value, _DEPTH) for value in values)
        is_new = any(value.owner == op for value in values for op in new if _is_result(value))
        is_splat = all(_constant(value) is not None for value in values)
        return Remains(pass_name, words, is_new and not is_splat)
    if new:
        return Remains(pass_name, _op_text(parsed, new[-1], _DEPTH), is_new=True)
    return Remains(pass_name, has_body=bool(body) and any(str(op.location) in body for op in ops))


def _is_result(value: Any) -> bool:
    return not isinstance(value.owner, ir.Block)


def printed_line(op: Op) -> Line:
    return Line(NO_ID, restored(mlir.printed(op)).strip(), real_op_name(op.name))


def _constant(value: Any) -> str | None:
    op = value.owner.operation if _is_result(value) else None
    if op is None:
        return None
    if op.name == "spirv.CompositeConstruct" and "matrix" in str(value.type):
        return _constant(op.operands[0])
    return printed_line(op).literal if is_constant_op(op.name) else None


def written_name(parsed: Parsed, value: Any) -> str | None:
    """What the source calls a value, if its location still tells."""
    location = value.location
    while location.is_a_callsite():  # inlined
        location = location.callee
    place = parsed.position(location)
    if not _is_result(value):
        return next((name for name, _ in parsed.argument_name(place)), None)
    names = each_result(parsed.result_names(place))
    is_same_op = len(names) == len(value.owner.results)
    return names[ir.OpResult(value).result_number] if is_same_op else None


def _spelled(parsed: Parsed, value: Any, depth: int) -> str:
    is_new = depth == _DEPTH and _is_result(value) and _is_marked(value.owner)
    if (words := _constant(value) or (None if is_new else written_name(parsed, value))) is not None:
        return words
    if not _is_result(value) or depth == 0:
        return "…"
    text = _op_text(parsed, value.owner.operation, depth)
    return text if depth == _DEPTH else f"({text})"


def _op_text(parsed: Parsed, op: Op, depth: int) -> str:
    if len(op.regions):
        return f"a simpler {op.name}"
    names = {operand.get_name(): _spelled(parsed, operand, depth - 1) for operand in op.operands}
    return replace_values(printed_line(op).statement, lambda name: names.get(name, "…"))
