"""Run a slice on the solver's terms.

A value here is the evaluator's array, but of *handles* to elements. So an op that moves elements,
or is made of other ops, is run by the evaluator's own handler, and its meaning is written once.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
import z3

from explorer.analysis.proof import ideal, integers, kinds, reals
from explorer.analysis.proof.prover import Exact
from explorer.analysis.proof.slices import Node, Slice
from explorer.analysis.proof.terms import (
    FALSE,
    Element,
    Meaning,
    Site,
    Term,
    World,
    either,
    resized,
)
from explorer.evaluate.control import Handler
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops import HANDLERS
from explorer.evaluate.ops.matrices import is_signed
from explorer.evaluate.values import Value, flat, per_lane, rearranged, shaped, uniform
from explorer.hardware.tensor_map import DYNAMIC
from explorer.ir.attributes import flags, integer
from explorer.ir.attributes import integers as integers_of
from explorer.ir.constants import constant
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind

MEANINGS: dict[str, Meaning] = {
    name: meaning
    for names, meaning in (integers.ROWS | reals.ROWS | ideal.ROWS).items()
    for name in names.split()
}
_MOST_ELEMENTS, _MOST_HANDLES = 1024, 4096
_BITCASTS = kinds.named(arith="bitcast", spirv="Bitcast", vector="bitcast")
_SCALINGS = kinds.named(spirv="VectorTimesScalar MatrixTimesScalar", gpu="subgroup_mma_elementwise")
_NO_VALUE = kinds.named(ub="poison", spirv="Undef")
_SPLATS = kinds.named(vector="broadcast splat", gpu="subgroup_mma_constant_matrix")
_CONSTANTS = kinds.named(arith="constant", index="constant bool.constant sizeof", spirv="Constant")
_PATTERNS = kinds.named(vector="step constant_mask")
_AT_AN_INDEX = kinds.named(spirv="CompositeExtract CompositeInsert")
_UNDEFINED_IS_POISON = z3.Bool("an undefined value is poison")
"""SPIR-V is read both ways, so a proof must hold either way."""


def _is_splat(op: Op) -> bool:
    is_filling = op.name == "spirv.CompositeConstruct" and op.types[0].kind is TypeKind.MATRIX
    return (is_filling or op.name in _SPLATS) and op.operand_types[0].kind is TypeKind.SCALAR


def _is_elementwise(op: Op) -> bool:
    if not all(type_.scalar and "?" not in type_.text for type_ in op.types):
        return False
    if any(0 in type_.shape for type_ in op.types):
        return False
    if op.name in _CONSTANTS:
        return op.types[0].kind is TypeKind.SCALAR or len(set(_words(op))) == 1
    if op.name in _BITCASTS:
        return op.types[0].shape == op.operand_types[0].shape
    is_plain = not op.name or op.name in MEANINGS or op.name.startswith("math.")
    return is_plain or op.name in _SCALINGS | _NO_VALUE | kinds.SELECTS or _is_splat(op)


def _words(op: Op) -> list[int]:
    try:
        with np.errstate(all="ignore"):
            return constant(op.attributes["value"], op.types[0]).tolist()
    except NoSemanticsError:
        return []


def _matrix_length(claim: Slice) -> int:
    """Each element that an op names, and one for all the others."""
    ops = [node.op for node in claim.nodes if node.name in _AT_AN_INDEX]
    named = [integer(op, "indices") for op in ops if op.operand_types[-1].kind is TypeKind.MATRIX]
    if named and len({t.text for t in claim.types if t.kind is TypeKind.MATRIX}) > 1:
        raise NoSemanticsError("matrices that may be shared out differently")
    if not all(0 <= index < _MOST_ELEMENTS for index in named):
        raise NoSemanticsError("such an element of a matrix")
    return max(named, default=-1) + 2


class Symbolic(Machine):
    def __init__(self, claim: Slice, index_bits: int = 64) -> None:
        super().__init__(1)
        self.claim, self.world = claim, World(index_bits)
        self.elements: list[Element] = []
        self.values: list[list[Value]] = []
        self.traps: list[list[Term]] = []
        """For each node, when it is undefined behaviour."""
        self.is_free = self._is_new = False
        self.is_exact = True
        """Whether every op has a meaning here, so that a model is an input that can be tried."""
        self._is_uniform = all(_is_elementwise(node.op) for node in claim.nodes)
        """Then one element stands for all, however many there are."""
        self._is_affine = all(
            node.name.startswith("affine.") or not node.operands for node in claim.nodes
        ) and any(node.name.startswith("affine.") for node in claim.nodes)
        self._length = _matrix_length(claim)
        with np.errstate(all="ignore"):
            for number, node in enumerate(claim.nodes):
                self.op, self.is_free = node.op, claim.is_free(number)
                self._is_new = number in claim.after and number not in claim.before
                self.traps.append([])
                self.values.append(self._run(node))

    def shape(self, type_: Type) -> tuple[int, ...]:
        if self._is_uniform:
            return ()
        if type_.kind is TypeKind.MATRIX:
            return (self._length,)
        is_nested = "coopmatrix" in type_.text or "rtarray" in type_.text
        count = math.prod(type_.shape)
        if is_nested or kinds.has_open_size(type_) or not count or count > _MOST_ELEMENTS:
            raise NoSemanticsError(f"a value of {type_.text}")
        return super().shape(type_)

    def fault(self, where: np.ndarray, reason: Callable[[int], str]) -> None:
        if where.any():
            raise NoSemanticsError(reason(0))

    def scalars(self, type_: Type) -> list[Type]:
        """The type of each element."""
        count = math.prod(self.shape(type_))
        return [type_.element] * count if type_.scalar else [leaf for leaf, _ in type_.leaves]

    def of(self, value: Value) -> list[Element]:
        return [self.elements[handle] for handle in value.bits.ravel().tolist()]

    def held(self, elements: Sequence[Element], shape: tuple[int, ...]) -> Value:
        first = len(self.elements)
        self.elements += elements
        if len(self.elements) > _MOST_HANDLES:
            raise NoSemanticsError("so many elements")
        return Value(np.arange(first, len(self.elements), dtype="u8").reshape(1, *shape))

    def filled(self, type_: Type, make: Callable[[Type], Element]) -> Value:
        return self.held(list(map(make, self.scalars(type_))), self.shape(type_))

    def _any(self, type_: Type) -> Element:
        is_ideal = self._is_affine and type_.text == "index"
        value = self.world.fresh(z3.IntSort()) if is_ideal else self.world.any_bits(type_)
        return Element(value, self.world.flag())

    def _run(self, node: Node) -> list[Value]:
        op, operands = node.op, [self.values[at][index] for at, index in node.operands]
        is_known = kinds.is_understood(op) and (self.is_free or not kinds.is_inexact(op))
        if is_known and op.name in self.handlers:
            try:
                made = self.handlers[op.name](self, op, *operands)
                return [made] if isinstance(made, Value) else list(made)
            except NoSemanticsError:
                pass
        # An op with no meaning here may do anything, and does the same on both sides.
        self.is_exact &= not op.name
        if op.name and kinds.may_trap(op.name, op.signature):
            self.traps[-1] = [self.world.flag()]
        return [self.filled(type_, self._any) for type_ in op.types]

    def used(self, element: Element) -> Element:
        """As an operand of arithmetic. A new op gets the worst of an undefined value, which may be
        another at each use."""
        if element.undefined is FALSE:
            return element
        spreads = z3.And(element.undefined, self._is_new or _UNDEFINED_IS_POISON)
        return Element(element.value, either(element.poison, spreads))

    def each(self, function: Callable[..., Sequence[Element]], *values: Value) -> list[Value]:
        rank = max((value.bits.ndim for value in values), default=1)
        arrays = np.broadcast_arrays(*(per_lane(value.bits, rank) for value in values))
        rows = zip(*(self.of(Value(array)) for array in arrays), strict=True) if values else [()]
        results = zip(*(function(*row) for row in rows), strict=True)
        return [self.held(result, arrays[0].shape[1:] if values else ()) for result in results]

    def computed(self, op: Op, *values: Value, meaning: Meaning) -> Value | list[Value]:
        def one(*given: Element) -> list[Element]:
            site = Site(self.world, op, operands := list(map(self.used, given)))
            pairs = zip(operands, op.operand_types, strict=True)
            terms = (e.value if t.is_float else self.world.bits(e.value, t) for e, t in pairs)
            made = meaning(site, *terms)
            self.traps[-1] += site.traps
            poison = either(*(operand.poison for operand in operands), *site.poison)
            if (undefined := either(*site.undefined)) is not FALSE:
                made = z3.If(undefined, self.world.any_bits(op.types[0]), made)
            halves = made if isinstance(made, tuple) else [made]
            return [Element(half, poison, undefined) for half in halves]

        results = self.each(one, *values)
        if len(results) == 1:
            return results[0]
        if len(op.types) == 2:
            return results
        return rearranged(lambda *halves: np.concatenate(halves, 1), *map(flat, results))

    def chosen(self, condition: Term, first: Element, other: Element, type_: Type) -> Element:
        if not first.value.sort().eq(other.value.sort()):
            first, other = (
                own._replace(value=self.world.bits(own.value, type_)) for own in (first, other)
            )
        pairs = zip(first, other, strict=True)
        return Element(*(a if a is b else z3.If(condition, a, b) for a, b in pairs))

    def no_value(self, type_: Type) -> Element:
        flag = "undefined" if self.op.name.startswith("spirv.") else "poison"
        return Element(self.world.any_bits(type_), **{flag: z3.BoolVal(True)})

    def moved(self, op: Op, *values: Value) -> Value | list[Value]:
        if self._is_uniform and _is_splat(op):
            return values[0]
        if op.name in _AT_AN_INDEX and op.operand_types[-1].kind is TypeKind.MATRIX:
            self.traps[-1].append(z3.Int("a lane's elements") <= integer(op, "indices"))
        if DYNAMIC in integers_of(op, "static_position"):
            return self._at_a_position(op, *values)
        made = HANDLERS[op.name](self, op, *values)
        return self._untainted(made, op.types[0]) if isinstance(made, Value) else made

    def _untainted(self, value: Value, type_: Type) -> Value:
        if value.taint is None:
            return value
        absent = self.held([self.no_value(type_.element)], ()).bits
        return Value(np.where(value.taint > 0, absent, value.bits))

    def _at_a_position(self, op: Op, *values: Value) -> Value:
        """The evaluator is asked for each position that there is."""
        static, count = integers_of(op, "static_position"), 1 + (op.name == "vector.insert")
        shape = op.operand_types[count - 1].shape
        sizes = [size for size, own in zip(shape, static, strict=False) if own == DYNAMIC]
        indices = [self.used(self.of(value)[0]) for value in values[count:]]
        terms = [self.world.bits(index.value, op.operand_types[-1]) for index in indices]
        result, type_ = self.of(self.filled(op.types[0], self.no_value)), op.types[0].element
        if math.prod(sizes) * len(result) > _MOST_HANDLES:
            raise NoSemanticsError("so many positions")
        is_sound = z3.Not(either(*(index.poison for index in indices)))
        for position in itertools.product(*map(range, sizes)):
            made = HANDLERS[op.name](self, op, *values[:count], *map(uniform, position))
            is_here = z3.And(is_sound, *(a == b for a, b in zip(terms, position, strict=True)))
            pairs = zip(self.of(self._untainted(made, op.types[0])), result, strict=True)
            result = [self.chosen(is_here, a, b, type_) for a, b in pairs]
        return self.held(result, self.shape(op.types[0]))


def _constant(machine: Symbolic, op: Op) -> Value:
    types = machine.scalars(op.types[0])
    if op.name in _PATTERNS:
        words = HANDLERS[op.name](Exact(), op).bits.ravel().tolist()
    else:
        words = [machine.world.index_bits] if op.name == "index.sizeof" else _words(op)
    words = words[:1] * len(types) if len(set(words)) == 1 else words
    if len(words) != len(types) or (op.types[0].kind is TypeKind.MATRIX and len(set(words)) > 1):
        raise NoSemanticsError(f"a constant {op.types[0].text}")
    terms = map(z3.BitVecVal, words, map(machine.world.width, types))
    return machine.held(list(map(Element, terms)), machine.shape(op.types[0]))


def _select(machine: Symbolic, op: Op, *values: Value) -> Value:
    types = iter(machine.scalars(op.types[0]))

    def one(condition: Element, first: Element, other: Element) -> list[Element]:
        condition = machine.used(condition)
        picked = machine.chosen(condition.value == 1, first, other, next(types))
        return [picked._replace(poison=either(condition.poison, picked.poison))]

    return machine.each(one, *values)[0]


def _bitcast(machine: Symbolic, op: Op, value: Value) -> Value:
    source, result = op.operand_types[0], op.types[0]
    old, new = machine.world.width(source), machine.world.width(result)
    if old != new and result.kind is TypeKind.MATRIX:
        raise NoSemanticsError("a cast that changes a matrix's length")
    parts = list(map(machine.used, machine.of(value)))
    terms = [machine.world.bits(part.value, source) for part in parts]
    elements = []
    for low in range(0, old * len(parts), new):
        span = slice(low // old, (low + new - 1) // old + 1)
        joined = functools.reduce(lambda a, b: z3.Concat(b, a), terms[span])
        bits = joined if old == new else z3.Extract(low % old + new - 1, low % old, joined)
        elements.append(Element(bits, either(*(part.poison for part in parts[span]))))
    return machine.held(elements, machine.shape(result))


def _any_or_all(machine: Symbolic, op: Op, value: Value) -> Value:
    name = "arith.ori" if op.name == "spirv.Any" else "arith.andi"
    parts = (Value(value.bits[:, at]) for at in range(value.bits.shape[1]))
    return shaped(functools.reduce(functools.partial(machine.binary, name, op), parts), ())


def _multiply_add(machine: Symbolic, op: Op, a: Value, b: Value, c: Value) -> Value:
    """Each element of integers is a sum of products. A factor is any, unless all are one number."""
    given, (*factors, addend), world = flags(op, "matrix_operands"), op.operand_types, machine.world
    is_float = any(type_.is_float for type_ in op.operand_types)
    if is_float or not machine.is_free or factors[0].shape[1] > _MOST_ELEMENTS:
        raise NoSemanticsError("a product of matrices")
    machine.is_exact, wide = False, sum(map(world.width, op.operand_types)) + 16

    def widened(term: Term, role: str, type_: Type) -> Term:
        return resized(term, wide, is_signed(op, role, type_))

    def factor(role: str, value: Value, type_: Type) -> Term:
        first, *others = machine.of(value)
        is_number = z3.is_bv_value(first.value) and not others
        return widened(first.value if is_number else world.any_bits(type_), role, type_)

    def one(start: Element) -> list[Element]:
        total = widened((start := machine.used(start)).value, "C", addend)
        for _ in range(factors[0].shape[1]):
            total += math.prod(map(factor, "AB", (a, b), factors))
        if "AccSat" in given:
            low = -(1 << addend.bits >> 1) * is_signed(op, "Result", op.types[0])
            high = low + (1 << addend.bits) - 1
            total = z3.If(total < low, low, z3.If(total > high, high, total))
        return [Element(resized(total, addend.bits, False), start.poison)]

    return machine.each(one, c)[0]


def _computing(meaning: Meaning) -> Handler:
    return functools.partial(Symbolic.computed, meaning=meaning)


Symbolic.handlers = {
    **{name: _computing(meaning) for name, meaning in MEANINGS.items()},
    **dict.fromkeys(kinds.MOVES, Symbolic.moved),
    **{name: HANDLERS[name] for name in kinds.SUMS | _SCALINGS},
    **dict.fromkeys(kinds.SELECTS, _select),
    **{f"spirv.{own}.CooperativeMatrixMulAdd": _multiply_add for own in ("KHR", "NV")},
    **dict.fromkeys(_BITCASTS, _bitcast),
    **dict.fromkeys(_NO_VALUE, lambda machine, op: machine.filled(op.types[0], machine.no_value)),
    **dict.fromkeys(kinds.named(spirv="Any All"), _any_or_all),
    **dict.fromkeys(_CONSTANTS | _PATTERNS, _constant),
}
