"""In a worker: run a pipeline whole, and see whether one op folds.

The op is known by its location, and a run of the text as it is tells whether it stays. If not, a
second run tells how it goes. There a *witness*, an op that MLIR knows nothing of, uses its results:
so the op cannot pass for folded by dying, and the witness ends up using what took its place.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from explorer import limits
from explorer.engine.bridge import rule_driver
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.listing.tags import tag_in
from explorer.engine.probe import Outcome, Site, Trial
from explorer.errors import InputError
from explorer.intake.disguise import real_op_name, restored
from explorer.ir.ids import NO_ID
from explorer.ir.lexer import RESULT_LIST, is_constant_op, replace_values, split_outside_brackets
from explorer.ir.lines import Line
from explorer.ir.pipeline import Pass, for_mlir, parse_pipeline
from explorer.workers.child import announce

WITNESS = "explorer.witness"
_MARK = "o0"
_DEPTH = 2
SEALED = ("vector.mask", "scf.forall.in_parallel", "spirv.SpecConstantOperation")
"""MLIR crashes on a witness in these."""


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
        if pass_ not in self._managers:  # collecting the patterns costs more than a run
            self._managers[pass_] = mlir.manager(for_mlir(pass_), verify=False)
        try:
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


def trials(batch: Sequence[Trial]) -> Iterator[Outcome]:
    with mlir.new_context(), ir.Location.unknown():
        runner = Runner()
        for trial in batch:
            try:
                yield _outcome(trial, runner)
            except InputError as error:
                yield Outcome("invalid", error.message)


def _outcome(trial: Trial, runner: Runner) -> Outcome:
    announce("parsing", location="")
    parsed = parse(trial.source)
    op = op_at(parsed, trial.site)
    if op.parent.name in SEALED:
        return Outcome("invalid")
    name, size = op.name, _size(op)
    body = {str(inner.location) for inner in mlir.walk(op)[1:]} - {str(op.location)}
    op.location = ir.Location.name(_MARK)

    def stays_in(ops: list[Op]) -> bool:
        return any(op.name == name and _is_marked(op) and _size(op) >= size for op in ops)

    passes, real = parse_pipeline(trial.pipeline), mlir.clone(parsed.top)
    for pass_ in passes:
        runner.run(real, pass_, trial.source)
    if stays_in(mlir.walk(real)):
        return Outcome("stays")
    if mlir.diagnostic(real):
        return Outcome("invalid")
    if len(op.results) and not any(True for result in op.results for _ in result.uses):
        return trial.if_only_gone  # it dies before it can fold
    plant_witness(op, list(op.results), after=bool(len(op.results)))
    for pass_ in passes:
        try:
            runner.run(parsed.top, pass_, trial.source)
        except InputError:  # a conversion has no use for a witness
            break
        if stays_in(ops := mlir.walk(parsed.top)):
            continue
        witness = next((op for op in ops if op.name == WITNESS), None)
        if witness is None or (pass_.name == "cse" and not trial.may_merge):
            break
        outcome = _what_is_left(parsed, ops, witness, body)
        return Outcome("merges", outcome.words) if pass_.name == "cse" else outcome
    return trial.if_only_gone


def _size(op: Op) -> int:
    return len(op.operands) + len(op.results)


def _is_marked(op: Op) -> bool:
    return tag_in(op.location) == _MARK


def _what_is_left(parsed: Parsed, ops: list[Op], witness: Op, body: set[str]) -> Outcome:
    values = list(witness.operands)
    new = [op for op in ops if _is_marked(op) and not is_constant_op(op.name)]
    if values:
        words = ", ".join(_spelled(parsed, value, _DEPTH) for value in values)
        is_new = any(value.owner == op for value in values for op in new if _is_result(value))
        is_splat = all(_constant(value) is not None for value in values)
        return Outcome("rewritten" if is_new and not is_splat else "folds", words)
    if new:
        return Outcome("rewritten", _op_text(parsed, new[-1], _DEPTH))
    if body and any(str(op.location) in body for op in ops):
        return Outcome("rewritten", "the ops in it")
    return Outcome("goes", "nothing")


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
    names = [
        f"{name}#{index}" if count > 1 else name
        for name, count in parsed.result_names(place)
        for index in range(count)
    ]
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
    text = printed_line(op).text
    results = RESULT_LIST.match(text)
    text = split_outside_brackets(text[results.end() if results else 0 :], " : ")[0]
    names = {operand.get_name(): _spelled(parsed, operand, depth - 1) for operand in op.operands}
    return replace_values(text, lambda name: names.get(name, "…"))
