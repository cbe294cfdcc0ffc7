"""The ops of the `llvm` dialect that host code is lowered to. A pointer is an address."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.host.layouts import WORD, Layout, is_pointer, layout_of
from explorer.evaluate.ops import HANDLERS
from explorer.evaluate.ops.llvm import EQUIVALENTS
from explorer.evaluate.ops.table import adder
from explorer.evaluate.values import Array, Value, signed, uniform, wrap
from explorer.ir.attributes import integers, string
from explorer.ir.constants import constant
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type

if TYPE_CHECKING:
    from explorer.evaluate.host.lowered import LoweredHost

LLVM_OPS: dict[str, Handler] = {}
_llvm_op = adder(LLVM_OPS)
_DYNAMIC = -(2**31)
_GARBAGE = 0x5A5A_5A5A_5A5A_5A5A
"""Stands for poison, so that a field which is never set does not pass for 0."""


def _as(name: str, host: LoweredHost, op: Op, *values: Value) -> Any:
    def plain(types: tuple[Type, ...]) -> tuple[Type, ...]:
        return tuple(WORD if is_pointer(type_) else type_ for type_ in types)

    kept = {key: op.attributes[key] for key in op.attributes.keys() & {"predicate"}}
    types = {"operand_types": plain(op.operand_types), "types": plain(op.types)}
    return HANDLERS[name](host, replace(op, name=name, attributes=kept, **types), *values)


for _own, _other in EQUIVALENTS.items():
    LLVM_OPS[_own] = functools.partial(_as, _other)


def of_scalars(layout: Layout, words: Array) -> Value:
    words = np.asarray(words, "u8")
    return Value(words.reshape(1) if layout.scalar else words.reshape(1, -1))


def address_of(value: Value) -> int:
    return int(value.signed[0])


def loaded(host: LoweredHost, address: int, layout: Layout) -> Value:
    words = [host.load(np.array([address + at]), leaf).bits[0] for leaf, at in layout.leaves]
    return of_scalars(layout, np.array(words, "u8"))


@_llvm_op("llvm.mlir.constant")
def _constant(_: LoweredHost, op: Op) -> Value:
    layout, type_ = layout_of(op.types[0].text), op.types[0]
    return of_scalars(layout, np.resize(constant(op.attributes["value"], type_), layout.count))


@_llvm_op("llvm.mlir.zero llvm.mlir.poison llvm.mlir.undef")
def _filled(_: LoweredHost, op: Op) -> Value:
    layout, word = layout_of(op.types[0].text), _GARBAGE * (op.name != "llvm.mlir.zero")
    return of_scalars(layout, np.array([word % 2**leaf.bits for leaf, _ in layout.leaves], "u8"))


def _span(op: Op) -> tuple[Layout, slice]:
    layout, first = layout_of(op.operand_types[0].text), 0
    for index in integers(op, "position"):
        layout, _, skipped = layout.part(index)
        first += skipped
    return layout, slice(first, first + layout.count)


@_llvm_op("llvm.extractvalue")
def _extract(_: LoweredHost, op: Op, whole: Value) -> Value:
    layout, span = _span(op)
    return of_scalars(layout, whole.bits[0, span])


@_llvm_op("llvm.insertvalue")
def _insert(_: LoweredHost, op: Op, whole: Value, part: Value) -> Value:
    bits = whole.bits.copy()
    bits[0, _span(op)[1]] = part.bits.ravel()
    return Value(bits)


@_llvm_op("llvm.getelementptr")
def _element_pointer(_: LoweredHost, op: Op, base: Value, *dynamic: Value) -> Value:
    pairs = zip(dynamic, op.operand_types[1:], strict=True)
    given = (int(signed(value.bits, type_.bits)[0]) for value, type_ in pairs)
    first, *rest = (next(given) if n == _DYNAMIC else n for n in integers(op, "rawConstantIndices"))
    layout = layout_of(op.attributes["elem_type"])
    address = address_of(base) + first * layout.size
    for index in rest:
        layout, offset = layout.part(index)[:2]
        address += offset
    return uniform(address)


@_llvm_op("llvm.ptrtoint llvm.inttoptr llvm.addrspacecast")
def _address_cast(_: LoweredHost, op: Op, value: Value) -> Value:
    return Value(wrap(value.bits, op.types[0].bits))


@_llvm_op("llvm.alloca")
def _alloca(host: LoweredHost, op: Op, count: Value) -> Value:
    size = int(count.bits[0]) * layout_of(op.attributes["elem_type"]).size
    return uniform(host.add_buffer("a buffer on the stack", "host", size))


@_llvm_op("llvm.load")
def _load(host: LoweredHost, op: Op, pointer: Value) -> Value:
    return loaded(host, address_of(pointer), layout_of(op.types[0].text))


@_llvm_op("llvm.store")
def _store(host: LoweredHost, op: Op, value: Value, pointer: Value) -> None:
    leaves = layout_of(op.operand_types[0].text).leaves
    for (leaf, at), word in zip(leaves, value.bits.reshape(-1, 1), strict=True):
        host.store(np.array([address_of(pointer) + at]), leaf, Value(word))


@_llvm_op("llvm.intr.memcpy")
def _copy(host: LoweredHost, _: Op, target: Value, source: Value, size: Value) -> None:
    host.write_bytes(address_of(target), host.read_bytes(address_of(source), int(size.bits[0])))


@_llvm_op("llvm.intr.stacksave llvm.intr.stackrestore")
def _stack(_: LoweredHost, op: Op, *__: Value) -> list[Value]:
    return [uniform(0)] * len(op.results)


@_llvm_op("llvm.intr.assume")
def _assume(host: LoweredHost, _: Op, condition: Value, *__: Value) -> None:
    host.undefined(condition.bits == 0, "an assumption does not hold")


@_llvm_op("llvm.unreachable")
def _unreachable(host: LoweredHost, _: Op) -> None:
    host.fail(0, "undefined behaviour: this is reached")


@_llvm_op("llvm.mlir.addressof")
def _global(host: LoweredHost, op: Op) -> Value:
    found, known = op.find(op.attributes["global_name"]), host.world.variables
    if found is None or found.name != "llvm.mlir.global":
        raise NoSemanticsError("the address of a function")
    if found not in known:
        element = layout = layout_of(found.attributes["global_type"])
        known[found] = host.add_buffer(f"@{found.symbol}", "registered", layout.size)
        data, written = host.world.memory.find(known[found])[0].data, found.attributes.get("value")
        while element.element:
            element = element.element
        if written and written.startswith('"'):
            data[:] = np.frombuffer(string(written).encode(), "u1")
        elif written and element.scalar:
            data.view(f"u{element.size}")[:] = constant(written, element.scalar)
        elif written or any(op.name not in _UNSET for op in found.children()):
            raise NoSemanticsError(f"the first value of @{found.symbol}")
    return uniform(known[found])


_UNSET = ("llvm.mlir.undef", "llvm.mlir.poison", "llvm.return")
