"""Attributes, read from their text."""

import functools
import math
import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from explorer.ir import floats
from explorer.ir.lexer import split_outside_brackets
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type

T = TypeVar("T")


@functools.lru_cache(4096)
def _integers(text: str) -> tuple[int, ...]:
    text = re.sub(r"^array<\w+| : \w+(?:<[^>]*>)?", "", text)
    return tuple(map(int, re.findall(r"-?\d+", text)))


def integers(op: Op, key: str) -> tuple[int, ...]:
    return _integers(op.attributes.get(key, ""))


def integer(op: Op, key: str, default: int = 0) -> int:
    return next(iter(integers(op, key)), default)


def workgroup_size(function: Op) -> tuple[int, ...]:
    """As its spirv.entry_point_abi states it, or empty."""
    abi = function.attributes.get("spirv.entry_point_abi", "").partition("workgroup_size")[2]
    return tuple(map(int, re.findall(r"\d+", abi.partition("]")[0])))


def integer_lists(op: Op, key: str) -> list[tuple[int, ...]]:
    return [_integers(one) for one in re.findall(r"\[([^\[\]]*)\]", op.attributes[key][1:-1])]


@functools.lru_cache(1024)
def _flags(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.partition("<")[2])) - {"none"}


def flags(op: Op, key: str) -> frozenset[str]:
    """The words of an enum or of a set of bits."""
    return _flags(op.attributes.get(key, ""))


def word(op: Op, key: str) -> str:
    """The case of an enum: `add` in `#vector.kind<add>`, `x` in `#gpu<dim x>`."""
    return [*re.findall(r"\w+", op.attributes.get(key, "")), ""][-2:][0]


def is_set(op: Op, key: str) -> bool:
    return op.attributes.get(key, "false") != "false"


def string(text: str) -> str:
    """MLIR escapes a byte as two hex digits."""
    raw = re.sub(
        rb"\\(\\|[0-9A-F]{2})",
        lambda match: b"\\" if match[1] == b"\\" else bytes.fromhex(match[1].decode()),
        text[1:-1].encode(),
    )
    return raw.decode(errors="replace")


def segments(op: Op, values: Sequence[T]) -> list[Sequence[T]]:
    """The operands, by the groups that the op declares."""
    sizes = integers(op, "operandSegmentSizes")
    return [values[sum(sizes[:index]) : sum(sizes[: index + 1])] for index in range(len(sizes))]


def _word(text: str, type_: Type) -> int:
    if type_.is_float and not text.startswith("0x"):
        return int(floats.encode(np.array([float(text)]), type_.scalar)[0])
    return int({"true": "1", "false": "0"}.get(text, text), 0) % (1 << type_.bits)


@functools.lru_cache(4096)
def constant(text: str, type_: Type) -> np.ndarray:
    """The words of a constant's elements, flat. A splat has one."""
    if type_.kind in ("array", "struct") and text.startswith("["):
        parts = split_outside_brackets(text[1:-1], ", ")
        members = type_.members * (len(parts) if type_.kind == "array" else 1)
        return np.concatenate(
            [
                np.resize(constant(part, member), len(member.leaves))
                for part, member in zip(parts, members, strict=True)
            ]
        )
    if type_.kind in ("opaque", "pointer", "struct"):
        raise NoSemanticsError(f"a constant of type {type_.text}")
    element = type_.leaves[0][0] if type_.kind == "array" else type_.element
    if element.is_float:
        floats.format_of(element.scalar)
    written, dtype = text.partition(" : ")[0], "u8" if element.bits <= 64 else object
    if written.startswith('dense<"0x'):
        data = np.frombuffer(bytes.fromhex(written[9:-2]), "u1")
        if element.bits == 1 and len(data) < (count := math.prod(type_.shape)):
            return np.unpackbits(data, count=count, bitorder="little").astype("u8")
        if element.bits <= 16 or element.bits in (32, 64):
            return data.view(f"u{element.size}").astype("u8") & (1 << element.bits) - 1
    elif match := re.fullmatch(r"dense<(.*)>|([\w.+-]+)", written):
        found = re.findall(r"[\w.+-]+", match[1] or match[2] or "")
        return np.array([_word(one, element) for one in found], dtype)
    raise NoSemanticsError(f"the constant {written[:40]}")
