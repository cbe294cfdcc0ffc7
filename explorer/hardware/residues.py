"""What the IR tells of an integer or an address before a run: its remainder, in each lane of a
warp. A buffer is taken to start at a multiple of 1,024 bytes."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.hardware.model import WARP, Context
from explorer.hardware.tensor_map import DYNAMIC
from explorer.ir import affine
from explorer.ir.attributes import integer, integers, segments, word
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind

_EXACT, _DEEPEST = 2**24, 60
"""A modulus that no alignment comes near, and how many ops to look back through."""
_BUFFERS = (
    *("memref.alloc", "memref.alloca", "memref.get_global", "gpu.alloc"),
    *("gpu.dynamic_shared_memory", "spirv.mlir.addressof", "spirv.Variable"),
)
_ALIASES = (
    *("memref.cast", "memref.memory_space_cast", "memref.assume_alignment", "memref.transpose"),
    *("memref.collapse_shape", "memref.expand_shape"),
)


@dataclass(frozen=True, eq=False)
class Residue:
    """A number that is `rest` modulo `modulus`, which is a power of two."""

    rest: np.ndarray
    modulus: int = _EXACT
    literal: int | None = None
    """The number itself, if it is a constant that no type here wraps."""
    __array_ufunc__ = None

    @staticmethod
    def of(number: Any) -> Residue:
        if isinstance(number, Residue):
            return number
        whole = int(np.ravel(number)[0])
        return Residue(np.full(WARP, whole % _EXACT), _EXACT, whole if abs(whole) < 2**31 else None)

    def __add__(self, other: Any) -> Residue:
        other = Residue.of(other)
        if self.literal is not None and other.literal is not None:
            return Residue.of(self.literal + other.literal)
        return _reduced(self.rest + other.rest, self.modulus, other.modulus)

    def __mul__(self, other: Any) -> Residue:
        other = Residue.of(other)
        if self.literal is not None and other.literal is not None:
            return Residue.of(self.literal * other.literal)
        moduli = self.modulus * other.divisor, other.modulus * self.divisor
        return _reduced(self.rest * other.rest, *moduli)

    def __neg__(self) -> Residue:
        return self * -1

    def __sub__(self, other: Any) -> Residue:
        return self + -Residue.of(other)

    def __rsub__(self, other: Any) -> Residue:
        return -self + other

    def __mod__(self, other: Any) -> Residue:
        if (by := Residue.of(other).literal or 0) <= 0:
            return UNKNOWN
        return (
            _reduced(self.rest, self.modulus, by) if self.modulus % by else Residue(self.rest % by)
        )

    def __floordiv__(self, other: Any) -> Residue:
        by = Residue.of(other).literal or 0
        is_known = by > 0 and self.modulus % by == 0
        return Residue(self.rest // by, self.modulus // by) if is_known else UNKNOWN

    __radd__, __rmul__ = __add__, __mul__

    @property
    def divisor(self) -> int:
        """A power of two that it is a multiple of, in every lane."""
        return math.gcd(self.modulus, *self.rest.tolist())

    def past(self, alignment: int) -> np.ndarray:
        """Not zero in the lanes where it cannot be a multiple."""
        return self.rest % math.gcd(self.modulus, alignment)


def _reduced(rest: np.ndarray, *moduli: int) -> Residue:
    modulus = math.gcd(_EXACT, *moduli)
    return Residue(rest % modulus, modulus)


UNKNOWN = Residue(np.zeros(WARP, "i8"), 1)


def _by_bits(combine: Callable[[Any, Any], Any]) -> Callable[[Residue, Residue], Residue]:
    return lambda a, b: _reduced(combine(a.rest, b.rest), a.modulus, b.modulus)


def _by_power(combine: Callable[[Any, Any], Any]) -> Callable[[Residue, Residue], Residue]:
    return lambda a, b: combine(a, 1 << int(b.rest[0])) if b.literal in range(24) else UNKNOWN


def _masked(a: Residue, b: Residue) -> Residue:
    is_whole = b.literal is not None and 0 <= b.literal < a.modulus
    return Residue(a.rest & b.rest) if is_whole else _by_bits(operator.and_)(a, b)


_ARITHMETIC: dict[str, Callable[..., Residue]] = {
    name: compute
    for names, compute in {
        "arith.addi spirv.IAdd": operator.add,
        "arith.subi spirv.ISub": operator.sub,
        "arith.muli spirv.IMul": operator.mul,
        "arith.remui spirv.UMod": operator.mod,
        "arith.divui spirv.UDiv": operator.floordiv,
        "arith.shli spirv.ShiftLeftLogical": _by_power(operator.mul),
        "arith.shrui spirv.ShiftRightLogical": _by_power(operator.floordiv),
        "arith.andi spirv.BitwiseAnd": _masked,
        "arith.ori spirv.BitwiseOr": _by_bits(operator.or_),
        "arith.xori spirv.BitwiseXor": _by_bits(operator.xor),
        "arith.index_cast arith.index_castui": lambda a: a,
    }.items()
    for name in names.split()
}


def _strides(type_: Type) -> list[Residue]:
    if type_.layout:
        stated = type_.strides or [None] * len(type_.shape)
        return [UNKNOWN if one is None else Residue.of(one) for one in stated[: len(type_.shape)]]
    strides = [Residue.of(1)]
    for size in reversed(type_.shape[1:]):
        strides.insert(0, strides[0] * (UNKNOWN if size < 0 else size))
    return strides


class Residues:
    """Of the values that one op can see."""

    def __init__(self, op: Op, context: Context) -> None:
        self._around, self._context = list(op.ancestors()), context
        self._found: dict[str, Residue] = {}
        self._depth = 0

    def of(self, value: str) -> Residue:
        """An integer; or the address in bytes of a pointer, or of a memref's first element."""
        if value not in self._found and self._depth < _DEEPEST:
            self._depth, self._found[value] = self._depth + 1, UNKNOWN
            op = self._context.definitions.get(value)
            with contextlib.suppress(NoSemanticsError):
                self._found[value] = self._result(op) if op else self._argument(value)
            self._depth -= 1
        return self._found.get(value, UNKNOWN)

    def element(self, memref: str, type_: Type, indices: Sequence[str | int]) -> Residue:
        """Its address."""
        return self._stepped(memref, type_.element, _strides(type_), indices)

    def _stepped(
        self, start: str, element: Type, strides: list[Residue], indices: Sequence[str | int]
    ) -> Residue:
        if element.kind is not TypeKind.SCALAR or not 8 <= element.bits <= 64:
            return UNKNOWN
        found = (self.of(index) if isinstance(index, str) else index for index in indices)
        steps = sum(stride * index for stride, index in zip(strides, found, strict=False))
        return self.of(start) + steps * element.size

    def _argument(self, value: str) -> Residue:
        for outer in self._around:
            arguments = outer.body.arguments if outer.regions and outer.regions[0] else []
            if outer.name == "scf.for" and value == arguments[0].name:
                return self.of(outer.operands[0]) + self.of(outer.operands[2]) * UNKNOWN
            if outer.name in ("gpu.func", "gpu.launch"):
                for type_ in (argument.type for argument in arguments if argument.name == value):
                    is_buffer = type_.kind is TypeKind.MEMREF and not type_.layout
                    return Residue.of(0) if is_buffer else UNKNOWN
        return UNKNOWN

    def _result(self, op: Op) -> Residue:
        type_, block = op.types[0], self._context.block
        if op.name in _BUFFERS:
            return UNKNOWN if type_.layout else Residue.of(0)
        if op.name in _ALIASES:
            return self.of(op.operands[0])
        if type_.is_reference:
            return self._view(op)
        if type_.kind is not TypeKind.SCALAR or type_.is_float or type_.bits < 32:
            return UNKNOWN
        if op.name in ("arith.constant", "index.constant", "spirv.Constant"):
            return Residue.of(integer(op, "value"))
        if op.name == "gpu.thread_id" and word(op, "dimension") == "x" and block:
            return _reduced(np.arange(WARP), WARP, block[0])
        if op.name == "gpu.lane_id":
            return _reduced(np.arange(WARP), WARP)
        if op.name == "affine.apply" and not affine.divides_by_a_value(op.attributes["map"]):
            operands: list[Any] = [self.of(operand) for operand in op.operands]
            return Residue.of(affine.apply(op.attributes["map"], operands)[0])
        compute = _ARITHMETIC.get(op.name)
        return compute(*map(self.of, op.operands)) if compute else UNKNOWN

    def _view(self, op: Op) -> Residue:
        if op.name == "memref.view":
            return self.of(op.operands[0]) + self.of(op.operands[1])
        if op.name in ("spirv.AccessChain", "spirv.InBoundsAccessChain"):
            return self._access_chain(op)
        if op.name not in ("memref.subview", "memref.reinterpret_cast"):
            return UNKNOWN
        source, type_ = op.operands[0], op.operand_types[0]
        dynamic, static = iter(segments(op, op.operands)[1]), integers(op, "static_offsets")
        offsets = [next(dynamic) if offset == DYNAMIC else offset for offset in static]
        if op.name == "memref.subview":
            return self.element(source, type_, offsets)
        if type_.layout or not type_.is_ranked:  # its base may lie before its first element
            return UNKNOWN
        return self._stepped(source, type_.element, [Residue.of(1)], offsets)

    def _access_chain(self, op: Op) -> Residue:
        address, type_ = self.of(op.operands[0]), op.operand_types[0].element
        for index in map(self.of, op.operands[1:]):
            if type_.kind is TypeKind.STRUCT and index.literal is not None:
                address, type_ = (
                    address + type_.offsets[index.literal],
                    type_.members[index.literal],
                )
            elif type_.kind in (TypeKind.ARRAY, TypeKind.VECTOR):
                address, type_ = (
                    address + index * (*type_.offsets, type_.element.size)[0],
                    type_.element,
                )
            else:
                return UNKNOWN
        return address
