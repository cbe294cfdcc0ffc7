"""Text as MLIR's runtime and C's printf write it."""

import re
import struct
from collections.abc import Callable, Sequence

import numpy as np

from explorer.evaluate.runner import Runner
from explorer.evaluate.values import Value, in_lanes, numbers
from explorer.ir.attributes import string, word
from explorer.ir.tree import Op
from explorer.ir.types import Type

_CONVERSION = re.compile(r"%([-+ #0]*\d{0,3}(?:\.\d{0,3})?)(hh?|ll?|z|j)?([diuoxXcfFeEgGps%])")
_PUNCTUATION = {"newline": "\n", "comma": ", ", "open": "( ", "close": " )", "no_punctuation": ""}


def texts(value: Value, type_: Type) -> np.ndarray:
    """Of each element of a value with one lane."""
    found = numbers(value, type_, type_.bits > 1 and not type_.scalar.startswith(("u", "index")))[0]
    words = [
        f"{number:g}" if type_.is_float else str(number) for number in np.ravel(found).tolist()
    ]
    return np.array(words, object).reshape(np.shape(found))


def _bracketed(words: np.ndarray) -> str:
    return f"( {', '.join(map(_bracketed, words))} )" if np.ndim(words) else str(words)


def memref_rows(words: np.ndarray, depth: int = 1) -> str:
    if not np.ndim(words):
        return str(words)
    between = ", " + "\n" * (words.ndim > 1) + " " * depth
    return f"[{between.join(memref_rows(row, depth + 1) for row in words)}]"


def _each_lane(machine: Runner, values: Sequence[Value]) -> list[list[Value]]:
    lanes = np.flatnonzero(machine.mask)[:, None]
    return [[in_lanes(value, lane) for value in values] for lane in lanes]


def vector_print(machine: Runner, op: Op, *values: Value) -> None:
    for own in _each_lane(machine, values):
        if "stringLiteral" in op.attributes:
            machine.world.print(string(op.attributes["stringLiteral"]))
        else:
            text = _bracketed(texts(own[0], op.operand_types[0])) if own else ""
            machine.world.print(text + _PUNCTUATION[word(op, "punctuation") or "newline"])


def _packed(values: Sequence[Value], types: Sequence[Type]) -> bytes:
    """A GPU gets the arguments as a struct, so `%d` reads half of an index, as it does there."""
    data = b""
    for value, type_ in zip(values, types, strict=True):
        code = "d" if type_.is_float else "q" if type_.bits > 32 else "i"
        number = numbers(value, type_, type_.bits > 1).ravel()[0]
        data += bytes(-len(data) % struct.calcsize(code)) + struct.pack(code, number)
    return data


def formatted(form: str, data: bytes, string_at: Callable[[int], str] | None = None) -> str:
    position = 0

    def convert(match: re.Match[str]) -> str:
        nonlocal position
        options, length, kind = match.groups("")
        if kind == "%":
            return "%"
        if kind == "s" and string_at is None:
            return match[0]
        code = "q" if length in ("l", "ll", "z", "j") or kind in "ps" else "i"
        code = "d" if kind in "fFeEgG" else code if kind in "di" else code.upper()
        size = struct.calcsize(code)
        position += -position % size + size
        (number,) = struct.unpack(code, data[position - size : position].ljust(size, b"\0"))
        if kind == "s" and string_at:
            return f"%{options}s" % string_at(number % 2**63)
        if kind == "p":
            return f"{number:#x}"
        return f"%{options}{kind}" % (number % 256 if kind == "c" else number)

    return _CONVERSION.sub(convert, form)


def printf(machine: Runner, op: Op, *values: Value) -> None:
    form = string(op.attributes["format"])
    for own in _each_lane(machine, values):
        machine.world.print(formatted(form, _packed(own, op.operand_types)))


PRINTS = {"vector.print": vector_print, "gpu.printf": printf}
