"""Comparisons, and tests of a float's class."""

import operator

import numpy as np

from explorer.evaluate.ptx.instructions.bits import LOGIC
from explorer.evaluate.ptx.operands import (
    INTEGERS,
    REALS,
    UNTYPED,
    Compute,
    check_width,
    element_of,
    joined,
    numbers_of,
    split,
    typed,
)
from explorer.evaluate.ptx.rounding import decoder, format_of
from explorer.evaluate.ptx.table import Action, Form, instruction
from explorer.evaluate.values import Array
from explorer.ir import floats
from explorer.ir.ptx import TYPE_BITS

_ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_UNSIGNED = {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
_OF_REALS: dict[str, Compute] = {
    **_ORDERS,
    "ne": lambda a, b: (a < b) | (a > b),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": operator.ne,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "nan": lambda a, b: np.isnan(a) | np.isnan(b),
}
_COMPARED = *INTEGERS, *UNTYPED, *REALS


def _test(form: Form, type_: str) -> Compute:
    """Of one element. It gives words."""
    if type_ in REALS:
        relation = _OF_REALS[form.required(*_OF_REALS)]
        number = decoder(element_of(type_), form.flag("ftz"))
    else:
        relations = _ORDERS if type_[0] == "s" else _ORDERS | _UNSIGNED
        relation, number = relations[form.required(*relations)], numbers_of(type_)
        if type_[0] != "s" or relation in (operator.eq, operator.ne):
            return lambda a, b: relation(a, b).astype("u8")
    return lambda a, b: relation(number(a), number(b)).astype("u8")


def _predicates(form: Form, type_: str, count: int) -> Action:
    """Its `compute` gives a list: one for each half of a pair, or the test and its opposite."""
    test, combine = _test(form, type_), LOGIC.get(form.choice(*LOGIC))
    types = [type_, type_, *["pred"] * bool(combine)]
    form.count(1 + len(types))
    for position, each in enumerate(types, 1):
        check_width(form, position, each)
    is_pair = type_.endswith("x2")

    def compute(a: Array, b: Array, *c: Array) -> list[Array]:
        truths = list(map(test, split(a, 16, 2), split(b, 16, 2))) if is_pair else [test(a, b)]
        truths += [truths[0] ^ 1] if len(truths) < count else []
        return [combine(truth, c[0]) for truth in truths] if combine else truths

    sources = [form.source(position, each) for position, each in enumerate(types, 1)]
    if count > 1:
        return Action(compute, (), sources)
    return Action((lambda a, b, c: combine(test(a, b), c)) if combine else test, (), sources)


@instruction("setp")
def _set_predicate(form: Form) -> Action:
    type_ = form.required(*_COMPARED)
    count = 2 if type_.endswith("x2") or len(form.items(0)) > 1 else 1
    found = _predicates(form, type_, count)
    check_width(form, 0, "pred")
    return Action(found.compute, form.targets(0, count), found.sources)


@instruction("set")
def _set(form: Form) -> Action:
    result, type_ = form.required(*_COMPARED), form.required(*_COMPARED)
    is_pair = type_.endswith("x2")
    if result in UNTYPED or ((is_pair or result.endswith("x2")) and TYPE_BITS[result] != 32):
        form.lacks()
    if result in REALS and is_pair != result.endswith("x2"):
        form.lacks()
    found = _predicates(form, type_, 1 + is_pair)
    true = (1 << TYPE_BITS[result] // (1 + is_pair)) - 1
    true = floats.to_bits(1.0, element_of(result)) if result in REALS else true
    check_width(form, 0, result)

    def compute(*words: Array) -> Array:
        truths = found.compute(*words)
        return (joined(truths, 16) if is_pair else truths) * true

    return Action(compute, form.targets(0, 1), found.sources)


@instruction("testp")
def _test_class(form: Form) -> Action:
    type_ = form.required("f32", "f64")
    number, smallest = decoder(type_), 2.0 ** (1 - format_of(type_).bias)
    tests: dict[str, Compute] = {
        "finite": np.isfinite,
        "infinite": np.isinf,
        "number": lambda x: ~np.isnan(x),
        "notanumber": np.isnan,
        # PTX counts the zeros as normal.
        "normal": lambda x: np.isfinite(x) & ((abs(x) >= smallest) | (x == 0)),
        "subnormal": lambda x: (abs(x) < smallest) & (x != 0),
    }
    test = tests[form.required(*tests)]
    return typed(form, lambda a: test(number(a)).astype("u8"), "pred", type_)
