"""In a worker: how one op is written, and what looked at it while the pipeline ran."""

import functools
from collections.abc import Iterator
from typing import Any

from explorer.engine.bridge import rule_driver
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed, parse
from explorer.engine.builtin.patterns import tried_patterns
from explorer.engine.builtin.probes import (
    WITNESS,
    Runner,
    op_at,
    plant_witness,
    printed_line,
    written_name,
)
from explorer.engine.builtin.stops import SEALED
from explorer.engine.listing.recorder import Recorder
from explorer.engine.listing.tags import tag_in, tagged_text
from explorer.engine.what_if import Declined, Inspection, Place, Site, Statement, Value, WrittenOp
from explorer.errors import InputError
from explorer.intake.disguise import real_op_name, restored
from explorer.ir.aliases import Aliases
from explorer.ir.ids import Id
from explorer.ir.lexer import is_constant_op
from explorer.ir.pipeline import Pass, Pipeline
from explorer.passes import USER_PASS
from explorer.workers.child import announce


def inspect(source: str, site: Site, pipeline: Pipeline, rule_files: tuple[str, ...]) -> Inspection:
    with mlir.session():
        announce("parsing")
        parsed = parse(source)
        op = op_at(parsed, site)
        written, recorder = _Reader(parsed).written(op, site), Recorder(parsed)
        run = WholeRun(parsed.top, tag_in(op.location), site, source, pipeline, rule_files)
        return run.inspect(recorder, written)


def written_op(source: str, site: Site) -> WrittenOp:
    parsed = parse(source)
    return _Reader(parsed).written(op_at(parsed, site), site)


class WholeRun:
    """The passes, each run whole on a copy of tagged IR, as one op sees them."""

    def __init__(
        self,
        start: Op,
        tag: Id,
        site: Site,
        source: str,
        pipeline: Pipeline,
        rule_files: tuple[str, ...],
    ) -> None:
        self._start, self._tag, self._name = start, tag, site.op
        self._source, self._pipeline, self._runner = source, pipeline, Runner(rule_files)
        self._top, self._replay = mlir.clone(start), None
        self._declined: dict[tuple[str, str], Declined] = {}
        for pass_ in pipeline:
            if pass_.name == "canonicalize":
                self._replay = mlir.clone(self._top), str(pass_)
            self._runner.run(self._top, pass_, source)
            if pass_.has_rules and (op := self._op_in(self._top)) is not None:
                found = _declined(self._top, op, pass_, rule_files)
                self._declined |= {(each.pass_name, each.rule): each for each in found}

    def inspect(self, recorder: Recorder, written: WrittenOp) -> Inspection:
        if self._op_in(self._top) is None:
            return Inspection(written, (), None, ())
        announce("logging patterns")
        patterns = ()
        if self._replay:
            before, last = self._replay
            patterns = tried_patterns(tagged_text(before), last, self._tag, self._name)
        recorder.capture(self._top)
        result = tuple(recorder.lines.values())
        return Inspection(written, result, patterns, tuple(self._declined.values()))

    def is_untouched(self) -> bool:
        """No step can have rewritten the op itself, so no trace is needed to tell its fate."""
        op = self._op_in(self._top)
        is_alike = op is not None and _looks(op) == _looks(self._op_in(self._start))
        return is_alike and self._keeps_operands()

    def _keeps_operands(self) -> bool:
        """Whether its operands change only as they do for a witness, which nothing rewrites."""
        op = self._op_in(top := mlir.clone(self._start))
        if len(op.regions) or op.parent.name in SEALED:
            return False
        plant_witness(op, list(op.operands), after=False)
        try:
            for pass_ in self._pipeline:
                self._runner.run(top, pass_, self._source)
        except InputError:  # a conversion has no use for a witness
            return False
        op, witnesses = self._op_in(top), mlir.find(top, WITNESS)
        if op is None or len(witnesses) != 1:
            return False
        return sorted(map(hash, op.operands)) == sorted(map(hash, witnesses[0].operands))

    def _op_in(self, top: Op) -> Op:
        named = (op for op in mlir.walk(top) if real_op_name(op.name) == self._name)
        return next((op for op in named if f'"{self._tag}"' in str(op.location)), None)


def _looks(op: Op) -> object:
    attributes = mlir.attributes_of(op)
    return op.location, attributes, len(op.operands), list(op.results.types)


def _declined(top: Op, op: Op, pass_: Pass, rule_files: tuple[str, ...]) -> Iterator[Declined]:
    """Each rule sees a copy in xDSL that is never written back."""
    function = mlir.function_of(op)
    text = restored(mlir.printed(top if function is None else function, use_local_scope=True))
    is_in_reach = any(root in mlir.ancestors(op) for root in mlir.nested(top, pass_.anchors))
    if not (is_in_reach and rule_driver.has_work(pass_, text)):
        return
    name = real_op_name(op.name)
    rules = [rule for rule in rule_driver.load(pass_, rule_files) if name in (rule.ops or [name])]
    from explorer.engine.bridge.mirror import Mirror
    from explorer.engine.bridge.typed_mirror import TypedMirror
    from explorer.rules.rule import Changes

    @functools.cache
    def copy_in(kind: type[Mirror]) -> Any:
        mirror = kind(top, lambda outer: pass_.name == USER_PASS or outer in mlir.ancestors(op))
        return next(copy for copy, handle in mirror.handles.items() if handle == op)

    for rule in rules:
        is_typed = pass_.name == USER_PASS and rule.is_xdsl_pattern
        if (key := rule.apply(copy_in(TypedMirror if is_typed else Mirror), Changes())) is not None:
            yield Declined(rule.name, rule.equation, rule.reasons.get(key, key), pass_.name)


class _Reader:
    def __init__(self, parsed: Parsed) -> None:
        self._parsed, self._ops = parsed, mlir.walk(parsed.top)
        self._aliases: Aliases = parsed.aliases()

    def written(self, op: Op, site: Site) -> WrittenOp:
        function = mlir.function_of(op)
        return WrittenOp(
            site,
            self._statement(op),
            tuple(self._value(value, site.line) for value in op.operands),
            tuple(self._value(value, site.line) for value in op.results),
            None if function is None else self._statement(function, len(mlir.walk(function))),
        )

    def _place(self, op: Op) -> Place:
        line, column = self._parsed.place(op.location)
        return line or 0, column or 1

    def _statement(self, op: Op, size: int = 1) -> Statement:
        """A terminator that is left out of the text has the place of the op round it."""
        start = self._place(op)
        later = map(self._place, self._ops[self._ops.index(op) + size :])
        return Statement(start, next((place for place in later if place > start), None))

    def _value(self, value: Any, line: int) -> Value:
        type_ = restored(str(value.type))
        maker = None if isinstance(value.owner, ir.Block) else value.owner.operation
        constant = None
        if maker is not None and is_constant_op(maker.name):
            constant = printed_line(maker).arguments
        return Value(
            written_name(self._parsed, value) or "",
            type_,
            self._aliases.restore(type_, line),
            constant,
            None if maker is None or constant is not None else self._statement(maker),
        )
