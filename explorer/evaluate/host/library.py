"""The external functions that a host program may call: those of MLIR's test runners."""

from collections.abc import Callable

import numpy as np

from explorer.evaluate.ops.accesses import every_element
from explorer.evaluate.ops.memrefs import Memref, scalar_of
from explorer.evaluate.printing import memref_rows, texts
from explorer.evaluate.runner import Runner
from explorer.evaluate.values import Value, per_lane
from explorer.ir.tree import Op

KNOWN = "printMemref*, fillResource*, printI64, printU64, printF32, printF64 and printNewline"
_PUNCTUATION = {"printNewline": "\n", "printComma": ", ", "printOpen": "( ", "printClose": " )"}


def print_memref(machine: Runner, op: Op, whole: Value) -> None:
    type_, memref = op.operand_types[0], Memref.of(whole)
    sizes, strides = ([int(size[0]) for size in both] for both in (memref.sizes, memref.strides))
    addresses, element = every_element(machine, whole, type_)[0], scalar_of(type_)
    words = texts(machine.load(addresses, element), element)
    head = (
        f"{'Unranked ' * ('*' in type_.text)}Memref base@ = {int(memref.base[0]):#x} "
        f"rank = {len(sizes)} offset = {memref.offset[0]} sizes = {sizes} strides = {strides}"
    )
    machine.world.print(f"{head} data = \n{memref_rows(words if sizes else np.ravel(words))}\n")


def _fill(machine: Runner, op: Op, whole: Value, value: Value) -> None:
    addresses = every_element(machine, whole, op.operand_types[0])[0]
    machine.store(addresses, op.operand_types[1], Value(per_lane(value.bits, addresses.ndim)))


def _print_number(machine: Runner, op: Op, value: Value) -> None:
    machine.world.print(str(texts(value, op.operand_types[0])))


def _print_mark(machine: Runner, op: Op) -> None:
    machine.world.print(_PUNCTUATION[op.attributes["callee"][1:]])


_FLOATS, _RANKS = ("F16", "BF16", "F32", "F64"), ("", *(f"{rank}d" for rank in range(10)))
_ELEMENTS = ("I8", "I16", "I32", "I64", "Ind", *_FLOATS)
_FILLED = [f"{rank}D{element}" for rank in range(10) for element in ("Float", "Int", "Int8")]
_FUNCTIONS: dict[tuple[str, ...], Callable[..., None]] = {
    **{(f"printMemref{rank}{e}", "memref"): print_memref for rank in _RANKS for e in _ELEMENTS},
    **{(f"fillResource{suffix}", "memref", "scalar"): _fill for suffix in _FILLED},
    **{(f"print{element}", "scalar"): _print_number for element in ("I64", "U64", *_FLOATS)},
    **{(name,): _print_mark for name in _PUNCTUATION},
}
"""By name, and the kinds of the arguments."""


def external(op: Op) -> Callable[..., None] | None:
    key = op.attributes.get("callee", "@")[1:], *(type_.kind for type_ in op.operand_types)
    return None if op.results else _FUNCTIONS.get(key)
