"""The value of a constant, as an array of words."""

import functools
import math
import re

import numpy as np

from explorer.ir import floats
from explorer.ir.lexer import items
from explorer.ir.types import NoSemanticsError, Type, TypeKind


def _word(text: str, type_: Type) -> int:
    if type_.is_float and not text.startswith("0x"):
        return int(floats.encode(np.array([float(text)]), type_.scalar)[0])
    return int({"true": "1", "false": "0"}.get(text, text), 0) % (1 << type_.bits)


def written_numbers(text: str) -> list[str] | None:
    """Of a scalar or a dense constant."""
    match = re.fullmatch(r"dense<(.*)>|([\w.+-]+)", text.partition(" : ")[0])
    return match and re.findall(r"[\w.+-]+", match[1] or match[2] or "")


@functools.lru_cache(4096)
def constant(text: str, type_: Type) -> np.ndarray:
    """The words of a constant's elements, flat. A splat has one."""
    if type_.kind in (TypeKind.ARRAY, TypeKind.STRUCT) and text.startswith("["):
        parts = items(text)
        members = type_.members * (len(parts) if type_.kind is TypeKind.ARRAY else 1)
        pairs = zip(parts, members, strict=True)
        return np.concatenate([np.resize(constant(*pair), len(pair[1].leaves)) for pair in pairs])
    if type_.kind in (TypeKind.OPAQUE, TypeKind.POINTER, TypeKind.STRUCT):
        raise NoSemanticsError(f"a constant of type {type_.text}")
    element = type_.leaves[0][0] if type_.kind is TypeKind.ARRAY else type_.element
    if element.is_float:
        floats.format_of(element.scalar)
    written, dtype = text.partition(" : ")[0], "u8" if element.bits <= 64 else object
    if written.startswith('dense<"0x'):
        data = np.frombuffer(bytes.fromhex(written[9:-2]), "u1")
        if element.bits == 1 and len(data) < (count := math.prod(type_.shape)):
            return np.unpackbits(data, count=count, bitorder="little").astype("u8")
        if element.bits <= 16 or element.bits in (32, 64):
            return data.view(f"u{element.size}").astype("u8") & (1 << element.bits) - 1
    elif (found := written_numbers(text)) is not None:
        return np.array([_word(word, element) for word in found], dtype)
    raise NoSemanticsError(f"the constant {written[:40]}")
