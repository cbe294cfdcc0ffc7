"""Control flow. Regions, blocks and calls all become one list of straight runs and their edges."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.evaluate.values import UNKNOWN, Value, signed, taint_of, tainted, uniform, wrap
from explorer.ir.attributes import integer, integers, is_set, segments
from explorer.ir.tree import Block, Op
from explorer.ir.types import NoSemanticsError, Type, type_of

if TYPE_CHECKING:
    from explorer.evaluate.machine import Machine

Handler = Callable[..., Any]
"""Takes the machine, the op and its operands. Gives a value, several, or None."""
Names = Sequence[str]
Leave = Callable[[Op], None]
"""Ends the current run for a terminator that leaves a region."""

RETURNS = ("func.return", "gpu.return", "spirv.Return", "spirv.ReturnValue", "llvm.return")
CALLS = ("func.call", "spirv.FunctionCall", "llvm.call")
LEAVES = (
    *("scf.yield", "scf.condition", "scf.reduce", "scf.reduce.return", "scf.forall.in_parallel"),
    *("affine.yield", "spirv.mlir.merge", "memref.alloca_scope.return", "gpu.terminator"),
    *("gpu.yield", "spirv.mlir.yield", "vector.yield"),
)
_DYNAMIC = -(2**63)
_INDEX = type_of("index")


@dataclass(slots=True)
class Edge:
    target: "Run"
    sources: Names = ()
    destinations: Names = ()


@dataclass(slots=True, eq=False)
class Run:
    """Ops that run straight through. Lanes go on along the first edge whose case equals the
    selector, or else the last; with no edge they return `returned`."""

    index: int = 0
    gate: tuple[Handler, Op] | None = None
    """Says which lanes may go on to the first op. The others wait."""
    steps: list[tuple[Handler, Op]] = field(default_factory=list)
    call: Op | None = None
    callee: Op | None = None
    edges: list[Edge] = field(default_factory=list)
    selector: Op | None = None
    cases: Sequence[int] = ()
    returned: Names = ()
    ops: list[Op] = field(default_factory=list)
    """Those of the IR that begin in it."""


class Lowering:
    """Runs are numbered in the order of the text, so the lowest is the one that lags."""

    def __init__(self, machine: "Machine", region: list[Block]) -> None:
        self.machine = machine
        self._numbers, self._names = itertools.count(), itertools.count()
        self.entry = self.run = Run(next(self._numbers))
        self.region(region, self._return)

    def start(self, run: Run) -> None:
        run.index, self.run = next(self._numbers), run

    def jump(self, target: Run, sources: Names = (), destinations: Names = ()) -> None:
        self.run.edges = [Edge(target, sources, destinations)]

    def choose(self, op: Op, selector: str, cases: Sequence[int], *edges: Edge) -> None:
        self.run.selector, self.run.cases, self.run.edges = op.on((selector,)), cases, list(edges)

    def compute(self, op: Op, handler: Handler, *operands: str) -> str:
        name = f"t{next(self._names)}"
        self.run.steps.append((handler, op.on(operands, (name,))))
        return name

    def call(self, op: Op, callee: Op) -> None:
        self.run.call, self.run.callee = op, callee
        self.jump(after := Run())
        self.start(after)

    def _return(self, op: Op) -> None:
        self.run.returned = op.operands

    def region(self, blocks: list[Block], leave: Leave) -> None:
        """Lowers a region into the current run and on. Its arguments are already set."""
        targets = {block.label: (Run(), block.names) for block in blocks[1:]}
        for block in blocks:
            if block.label in targets:
                self.start(targets[block.label][0])
            for op in block.ops:
                self.run.ops.append(op)
                if op.successors:
                    self._branch(op, [targets[label] for label in op.successors])
                elif op.name in LEAVES:
                    leave(op)
                elif op.name in RETURNS:
                    self._return(op)
                elif lower := self.machine.lowerings.get(op.name):
                    lower(self, op)
                else:
                    self.plain(op)

    def plain(self, op: Op) -> None:
        if gate := self.machine.gates.get(op.name):
            self.jump(after := Run(gate=(gate, op)))
            self.start(after)
        self.run.steps.append((self.machine.handler(op), op))

    def inline(self, blocks: list[Block], results: Names, after: Run | None = None) -> None:
        """A region whose terminators yield `results`. Without `after`, lowering goes on there."""
        target = after or Run()
        self.jump(target)  # stands if the region is empty
        if blocks:
            self.run.edges = []
            self.region(blocks, lambda end: self.jump(target, end.operands, results))
        if after is None:
            self.start(target)

    def _branch(self, op: Op, targets: list[tuple[Run, Names]]) -> None:
        has_selector = op.name not in ("cf.br", "spirv.Branch", "llvm.br")
        rest, edges = list(op.operands[has_selector:]), []
        for run, names in targets:
            edges.append(Edge(run, rest[: len(names)], names))
            del rest[: len(names)]
        if not has_selector:
            self.run.edges = edges
        elif op.name in ("cf.cond_br", "spirv.BranchConditional", "llvm.cond_br"):
            self.choose(op, op.operands[0], [1], *edges)
        elif op.name in ("cf.switch", "spirv.Switch"):
            found = integers(op, "case_values") or integers(op, "literals")
            cases = [case % (1 << op.operand_types[0].bits) for case in found]
            self.choose(op, op.operands[0], cases, *edges[1:], edges[0])
        else:
            raise NoSemanticsError(op.name)


@dataclass(frozen=True)
class Counter:
    """The names of a loop's variable and of its range."""

    variable: str
    lower: str
    upper: str
    step: str
    type: Type = _INDEX
    is_signed: bool = True

    def read(self, value: Value) -> np.ndarray:
        return signed(value.bits, self.type.bits) if self.is_signed else value.bits

    def test(self, machine: "Machine", _: Op, at: Value, upper: Value, step: Value) -> Value:
        machine.undefined(self.read(step) <= 0, "the loop's step is not positive")
        return Value((self.read(at) < self.read(upper)).astype("u8"), taint_of(at, upper, step))

    def advance(self, _: "Machine", __: Op, at: Value, step: Value) -> Value:
        after = Value(wrap(at.bits + step.bits, self.type.bits))
        after.taint = tainted(None, self.read(after) < self.read(at), UNKNOWN)
        return after


