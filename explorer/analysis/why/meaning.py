"""In a worker: what an op that stays computes, and so whether a fold of it would be right.

A *candidate* is a value that the op gives on ordinary inputs: a constant, or one that it is made
of. Either that is proved for all inputs, or an input is found that forbids the fold.
"""

from collections.abc import Iterator

import numpy as np

from explorer.analysis.check.compare import differs, shown
from explorer.analysis.check.execution import Buffers, Execution
from explorer.analysis.check.experiment import Experiment
from explorer.analysis.check.inputs import Inputs, constants_in
from explorer.analysis.proof import kinds, prover
from explorer.analysis.proof.reading import definition
from explorer.analysis.proof.slices import Built, Definition, Ref, Side, build
from explorer.analysis.why.answer import Fact, FactKind
from explorer.engine.builtin import mlir
from explorer.evaluate.values import Array, Value, in_lanes, numbers, words, wrap
from explorer.ir import floats
from explorer.ir.ids import Id
from explorer.ir.lines import Line, Listing
from explorer.ir.read.listed import Tree
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind
from explorer.workers.child import announce

_DEPTHS = 0, 1, 3
"""Of the ops behind its operands that are taken into account."""
_ORDINARY = np.array([1, 2, 3, 5, 7, 12, 6, 10, 9, 4, 11])
_TRIES, _MOST_ELEMENTS = 256, 256
_CONSTANT = "the constant"
_NARROWING = "arith.truncf", "spirv.FConvert"


def _evaluated(built: Built, execution: Execution) -> list[list[Value]]:
    """The results of each node."""
    values: list[list[Value]] = []
    for number, node in enumerate(built.slice.nodes):
        execution.op = op = node.op
        with np.errstate(all="ignore"):
            if node.name:
                operands = (values[at][index] for at, index in node.operands)
                made = execution.handler(op)(execution, op, *operands)
            else:
                made = execution.given(built.leaves[number], op.types[0])
        values.append([made] if isinstance(made, Value) else list(made))
    return values


class _Run:
    """A slice, evaluated on many inputs."""

    def __init__(self, built: Built, inputs: Inputs) -> None:
        self.built, self.inputs, execution = built, inputs, Execution(inputs, Buffers())
        self._values = _evaluated(built, execution)
        self.alive = execution.alive

    def value(self, ref: Ref) -> Value:
        return self._values[ref[0]][ref[1]]

    def failing(self) -> Array:
        ((old, new),) = self.built.slice.pairs
        with np.errstate(all="ignore"):
            return self.alive & differs(
                self.value(old), self.value(new), self.built.slice.type(old)
            )

    def shown(self, ref: Ref, lane: int) -> str:
        with np.errstate(all="ignore"):
            return shown(self.value(ref), self.built.slice.type(ref), lane)


def _leaves(built: Built) -> Iterator[tuple[int, str, Type, tuple[int, ...]]]:
    for at, name in built.leaves.items():
        type_ = built.slice.type((at, 0))
        if not type_.scalar or len(type_.leaves) > _MOST_ELEMENTS:
            raise NoSemanticsError(type_.text)
        yield at, name, type_.element, (len(type_.leaves),) if _is_matrix(type_) else type_.shape


def _is_matrix(type_: Type) -> bool:
    return type_.kind is TypeKind.MATRIX


def _ordinary_run(built: Built) -> _Run:
    inputs, choose = Inputs(32, (), False), np.random.default_rng(0).choice
    for _, name, scalar, shape in _leaves(built):
        drawn = choose(_ORDINARY, (len(inputs.seeds), *shape))
        inputs.named[name] = scalar, words(drawn.astype("f8" if scalar.is_float else "i8"), scalar)
    return _Run(built, inputs)


