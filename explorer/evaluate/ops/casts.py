"""What a conversion leaves between two types, and the width that it may give an `index`."""

import functools

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.table import HANDLERS
from explorer.evaluate.values import Value, shaped
from explorer.ir.lines import CAST
from explorer.ir.tree import Op

_UNSIGNED = "ui", "divu", "remu", "shru", "castu"
_LIMIT = 2**31


def cast_handler(op: Op) -> Handler | None:
    """Where both types hold the same numbers. Else only its conversion knows what it means."""
    if op.name != CAST or not len(op.types) == len(op.operands) == 1:
        return None
    old, new = op.operand_types[0], op.types[0]
    if any(not own.scalar or own.name not in (own.scalar, "vector") for own in (old, new)):
        return None
    if old.shape == new.shape and {old.scalar, new.scalar} == {"index", "i32"}:
        return HANDLERS["arith.index_cast"]
    is_alike = old.scalar == new.scalar if old.is_float or new.is_float else old.bits == new.bits
    if is_alike and len(old.leaves) == len(new.leaves):
        return lambda _, __, value: shaped(value, new.shape)
    return None


def _narrowly(handler: Handler, machine: Machine, op: Op, *values: Value) -> object:
    made = handler(machine, op, *values)
    results = [made] if isinstance(made, Value) else list(made or ())
    least = 0 if op.name.endswith(_UNSIGNED) else -_LIMIT
    for value, type_ in zip((*values, *results), op.operand_types + op.types, strict=False):
        if type_.scalar == "index":
            machine.abandon(np.asarray((value.signed < least) | (value.signed >= _LIMIT)))
    return made


def within_32_bits(handler: Handler, op: Op) -> Handler:
    """Gives up on the lanes in which the width of an `index` could matter."""
    has_index = any(type_.scalar == "index" for type_ in (*op.operand_types, *op.types))
    return functools.partial(_narrowly, handler) if has_index else handler