def loop(code: Lowering, op: Op, counters: Sequence[Counter], body: Callable[[Run], None]) -> None:
    """A nest of loops. `body` lowers one iteration, and jumps to the run that it is given."""
    if not counters:
        body(after := Run())
        return code.start(after)
    counter, head, inside, latch, after = counters[0], Run(), Run(), Run(), Run()
    code.jump(head, [counter.lower], [counter.variable])
    code.start(head)
    more = code.compute(op, counter.test, counter.variable, counter.upper, counter.step)
    code.choose(op, more, [1], Edge(inside), Edge(after))
    code.start(inside)
    if len(counters) > 1:
        loop(code, op, counters[1:], body)
        code.jump(latch)
    else:
        body(latch)
    code.start(latch)
    following = code.compute(op, counter.advance, counter.variable, counter.step)
    code.jump(head, [following], [counter.variable])
    code.start(after)


def _copy(code: Lowering, sources: Names, destinations: Names) -> None:
    code.jump(after := Run(), sources, destinations)
    code.start(after)


def _number(code: Lowering, op: Op, number: int) -> str:
    value = uniform(number)
    return code.compute(op, lambda *_: value)


def _extreme(code: Lowering, op: Op, key: str, pick: Any, operands: Names) -> str:
    def handler(machine: "Machine", _: Op, *values: Value) -> Value:
        results = machine.affine_map(op.attributes[key], values)
        return Value(wrap(functools.reduce(pick, results), 64), taint_of(*values))

    return code.compute(op, handler, *operands)


