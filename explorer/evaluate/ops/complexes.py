"""Complex numbers. Each is a struct of its real and its imaginary part."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.fast_math import fast_math
from explorer.evaluate.ops.table import effect
from explorer.evaluate.values import (
    UNKNOWN,
    Array,
    Value,
    also_tainted,
    lane_taint,
    numbers,
    rearranged,
    tainted,
    words,
    wrap,
)
from explorer.ir import floats
from explorer.ir.constants import constant
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type

_ULPS = 16
"""Of the result's magnitude. The dialect does not say by which formula an op is computed."""


def _part_type(type_: Type) -> Type:
    if type_.name != "complex" or not type_.members:
        raise NoSemanticsError(type_.text)
    return type_.members[0]


@effect("complex.constant")
def _constant(_: Machine, op: Op) -> Value:
    return Value(constant(op.attributes["value"], op.types[0])[None])


@effect("complex.create")
def _create(_: Machine, __: Op, real: Value, imaginary: Value) -> Value:
    return rearranged(lambda *both: np.stack(both, 1), real, imaginary)


@effect("complex.re complex.im")
def _part(_: Machine, op: Op, whole: Value) -> Value:
    return rearranged(lambda a: a[:, int(op.name == "complex.im")], whole)


@effect("complex.add complex.sub complex.neg complex.conj")
def _by_parts(machine: Machine, op: Op, *values: Value) -> Value:
    part, name = op.on(()), op.name.removeprefix("complex.").replace("conj", "neg")
    part.types = (_part_type(op.types[0]),)
    part.operand_types = part.types * len(values)
    result = machine.handlers[f"arith.{name}f"](machine, part, *values)
    if op.name == "complex.conj":
        return rearranged(lambda a, b: np.stack([a[:, 0], b[:, 1]], 1), values[0], result)
    return result


@effect("complex.eq complex.neq")
def _equal(_: Machine, op: Op, a: Value, b: Value) -> Value:
    part = _part_type(op.operand_types[0])
    holds = (numbers(a, part) == numbers(b, part)).all(1) == (op.name == "complex.eq")
    taint = lane_taint(a, b)
    for slack in (side.slack for side in (a, b) if side.slack is not None):
        taint = tainted(taint, slack.max(1) > 0, UNKNOWN)
    return also_tainted(Value(wrap(holds, 1)), taint)


def _corners(value: Value, part: Type) -> list[Array]:
    """The number itself, and then the ends of its slack."""
    pairs = numbers(value, part)
    signs = [] if value.slack is None else list(itertools.product((-1, 1), repeat=2))
    moved = [pairs, *(pairs + np.array(sign) * value.slack for sign in signs)]
    return [np.ascontiguousarray(own).view("c16")[:, 0] for own in moved]


def _inexact(function: Callable[..., Any]) -> Handler:
    """Formulas part ways where a square overflows or vanishes, and on the negative real axis."""

    def handler(_: Machine, op: Op, *values: Value) -> Value:
        part = _part_type(op.operand_types[0])
        corners = [_corners(value, part) for value in values]
        exact, *others = itertools.starmap(function, itertools.product(*corners))
        most, is_open = floats.format_of(part.scalar).largest ** 0.4, np.zeros(1, bool)
        for number in (exact, *(own[0] for own in corners)):
            is_open = is_open | ~(abs(number) < most) | (number != 0) & (abs(number) < 1 / most)
        if function in (np.log, np.sqrt):
            is_open = is_open | (abs(np.angle(corners[0][0])) > 3.1)
        is_open = is_open | bool(fast_math(op) & {"afn", "reassoc"})
        size = np.where(is_open, 0, abs(exact) + (function is np.log))
        slack = _ULPS * floats.spacing(size, part.scalar)
        slack = slack + np.max([abs(other - exact) for other in others] or [0], 0)
        taint = tainted(lane_taint(*values), is_open | np.isnan(slack), UNKNOWN)
        if function is abs:
            return also_tainted(Value(words(exact, part), None, slack), taint)
        pairs = words(np.stack([exact.real, exact.imag], 1), part)
        return also_tainted(Value(pairs, None, slack[:, None]), taint)

    return handler


_FUNCTIONS = {"mul": operator.mul, "div": operator.truediv, "abs": abs}
_FUNCTIONS |= {name: getattr(np, name) for name in ("exp", "log", "sqrt")}
for _name, _function in _FUNCTIONS.items():
    effect(f"complex.{_name}")(_inexact(_function))
