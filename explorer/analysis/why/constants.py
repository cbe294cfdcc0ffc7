"""The constants that a what-if tries for an operand, and how each dialect writes them."""

import math
from dataclasses import dataclass

from explorer.engine.what_if import Value
from explorer.ir.types import type_of, written_type

_ORDERS = ("min", "max", "cmp", "than")
"""In the names of ops for which the ends of a type's range are worth a try."""
_USUAL = (3, 2, 1)


@dataclass(frozen=True)
class Choice:
    text: str
    words: str
    stem: str
    """For the constant's name."""


def element_of(text: str) -> str | None:
    """Of a type that has constants."""
    type_ = written_type(text)
    is_fixed = "?" not in text and not text.startswith(("!gpu.", "!nvgpu."))
    return type_.scalar if type_.scalar and is_fixed else None


def _plain(text: str, stem: str) -> Choice:
    return Choice(text, text, stem)


def choices(value: Value, op: str) -> list[Choice]:
    """The values that folders look for."""
    if (element := element_of(value.type)) is None:
        return []
    if element == "i1":
        return [_plain("true", "true"), _plain("false", "false")]
    type_, orders = type_of(element), any(word in op.lower() for word in _ORDERS)
    bits = type_.bits
    if type_.is_float:
        stems = {"0.0": "zero", "-0.0": "minus_zero", "1.0": "one", "-1.0": "minus_one"}
        found = [_plain(*item) for item in stems.items()]
        if orders and type_.is_native:
            from explorer.ir import floats  # loads NumPy

            infinity = floats.to_bits(math.inf, element)
            found.append(Choice(f"0x{infinity:X}", "infinity", "inf"))
            found.append(Choice(f"0x{infinity | 1 << bits - 1:X}", "-infinity", "minus_inf"))
        return found
    ones = Choice("-1", "-1 (all ones)", "minus_one")
    if type_.is_unsigned:
        ones = Choice(str(2**bits - 1), "all ones", "ones")
    found = [_plain("0", "zero"), _plain("1", "one"), ones]
    if orders and not type_.is_unsigned and bits:
        found.append(Choice(str(2 ** (bits - 1) - 1), f"the largest {element}", "most"))
        found.append(Choice(str(-(2 ** (bits - 1))), f"the smallest {element}", "least"))
    return found


def usual(value: Value, turn: int) -> Choice | None:
    """A value with nothing special about it; another for each `turn`."""
    if (element := element_of(value.type)) is None:
        return None
    if element == "i1":
        return choices(value, "")[turn % 2]
    number = _USUAL[turn % len(_USUAL)]
    return _plain(f"{number}.0" if type_of(element).is_float else str(number), f"c{number}")


def statements(name: str, spare: str, text: str, like: Value, op: str) -> list[str]:
    """Define `name` as a constant of an operand's type, in the dialect that suits `op`."""
    element = element_of(like.type)
    if "NV.coopmatrix" in like.type:  # it has no constants
        return [
            f"{spare} = spirv.Constant {text} : {element}",
            f"{name} = spirv.CompositeConstruct {spare} : ({element}) -> {like.alias}",
        ]
    if like.type != element:
        text = f"dense<{text}> : {like.alias}"
    elif element != "i1":
        text = f"{text} : {like.alias}"
    if op.startswith("llvm."):
        return [f"{name} = llvm.mlir.constant({text}) : {like.alias}"]
    is_spirv = op.startswith("spirv.") or "matrix" in like.type
    return [f"{name} = {'spirv.Constant' if is_spirv else 'arith.constant'} {text}"]