def counters_of(code: Lowering, op: Op) -> tuple[list[Counter], Names]:
    """The ranges of a counted loop, and the first values of what it carries."""
    names = op.body.names
    if op.name == "scf.for":
        lower, upper, step, *first = op.operands
        is_signed = not is_set(op, "unsignedCmp")
        return [Counter(names[0], lower, upper, step, op.operand_types[0], is_signed)], first
    *ranges, first = segments(op, op.operands)
    if op.name == "affine.for":
        lower = _extreme(code, op, "lowerBoundMap", np.maximum, ranges[0])
        upper = _extreme(code, op, "upperBoundMap", np.minimum, ranges[1])
        return [Counter(names[0], lower, upper, _number(code, op, integer(op, "step")))], first
    if op.name == "scf.forall":
        names = names[: len(names) - len(first)]
        keys = "staticLowerBound", "staticUpperBound", "staticStep"
        ranges = [
            [next(rest) if n == _DYNAMIC else _number(code, op, n) for n in integers(op, key)]
            for key, rest in zip(keys, map(iter, ranges), strict=True)
        ]
    return [Counter(*four) for four in zip(names, *ranges, strict=True)], first  # pyright: ignore[reportArgumentType]


def counted_loop(code: Lowering, op: Op) -> None:
    if op.name == "scf.forall" and op.results:
        raise NoSemanticsError("scf.forall with shared_outs")
    counters, first = counters_of(code, op)
    carried = op.results if op.name == "scf.parallel" else op.body.names[len(counters) :]

    def reduce(end: Op, latch: Run) -> None:
        for region, part, total in zip(end.regions, end.operands, carried, strict=True):
            _copy(code, [total, part], region[0].names)
            code.inline(region, [total])
        code.jump(latch)

    def body(latch: Run) -> None:
        if op.name == "scf.parallel":
            code.region(op.regions[0], lambda end: reduce(end, latch))
        else:
            code.inline(op.regions[0], carried, latch)

    _copy(code, first, carried)
    loop(code, op, counters, body)
    _copy(code, carried, op.results)


def _while(code: Lowering, op: Op) -> None:
    head, inside, after = Run(), Run(), Run()

    def condition(end: Op) -> None:
        more, *passed = end.operands
        onward = Edge(inside, passed, op.regions[1][0].names)
        code.choose(end, more, [1], onward, Edge(after, passed, op.results))

    code.jump(head, op.operands, op.body.names)
    code.start(head)
    code.region(op.regions[0], condition)
    code.start(inside)
    code.inline(op.regions[1], op.body.names, head)
    code.start(after)


def _cases(
    code: Lowering, op: Op, selector: str, cases: Sequence[int], regions: list[list[Block]]
) -> None:
    starts, after = [Run() for _ in regions], Run()
    code.choose(op, selector, cases, *map(Edge, starts))
    for start, region in zip(starts, regions, strict=True):
        code.start(start)
        code.inline(region, op.results, after)
    code.start(after)


def _switch(code: Lowering, op: Op) -> None:
    cases = [case % 2**64 for case in integers(op, "cases")]
    _cases(code, op, op.operands[0], cases, [*op.regions[1:], op.regions[0]])


def _in_set(machine: "Machine", op: Op, *values: Value) -> Value:
    holds = machine.affine_map(op.attributes["condition"], values)
    return Value(wrap(functools.reduce(np.logical_and, holds), 1), taint_of(*values))


def _call(code: Lowering, op: Op) -> None:
    callee = op.find(op.attributes["callee"]) if "callee" in op.attributes else None
    if callee and callee.regions[0]:
        code.call(op, callee)
    else:
        code.plain(op)


LOOPS = ("scf.for", "scf.parallel", "scf.forall", "affine.for")
LOWERINGS: dict[str, Callable[[Lowering, Op], None]] = {
    **dict.fromkeys(LOOPS, counted_loop),
    **dict.fromkeys(CALLS, _call),
    **dict.fromkeys(
        (
            *("scf.execute_region", "memref.alloca_scope", "spirv.mlir.selection"),
            *("spirv.mlir.loop", "spirv.SpecConstantOperation"),
        ),
        lambda code, op: code.inline(op.regions[0], op.results),
    ),
    "scf.while": _while,
    "scf.if": lambda code, op: _cases(code, op, op.operands[0], [1], op.regions),
    "affine.if": lambda code, op: _cases(
        code, op, code.compute(op, _in_set, *op.operands), [1], op.regions
    ),
    "scf.index_switch": _switch,
}
BRANCHES = (
    *("cf.br", "cf.cond_br", "cf.switch", "spirv.Branch", "spirv.BranchConditional"),
    *("spirv.Switch", "llvm.br", "llvm.cond_br"),
)
