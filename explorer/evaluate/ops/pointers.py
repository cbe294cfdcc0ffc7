"""SPIR-V's variables and pointers. A pointer's value is an address."""

import functools

import numpy as np

from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.memrefs import spread
from explorer.evaluate.ops.table import effect, pure
from explorer.evaluate.values import (
    POISON,
    Value,
    rearranged,
    signed,
    taint_of,
    tainted,
    uniform,
    wrap,
)
from explorer.ir.tree import Op
from explorer.ir.types import Type, TypeKind

_FARTHEST = 2**36


@functools.lru_cache(256)
def _by_scalar(type_: Type) -> list[tuple[Type, np.ndarray, np.ndarray]]:
    """For each scalar type in a composite: which leaves have it, and their offsets."""
    found: dict[Type, list[tuple[int, int]]] = {}
    for index, (leaf, offset) in enumerate(type_.leaves):
        found.setdefault(leaf, []).append((index, offset))
    return [(leaf, *np.array(pairs).T) for leaf, pairs in found.items()]


def _places(machine: Machine, addresses: np.ndarray, type_: Type) -> tuple[np.ndarray, Type]:
    if type_.kind is TypeKind.MATRIX:  # a variable holds the lane's own elements
        steps = np.arange(machine.shape(type_)[0]) * type_.element.size
        return addresses[:, None] + steps, type_.element
    return spread(addresses, type_), type_.element if type_.scalar else type_


def load_value(machine: Machine, addresses: np.ndarray, type_: Type) -> Value:
    if type_.kind not in (TypeKind.STRUCT, TypeKind.ARRAY):
        return machine.load(*_places(machine, addresses, type_))
    groups = _by_scalar(type_)
    parts = [machine.load(addresses[:, None] + offsets, leaf) for leaf, _, offsets in groups]
    order = np.argsort(np.concatenate([indices for _, indices, _ in groups]))
    return rearranged(lambda *each: np.concatenate(each, 1)[:, order], *parts)


def store_value(machine: Machine, addresses: np.ndarray, type_: Type, value: Value) -> None:
    if type_.kind not in (TypeKind.STRUCT, TypeKind.ARRAY):
        machine.store(*_places(machine, addresses, type_), value)
        return
    for leaf, indices, offsets in _by_scalar(type_):
        part = rearranged(lambda a, indices=indices: a[:, indices], value)
        machine.store(addresses[:, None] + offsets, leaf, part)


def address_of(machine: Machine, pointer: Value) -> np.ndarray:
    if pointer.taint is not None:
        machine.abandon(pointer.taint > POISON)
        reason = "an access out of bounds: an index of its spirv.AccessChain is past the array"
        machine.fault(pointer.taint == POISON, lambda _: reason)
    return pointer.signed


@effect("spirv.Variable")
def _variable(machine: Machine, op: Op, first: Value | None = None) -> Value:
    type_ = op.types[0]
    addresses = machine.allocate(np.array([type_.element.size]), type_)
    if first is not None:
        store_value(machine, addresses, type_.element, first)
    return Value(wrap(addresses, 64))


@effect("spirv.mlir.addressof")
def _address_of(machine: Machine, op: Op) -> Value:
    definition = op.find(op.attributes["variable"])
    assert definition is not None
    return Value(wrap(machine.variable(definition, op.types[0]), 64))


@pure("spirv.AccessChain spirv.InBoundsAccessChain")
def _access_chain(machine: Machine, op: Op, base: Value, *indices: Value) -> Value:
    type_, address, taint = op.operand_types[0].element, base.signed, taint_of(base, *indices)
    for value, index_type in zip(indices, op.operand_types[1:], strict=True):
        index = signed(value.bits, index_type.bits)
        if type_.kind is TypeKind.STRUCT:
            address, type_ = address + type_.offsets[index[0]], type_.members[index[0]]
            continue
        count = machine.shape(type_)[0] if type_.kind is TypeKind.MATRIX else type_.shape[0]
        stride = type_.offsets[0] if type_.kind is TypeKind.ARRAY else type_.element.size
        if count >= 0:
            taint = tainted(taint, (index < 0) | (index >= count), POISON)
        address = address + np.clip(index, -_FARTHEST // stride, _FARTHEST // stride) * stride
        type_ = type_.element
    return Value(wrap(address, 64), taint)


@effect("spirv.Load")
def _load(machine: Machine, op: Op, pointer: Value) -> Value:
    return load_value(machine, address_of(machine, pointer), op.types[0])


@effect("spirv.Store")
def _store(machine: Machine, op: Op, pointer: Value, value: Value) -> None:
    store_value(machine, address_of(machine, pointer), op.operand_types[1], value)


@effect("spirv.CopyMemory")
def _copy(machine: Machine, op: Op, target: Value, source: Value) -> None:
    type_ = op.operand_types[0].element
    value = load_value(machine, address_of(machine, source), type_)
    store_value(machine, address_of(machine, target), type_, value)


_ATOMICS = {
    **{"IAdd": "addi", "ISub": "subi", "And": "andi", "Or": "ori", "Xor": "xori"},
    **{"SMax": "maxsi", "SMin": "minsi", "UMax": "maxui", "UMin": "minui"},
    **{"IIncrement": "addi", "IDecrement": "subi", "FAdd": "addf", "Exchange": ""},
}


@effect(" ".join(f"spirv.{'EXT.' * (name == 'FAdd')}Atomic{name}" for name in _ATOMICS))
def _atomic(machine: Machine, op: Op, pointer: Value, value: Value | None = None) -> Value:
    name = _ATOMICS[op.name.partition("Atomic")[2]]
    value = value or uniform(1)
    address = address_of(machine, pointer)
    return machine.atomically(address, op.types[0], name and f"arith.{name}", value)
