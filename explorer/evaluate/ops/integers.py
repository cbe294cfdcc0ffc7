"""Integer, logical and bit ops of arith, index, math, affine and SPIR-V."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.memrefs import mixed
from explorer.evaluate.ops.table import pure
from explorer.evaluate.values import (
    POISON,
    UNKNOWN,
    Array,
    Value,
    also_tainted,
    flat,
    lane_taint,
    per_lane,
    rearranged,
    signed,
    taint_of,
    tainted,
    wrap,
)
from explorer.ir.attributes import flags, integer, integers, is_set, segments, word
from explorer.ir.tree import Op

Function = Callable[..., Any]


def _read(op: Op, values: tuple[Value, ...], is_signed: bool) -> list[Array]:
    if not is_signed:
        return [value.bits for value in values]
    pairs = zip(values, op.operand_types, strict=True)
    return [signed(value.bits, type_.bits) for value, type_ in pairs]


def _exactly(function: Function, arrays: list[Array], bits: int) -> Array:
    return function(*(array.astype("i8" if bits < 32 else object) for array in arrays))


def _overflows(op: Op, function: Function, values: tuple[Value, ...], result: Array) -> Array:
    """Where a promise of no wrapping is broken."""
    bits, broken = op.types[0].bits, np.zeros((), bool)
    promised = flags(op, "overflowFlags")
    for flag, decoration in (("nsw", "no_signed_wrap"), ("nuw", "no_unsigned_wrap")):
        if flag in promised or decoration in op.attributes:
            exact = _exactly(function, _read(op, values, flag == "nsw"), op.operand_types[0].bits)
            broken = broken | (exact != (signed(result, bits) if flag == "nsw" else result))
    return broken


def _plain(function: Function, is_signed: bool = False) -> Handler:
    def handler(machine: Machine, op: Op, *values: Value) -> Value:
        result = wrap(function(*_read(op, values, is_signed)), op.types[0].bits)
        taint = taint_of(*values)
        if op.attributes and machine.is_strict:
            taint = tainted(taint, _overflows(op, function, values, result), POISON)
            if is_set(op, "nonNeg"):
                taint = tainted(taint, _read(op, values, True)[0] < 0, POISON)
        return Value(result, taint)

    return handler


def _truncated(a: Array, b: Array) -> Array:
    return a // b + ((a % b != 0) & ((a < 0) != (b < 0)))


def _ceiling(a: Array, b: Array) -> Array:
    return a // b + (a % b != 0)


def _division(function: Function, is_signed: bool, may_overflow: bool = False) -> Handler:
    def handler(machine: Machine, op: Op, x: Value, y: Value) -> Value:
        (a, b), bits, taint = _read(op, (x, y), is_signed), op.types[0].bits, taint_of(x, y)
        machine.rely_on("the divisor", y)
        if (by_zero := b == 0).any():
            machine.undefined(by_zero, "division by zero")
            b = b + by_zero
        if is_signed and (b == -1).any():
            overflows = (a == -(1 << bits >> 1)) & (b == -1)
            if may_overflow:
                taint = tainted(taint, overflows, UNKNOWN)
            else:
                if x.taint is not None:  # poison may become the lowest integer
                    machine.abandon((x.taint > POISON) & (b == -1))
                    overflows = overflows | (x.taint == POISON) & (b == -1)
                machine.undefined(overflows, "the lowest integer is divided by -1")
        if is_set(op, "isExact"):
            taint = tainted(taint, a % b != 0, POISON)
        return Value(wrap(function(a, b), bits), taint)

    return handler


def _shift(function: Function, is_signed: bool = False) -> Handler:
    def handler(machine: Machine, op: Op, x: Value, y: Value) -> Value:
        bits = op.types[0].bits
        a, is_too_far = signed(x.bits, bits) if is_signed else x.bits, y.bits >= bits
        by = np.where(is_too_far, 0, y.bits)
        result = wrap(function(a, by.astype(a.dtype)), bits)
        taint = tainted(taint_of(x, y), is_too_far, POISON)
        if machine.is_strict and op.attributes:
            broken = _overflows(op, lambda a, _: a << by.astype(a.dtype), (x, y), result)
            if is_set(op, "isExact"):
                broken = wrap(result << by, bits) != x.bits
            taint = tainted(taint, broken, POISON)
        sign = wrap(a >> max(bits - 1, 0), bits) * is_signed
        return Value(np.where(is_too_far, sign, result), taint)

    return handler


def _python(function: Callable[[int, int], int], is_signed: bool = False) -> Handler:
    """For rare ops that are clearest on one Python integer and its width."""

    def handler(_: Machine, op: Op, x: Value) -> Value:
        bits = op.operand_types[0].bits
        each = np.frompyfunc(lambda word: function(int(word), bits), 1, 1)
        return Value(wrap(np.asarray(each(*_read(op, (x,), is_signed))), op.types[0].bits), x.taint)

    return handler


def _clamp(is_signed: bool) -> Handler:
    def handler(_: Machine, op: Op, *values: Value) -> Value:
        x, low, high = _read(op, values, is_signed)
        result = wrap(np.minimum(np.maximum(x, low), high), op.types[0].bits)
        return Value(result, tainted(taint_of(*values), low > high, POISON))

    return handler


def _logical(function: Function, decisive: int) -> Handler:
    """An operand that decides the result does so whatever an unknown one is."""

    def handler(_: Machine, __: Op, a: Value, b: Value) -> Value:
        if (taint := taint_of(a, b)) is not None:
            for own in (a, b):
                decides = (own.bits == decisive) & (own.taint is None or own.taint == 0)
                taint = np.where(decides, taint & ~UNKNOWN, taint)
        return Value(function(a.bits, b.bits), taint)

    return handler


_ROWS: dict[str, Handler] = {
    "arith.addi index.add spirv.IAdd llvm.add": _plain(operator.add),
    "arith.subi index.sub spirv.ISub llvm.sub": _plain(operator.sub),
    "arith.muli index.mul spirv.IMul llvm.mul": _plain(operator.mul),
    "spirv.SNegate": _plain(operator.neg),
    "arith.andi index.and spirv.BitwiseAnd": _plain(operator.and_),
    "spirv.LogicalAnd": _logical(operator.and_, 0),
    "arith.ori index.or spirv.BitwiseOr": _plain(operator.or_),
    "spirv.LogicalOr": _logical(operator.or_, 1),
    "arith.xori index.xor spirv.BitwiseXor": _plain(operator.xor),
    "spirv.Not spirv.LogicalNot": _plain(operator.invert),
    "arith.maxsi index.maxs spirv.GL.SMax spirv.CL.s_max": _plain(np.maximum, True),
    "arith.minsi index.mins spirv.GL.SMin spirv.CL.s_min": _plain(np.minimum, True),
    "arith.maxui index.maxu spirv.GL.UMax spirv.CL.u_max": _plain(np.maximum),
    "arith.minui index.minu spirv.GL.UMin spirv.CL.u_min": _plain(np.minimum),
    "math.absi spirv.GL.SAbs spirv.CL.s_abs": _plain(abs, True),
    "spirv.GL.SSign": _plain(np.sign, True),
    "spirv.GL.SClamp": _clamp(True),
    "spirv.GL.UClamp": _clamp(False),
    "arith.extsi arith.index_cast index.casts spirv.SConvert": _plain(lambda a: a, True),
    "arith.extui arith.trunci arith.index_castui index.castu spirv.UConvert": _plain(lambda a: a),
    "arith.divui index.divu spirv.UDiv": _division(operator.floordiv, False),
    "arith.remui index.remu spirv.UMod": _division(operator.mod, False),
    "arith.ceildivui index.ceildivu": _division(_ceiling, False),
    "arith.divsi index.divs spirv.SDiv": _division(_truncated, True),
    "arith.floordivsi index.floordivs": _division(operator.floordiv, True),
    "arith.ceildivsi index.ceildivs": _division(_ceiling, True),
    # MLIR does not say what the remainder of the lowest integer by -1 is. SPIR-V does: undefined.
    "arith.remsi index.rems": _division(lambda a, b: a - _truncated(a, b) * b, True, True),
    "spirv.SRem": _division(lambda a, b: a - _truncated(a, b) * b, True),
    "spirv.SMod": _division(operator.mod, True),
    "arith.shli index.shl spirv.ShiftLeftLogical": _shift(operator.lshift),
    "arith.shrui index.shru spirv.ShiftRightLogical": _shift(operator.rshift),
    "arith.shrsi index.shrs spirv.ShiftRightArithmetic": _shift(operator.rshift, True),
    "math.ctpop spirv.BitCount": _python(lambda x, _: x.bit_count()),
    "math.ctlz": _python(lambda x, bits: bits - x.bit_length()),
    "math.cttz": _python(lambda x, bits: (x & -x).bit_length() - 1 if x else bits),
    "spirv.BitReverse": _python(lambda x, bits: int(f"{x:0{bits}b}"[::-1], 2)),
    "spirv.GL.FindILsb": _python(lambda x, _: (x & -x).bit_length() - 1),
    "spirv.GL.FindUMsb": _python(lambda x, _: x.bit_length() - 1),
    "spirv.GL.FindSMsb": _python(lambda x, _: max(x, ~x).bit_length() - 1, True),
}
_ORDERS = {"lt": "LessThan", "le": "LessThanEqual", "gt": "GreaterThan", "ge": "GreaterThanEqual"}
# In the order of arith.cmpi's predicates.
_COMPARISONS = {
    "eq": _plain(operator.eq),
    "ne": _plain(operator.ne),
    **{s + name: _plain(getattr(operator, name), s == "s") for s in "su" for name in _ORDERS},
}
_PREDICATES = list(_COMPARISONS.values())
_ROWS |= {
    "spirv.IEqual spirv.LogicalEqual": _COMPARISONS["eq"],
    "spirv.INotEqual spirv.LogicalNotEqual": _COMPARISONS["ne"],
    "arith.cmpi": lambda machine, op, *xs: _PREDICATES[integer(op, "predicate")](machine, op, *xs),
    "index.cmp": lambda machine, op, *xs: _COMPARISONS[word(op, "pred")](machine, op, *xs),
}
for _name, _order in _ORDERS.items():
    _ROWS |= {f"spirv.{s.upper()}{_order}": _COMPARISONS[s + _name] for s in "su"}
for _names, _handler in _ROWS.items():
    pure(_names)(_handler)


def _extended(function: Function, is_signed: bool = False) -> Handler:
    """The low half of an exact result, then its high half."""

    def handler(_: Machine, op: Op, *values: Value) -> Value | tuple[Value, Value]:
        bits, taint = op.operand_types[0].bits, taint_of(*values)
        exact = _exactly(function, _read(op, values, is_signed), bits)
        high = exact < 0 if function is operator.sub else exact >> bits
        pair = Value(wrap(exact, bits), taint), Value(wrap(high, max(bits, 1)), taint)
        if len(op.results) == 2:
            return pair
        return rearranged(lambda *halves: np.concatenate(halves, 1), *map(flat, pair))

    return handler


pure("arith.addui_extended spirv.IAddCarry")(_extended(operator.add))
pure("spirv.ISubBorrow")(_extended(operator.sub))
pure("arith.mului_extended spirv.UMulExtended")(_extended(operator.mul))
pure("arith.mulsi_extended spirv.SMulExtended")(_extended(operator.mul, True))


@pure("spirv.BitFieldInsert spirv.BitFieldSExtract spirv.BitFieldUExtract")
def _bit_field(_: Machine, op: Op, *values: Value) -> Value:
    bits, base = op.types[0].bits, values[0].bits.astype(object)
    spread = [rearranged(lambda a: per_lane(a, base.ndim), value) for value in values]
    offset, count = (value.bits.astype(object) for value in spread[-2:])
    is_outside = offset + count > bits
    offset, count = (np.where(is_outside, 0, number) for number in (offset, count))
    mask = (1 << count) - 1
    if op.name.endswith("Insert"):
        result = base & ~(mask << offset) | (values[1].bits.astype(object) & mask) << offset
    else:
        half = (1 << count >> 1) * op.name.endswith("SExtract")
        result = (base >> offset & mask ^ half) - half
    return Value(wrap(result, bits), tainted(taint_of(*spread), is_outside, POISON))


@pure("math.ipowi")
def _power(machine: Machine, op: Op, x: Value, y: Value) -> Value:
    (a, b), bits = _read(op, (x, y), True), op.types[0].bits
    machine.need_exactly(x, y)
    machine.undefined((a == 0) & (b < 0), "zero to a negative power")

    def power(a: int, b: int) -> int:
        return pow(int(a), abs(int(b)), 1 << bits) if b >= 0 or abs(int(a)) == 1 else 0

    return Value(wrap(np.asarray(np.frompyfunc(power, 2, 1)(a, b)), bits), taint_of(x, y))


@pure("affine.apply affine.min affine.max")
def _affine(machine: Machine, op: Op, *values: Value) -> Value:
    results = machine.affine_map(op.attributes["map"], values)
    pick = np.minimum if op.name == "affine.min" else np.maximum
    return also_tainted(Value(wrap(functools.reduce(pick, results), 64)), taint_of(*values))


@pure("affine.linearize_index")
def _linearize(machine: Machine, op: Op, *values: Value) -> Value:
    indices, dynamic = segments(op, values)
    basis, taint = mixed(integers(op, "static_basis"), dynamic), taint_of(*values)
    total = np.zeros(1, "i8")
    for index, size in zip(indices, [2**31, *basis][-len(indices) :], strict=True):
        total = total * size + index.signed
        if machine.is_strict:  # as in a map, nothing may overflow
            machine.abandon((index.signed > 2**31) | (index.signed < -(2**31)))
        if is_set(op, "disjoint"):
            taint = tainted(taint, (index.signed < 0) | (index.signed >= size), UNKNOWN)
    return also_tainted(Value(wrap(total, 64)), taint)


@pure(" ".join(f"spirv.{sign}Dot{end}" for sign in ("S", "U", "SU") for end in ("", "AccSat")))
def _dot(_: Machine, op: Op, *values: Value) -> Value:
    """A scalar operand is four packed bytes."""
    signs, bits = op.name[6:].partition("Dot")[0], op.types[0].bits
    factors = []
    for value, type_, sign in zip(values, op.operand_types, (signs[0], signs[-1]), strict=False):
        parts, width = value.bits, type_.bits
        if not type_.shape:
            parts, width = parts[:, None] >> np.arange(0, 32, 8, dtype="u8") & 255, 8
        factors.append((signed(parts, width) if sign == "S" else parts).astype(object))
    total, low = (factors[0] * factors[1]).sum(1), -(1 << bits >> 1) * (signs != "U")
    taint = lane_taint(*values)
    if len(values) == 3:
        taint = tainted(taint, (total < low) | (total >= low + (1 << bits)), POISON)
        start = (signed(values[2].bits, bits) if low else values[2].bits).astype(object)
        total = np.clip(total + start, low, low + (1 << bits) - 1)
    return Value(wrap(total, bits), taint)


@pure("affine.delinearize_index")
def _delinearize(machine: Machine, op: Op, index: Value, *dynamic: Value) -> list[Value]:
    basis = mixed(integers(op, "static_basis"), dynamic)
    left, digits = index.signed, []
    taint = tainted(taint_of(index, *dynamic), left < 0, UNKNOWN)
    for size in reversed(basis[len(basis) - len(op.results) + 1 :]):
        machine.undefined(np.atleast_1d(size <= 0), "a size in the basis is not positive")
        left, digit = np.divmod(left, size)
        digits.insert(0, digit)
    if len(basis) == len(op.results):
        taint = tainted(taint, left >= basis[0], POISON)
    return [also_tainted(Value(wrap(part, 64)), taint) for part in (left, *digits)]