class _Question:
    def __init__(self, lines: Listing, value: Id) -> None:
        self._tree, self._value = Tree(lines), value
        self._constant: Definition | None = None
        self._pure = {
            line.id: line._replace(text=self._tree.expanded(line.text))
            for line in lines
            if kinds.is_pure(line)
        }

    def _made(self, value: str, side: Side = Side.KEPT) -> Definition | None:
        line = self._pure.get(Id.parse(value).owner)
        return definition(line, Id.parse(value), side) if line else None

    def _behind(self, depth: int) -> list[Line]:
        found = {self._value.owner: self._pure[self._value.owner]}
        for _ in range(depth):
            used = [value.owner for line in found.values() for value in line.operands]
            found |= {op: self._pure[op] for op in used if op in self._pure}
        return list(found.values())

    def _slice(self, candidate: str, type_: Type, depth: int) -> Built:
        opened = {line.id for line in self._behind(depth)}

        def find(value: str, side: Side) -> Definition | None:
            if value == _CONSTANT:
                return self._constant
            line = self._pure.get(owner := Id.parse(value).owner)
            if line is None or (line.operands and owner not in opened):
                return None
            return self._made(value, Side.BEFORE if owner == self._value.owner else Side.KEPT)

        return build(find, [(self._value, candidate, type_)])

    def _inputs(self, lanes: int, depth: int) -> Inputs:
        lines = (line for line in self._behind(depth + 1) if line.is_constant)
        return Inputs(lanes, constants_in(line.text for line in lines), False)

    def _name(self, value: str) -> str:
        line = self._pure.get(Id.parse(value))
        return (line and line.literal) or self._tree.names.get(value, "a value")

    def _given(self, run: _Run, lane: int) -> tuple[tuple[str, str], ...]:
        leaves = run.built.leaves.items()
        return tuple((self._name(value), run.shown((at, 0), lane)) for at, value in leaves)

    def facts(self) -> Iterator[Fact]:
        if self._tree.has_cut_aliases or (made := self._made(self._value)) is None:
            return
        if not (type_ := made.op.types[made.result]).scalar:
            return
        fact = None
        for candidate, name, depth in self._candidates(made, type_):
            judged = self._judged(candidate, name, type_, depth)
            fact = judged if judged and judged.kind is FactKind.PROVED else fact or judged
            if fact and fact.kind is FactKind.PROVED:
                yield fact
                return
        yield from [fact] if fact else []
        is_widening = made.op.name in ("arith.extf", "spirv.FConvert") and not _narrows(made.op)
        yield from self._lost_bits(made.operands[0] if is_widening else self._value)

    def _candidates(self, made: Definition, type_: Type) -> Iterator[tuple[str, str, int]]:
        """Each with its name, and the least depth at which it holds on ordinary inputs."""
        makers = (made, *filter(None, map(self._made, made.operands)))
        values = dict.fromkeys(
            value
            for own in makers
            for value, its in zip(own.operands, own.op.operand_types, strict=True)
            if its.text == type_.text
        )
        for depth in _DEPTHS:
            if name := self._guess_constant(type_, depth):
                yield _CONSTANT, name, depth
                break
        for value in values:
            for depth in _DEPTHS:
                run = _ordinary_run(self._slice(value, type_, depth))
                if _is_plain(run).any() and not run.failing().any():
                    yield value, self._name(value), depth
                    break

    def _guess_constant(self, type_: Type, depth: int) -> str:
        run = _ordinary_run(self._slice(self._value, type_, depth))
        ref, lanes = run.built.slice.pairs[0][0], np.flatnonzero(_is_plain(run))
        found = set(in_lanes(run.value(ref), lanes).bits.ravel().tolist()) if len(lanes) else ()
        if len(found) != 1:
            return ""
        written = hex(word := found.pop())
        op = Op("arith.constant", (), (), (), None, [], written, {"value": written}, (), (type_,))
        self._constant = Definition(op, (), 0, Side.AFTER)
        return shown(Value(wrap(np.array([word], object), type_.bits)), type_.element, 0)

    def _judged(self, candidate: str, name: str, type_: Type, least: int) -> Fact | None:
        """The ops behind its operands may never give the input that forbids the fold."""
        fact = None
        for depth in (depth for depth in _DEPTHS if depth >= least):
            run = _Run(built := self._slice(candidate, type_, depth), self._inputs(_TRIES, depth))
            if not run.failing().any():
                if (outcome := prover.decide(built.slice)).is_proved:
                    return Fact(FactKind.PROVED, f"It is proved to be {name}.", name)
                if not outcome.is_refuted:
                    return fact
                inputs = self._inputs(1, depth)
                for at, leaf, scalar, shape in _leaves(built):
                    found = wrap(np.array(outcome.words[at], object), scalar.bits)
                    inputs.pin(leaf, scalar, np.resize(found, shape))
                if not (run := _Run(built, inputs)).failing().any():
                    return fact
            fact = fact or self._forbidding(run, name)
        return fact

    def _forbidding(self, run: _Run, name: str) -> Fact:
        ((old, new),) = (built := run.built).slice.pairs
        example = Experiment(run.inputs).counterexample(
            "",
            (
                lambda execution: [_evaluated(built, execution)[old[0]][old[1]]],
                lambda execution: [_evaluated(built, execution)[new[0]][new[1]]],
            ),
            [("", built.slice.type(old))],
            run.failing(),
            self._name,
        )
        given = ", ".join(f"{leaf} = {value}" for leaf, value in example.inputs)
        summary = (
            f"A fold to {name} would be wrong for {given or 'these constants'}: "
            f"the op gives {example.before}, not {example.after}."
        )
        return Fact(FactKind.FORBIDDEN, summary, name, example.inputs)

    def _lost_bits(self, value: str) -> Iterator[Fact]:
        if (made := self._made(value)) is None or not _narrows(made.op):
            return
        wide, narrow = made.op.operand_types[0], made.op.types[0]
        old, new = floats.format_of(wide.scalar), floats.format_of(narrow.scalar)
        parts = ("fraction", old.fraction, new.fraction), ("exponent", old.exponent, new.exponent)
        lost = " and ".join(f"{a - b} of {a} {part} bits" for part, a, b in parts if a > b)
        type_ = self._made(self._value).op.types[0]  # pyright: ignore[reportOptionalMemberAccess]
        run = _Run(self._slice(self._value, type_, _DEPTHS[-1]), self._inputs(_TRIES, _DEPTHS[-1]))
        at, node = [pair for pair in enumerate(run.built.slice.nodes) if pair[1].op is made.op][-1]
        with np.errstate(all="ignore"):
            x, y = numbers(run.value(node.operands[0]), wide), numbers(run.value((at, 0)), narrow)
            is_lost = (x != y) & ~np.isnan(x)
        summary, given = f"From {wide.scalar} to {narrow.scalar}, {lost} are lost", ()
        is_rounded = (is_lost & np.isfinite(y) & (y != 0)).reshape(len(x), -1).any(1)
        if is_rounded.any():
            lane = int(is_rounded.argmax())
            given, was = self._given(run, lane), run.shown(node.operands[0], lane)
            with np.errstate(all="ignore"):
                now = shown(Value(words(y, wide)), wide, lane)
            summary += f": {was} becomes {now}"
        if is_lost.any():
            yield Fact(FactKind.LOSSY, f"{summary}.", "", given)


def _narrows(op: Op) -> bool:
    return op.name in _NARROWING and op.types[0].bits < op.operand_types[0].bits


def _is_plain(run: _Run) -> Array:
    """The lanes in which the op has a value."""
    taint = run.value(run.built.slice.pairs[0][0]).taint
    return run.alive if taint is None else run.alive & ~taint.reshape(len(taint), -1).any(1)


def facts(lines: Listing, value: Id) -> tuple[Fact, ...]:
    announce("proving")
    with mlir.session():
        try:
            return tuple(_Question(lines, value).facts())
        except NoSemanticsError:
            return ()
