"""Types, read from their text, and where their parts lie in memory."""

import functools
import math
import re
from dataclasses import dataclass, replace
from typing import Literal

from explorer.ir.lexer import split_outside_brackets

_SCALAR = re.compile(r"index|[su]?i(\d+)|(?:b|t)?f(\d+)(?:E\w+)?")
_SHAPED = re.compile(r"(vector|tensor|memref)<((?:(?:\d+|\?|\*|\[\d+\])x)*)(.*)>")
_MATRIX = re.compile(
    r"!(?:spirv\.(?:NV\.)?coopmatrix|gpu\.mma_matrix|nvgpu\.warpgroup\.accumulator<fragmented"
    r" = vector)<(\d+)x(\d+)x(\w+)"
)
_OPEN_SIZE = 3
"""Stands for a `?` of a tensor."""
_VSCALE = 2


class NoSemanticsError(Exception):
    """The evaluator does not know this op, type or attribute. The message names it."""

    def __init__(self, what: str, line: int | None = None) -> None:
        super().__init__(what)
        self.line = line or None


@dataclass(frozen=True, eq=False)
class Type:
    text: str
    kind: Literal["scalar", "vector", "matrix", "struct", "array", "memref", "pointer", "opaque"]
    scalar: str = ""
    """Of a scalar, vector or matrix. Tensors are vectors here."""
    bits: int = 64
    is_float: bool = False
    shape: tuple[int, ...] = ()
    """-1 is a size that the type leaves open."""
    members: tuple["Type", ...] = ()
    """Those of a struct; or the one thing that an array, memref or pointer holds."""
    offsets: tuple[int, ...] = ()
    """Of a struct's members, or an array's stride, in bytes."""
    layout: str = ""
    space: str = ""

    @property
    def element(self) -> "Type":
        return type_of(self.scalar) if self.scalar else self.members[0]

    @property
    def is_shared(self) -> bool:
        return self.space == "3" or "orkgroup" in self.space

    @functools.cached_property
    def size(self) -> int:
        """In bytes."""
        if self.kind == "struct":
            ends = (at + one.size for at, one in zip(self.offsets, self.members, strict=True))
            return -(-max(ends, default=0) // 8) * 8
        if self.kind == "array":
            return max(self.shape[0], 0) * self.offsets[0]
        if self.bits > 64 or self.kind == "memref":
            raise NoSemanticsError(f"{self.text} in memory")
        return math.prod(self.shape) * (1 << max(self.bits - 1, 7).bit_length() - 3)

    @functools.cached_property
    def leaves(self) -> tuple[tuple["Type", int], ...]:
        """The scalars in it, each with its offset in bytes. A struct's or an array's value is a
        flat list of these."""
        if self.kind == "struct":
            parts = zip(self.members, self.offsets, strict=True)
        elif self.kind == "array":
            parts = ((self.element, index * self.offsets[0]) for index in range(self.shape[0]))
        elif self.shape and self.kind != "memref":
            size = self.element.size if self.bits <= 64 else 0
            parts = ((self.element, index * size) for index in range(math.prod(self.shape)))
        else:
            return ((self, 0),)
        return tuple((leaf, start + at) for part, start in parts for leaf, at in part.leaves)


def _split(text: str) -> list[str]:
    return split_outside_brackets(text, ", ") if text else []


@functools.lru_cache(4096)
def type_of(text: str) -> Type:
    if match := _SCALAR.fullmatch(text):
        return Type(text, "scalar", text, int(match[1] or match[2] or 64), bool(match[2]))
    if match := _SHAPED.fullmatch(text):
        return _shaped(text, match[1], match[2].split("x")[:-1], _split(match[3]))
    if match := _MATRIX.match(text):
        shape = int(match[1]), int(match[2])
        return replace(type_of(match[3]), text=text, kind="matrix", shape=shape)
    if match := re.fullmatch(r"!spirv\.ptr<(.*), (\w+)>", text):
        return Type(text, "pointer", members=(type_of(match[1]),), space=match[2])
    if match := re.fullmatch(
        r"!spirv\.(?:rtarray<|(?:array|matrix)<(\d+) x )(.*?)(?:, stride=(\d+))?>", text
    ):
        element = type_of(match[2])
        stride = int(match[3] or element.size)
        shape = (int(match[1] or -1),)
        return Type(text, "array", shape=shape, members=(element,), offsets=(stride,))
    if match := re.fullmatch(r"!spirv\.struct<(?:[\w.]+, )?\((.*)\)(?:, \w+)*>", text):
        return _struct(text, _split(match[1]))
    return Type(text, "opaque")


def _shaped(text: str, kind: str, sizes: list[str], rest: list[str]) -> Type:
    element = type_of(rest[0])
    if kind == "memref":
        shape = tuple(int(size) if size.isdigit() else -1 for size in sizes)
        layout = next((one for one in rest[1:] if one.startswith(("strided", "affine_map"))), "")
        space = next((one for one in rest[1:] if one != layout), "").removesuffix(" : i32")
        return Type(text, "memref", shape=shape, members=(element,), layout=layout, space=space)
    if element.kind != "scalar" or "*" in sizes:
        return Type(text, "opaque")
    shape = tuple(
        _OPEN_SIZE if size == "?" else int(size.strip("[]")) * (_VSCALE if "[" in size else 1)
        for size in sizes
    )
    return replace(element, text=text, kind="vector", shape=shape)


def _struct(text: str, written: list[str]) -> Type:
    members, offsets, end = [], [], 0
    for one in written:
        match = re.fullmatch(r"(.*?)(?: \[(\d*)[^\]]*\])?", one)
        assert match is not None
        members.append(type_of(match[1]))
        offsets.append(int(match[2]) if match[2] else -(-end // 8) * 8)
        end = offsets[-1] + members[-1].size
    return Type(text, "struct", members=tuple(members), offsets=tuple(offsets))
